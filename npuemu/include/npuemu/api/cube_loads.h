// Loads of whole fractals into L1, L0A and L0B, and Fill.
#pragma once

#include "npuemu/api/tensor.h"
#include "npuemu/matrix.h"

namespace AscendC {

struct LoadData2DParams {
    LoadData2DParams() {}
    LoadData2DParams(uint16_t first, uint8_t repeats, uint16_t srcPitch, uint8_t sidIn, uint16_t gap, bool transpose,
                     uint8_t backwards)
        : startIndex(first),
          dstGap(gap),
          srcStride(srcPitch),
          ifTranspose(transpose),
          repeatTimes(repeats),
          sid(sidIn),
          addrMode(backwards) {}

    uint16_t startIndex = 0, dstGap = 0, srcStride = 0;
    bool ifTranspose = false;
    uint8_t repeatTimes = 0, sid = 0, addrMode = 0;
};
using LoadData2dParams = LoadData2DParams;

struct LoadData2DParamsV2 {
    LoadData2DParamsV2() {}
    LoadData2DParamsV2(uint32_t mStart, uint32_t kStart, uint16_t mFractals, uint16_t kFractals, int32_t srcPitch,
                       uint16_t dstPitch, bool transpose, uint8_t sidIn)
        : mStartPosition(mStart),
          kStartPosition(kStart),
          mStep(mFractals),
          kStep(kFractals),
          srcStride(srcPitch),
          dstStride(dstPitch),
          ifTranspose(transpose),
          sid(sidIn) {}

    uint32_t mStartPosition = 0, kStartPosition = 0;
    uint16_t mStep = 0, kStep = 0;
    int32_t srcStride = 0;
    uint16_t dstStride = 0;
    bool ifTranspose = false;
    uint8_t sid = 0;
};

struct LoadData2DMxParams {
    LoadData2DMxParams() {}
    LoadData2DMxParams(uint16_t xStart, uint16_t yStart, uint8_t xBlocks, uint8_t yBlocks, uint16_t srcPitch,
                       uint16_t dstPitch)
        : xStartPosition(xStart),
          yStartPosition(yStart),
          xStep(xBlocks),
          yStep(yBlocks),
          srcStride(srcPitch),
          dstStride(dstPitch) {}

    uint16_t xStartPosition = 0, yStartPosition = 0;
    uint8_t xStep = 0, yStep = 0;
    uint16_t srcStride = 0, dstStride = 0;
};

struct LoadData2dTransposeParams {
    LoadData2dTransposeParams() {}
    LoadData2dTransposeParams(uint16_t first, uint8_t repeats, uint16_t srcPitch, uint16_t gap, uint16_t fractalGap,
                              uint8_t backwards = 0)
        : startIndex(first),
          repeatTimes(repeats),
          srcStride(srcPitch),
          dstGap(gap),
          dstFracGap(fractalGap),
          addrMode(backwards) {}

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0;
    uint8_t addrMode = 0;
};

struct LoadData2dTransposeParamsV2 {
    LoadData2dTransposeParamsV2() {}
    LoadData2dTransposeParamsV2(uint16_t first, uint8_t repeats, uint16_t srcPitch, uint16_t gap,
                                uint16_t dstFractalGap, uint16_t srcFractalGap, uint8_t backwards = 0)
        : startIndex(first),
          repeatTimes(repeats),
          srcStride(srcPitch),
          dstGap(gap),
          dstFracGap(dstFractalGap),
          srcFracGap(srcFractalGap),
          addrMode(backwards) {}

    uint16_t startIndex = 0;
    uint8_t repeatTimes = 0;
    uint16_t srcStride = 0, dstGap = 0, dstFracGap = 0, srcFracGap = 0;
    uint8_t addrMode = 0;
};

template <typename T>
struct InitConstValueParams {
    InitConstValueParams() {}
    InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}
    InitConstValueParams(uint16_t repeats, T value) : repeatTimes(repeats), initValue(value) {}

    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue = {};
};

}  // namespace AscendC

namespace npuemu {

// An fp8 element in L0A or L0B that has MX scales beside it.
template <DType Format>
struct Scaled {};
template <DType Format>
struct FormatOf<Scaled<Format>> : std::integral_constant<DType, Format> {};

template <typename T>
constexpr bool kIsScaled = is_one_of<AscendC::PrimT<T>, Scaled<DType::E4M3>, Scaled<DType::E5M2>>;

template <typename T>
constexpr DType kTypeOf = dtype_of<AscendC::PrimT<T>>();

inline FractalGrid grid_of(const AscendC::LoadData2DParamsV2& shape) {
    return {shape.mStartPosition, shape.kStartPosition, shape.mStep,      shape.kStep,
            shape.srcStride,      shape.dstStride,      shape.ifTranspose};
}

}  // namespace npuemu

namespace AscendC {

#define NPUEMU_LOAD_DATA(Src)                                                                                    \
    template <typename T>                                                                                        \
    void LoadData(const LocalTensor<T>& dst, const Src<T>& src, const LoadData2DParams& shape) {                 \
        npuemu::Call call("LoadData");                                                                           \
        npuemu::load_run(dst.operand_, src.operand_, npuemu::kTypeOf<T>,                                         \
                         {shape.startIndex, shape.repeatTimes, shape.srcStride, shape.dstGap, shape.ifTranspose, \
                          shape.addrMode != 0});                                                                 \
    }                                                                                                            \
    template <typename T>                                                                                        \
    void LoadData(const LocalTensor<T>& dst, const Src<T>& src, const LoadData2DParamsV2& shape) {               \
        npuemu::Call call("LoadData");                                                                           \
        npuemu::load_grid(dst.operand_, src.operand_, npuemu::kTypeOf<T>, npuemu::grid_of(shape));               \
    }
NPUEMU_LOAD_DATA(LocalTensor)
NPUEMU_LOAD_DATA(GlobalTensor)
#undef NPUEMU_LOAD_DATA

#if __NPU_ARCH__ == 3510
template <typename T, typename U = T>
void LoadData(const LocalTensor<U>& dst, const LocalTensor<T>& src, const LocalTensor<fp8_e8m0_t>& srcMx,
              const LoadData2DParamsV2& shape, const LoadData2DMxParams& scales) {
    using namespace npuemu;
    static_assert(kTypeOf<T> == kTypeOf<U> && is_one_of<T, fp8_e4m3fn_t, fp8_e5m2_t, fp4x2_e2m1_t, fp4x2_e1m2_t>,
                  "a load with MX scales takes one fp8 or fp4 type");
    Call call("LoadData");
    load_grid(dst.operand_, src.operand_, kTypeOf<T>, grid_of(shape));
    load_scales(
        dst.operand_, srcMx.operand_,
        {scales.xStartPosition, scales.yStartPosition, scales.xStep, scales.yStep, scales.srcStride, scales.dstStride});
}
#endif

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParams& shape) {
    npuemu::Call call("LoadDataWithTranspose");
    npuemu::load_squares(dst.operand_, src.operand_, npuemu::kTypeOf<T>,
                         {shape.startIndex, shape.repeatTimes, shape.srcStride, shape.dstGap, shape.dstFracGap, 0,
                          shape.addrMode != 0, false});
}

template <typename T>
void LoadDataWithTranspose(const LocalTensor<T>& dst, const LocalTensor<T>& src,
                           const LoadData2dTransposeParamsV2& shape) {
    npuemu::Call call("LoadDataWithTranspose");
    npuemu::load_squares(dst.operand_, src.operand_, npuemu::kTypeOf<T>,
                         {shape.startIndex, shape.repeatTimes, shape.srcStride, shape.dstGap, shape.dstFracGap,
                          shape.srcFracGap, shape.addrMode != 0, true});
}

template <typename T = int8_t, typename U = uint8_t>
void LoadDataWithSparse(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<U>& idx,
                        const LoadData2DParams& shape) {
    static_assert(std::is_same_v<PrimT<T>, int8_t> && std::is_same_v<PrimT<U>, uint8_t>,
                  "sparse weights are int8_t, and their indices uint8_t");
    npuemu::Call call("LoadDataWithSparse");
    npuemu::load_sparse(dst.operand_, src.operand_, idx.operand_, shape.startIndex, shape.repeatTimes);
}

template <typename T, typename U = PrimT<T>, std::enable_if_t<std::is_same_v<PrimT<T>, U>, bool> = true>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<U>& shape) {
    npuemu::Call call("Fill");
    npuemu::fill_matrix(dst.operand_, npuemu::bits_of(shape.initValue), sizeof(U), shape.repeatTimes, shape.blockNum,
                        shape.dstGap);
}

template <typename T, typename U = PrimT<T>, std::enable_if_t<std::is_same_v<PrimT<T>, U>, bool> = true>
void InitConstValue(const LocalTensor<T>& dst, const InitConstValueParams<U>& shape) {
    npuemu::Call call("InitConstValue");
    Fill(dst, shape);
}

}  // namespace AscendC
