// Conversions between types, and the arithmetic that has one built in.
#pragma once

#include "npuemu/api/reg_math.h"

namespace AscendC::Reg {

enum class RoundControl { NO_ROUND, ROUND };

struct CastTrait {
    RegLayout layoutMode = RegLayout::UNKNOWN;
    SatMode satMode = SatMode::UNKNOWN;
    MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
    RoundMode roundMode = RoundMode::UNKNOWN;
};
inline constexpr CastTrait castTrait = {};

}  // namespace AscendC::Reg

namespace AscendC {

// Traits of the vendor's own, which its examples borrow.
inline constexpr Reg::CastTrait layoutZMrgZ = {Reg::RegLayout::ZERO, Reg::SatMode::UNKNOWN,
                                               Reg::MaskMergeMode::ZEROING};
inline constexpr Reg::CastTrait LayoutZMrgZRndRSatNS = {Reg::RegLayout::ZERO, Reg::SatMode::NO_SAT,
                                                        Reg::MaskMergeMode::ZEROING, RoundMode::CAST_RINT};

}  // namespace AscendC

namespace npuemu {

// The types that one instruction converts `from` to (API reference, Reg::Cast).
constexpr uint32_t register_casts_from(DType from) {
    using namespace lane_types;
    switch (from) {
        case DType::I4: return of<int16_t, half, bfloat16_t>;
        case DType::I8: return of<int16_t, half, int32_t>;
        case DType::U8: return of<uint16_t, half, uint32_t>;
        case DType::I16: return of<int4x2_t, uint8_t> | kFloats | k32;
        case DType::U16: return of<uint8_t, uint32_t>;
        case DType::I32: return of<uint8_t, float, int64_t> | k16;
        case DType::U32: return of<uint8_t> | k16;
        case DType::I64: return of<int32_t, float>;
        case DType::F16: return of<int4x2_t, hifloat8_t, int16_t, bfloat16_t, int32_t, float> | k8;
        case DType::BF16: return of<fp4x2_e2m1_t, fp4x2_e1m2_t, fp8_e8m0_t, int32_t> | kFloats;
        case DType::F32: return of<hifloat8_t, fp8_e5m2_t, fp8_e4m3fn_t, half, bfloat16_t, int16_t, int32_t, int64_t>;
        case DType::HiF8: return kFloats;
        case DType::E4M3:
        case DType::E5M2: return of<float>;
        case DType::E8M0:
        case DType::E2M1:
        case DType::E1M2: return kBf16;
        default: return 0;
    }
}

constexpr bool register_cast_rounds_by(DType to, DType from, AscendC::RoundMode mode) {
    using AscendC::RoundMode;
    if (to == DType::HiF8) return mode == RoundMode::CAST_ROUND || mode == RoundMode::CAST_HYBRID;
    if (to == DType::E4M3 || to == DType::E5M2) return mode == RoundMode::CAST_RINT;
    if (to == DType::BF16 && from == DType::F32) return mode >= RoundMode::CAST_RINT && mode <= RoundMode::CAST_TRUNC;
    return true;
}

inline void exponential_of_halves(uint32_t part, Active lanes, Register& dst, const Register& a, const Register& b) {
    const Conversion widening{DType::F32, DType::F16, Rounding::Even, false, part};
    Register x, y;
    Mask sides[2];
    stage([&] {
        convert(widening, lanes, x, a);
        convert(widening, lanes, y, b);
        deinterleave_masks(2, sides[0], sides[1], *static_cast<const Mask*>(lanes.lanes), Mask());
        interleave_masks(2, sides[0], sides[1], sides[part], Mask());
    });
    lanes.lanes = &sides[0];
    lanewise(Op::ExpSub, DType::F32, lanes, dst, x, &y);
}

// Between 32-bit elements in one register and 64-bit ones in two, which need no layout.
template <typename To, typename From>
void convert_paired(const Conversion& conversion, const Mask& mask, To& dst, const From& src) {
    Halves values;
    if constexpr (From::REG_NUM == 2) values = Halves(src);
    if constexpr (From::REG_NUM == 1) interleave(4, values.half[0], values.half[1], src.reg[0], src.reg[0]);
    for (int high : {0, 1}) {
        const Mask lanes = half_of(mask, high);
        convert(conversion, {&lanes, false, false, true}, values.half[high], values.half[high]);
    }
    if constexpr (To::REG_NUM == 2) values.put_in(dst);
    if constexpr (To::REG_NUM == 1) deinterleave(4, dst.reg[0], values.half[1], values.half[0], values.half[1]);
}

}  // namespace npuemu

namespace AscendC::Reg {

template <typename T = DefaultType, typename U = DefaultType, const CastTrait& trait = castTrait, typename S,
          typename V>
NPUEMU_INLINE void Cast(S& dst, V& src, MaskReg& mask) {
    using namespace npuemu;
    constexpr DType kTo = dtype_of<Lane<T, S>>(), kFrom = dtype_of<Lane<U, V>>();
    if constexpr (!(register_casts_from(kFrom) & lane_types::of<Lane<T, S>>)) {
        const Call call("Reg::Cast");
        fault(Rule::UnsupportedOnTarget,
              "no instruction converts %s to %s, and on a card this call compiles to nothing. Convert in two steps",
              name_of(kFrom), name_of(kTo));
        Duplicate(reinterpret_cast<RegTensor<uint8_t>&>(dst), 0);
    } else {
        constexpr bool kPaired = S::REG_NUM + V::REG_NUM > 2, kMerges = trait.mrgMode == MaskMergeMode::MERGING;
        constexpr int kParts = kPaired                         ? 1
                               : bits_in(kTo) > bits_in(kFrom) ? bits_in(kTo) / bits_in(kFrom)
                                                               : bits_in(kFrom) / bits_in(kTo);
        constexpr int kPart = kParts == 1 ? 0 : static_cast<int>(trait.layoutMode);
        static_assert(kPart >= 0 && kPart < kParts, "the CastTrait's RegLayout does not fit these two types");
        static_assert(trait.mrgMode != MaskMergeMode::UNKNOWN, "the CastTrait needs a MaskMergeMode");
        static_assert(!kMerges || (trait.layoutMode <= RegLayout::ZERO && !is_nibble(kTo) && !is_nibble(kFrom)),
                      "a Cast merges only with RegLayout::ZERO, and never with a 4-bit type");
        static_assert(register_cast_rounds_by(kTo, kFrom, trait.roundMode), "this Cast does not take this RoundMode");
        constexpr Rounding kRounding = kTo == DType::E8M0 ? Rounding::Zero : rounding_of(trait.roundMode);
        constexpr bool kAsks = trait.satMode == SatMode::SAT;
        const Conversion conversion{kTo, kFrom, kRounding, saturates(kTo, kAsks), kPart};
        if constexpr (!kPaired && !kMerges) {
            convert(conversion, active<MaskMergeMode::ZEROING>(mask), dst.reg[0], src.reg[0]);
        } else {
            S result;
            if constexpr (kPaired) convert_paired(conversion, mask, result, src);
            if constexpr (!kPaired)
                convert(conversion, active<MaskMergeMode::ZEROING>(mask), result.reg[0], src.reg[0]);
            const Staging staging;
            map_registers<Op::Copy, lane_types::kAny, T, trait.mrgMode>(mask, dst, result);
        }
    }
}

template <typename T = DefaultType, RoundMode roundMode = RoundMode::CAST_NONE,
          MaskMergeMode mode = MaskMergeMode::ZEROING, typename S>
void Truncate(S& dst, S& src, MaskReg& mask) {
    using namespace npuemu;
    static_assert(roundMode <= RoundMode::CAST_TRUNC, "Truncate does not take this RoundMode");
    map_registers<whole_number_op(rounding_of(roundMode)), lane_types::kFloats | lane_types::kBf16, T, mode>(mask, dst,
                                                                                                             src);
}

#define NPUEMU_REG_FUSED(Prefix)                                                                                       \
    template <typename T = DefaultType, typename U = DefaultType, RegLayout layout = RegLayout::ZERO,                  \
              MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>                                     \
    NPUEMU_INLINE void Prefix##ExpSub(S& dst, V& src0, V& src1, MaskReg& mask) {                                       \
        using namespace npuemu;                                                                                        \
        static_assert(layout == RegLayout::ZERO || layout == RegLayout::ONE, "the layout is ZERO or ONE");             \
        if constexpr (lane_type<Lane<U, V>, lane_types::kFloats>() == DType::F32) {                                    \
            map_registers<Op::ExpSub, lane_types::of<float>, T, mode>(mask, dst, src0, src1);                          \
        } else {                                                                                                       \
            static_assert(is_one_of<Lane<T, S>, float>, "the result is float");                                        \
            exponential_of_halves(static_cast<uint32_t>(layout), active<mode>(mask), dst.reg[0], src0.reg[0],          \
                                  src1.reg[0]);                                                                        \
        }                                                                                                              \
    }                                                                                                                  \
    template <typename T0 = DefaultType, typename T1 = DefaultType, typename T2, RegLayout layout = RegLayout::ZERO,   \
              typename T3, typename T4>                                                                                \
    void Prefix##MulsCast(T3& dst, T4& src, T2 scalarValue, MaskReg& mask) {                                           \
        using namespace npuemu;                                                                                        \
        static_assert(is_one_of<Lane<T0, T3>, half> && is_one_of<Lane<T1, T4>, float> && is_one_of<T2, float>,         \
                      "MulsCast multiplies floats, and gives halves");                                                 \
        static_assert(layout == RegLayout::ZERO || layout == RegLayout::ONE, "the layout is ZERO or ONE");             \
        T4 product;                                                                                                    \
        stage([&] { Muls(product, src, scalarValue, mask); });                                                         \
        convert({DType::F16, DType::F32, Rounding::Away, saturates(DType::F16, false), static_cast<uint32_t>(layout)}, \
                active<MaskMergeMode::ZEROING>(mask), dst.reg[0], product.reg[0]);                                     \
    }
NPUEMU_REG_FUSED()
NPUEMU_REG_FUSED(Fused)
#undef NPUEMU_REG_FUSED

}  // namespace AscendC::Reg
