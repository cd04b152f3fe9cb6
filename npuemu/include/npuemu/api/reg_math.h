// Arithmetic on registers.
#pragma once

#include "npuemu/api/reg_types.h"

namespace AscendC::Reg {

#define NPUEMU_REG_CALL(Name, op, ...)                                                                            \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>                  \
    void Name(U& dst, U& src0, U& src1, MaskReg& mask) {                                                          \
        npuemu::lanewise(npuemu::Op::op, npuemu::dtype_of<npuemu::Lane<T, U>>(), npuemu::active(mask, mode), dst, \
                         __VA_ARGS__);                                                                            \
    }
NPUEMU_REG_CALL(Add, Add, src0, &src1)
NPUEMU_REG_CALL(Sub, Sub, src0, &src1)
NPUEMU_REG_CALL(Mul, Mul, src0, &src1)
NPUEMU_REG_CALL(Div, Div, src0, &src1)
NPUEMU_REG_CALL(Max, Max, src0, &src1)
NPUEMU_REG_CALL(Min, Min, src0, &src1)
NPUEMU_REG_CALL(And, And, src0, &src1)
NPUEMU_REG_CALL(Or, Or, src0, &src1)
NPUEMU_REG_CALL(Xor, Xor, src0, &src1)
NPUEMU_REG_CALL(MulAddDst, Fma, src0, &src1, &dst)
NPUEMU_REG_CALL(MulDstAdd, Fma, dst, &src0, &src1)
#undef NPUEMU_REG_CALL

#define NPUEMU_REG_UNARY(Name)                                                                                      \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U>                    \
    void Name(U& dst, U& src, MaskReg& mask) {                                                                      \
        npuemu::lanewise(npuemu::Op::Name, npuemu::dtype_of<npuemu::Lane<T, U>>(), npuemu::active(mask, mode), dst, \
                         src);                                                                                      \
    }
NPUEMU_REG_UNARY(Abs)
NPUEMU_REG_UNARY(Neg)
NPUEMU_REG_UNARY(Relu)
NPUEMU_REG_UNARY(Exp)
NPUEMU_REG_UNARY(Ln)
NPUEMU_REG_UNARY(Sqrt)
NPUEMU_REG_UNARY(Not)
#undef NPUEMU_REG_UNARY

#define NPUEMU_REG_SCALAR(Name, op)                                                                          \
    template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S> \
    void Name(S& dst, S& src, U scalar, MaskReg& mask) {                                                     \
        using L = npuemu::Lane<T, S>;                                                                        \
        npuemu::lanewise_scalar(npuemu::Op::op, npuemu::dtype_of<L>(), npuemu::active(mask, mode), dst, src, \
                                npuemu::bits_of(static_cast<L>(scalar)));                                    \
    }
NPUEMU_REG_SCALAR(Adds, Add)
NPUEMU_REG_SCALAR(Muls, Mul)
NPUEMU_REG_SCALAR(Maxs, Max)
NPUEMU_REG_SCALAR(Mins, Min)
#undef NPUEMU_REG_SCALAR

#define NPUEMU_REG_EXP_SUB(Name)                                                                                \
    template <typename T = DefaultType, typename U = DefaultType, RegLayout layout = RegLayout::ZERO,           \
              MaskMergeMode mode = MaskMergeMode::ZEROING, typename S, typename V>                              \
    void Name(S& dst, V& src0, V& src1, MaskReg& mask) {                                                        \
        static_assert(npuemu::is_one_of<npuemu::Lane<T, S>, float>, "the result is float");                     \
        if constexpr (!npuemu::is_one_of<npuemu::Lane<U, V>, float>) {                                          \
            npuemu::Call call("Reg::" #Name);                                                                   \
            npuemu::not_modelled("half operands");                                                              \
        }                                                                                                       \
        npuemu::lanewise(npuemu::Op::ExpSub, npuemu::DType::F32, npuemu::active(mask, mode), dst, src0, &src1); \
    }
NPUEMU_REG_EXP_SUB(ExpSub)
NPUEMU_REG_EXP_SUB(FusedExpSub)
#undef NPUEMU_REG_EXP_SUB

template <typename T = DefaultType, typename U, typename S>
void Duplicate(S& dst, U scalar) {
    using L = npuemu::Lane<T, S>;
    npuemu::broadcast(dst, sizeof(L), npuemu::bits_of(static_cast<L>(scalar)));
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, typename S,
          typename = std::enable_if_t<!std::is_base_of_v<npuemu::Register, U>>>
void Duplicate(S& dst, U scalar, MaskReg& mask) {
    S all;
    Duplicate<T>(all, scalar);
    npuemu::lanewise(npuemu::Op::Copy, npuemu::dtype_of<npuemu::Lane<T, S>>(), npuemu::active(mask, mode), dst, all);
}

template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename U, typename S>
void Arange(S& dst, U scalar) {
    using L = npuemu::Lane<T, S>;
    npuemu::Call call("Reg::Arange");
    if (order != IndexOrder::INCREASE_ORDER) npuemu::not_modelled("DECREASE_ORDER");
    npuemu::count_from(dst, npuemu::dtype_of<L>(), static_cast<L>(scalar), 1);
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U>
void Compare(MaskReg& dst, U& src0, U& src1, MaskReg& mask) {
    npuemu::compare(npuemu::comparison_of(mode), npuemu::dtype_of<npuemu::Lane<T, U>>(), mask, dst, src0, src1);
}

template <typename T = DefaultType, CMPMODE mode = CMPMODE::EQ, typename U, typename S>
void Compares(MaskReg& dst, U& src, S scalar, MaskReg& mask) {
    U all;
    Duplicate<T>(all, scalar);
    Compare<T, mode>(dst, src, all, mask);
}

template <typename T = DefaultType, typename U>
void Select(U& dst, U& src0, U& src1, MaskReg& mask) {
    npuemu::select(sizeof(npuemu::Lane<T, U>), mask, dst, src0, src1);
}

template <typename T, typename U, const CastTrait& trait, typename S, typename V>
void Cast(S& dst, V& src, MaskReg& mask) {
    using namespace npuemu;
    constexpr DType kTo = dtype_of<Lane<T, S>>(), kFrom = dtype_of<Lane<U, V>>();
    constexpr uint32_t kPart = trait.layoutMode == RegLayout::UNKNOWN ? 0 : static_cast<uint32_t>(trait.layoutMode);
    convert({kTo, kFrom, rounding_of(trait.roundMode), saturates(kTo, trait.satMode == SatMode::SAT), kPart},
            active(mask, trait.mrgMode), dst, src);
}

// The low half of each lane, packed into one half of `dst`.
template <typename T = DefaultType, typename U = DefaultType, HighLowPart part = HighLowPart::LOWEST, typename S,
          typename V>
void Pack(S& dst, V& src) {
    using namespace npuemu;
    constexpr uint32_t kWidth = sizeof(Lane<T, S>), kHalf = kVectorBytes / 2;
    static_assert(std::is_unsigned_v<Lane<T, S>> && std::is_integral_v<Lane<U, V>> && sizeof(Lane<U, V>) == 2 * kWidth,
                  "Pack takes integers, and gives unsigned ones of half their width");
    shuffle({kWidth, kHalf / kWidth, part == HighLowPart::LOWEST ? 0 : kHalf, kWidth, 0, 2 * kWidth}, dst, src);
}

}  // namespace AscendC::Reg
