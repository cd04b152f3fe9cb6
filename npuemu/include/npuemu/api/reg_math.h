// Arithmetic on registers, lane by lane.
#pragma once

#include "npuemu/api/algorithms.h"
#include "npuemu/api/reg_types.h"

namespace AscendC {

#define NPUEMU_LOGARITHM(Name)                                                           \
    enum class Name##Algo{INTRINSIC, PRECISION_1ULP_FTZ_TRUE, PRECISION_1ULP_FTZ_FALSE}; \
    struct Name##Config {                                                                \
        Name##Algo algo = Name##Algo::INTRINSIC;                                         \
    };                                                                                   \
    inline constexpr Name##Config DEFAULT_##Name##_CONFIG = {};
NPUEMU_LOGARITHM(Log)
NPUEMU_LOGARITHM(Log2)
NPUEMU_LOGARITHM(Log10)
#undef NPUEMU_LOGARITHM

}  // namespace AscendC

namespace AscendC::Reg {

enum class IndexOrder { INCREASE_ORDER, DECREASE_ORDER };

#define NPUEMU_SPECIFIC_MODE(Name, ...)                 \
    struct Name##SpecificMode {                         \
        MaskMergeMode mrgMode = MaskMergeMode::ZEROING; \
        __VA_ARGS__                                     \
        Name##Algo algo = Name##Algo::INTRINSIC;        \
    };
NPUEMU_SPECIFIC_MODE(Exp)
NPUEMU_SPECIFIC_MODE(Ln)
NPUEMU_SPECIFIC_MODE(Log)
NPUEMU_SPECIFIC_MODE(Log2)
NPUEMU_SPECIFIC_MODE(Log10)
NPUEMU_SPECIFIC_MODE(Div, bool precisionMode = false;)
NPUEMU_SPECIFIC_MODE(Sqrt, bool precisionMode = false;)
#undef NPUEMU_SPECIFIC_MODE

}  // namespace AscendC::Reg

namespace npuemu {

// What a `mode` parameter says, whether it is a MaskMergeMode or points to one of the SpecificMode structures.
constexpr AscendC::Reg::MaskMergeMode merging_in(AscendC::Reg::MaskMergeMode mode) { return mode; }
template <typename Specific>
constexpr AscendC::Reg::MaskMergeMode merging_in(const Specific* mode) {
    return mode->mrgMode;
}

constexpr bool subnormals_in(AscendC::Reg::MaskMergeMode) { return false; }
template <typename Specific>
constexpr bool subnormals_in(const Specific* mode) {
    return mode->algo == decltype(mode->algo)::PRECISION_1ULP_FTZ_FALSE;
}
constexpr bool subnormals_in(const AscendC::Reg::DivSpecificMode* mode) {
    return mode->algo >= AscendC::DivAlgo::PRECISION_0ULP_FTZ_FALSE;
}
constexpr bool subnormals_in(const AscendC::Reg::SqrtSpecificMode* mode) {
    using AscendC::SqrtAlgo;
    return mode->precisionMode ||
           (mode->algo != SqrtAlgo::INTRINSIC && mode->algo != SqrtAlgo::PRECISION_1ULP_FTZ_TRUE);
}

template <typename Mode>
constexpr bool refined_in(Mode) {
    return false;
}
constexpr bool refined_in(const AscendC::Reg::DivSpecificMode* mode) {
    using AscendC::DivAlgo;
    return mode->precisionMode || mode->algo == DivAlgo::DIFF_COMPENSATION ||
           mode->algo == DivAlgo::PRECISION_0ULP_FTZ_TRUE || mode->algo == DivAlgo::PRECISION_0ULP_FTZ_FALSE;
}

template <Op Operation, DType Type, auto Mode>
struct LanewiseWork {
    static constexpr bool kMerges =
        Operation == Op::Add || Operation == Op::Max || Operation == Op::Min || Operation == Op::Copy;
    static constexpr bool kKeeps = subnormals_in(Mode), kRefines = refined_in(Mode);

    template <typename... More>
    NPUEMU_INLINE void operator()(const Mask& mask, Register& dst, const Register& a, const More&... more) const {
        lanewise(Operation, Type, active<merging_in(Mode), kMerges>(mask, kKeeps, kRefines), dst, a, &more...);
    }
};

template <Op Operation, uint32_t Types, typename T, auto Mode, typename U, typename... Sources>
NPUEMU_INLINE void map_registers(const Mask& mask, U& dst, const Sources&... sources) {
    by_register(LanewiseWork<Operation, lane_type<Lane<T, U>, Types>(), Mode>{}, mask, dst, sources...);
}

template <Op Operation, uint32_t Types, typename T, AscendC::Reg::MaskMergeMode Mode, typename S, typename Scalar>
NPUEMU_INLINE void map_with_scalar(const Mask& mask, S& dst, const S& src, Scalar scalar) {
    constexpr DType kType = lane_type<Lane<T, S>, Types>();
    static_assert(Types & lane_types::of<Scalar>, "this register call does not take a scalar of this type");
    const uint64_t bits = bits_of(static_cast<Lane<T, S>>(scalar));
    by_register(
        [bits](const Mask& lanes, Register& to, const Register& from) {
            lanewise_scalar(Operation, kType, active<Mode>(lanes), to, from, bits);
        },
        mask, dst, src);
}

}  // namespace npuemu

namespace AscendC::Reg {

#define NPUEMU_REG_BINARY(Name, op, Mode, types, ...)                                   \
    template <typename T = DefaultType, Mode mode = MaskMergeMode::ZEROING, typename U> \
    NPUEMU_INLINE void Name(U& dst, U& src0, U& src1, MaskReg& mask) {                  \
        using namespace npuemu::lane_types;                                             \
        npuemu::map_registers<npuemu::Op::op, types, T, mode>(mask, dst, __VA_ARGS__);  \
    }
NPUEMU_REG_BINARY(Add, Add, MaskMergeMode, kReals | kComplex, src0, src1)
NPUEMU_REG_BINARY(Sub, Sub, MaskMergeMode, kReals | kComplex, src0, src1)
NPUEMU_REG_BINARY(Mul, Mul, MaskMergeMode, (kReals | kComplex) & ~k8, src0, src1)
NPUEMU_REG_BINARY(Div, Div, auto, (kReals | kComplex) & ~(k8 | kBf16), src0, src1)
NPUEMU_REG_BINARY(Max, Max, MaskMergeMode, kReals, src0, src1)
NPUEMU_REG_BINARY(Min, Min, MaskMergeMode, kReals, src0, src1)
NPUEMU_REG_BINARY(And, And, MaskMergeMode, kIntegers, src0, src1)
NPUEMU_REG_BINARY(Or, Or, MaskMergeMode, kIntegers, src0, src1)
NPUEMU_REG_BINARY(Xor, Xor, MaskMergeMode, kIntegers, src0, src1)
NPUEMU_REG_BINARY(Prelu, Prelu, MaskMergeMode, kFloats, src0, src1)
NPUEMU_REG_BINARY(AbsSub, AbsSub, MaskMergeMode, kFloats | of<int64_t>, src0, src1)
NPUEMU_REG_BINARY(FusedAbsSub, AbsSub, MaskMergeMode, kFloats | of<int64_t>, src0, src1)
NPUEMU_REG_BINARY(MulAddDst, Fma, MaskMergeMode, kReals & ~k8, src0, src1, dst)
NPUEMU_REG_BINARY(Mula, Fma, MaskMergeMode, kReals & ~k8, src0, src1, dst)
NPUEMU_REG_BINARY(MulDstAdd, Fma, MaskMergeMode, kFloats | kBf16, dst, src0, src1)
NPUEMU_REG_BINARY(FusedMulDstAdd, Fma, MaskMergeMode, kFloats | kBf16, dst, src0, src1)
#undef NPUEMU_REG_BINARY

#define NPUEMU_REG_UNARY(Name, op, Mode, types)                                         \
    template <typename T = DefaultType, Mode mode = MaskMergeMode::ZEROING, typename U> \
    NPUEMU_INLINE void Name(U& dst, U& src, MaskReg& mask) {                            \
        using namespace npuemu::lane_types;                                             \
        npuemu::map_registers<npuemu::Op::op, types, T, mode>(mask, dst, src);          \
    }
NPUEMU_REG_UNARY(Abs, Abs, MaskMergeMode, kSigned | kFloats)
NPUEMU_REG_UNARY(Neg, Neg, MaskMergeMode, kSigned | kFloats)
NPUEMU_REG_UNARY(Relu, Relu, MaskMergeMode, kFloats | (kSigned & (k32 | k64)))
NPUEMU_REG_UNARY(Not, Not, MaskMergeMode, kIntegers | kFloats)
NPUEMU_REG_UNARY(Exp, Exp, auto, kFloats)
NPUEMU_REG_UNARY(Sqrt, Sqrt, auto, kFloats)
NPUEMU_REG_UNARY(Ln, Ln, auto, kFloats)
NPUEMU_REG_UNARY(Log, Ln, auto, kFloats)
NPUEMU_REG_UNARY(Log2, Log2, auto, kFloats)
NPUEMU_REG_UNARY(Log10, Log10, auto, kFloats)
#undef NPUEMU_REG_UNARY

#define NPUEMU_REG_SCALAR(Name, op, types)                                                                   \
    template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S> \
    NPUEMU_INLINE void Name(S& dst, S& src, U scalarValue, MaskReg& mask) {                                  \
        using namespace npuemu::lane_types;                                                                  \
        npuemu::map_with_scalar<npuemu::Op::op, types, T, mode>(mask, dst, src, scalarValue);                \
    }
NPUEMU_REG_SCALAR(Adds, Add, kReals | kComplex)
NPUEMU_REG_SCALAR(Muls, Mul, (kReals | kComplex) & ~(k8 | kBf16))
NPUEMU_REG_SCALAR(Maxs, Max, kReals)
NPUEMU_REG_SCALAR(Mins, Min, kReals)
NPUEMU_REG_SCALAR(LeakyRelu, Prelu, kFloats)
#undef NPUEMU_REG_SCALAR

#define NPUEMU_REG_SHIFT(Name)                                                                                 \
    template <typename T = DefaultType, typename U = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, \
              typename S, typename V>                                                                          \
    void Name(S& dst, S& src0, V& src1, MaskReg& mask) {                                                       \
        using namespace npuemu;                                                                                \
        static_assert(std::is_same_v<Lane<U, V>, std::make_signed_t<Lane<T, S>>>,                              \
                      "the counts are signed, and as wide as the values");                                     \
        map_registers<Op::Name, lane_types::kIntegers, T, mode>(mask, dst, src0, src1);                        \
    }                                                                                                          \
    template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S>   \
    void Name##s(S& dst, S& src, U scalarValue, MaskReg& mask) {                                               \
        using namespace npuemu;                                                                                \
        static_assert(is_one_of<U, int16_t>, "the count is an int16_t");                                       \
        map_with_scalar<Op::Name, lane_types::kIntegers, T, mode>(mask, dst, src,                              \
                                                                  scalarValue > 64 ? 64 : scalarValue);        \
    }
NPUEMU_REG_SHIFT(ShiftLeft)
NPUEMU_REG_SHIFT(ShiftRight)
#undef NPUEMU_REG_SHIFT

// The magnitudes of complex numbers, side by side.
template <typename T = DefaultType, typename U = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S,
          typename V, typename = std::enable_if_t<!std::is_same_v<S, V>>>
void Abs(S& dst, V& src, MaskReg& mask) {
    using namespace npuemu;
    static_assert(std::is_same_v<Lane<U, V>, Complex<Lane<T, S>>>, "the result has the type of the complex parts");
    V result;
    map_registers<Op::Abs, lane_types::kComplex, U, mode>(mask, result, src);
    if constexpr (V::REG_NUM == 2) {
        dst.reg[0] = result.reg[0];
    } else {
        constexpr uint32_t kWidth = sizeof(Lane<T, S>);
        shuffle({kWidth, kVectorBytes / kWidth / 2, 0, kWidth, 0, 2 * kWidth}, dst.reg[0], result.reg[0]);
    }
}

#define NPUEMU_REG_MOVE(Name)                                                                       \
    template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::MERGING, typename U>    \
    void Name(U& dst, U& src, MaskReg mask) {                                                       \
        static_assert(mode == MaskMergeMode::MERGING, "a masked move keeps the other lanes");       \
        npuemu::map_registers<npuemu::Op::Copy, npuemu::lane_types::kAny, T, mode>(mask, dst, src); \
    }                                                                                               \
    template <typename T = DefaultType, typename U, typename = npuemu::Lane<T, U>>                  \
    void Name(U& dst, U& src) {                                                                     \
        dst = src;                                                                                  \
    }
NPUEMU_REG_MOVE(Move)
NPUEMU_REG_MOVE(Copy)
#undef NPUEMU_REG_MOVE

template <typename T = DefaultType, typename U, typename S>
void Duplicate(S& dst, U scalarValue) {
    constexpr uint32_t kWidth = sizeof(npuemu::Lane<T, S>) / S::REG_NUM;
    const uint64_t bits = npuemu::bits_of(static_cast<npuemu::Lane<T, S>>(scalarValue));
    for (int part = 0; part < S::REG_NUM; ++part) npuemu::broadcast(dst.reg[part], kWidth, bits >> part * 8 * kWidth);
}

template <typename T = DefaultType, MaskMergeMode mode = MaskMergeMode::ZEROING, typename U, typename S,
          typename = std::enable_if_t<!std::is_same_v<U, S>>>
void Duplicate(S& dst, U scalarValue, MaskReg& mask) {
    S all;
    npuemu::stage([&] { Duplicate<T>(all, scalarValue); });
    npuemu::map_registers<npuemu::Op::Copy, npuemu::lane_types::kAny, T, mode>(mask, dst, all);
}

template <typename T = DefaultType, HighLowPart pos = HighLowPart::LOWEST, MaskMergeMode mode = MaskMergeMode::ZEROING,
          typename S>
void Duplicate(S& dst, S& src, MaskReg& mask) {
    using namespace npuemu;
    constexpr uint32_t kWidth = sizeof(Lane<T, S>) / S::REG_NUM;
    S all;
    for (int part = 0; part < S::REG_NUM; ++part) {
        const Staging staging;
        if constexpr (pos == HighLowPart::LOWEST) {
            spread(all.reg[part], src.reg[part], kWidth, 1);
        } else {
            shuffle({kWidth, kVectorBytes / kWidth, 0, kWidth, kVectorBytes - kWidth, 0}, all.reg[part], src.reg[part]);
        }
    }
    map_registers<Op::Copy, lane_types::kAny, T, mode>(mask, dst, all);
}

// In decreasing order, the scalar is the last value.
template <typename T = DefaultType, IndexOrder order = IndexOrder::INCREASE_ORDER, typename U, typename S>
void Arange(S& dst, U scalarValue) {
    using namespace npuemu;
    using L = Lane<T, S>;
    constexpr DType kType = lane_type<L, lane_types::kSigned | lane_types::kFloats>();
    constexpr int kLanes = kVectorBytes / sizeof(L) * S::REG_NUM, kStep = order == IndexOrder::INCREASE_ORDER ? 1 : -1;
    // The 64-bit count is made on 64 lanes, however many the register has.
    constexpr int kFirst = kStep == 1 ? 0 : sizeof(L) == 8 ? 63 : kLanes - 1;
    if constexpr (sizeof(L) < 8) {
        count_from(dst.reg[0], kType, static_cast<double>(static_cast<L>(scalarValue)) + kFirst, kStep);
    } else {
        Halves counts;
        for (int high : {0, 1}) count_from(counts.half[high], kType, kFirst + 32 * high * kStep, kStep);
        if constexpr (S::REG_NUM == 2) counts.put_in(dst);
        if constexpr (S::REG_NUM == 1) static_cast<Register&>(dst.reg[0]) = counts.half[0];
        MaskReg all;
        make_mask(all, 1, kVectorBytes);
        Adds(dst, dst, static_cast<L>(scalarValue), all);
    }
}

template <typename T = DefaultType, typename U, MaskMergeMode mode = MaskMergeMode::ZEROING, typename S>
void Axpy(S& dst, S& src, const U scalarValue, MaskReg& mask) {
    constexpr uint32_t kTypes = npuemu::lane_types::kFloats | npuemu::lane_types::k64;
    static_assert(kTypes & npuemu::lane_types::of<U>, "Axpy does not take a scalar of this type");
    S factor;
    npuemu::stage([&] { Duplicate<T>(factor, scalarValue); });
    npuemu::map_registers<npuemu::Op::Fma, kTypes, T, mode>(mask, dst, src, factor, dst);
}

template <typename T = DefaultType, typename U>
void Mull(U& dst0, U& dst1, U& src0, U& src1, MaskReg& mask) {
    using namespace npuemu;
    U high;
    map_registers<Op::MulHigh, lane_types::k32, T, MaskMergeMode::ZEROING>(mask, high, src0, src1);
    Mul(dst0, src0, src1, mask);
    dst1 = high;
}

#define NPUEMU_REG_CARRY(Out, InAndOut, subtract)                                                       \
    template <typename T = DefaultType, typename U>                                                     \
    void Out(MaskReg& carry, U& dst, U& src0, U& src1, MaskReg& mask) {                                 \
        npuemu::lane_type<npuemu::Lane<T, U>, npuemu::lane_types::k32>();                               \
        npuemu::add_with_carry(subtract, carry, dst.reg[0], src0.reg[0], src1.reg[0], nullptr, mask);   \
    }                                                                                                   \
    template <typename T = DefaultType, typename U>                                                     \
    void InAndOut(MaskReg& carry, U& dst, U& src0, U& src1, MaskReg& carrySrc, MaskReg& mask) {         \
        npuemu::lane_type<npuemu::Lane<T, U>, npuemu::lane_types::k32>();                               \
        npuemu::add_with_carry(subtract, carry, dst.reg[0], src0.reg[0], src1.reg[0], &carrySrc, mask); \
    }
NPUEMU_REG_CARRY(Add, AddC, false)
NPUEMU_REG_CARRY(Sub, SubC, true)
NPUEMU_REG_CARRY(AddCarryOut, AddCarryOuts, false)
NPUEMU_REG_CARRY(SubCarryOut, SubCarryOuts, true)
#undef NPUEMU_REG_CARRY

}  // namespace AscendC::Reg
