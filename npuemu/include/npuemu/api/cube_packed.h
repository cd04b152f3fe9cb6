// A5's BitMode parameters: the fields of a cube instruction, packed as the instruction holds them.
#pragma once

#include "npuemu/api/cube_windows.h"
#include "npuemu/api/mmad.h"

#if __NPU_ARCH__ == 3510

#define NPUEMU_WORD(index)                                          \
public:                                                             \
    void SetConfig##index(uint64_t word) { word##index##_ = word; } \
    uint64_t GetConfig##index() const { return word##index##_; }    \
                                                                    \
private:                                                            \
    uint64_t word##index##_ = 0;                                    \
                                                                    \
public:

#define NPUEMU_SETTER(Name, Type, index, first, bits)                                               \
    void Set##Name(Type value) {                                                                    \
        constexpr uint64_t mask = ((1ULL << bits) - 1) << first;                                    \
        word##index##_ = (word##index##_ & ~mask) | (static_cast<uint64_t>(value) << first & mask); \
    }

#define NPUEMU_FIELD(Name, Type, index, first, bits) \
    NPUEMU_SETTER(Name, Type, index, first, bits)    \
    Type Get##Name() const { return word##index##_ >> first & ((1ULL << bits) - 1); }

namespace AscendC {

class Load2DBitModeParam {
    NPUEMU_WORD(0)
    NPUEMU_WORD(1)
    NPUEMU_FIELD(MStartPosition, uint32_t, 0, 0, 16)
    NPUEMU_FIELD(KStartPosition, uint32_t, 0, 16, 16)
    NPUEMU_FIELD(MStep, uint16_t, 0, 32, 8)
    NPUEMU_FIELD(KStep, uint16_t, 0, 40, 8)
    NPUEMU_FIELD(SrcStride, int32_t, 1, 0, 16)
    NPUEMU_FIELD(DstStride, uint16_t, 1, 16, 16)

    Load2DBitModeParam() {}
    Load2DBitModeParam(const LoadData2DParamsV2& shape) : transposed_(shape.ifTranspose) {
        SetMStartPosition(shape.mStartPosition), SetKStartPosition(shape.kStartPosition);
        SetMStep(shape.mStep), SetKStep(shape.kStep);
        SetSrcStride(shape.srcStride), SetDstStride(shape.dstStride);
    }

    void SetIfTranspose(bool transposed) { transposed_ = transposed; }
    uint64_t GetIfTranspose() const { return transposed_; }

private:
    bool transposed_ = false;
};

class Load3DBitModeParam {
    NPUEMU_WORD(0)
    NPUEMU_WORD(1)
    NPUEMU_FIELD(KExtension, uint16_t, 0, 0, 16)
    NPUEMU_FIELD(MExtension, uint16_t, 0, 16, 16)
    NPUEMU_FIELD(KStartPt, uint16_t, 0, 32, 16)
    NPUEMU_FIELD(MStartPt, uint16_t, 0, 48, 16)
    NPUEMU_FIELD(StrideW, uint8_t, 1, 0, 6)
    NPUEMU_FIELD(StrideH, uint8_t, 1, 6, 6)
    NPUEMU_FIELD(FilterW, uint8_t, 1, 12, 8)
    NPUEMU_FIELD(FilterH, uint8_t, 1, 20, 8)
    NPUEMU_FIELD(DilationFilterW, uint8_t, 1, 28, 8)
    NPUEMU_FIELD(DilationFilterH, uint8_t, 1, 36, 8)
    NPUEMU_FIELD(FilterSizeW, bool, 1, 44, 1)
    NPUEMU_FIELD(FilterSizeH, bool, 1, 45, 1)
    NPUEMU_FIELD(Transpose, bool, 1, 46, 1)
    NPUEMU_FIELD(FMatrixCtrl, bool, 1, 47, 1)
    NPUEMU_FIELD(ChannelSize, uint16_t, 1, 48, 16)

    Load3DBitModeParam() {}
    template <typename T>
    Load3DBitModeParam(const LoadData3DParamsV2<T>& shape) {
        SetKExtension(shape.kExtension), SetMExtension(shape.mExtension);
        SetKStartPt(shape.kStartPt), SetMStartPt(shape.mStartPt);
        SetStrideW(shape.strideW), SetStrideH(shape.strideH);
        SetFilterW(shape.filterW), SetFilterH(shape.filterH);
        SetDilationFilterW(shape.dilationFilterW), SetDilationFilterH(shape.dilationFilterH);
        SetFilterSizeW(shape.filterSizeW), SetFilterSizeH(shape.filterSizeH);
        SetTranspose(shape.enTranspose), SetFMatrixCtrl(shape.fMatrixCtrl), SetChannelSize(shape.channelSize);
    }
};

// As in the vendor's class, the height goes where the register has the width, and the constructor leaves out the pads.
class SetFMatrixBitModeParams {
    NPUEMU_WORD(0)
    NPUEMU_SETTER(L1H, uint16_t, 0, 0, 16)
    NPUEMU_SETTER(L1W, uint16_t, 0, 16, 16)

    SetFMatrixBitModeParams() {}
    template <typename T>
    SetFMatrixBitModeParams(const LoadData3DParamsV2<T>& shape) {
        SetL1H(shape.l1H), SetL1W(shape.l1W);
    }

    void SetPadList(const uint8_t pads[4]) {
        word0_ &= 0xFFFFFFFF;
        for (int side = 0; side < 4; ++side) word0_ |= uint64_t{pads[side]} << (32 + 8 * side);
    }
};

class MmadBitModeParams {
    NPUEMU_WORD(0)
    NPUEMU_FIELD(M, uint16_t, 0, 0, 12)
    NPUEMU_FIELD(K, uint16_t, 0, 12, 12)
    NPUEMU_FIELD(N, uint16_t, 0, 24, 12)
    NPUEMU_FIELD(UnitFlag, uint8_t, 0, 55, 2)
    NPUEMU_FIELD(DisableGemv, bool, 0, 61, 1)
    NPUEMU_FIELD(CmatrixSource, bool, 0, 62, 1)
    NPUEMU_FIELD(CmatrixInitVal, bool, 0, 63, 1)

    MmadBitModeParams() {}
    MmadBitModeParams(const MmadParams& shape) {
        SetM(shape.m), SetK(shape.k), SetN(shape.n);
        SetUnitFlag(shape.unitFlag), SetDisableGemv(shape.disableGemv);
        SetCmatrixSource(shape.cmatrixSource), SetCmatrixInitVal(shape.cmatrixInitVal);
    }

    // The emulator's own.
    MmadParams unpacked_(bool withBias) const {
        MmadParams shape(GetM(), GetN(), GetK(), GetUnitFlag(), GetCmatrixSource(), GetCmatrixInitVal() && !withBias);
        shape.disableGemv = GetDisableGemv();
        return shape;
    }
};

#undef NPUEMU_WORD
#undef NPUEMU_SETTER
#undef NPUEMU_FIELD

template <TPosition DstPos, TPosition SrcPos, typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Load2DBitModeParam& shape) {
    npuemu::Call call("LoadData");
    if (npuemu::on_cube()) npuemu::require_space("dst", dst.operand_, npuemu::space_at(DstPos));
    npuemu::load_grid(dst.operand_, src.operand_, npuemu::kTypeOf<T>,
                      {shape.GetMStartPosition(), shape.GetKStartPosition(), shape.GetMStep(), shape.GetKStep(),
                       static_cast<int16_t>(shape.GetSrcStride()), shape.GetDstStride(), shape.GetIfTranspose() != 0});
}

template <TPosition DstPos, TPosition SrcPos, typename T>
void LoadData(const LocalTensor<T>& dst, const LocalTensor<T>& src, const Load3DBitModeParam& shape) {
    npuemu::Call call("LoadData");
    if (npuemu::on_cube()) npuemu::require_space("dst", dst.operand_, npuemu::space_at(DstPos));
    npuemu::load_windows(
        dst.operand_, src.operand_, npuemu::kTypeOf<T>,
        {shape.GetChannelSize(), shape.GetMStartPt(), shape.GetKStartPt(), shape.GetMExtension(), shape.GetKExtension(),
         shape.GetStrideW(), shape.GetStrideH(), shape.GetFilterW() + 256 * shape.GetFilterSizeW(),
         shape.GetFilterH() + 256 * shape.GetFilterSizeH(), shape.GetDilationFilterW(), shape.GetDilationFilterH(),
         shape.GetTranspose(), shape.GetFMatrixCtrl()},
        false);
}

inline void SetFmatrix(const SetFMatrixBitModeParams& shape, const FmatrixMode& fmatrixMode) {
    const uint64_t word = shape.GetConfig0();
    uint8_t pads[4];
    for (int side = 0; side < 4; ++side) pads[side] = word >> (32 + 8 * side);
    SetFmatrix(static_cast<uint16_t>(word >> 16), static_cast<uint16_t>(word), pads, fmatrixMode);
}

// With a bias tensor, cmatrixSource alone still says whether the product starts from it.
#define NPUEMU_MMAD(Name)                                                                        \
    template <typename T, typename U, typename S>                                                \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter, \
              const MmadBitModeParams& shape) {                                                  \
        Name(dst, fm, filter, shape.unpacked_(false));                                           \
    }                                                                                            \
    template <typename T, typename U, typename S, typename V>                                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<U>& fm, const LocalTensor<S>& filter, \
              const LocalTensor<V>& bias, const MmadBitModeParams& shape) {                      \
        if (shape.GetCmatrixSource()) return Name(dst, fm, filter, bias, shape.unpacked_(true)); \
        Name(dst, fm, filter, shape.unpacked_(true));                                            \
    }
NPUEMU_MMAD(Mmad)
NPUEMU_MMAD(MmadMx)
#undef NPUEMU_MMAD

}  // namespace AscendC
#endif
