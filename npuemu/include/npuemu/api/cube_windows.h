// LoadData in three dimensions: image to column.
#pragma once

#include "npuemu/api/cube_loads.h"

namespace npuemu {

// The pad value of a float of at most 8 bits is given as its bits.
template <typename T>
using PadValue = std::conditional_t<sizeof(T) == 1 && is_float(dtype_of<T>()), uint8_t, T>;

}  // namespace npuemu

namespace AscendC {

constexpr uint8_t PAD_SIZE = 4;

enum class FmatrixMode : uint8_t { FMATRIX_LEFT, FMATRIX_RIGHT };

struct IsResetLoad3dConfig {
    constexpr IsResetLoad3dConfig(bool setsMap, bool setsPadding) : isSetFMatrix(setsMap), isSetPadding(setsPadding) {}
    bool isSetFMatrix, isSetPadding;
};

inline constexpr IsResetLoad3dConfig IS_RESER_LOAD3D_DEFAULT_CONFIG = {true, true};

template <typename T>
struct LoadData3DParamsV1 {
    LoadData3DParamsV1() {}
    LoadData3DParamsV1(const uint8_t pads[4], uint16_t height, uint16_t width, uint16_t group, uint8_t tapW,
                       uint8_t tapH, int16_t x, int16_t y, uint8_t stepW, uint8_t stepH, uint8_t tapsW, uint8_t tapsH,
                       uint8_t spreadW, uint8_t spreadH, uint8_t jump, uint8_t mode, uint8_t repeats, uint8_t small,
                       npuemu::PadValue<T> value)
        : padList{pads[0], pads[1], pads[2], pads[3]},
          strideW(stepW),
          strideH(stepH),
          filterW(tapsW),
          filterH(tapsH),
          dilationFilterW(spreadW),
          dilationFilterH(spreadH),
          jumpStride(jump),
          repeatMode(mode),
          repeatTime(repeats),
          cSize(small),
          padValue(value),
          fetchFilterW(tapW),
          fetchFilterH(tapH),
          l1H(height),
          l1W(width),
          c1Index(group),
          leftTopW(x),
          leftTopH(y) {}

    uint8_t padList[4] = {};
    uint8_t strideW = 0, strideH = 0, filterW = 0, filterH = 0, dilationFilterW = 0, dilationFilterH = 0;
    uint8_t jumpStride = 0, repeatMode = 0, repeatTime = 0, cSize = 0;
    npuemu::PadValue<T> padValue = {};
    uint8_t fetchFilterW = 0, fetchFilterH = 0;
    uint16_t l1H = 0, l1W = 0, c1Index = 0;
    int16_t leftTopW = 0, leftTopH = 0;
};

template <typename T>
struct LoadData3DParamsV2 {
    LoadData3DParamsV2() {}
    LoadData3DParamsV2(const uint8_t pads[4], uint16_t height, uint16_t width, uint16_t channels, uint16_t columns,
                       uint16_t rows, uint16_t column, uint16_t row, uint8_t stepW, uint8_t stepH, uint8_t tapsW,
                       uint8_t tapsH, uint8_t spreadW, uint8_t spreadH, bool transpose, bool smallK,
                       npuemu::PadValue<T> value, bool wider = false, bool taller = false, bool rightMap = false)
        : padList{pads[0], pads[1], pads[2], pads[3]},
          l1H(height),
          l1W(width),
          channelSize(channels),
          kExtension(columns),
          mExtension(rows),
          kStartPt(column),
          mStartPt(row),
          strideW(stepW),
          strideH(stepH),
          filterW(tapsW),
          filterH(tapsH),
          dilationFilterW(spreadW),
          dilationFilterH(spreadH),
          enTranspose(transpose),
          enSmallK(smallK),
          padValue(value),
          filterSizeW(wider),
          filterSizeH(taller),
          fMatrixCtrl(rightMap) {}

    uint8_t padList[4] = {};
    uint16_t l1H = 0, l1W = 0, channelSize = 0, kExtension = 0, mExtension = 0, kStartPt = 0, mStartPt = 0;
    uint8_t strideW = 1, strideH = 1, filterW = 1, filterH = 1, dilationFilterW = 1, dilationFilterH = 1;
    bool enTranspose = false, enSmallK = false;
    npuemu::PadValue<T> padValue = {};
    bool filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
};

struct LoadData3DParamsV2Pro {
    LoadData3DParamsV2Pro() {}
    LoadData3DParamsV2Pro(uint16_t channels, bool transpose, bool smallK, bool wider, bool taller, bool rightMap,
                          uint64_t extent, uint64_t filter)
        : channelSize(channels),
          enTranspose(transpose),
          enSmallK(smallK),
          filterSizeW(wider),
          filterSizeH(taller),
          fMatrixCtrl(rightMap),
          extConfig(extent),
          filterConfig(filter) {}

    uint16_t channelSize = 0;
    bool enTranspose = false, enSmallK = false, filterSizeW = false, filterSizeH = false, fMatrixCtrl = false;
    uint64_t extConfig = 0, filterConfig = 0x010101010101;
};

struct LoadDataRepeatParam {
    LoadDataRepeatParam() {}
    LoadDataRepeatParam(uint16_t stride, uint8_t repeats, uint8_t mode)
        : repeatStride(stride), repeatTime(repeats), repeatMode(mode) {}

    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0, reserved = 0;
};

inline void SetFmatrix(uint16_t l1H, uint16_t l1W, const uint8_t padList[4], const FmatrixMode& fmatrixMode) {
    npuemu::special_registers<npuemu::WindowRegisters>().maps[fmatrixMode == FmatrixMode::FMATRIX_RIGHT] = {
        l1H, l1W, padList[0], padList[1], padList[2], padList[3], true};
}

template <typename T>
void SetLoadDataPaddingValue(const T padValue) {
    npuemu::special_registers<npuemu::WindowRegisters>().padding = npuemu::bits_of(padValue);
}

inline void SetLoadDataRepeat(const LoadDataRepeatParam& shape) {
    auto& registers = npuemu::special_registers<npuemu::WindowRegisters>();
    (__NPU_ARCH__ == 3510 ? registers.portable_repeat : registers.repeat) = {shape.repeatStride, shape.repeatTime,
                                                                             shape.repeatMode != 0};
}

inline void SetLoadDataBoundary(uint32_t boundaryValue) {
    npuemu::Call call("SetLoadDataBoundary");
    npuemu::set_window_boundary(boundaryValue);
}

}  // namespace AscendC

namespace npuemu {

// Only the left feature map is ever set from the parameters, whichever one the load then reads.
template <typename T>
void load_windows(const Operand& dst, const Operand& src, const AscendC::LoadData3DParamsV2<T>& shape,
                  AscendC::IsResetLoad3dConfig config, bool derive_pitch) {
    if (config.isSetFMatrix)
        AscendC::SetFmatrix(shape.l1H, shape.l1W, shape.padList, AscendC::FmatrixMode::FMATRIX_LEFT);
    if (config.isSetPadding) AscendC::SetLoadDataPaddingValue(shape.padValue);
    load_windows(dst, src, dtype_of<T>(),
                 {shape.channelSize, shape.mStartPt, shape.kStartPt, shape.mExtension, shape.kExtension, shape.strideW,
                  shape.strideH, shape.filterW + 256 * shape.filterSizeW, shape.filterH + 256 * shape.filterSizeH,
                  shape.dilationFilterW, shape.dilationFilterH, shape.enTranspose, shape.fMatrixCtrl},
                 derive_pitch);
}

}  // namespace npuemu

namespace AscendC {

// Each call copies its config as a constant, since clang crashes on the address of a template's static local.
#define NPUEMU_WINDOW_TEMPLATE                                                                                       \
    template <typename T, const IsResetLoad3dConfig& config = IS_RESER_LOAD3D_DEFAULT_CONFIG, typename U = PrimT<T>, \
              std::enable_if_t<std::is_same_v<PrimT<T>, U>, bool> = true>

NPUEMU_WINDOW_TEMPLATE
void LoadData(const LocalTensor<T>&, const LocalTensor<T>&, const LoadData3DParamsV1<U>&) {
    npuemu::Call call("LoadData");
    npuemu::fault(npuemu::Rule::UnsupportedOnTarget,
                  "this chip drops a load with LoadData3DParamsV1. Use LoadData3DParamsV2");
}

NPUEMU_WINDOW_TEMPLATE
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<U>& shape) {
    npuemu::Call call("LoadData");
    constexpr IsResetLoad3dConfig kConfig = config;
    npuemu::load_windows(dst.operand_, src.operand_, shape, kConfig, true);
}

template <typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2Pro& shape) {
    npuemu::Call call("LoadData");
    const auto extent = [&](int index) { return static_cast<uint16_t>(shape.extConfig >> 16 * index); };
    const auto filter = [&](int index) { return static_cast<uint8_t>(shape.filterConfig >> 8 * index); };
    npuemu::load_windows(dst.operand_, src.operand_, npuemu::kTypeOf<T>,
                         {shape.channelSize, extent(3), extent(2), extent(1), extent(0), filter(0), filter(1),
                          filter(2) + 256 * shape.filterSizeW, filter(3) + 256 * shape.filterSizeH, filter(4),
                          filter(5), shape.enTranspose, shape.fMatrixCtrl},
                         false);
}

#if __NPU_ARCH__ == 3510
struct LoadDataRepeatParamWithStride {
    LoadDataRepeatParamWithStride() {}
    LoadDataRepeatParamWithStride(uint16_t stride, uint8_t repeats, uint8_t mode, uint16_t dstPitch)
        : repeatStride(stride), repeatTime(repeats), repeatMode(mode), dstStride(dstPitch) {}

    uint16_t repeatStride = 0;
    uint8_t repeatTime = 1, repeatMode = 0;
    uint16_t dstStride = 0;
};

inline void SetLoadDataRepeatWithStride(const LoadDataRepeatParamWithStride& shape) {
    npuemu::special_registers<npuemu::WindowRegisters>().repeat = {shape.repeatStride, shape.repeatTime,
                                                                   shape.repeatMode != 0, shape.dstStride};
}

NPUEMU_WINDOW_TEMPLATE
void LoadDataWithStride(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LoadData3DParamsV2<U>& shape) {
    npuemu::Call call("LoadDataWithStride");
    constexpr IsResetLoad3dConfig kConfig = config;
    npuemu::load_windows(dst.operand_, src.operand_, shape, kConfig, false);
}
#endif
#undef NPUEMU_WINDOW_TEMPLATE

}  // namespace AscendC
