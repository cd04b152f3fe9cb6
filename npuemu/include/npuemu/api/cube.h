// Loads into L0A and L0B, and Mmad.
#pragma once

#include "npuemu/api/fixpipe.h"
#include "npuemu/api/tensor.h"

namespace AscendC {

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

template <typename T>
struct InitConstValueParams {
    InitConstValueParams() {}
    InitConstValueParams(uint16_t repeats, uint16_t blocks, uint16_t gap, T value)
        : repeatTimes(repeats), blockNum(blocks), dstGap(gap), initValue(value) {}

    uint16_t repeatTimes = 0, blockNum = 0, dstGap = 0;
    T initValue = 0;
};

struct MmadParams {
    MmadParams() {}
    MmadParams(uint16_t mIn, uint16_t nIn, uint16_t kIn, uint8_t unitFlagIn, bool fromBias, bool fromZero)
        : m(mIn), n(nIn), k(kIn), unitFlag(unitFlagIn), cmatrixSource(fromBias), cmatrixInitVal(fromZero) {}

    uint16_t m = 0, n = 0, k = 0;
    uint8_t unitFlag = 0;
    bool cmatrixSource = false, cmatrixInitVal = true;
#if __NPU_ARCH__ == 3510
    bool disableGemv = false;
#endif
};

#if __NPU_ARCH__ == 3510
template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData2DParamsV2& shape) {
    using namespace npuemu;
    Call call("LoadData");
    if (!on_cube()) return;
    require_space("src", src.operand_, Space::L1);
    if (dst.operand_.space() != Space::L0B) require_space("dst", dst.operand_, Space::L0A);
    require_range("mStep", shape.mStep, 0, 255);
    require_range("kStep", shape.kStep, 0, 255);
    const int64_t src_pitch = int64_t{shape.srcStride} * kFractalBytes, dst_pitch = shape.dstStride * kFractalBytes;
    Operand first = src.operand_;
    first.data +=
        shape.kStartPosition * (src_pitch < 0 ? -src_pitch : src_pitch) + shape.mStartPosition * kFractalBytes;
    if (!shape.ifTranspose) {
        return move(Pipe::MTE1, dst.operand_, first, shape.mStep * kFractalBytes,
                    {{shape.kStep, dst_pitch, src_pitch}});
    }
    if (sizeof(T) != 2) not_modelled("transposing a type that is not 16 bits wide");
    move(Pipe::MTE1, dst.operand_, first, 2,
         {{kFractalRows, 2, kBlockBytes},
          {kFractalRows, kBlockBytes, 2},
          {shape.mStep, dst_pitch, kFractalBytes},
          {shape.kStep, kFractalBytes, src_pitch}});
}
#endif

template <typename T>
void Fill(const LocalTensor<T>& dst, const InitConstValueParams<T>& shape) {
    using namespace npuemu;
    Call call("Fill");
    if (!on_cube()) return;
    if (dst.operand_.space() != Space::L1) not_modelled("a destination other than L1");
    require_range("repeatTimes", shape.repeatTimes, 0, 32767);
    require_range("blockNum", shape.blockNum, 0, 32767);
    fill(Pipe::MTE2, dst.operand_, bits_of(shape.initValue), sizeof(T), shape.blockNum * kBlockBytes,
         {{shape.repeatTimes, (shape.blockNum + shape.dstGap) * kBlockBytes, 0}});
}

template <typename T, typename U, typename S>
void Mmad(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter, const MmadParams& shape) {
    using namespace npuemu;
    Call call("Mmad");
    if (!on_cube()) return;
    require_space("dst", dst.operand_, Space::L0C);
    require_space("fm", fm.operand_, Space::L0A);
    require_space("filter", filter.operand_, Space::L0B);
    if (!is_one_of<T, float> || !is_one_of<U, half, bfloat16_t> || !is_one_of<S, U>) not_modelled("these types");
    if (shape.unitFlag != 0) not_modelled("unitFlag");
    if (shape.cmatrixSource) not_modelled("a bias");
#if __NPU_ARCH__ == 3510
    if (shape.m == 1 && !shape.disableGemv) not_modelled("GEMV mode");
#else
    not_modelled("A3's layout of L0A");
#endif
    multiply({dst.operand_, fm.operand_, filter.operand_, dtype_of<U>(), dtype_of<S>(), shape.m, shape.n, shape.k,
              !shape.cmatrixInitVal});
}

}  // namespace AscendC
