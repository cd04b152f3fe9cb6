// Mask registers: their making, their logic, and the comparisons and selections that use them.
#pragma once

#include "npuemu/api/reg_math.h"

namespace AscendC::Reg {

enum class MaskPattern { ALL, VL1, VL2, VL3, VL4, VL8, VL16, VL32, VL64, VL128, M3, M4, H, Q, ALLF = 15 };

template <typename T, MaskPattern mode = MaskPattern::ALL, const RegTrait& regTrait = RegTraitNumOne>
MaskReg CreateMask() {
    constexpr uint32_t kWidth = sizeof(T) / RegTensor<T, regTrait>::REG_NUM, kAll = npuemu::kVectorBytes / kWidth;
    constexpr uint32_t kLanes[] = {kAll, 1, 2, 3, 4, 8, 16, 32, 64, 128, kAll, kAll, kAll / 2, kAll / 4, 0, 0};
    constexpr uint32_t kCount = kLanes[static_cast<int>(mode)];
    MaskReg mask;
    npuemu::make_mask(mask, kWidth, kCount, mode == MaskPattern::M3 ? 3 : mode == MaskPattern::M4 ? 4 : 1);
    return mask;
}

template <typename T, const RegTrait& regTrait = RegTraitNumOne>
MaskReg UpdateMask(uint32_t& scalarValue) {
    constexpr uint32_t kWidth = sizeof(T) / RegTensor<T, regTrait>::REG_NUM, kAll = npuemu::kVectorBytes / kWidth;
    const uint32_t lanes = scalarValue < kAll ? scalarValue : kAll;
    scalarValue -= lanes;
    MaskReg mask;
    npuemu::make_mask(mask, kWidth, lanes);
    return mask;
}

template <typename T>
MaskReg MoveMask() {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4, "MoveMask is for 16-bit and 32-bit elements");
    MaskReg mask;
    npuemu::mask_from_vector_mask(mask, sizeof(T));
    return mask;
}

template <typename T = DefaultType, int16_t offset, typename U>
void MaskGenWithRegTensor(MaskReg& dst, U& src) {
    constexpr int kWidth = sizeof(npuemu::Lane<T, U>);
    static_assert((kWidth == 2 || kWidth == 4) && offset >= 0 && offset < 8 * kWidth,
                  "the offset is below 16 for 16-bit elements, and below 32 for 32-bit ones");
    npuemu::mask_from_bits(dst, src.reg[0], offset * npuemu::kBlockBytes / kWidth, kWidth);
}

#define NPUEMU_MASK_BINARY(Name, op)                                              \
    inline void Name(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask) { \
        npuemu::combine_masks(npuemu::Op::op, dst, src0, src1, mask);             \
    }

// Each of these calls has an older name too, most of them with Mask in front.
#define NPUEMU_MASK_CALLS(Prefix, Move, Select)                                             \
    NPUEMU_MASK_BINARY(Prefix##And, And)                                                    \
    NPUEMU_MASK_BINARY(Prefix##Or, Or)                                                      \
    NPUEMU_MASK_BINARY(Prefix##Xor, Xor)                                                    \
    inline void Prefix##Not(MaskReg& dst, MaskReg& src, MaskReg& mask) {                    \
        npuemu::combine_masks(npuemu::Op::Not, dst, src, src, mask);                        \
    }                                                                                       \
    inline void Move(MaskReg& dst, MaskReg& src, MaskReg& mask) {                           \
        npuemu::combine_masks(npuemu::Op::Copy, dst, src, src, mask);                       \
    }                                                                                       \
    inline void Move(MaskReg& dst, MaskReg& src) { dst = src; }                             \
    inline void Select(MaskReg& dst, MaskReg& src0, MaskReg& src1, MaskReg& mask) {         \
        npuemu::select_masks(dst, src0, src1, mask);                                        \
    }                                                                                       \
    template <HighLowPart part = HighLowPart::LOWEST>                                       \
    void Prefix##Pack(MaskReg& dst, MaskReg& src) {                                         \
        npuemu::pack_mask(dst, src, part == HighLowPart::HIGHEST);                          \
    }                                                                                       \
    template <HighLowPart part = HighLowPart::LOWEST>                                       \
    void Prefix##UnPack(MaskReg& dst, MaskReg& src) {                                       \
        npuemu::unpack_mask(dst, src, part == HighLowPart::HIGHEST);                        \
    }                                                                                       \
    template <typename T>                                                                   \
    void Prefix##Interleave(MaskReg& dst0, MaskReg& dst1, MaskReg& src0, MaskReg& src1) {   \
        static_assert(sizeof(T) <= 4, "masks interleave for elements of at most 32 bits");  \
        npuemu::interleave_masks(sizeof(T), dst0, dst1, src0, src1);                        \
    }                                                                                       \
    template <typename T>                                                                   \
    void Prefix##DeInterleave(MaskReg& dst0, MaskReg& dst1, MaskReg& src0, MaskReg& src1) { \
        static_assert(sizeof(T) <= 4, "masks interleave for elements of at most 32 bits");  \
        npuemu::deinterleave_masks(sizeof(T), dst0, dst1, src0, src1);                      \
    }
NPUEMU_MASK_CALLS(, Move, Select)
NPUEMU_MASK_CALLS(Mask, MaskMov, MaskSel)
#undef NPUEMU_MASK_CALLS
#undef NPUEMU_MASK_BINARY

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U>
void Compare(MaskReg& dst, U& src0, U& src1, MaskReg& mask) {
    using namespace npuemu;
    constexpr DType kType = lane_type<Lane<T, U>, lane_types::kReals>();
    if constexpr (U::REG_NUM == 1) {
        compare_into(dst, comparison_of(mode), kType, mask, src0.reg[0], src1.reg[0]);
    } else {
        const Halves a(src0), b(src1);
        Mask holds[2], odd;
        for (int high : {0, 1}) {
            compare_into(holds[high], comparison_of(mode), kType, half_of(mask, high), a.half[high], b.half[high]);
        }
        deinterleave_masks(1, dst, odd, holds[0], holds[1]);
    }
}

#define NPUEMU_REG_COMPARES(Name)                                                           \
    template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename S> \
    void Name(MaskReg& dst, U& src, S scalarValue, MaskReg& mask) {                         \
        U all;                                                                              \
        npuemu::stage([&] { Duplicate<T>(all, scalarValue); });                             \
        Compare<T, mode>(dst, src, all, mask);                                              \
    }
NPUEMU_REG_COMPARES(Compares)
NPUEMU_REG_COMPARES(CompareScalar)
#undef NPUEMU_REG_COMPARES

template <typename T = DefaultType, typename U>
void Select(U& dst, U& src0, U& src1, MaskReg& mask) {
    for (int part = 0; part < U::REG_NUM; ++part) {
        npuemu::select_by(mask, sizeof(npuemu::Lane<T, U>) / U::REG_NUM, dst.reg[part], src0.reg[part], src1.reg[part]);
    }
}

}  // namespace AscendC::Reg
