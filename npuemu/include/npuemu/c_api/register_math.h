// A5's calls from register to register. Lanes that the mask leaves out become zero.
#pragma once

#include "npuemu/c_api/register_types.h"

namespace npuemu::c_api {

constexpr Types kSigned = of<int8_t, int16_t, int32_t>, kComputed = kReals & ~kBf16;

// The unsigned type of the same width, for work on bits.
template <typename T>
using Bits = std::conditional_t<sizeof(T) == 1, uint8_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>>;

// Sums of 16-bit integers are 32 bits wide.
template <typename T>
using Sum = std::conditional_t<is_one_of<T, int16_t>, int32_t, std::conditional_t<is_one_of<T, uint16_t>, uint32_t, T>>;

template <typename Wide, typename Narrow>
constexpr bool kDoubles = is_in<Wide, k16 | k32> && is_in<Narrow, k8 | k16> && sizeof(Wide) == 2 * sizeof(Narrow);

NPUEMU_INLINE Active zeroing(const Mask& mask) { return {&mask, false, false, true}; }

template <typename T>
NPUEMU_INLINE Register filled(T value) {
    const Staging staging;
    Register all;
    broadcast(all, sizeof(T), bits_of(value));
    return all;
}

inline void require_distinct(const char* call, const void* dst0, const void* dst1) {
    if (dst0 != dst1) return;
    const Call scope(call);
    fault(Rule::Race, "dst0 and dst1 are one register, which this call does not allow");
}

inline int64_t shift_count(const char* call, int16_t value) {
    if (value >= 0) return value > 64 ? 64 : value;
    const Call scope(call);
    require_range("value", value, 0, INT16_MAX);
    return 0;
}

inline void first_lane_everywhere(DType type, Register& dst, const Register& src, const Mask& mask) {
    Register all;
    stage([&] { spread(all, src, size_of(type), 1); });
    lanewise(Op::Copy, type, zeroing(mask), dst, all);
}

inline void multiply_wide(DType type, Register& low, Register& high, const Register& a, const Register& b,
                          const Mask& mask) {
    Register upper;
    lanewise(Op::MulHigh, type, zeroing(mask), upper, a, &b);
    lanewise(Op::Mul, type, zeroing(mask), low, a, &b);
    high = upper;
}

inline void scale_to_half(uint32_t part, Register& dst, const Register& src, float value, const Mask& mask) {
    Register product;
    stage([&] { lanewise_scalar(Op::Mul, DType::F32, zeroing(mask), product, src, bits_of(value)); });
    convert({DType::F16, DType::F32, Rounding::Away, saturates(DType::F16, false), part}, zeroing(mask), dst, product);
}

namespace calls {

// clang-format off
#define NPUEMU_C_MASK const vector_bool& mask
#define NPUEMU_C_ONE const Vec<T>& src, NPUEMU_C_MASK
#define NPUEMU_C_TWO const Vec<T>& src0, const Vec<T>& src1, NPUEMU_C_MASK

// ---- Lane by lane. `As` is the type that the operation sees. ----

#define NPUEMU_C_UNARY(name, op, types, As)                                  \
    NPUEMU_C_INLINE(NPUEMU_OF(types), name, (Vec<T>& dst, NPUEMU_C_ONE),     \
                    lanewise(Op::op, kType<As>, zeroing(mask), *dst.reg, *src.reg))
NPUEMU_C_UNARY(asc_abs, Abs, kSigned | kFloats, T)
NPUEMU_C_UNARY(asc_neg, Neg, kSigned | kFloats, T)
NPUEMU_C_UNARY(asc_relu, Relu, kFloats | of<int32_t>, T)
NPUEMU_C_UNARY(asc_exp, Exp, kFloats, T)
NPUEMU_C_UNARY(asc_ln, Ln, kFloats, T)
NPUEMU_C_UNARY(asc_sqrt, Sqrt, kFloats, T)
NPUEMU_C_UNARY(asc_not, Not, kComputed, Bits<T>)
NPUEMU_C_UNARY(asc_rint, Rint, kFloats | kBf16, T)
NPUEMU_C_UNARY(asc_round, Round, kFloats | kBf16, T)
NPUEMU_C_UNARY(asc_floor, Floor, kFloats | kBf16, T)
NPUEMU_C_UNARY(asc_ceil, Ceil, kFloats | kBf16, T)
NPUEMU_C_UNARY(asc_trunc, Trunc, kFloats | kBf16, T)
#undef NPUEMU_C_UNARY

#define NPUEMU_C_BINARY(name, op, types, As)                                 \
    NPUEMU_C_INLINE(NPUEMU_OF(types), name, (Vec<T>& dst, NPUEMU_C_TWO),     \
                    lanewise(Op::op, kType<As>, zeroing(mask), *dst.reg, *src0.reg, src1.reg))
NPUEMU_C_BINARY(asc_add, Add, kReals, T)
NPUEMU_C_BINARY(asc_sub, Sub, kReals, T)
NPUEMU_C_BINARY(asc_mul, Mul, kReals & ~k8, T)
NPUEMU_C_BINARY(asc_div, Div, kComputed & ~k8, T)
NPUEMU_C_BINARY(asc_max, Max, kReals, T)
NPUEMU_C_BINARY(asc_min, Min, kReals, T)
NPUEMU_C_BINARY(asc_and, And, kReals | kFp8, Bits<T>)
NPUEMU_C_BINARY(asc_or, Or, kComputed, Bits<T>)
NPUEMU_C_BINARY(asc_xor, Xor, kIntegers, T)
NPUEMU_C_BINARY(asc_prelu, Prelu, kFloats, T)
NPUEMU_C_BINARY(asc_abs_sub, AbsSub, kFloats, T)
NPUEMU_C_BINARY(asc_exp_sub, ExpSub, of<float>, T)
NPUEMU_C_BINARY(asc_exp_sub_v2, ExpSub, of<float>, T)
#undef NPUEMU_C_BINARY

#define NPUEMU_C_SCALAR(name, op, types)                                                                  \
    NPUEMU_C_INLINE(NPUEMU_OF(types), name, (Vec<T>& dst, const Vec<T>& src, Like<T> value, NPUEMU_C_MASK), \
                    lanewise_scalar(Op::op, kType<T>, zeroing(mask), *dst.reg, *src.reg, bits_of(value)))
NPUEMU_C_SCALAR(asc_add_scalar, Add, kReals)
NPUEMU_C_SCALAR(asc_mul_scalar, Mul, kComputed & ~k8)
NPUEMU_C_SCALAR(asc_max_scalar, Max, kReals)
NPUEMU_C_SCALAR(asc_min_scalar, Min, kComputed)
NPUEMU_C_SCALAR(asc_leakyrelu, Prelu, kFloats)
#undef NPUEMU_C_SCALAR

#define NPUEMU_C_SHIFT(name, op)                                                                                   \
    NPUEMU_C_INLINE(NPUEMU_OF(kIntegers), name,                                                                    \
                    (Vec<T>& dst, const Vec<T>& src0, const Vec<std::make_signed_t<Bits<T>>>& src1, NPUEMU_C_MASK), \
                    lanewise(Op::op, kType<T>, zeroing(mask), *dst.reg, *src0.reg, src1.reg))                      \
    NPUEMU_C_INLINE(NPUEMU_OF(kIntegers), name##_scalar, (Vec<T>& dst, const Vec<T>& src, int16_t value, NPUEMU_C_MASK), \
                    lanewise_scalar(Op::op, kType<T>, zeroing(mask), *dst.reg, *src.reg, shift_count(kCall, value)))
NPUEMU_C_SHIFT(asc_shiftleft, ShiftLeft)
NPUEMU_C_SHIFT(asc_shiftright, ShiftRight)
#undef NPUEMU_C_SHIFT

NPUEMU_C_INLINE(NPUEMU_OF(kFloats), asc_madd, (Vec<T>& dst, NPUEMU_C_TWO),
                lanewise(Op::Fma, kType<T>, zeroing(mask), *dst.reg, *dst.reg, src0.reg, src1.reg))
NPUEMU_C_INLINE(NPUEMU_OF(kFloats), asc_axpy, (Vec<T>& dst, const Vec<T>& src, Like<T> value, NPUEMU_C_MASK),
                lanewise(Op::Fma, kType<T>, zeroing(mask), *dst.reg, filled(value), src.reg, dst.reg))
NPUEMU_C_INLINE(NPUEMU_OF(k32), asc_mull, (Vec<T>& dst0, Vec<T>& dst1, NPUEMU_C_TWO),
                multiply_wide(kType<T>, *dst0.reg, *dst1.reg, *src0.reg, *src1.reg, mask))

// Between float and half, the `_v2` form takes the odd lanes of half.
#define NPUEMU_C_MIXED(suffix, part)                                                                              \
    NPUEMU_C_INLINE(NPUEMU_OF(of<half>), asc_exp_sub##suffix, (Vec<float>& dst, NPUEMU_C_TWO),                    \
                    exponential_of_halves(part, zeroing(mask), *dst.reg, *src0.reg, *src1.reg))                   \
    NPUEMU_C_INLINE(NPUEMU_PLAIN, asc_muls##suffix, (Vec<half>& dst, const Vec<float>& src, float value, NPUEMU_C_MASK), \
                    scale_to_half(part, *dst.reg, *src.reg, value, mask))
NPUEMU_C_MIXED(, 0)
NPUEMU_C_MIXED(_v2, 1)
#undef NPUEMU_C_MIXED

#define NPUEMU_C_CARRY(name, subtract)                                                                            \
    NPUEMU_C_INLINE(NPUEMU_OF(k32), name, (vector_bool& carry, Vec<T>& dst, NPUEMU_C_TWO),                        \
                    add_with_carry(subtract, carry, *dst.reg, *src0.reg, *src1.reg, nullptr, vector_bool(mask)))  \
    NPUEMU_C_INLINE(NPUEMU_OF(k32), name##c,                                                                      \
                    (vector_bool& carry, Vec<T>& dst, const Vec<T>& src0, const Vec<T>& src1, vector_bool carry_in, \
                     vector_bool mask),                                                                           \
                    add_with_carry(subtract, carry, *dst.reg, *src0.reg, *src1.reg, &carry_in, mask))
NPUEMU_C_CARRY(asc_add, false)
NPUEMU_C_CARRY(asc_sub, true)
#undef NPUEMU_C_CARRY

// ---- Fills and moves ----

NPUEMU_C_INLINE(NPUEMU_OF(kReals | kFp8 | kE8M0), asc_duplicate_scalar, (Vec<T>& dst, Like<T> value),
                broadcast(*dst.reg, sizeof(T), bits_of(value)))
NPUEMU_C_INLINE(NPUEMU_OF(kReals | kFp8), asc_duplicate_scalar, (Vec<T>& dst, Like<T> value, NPUEMU_C_MASK),
                lanewise(Op::Copy, kType<Bits<T>>, zeroing(mask), *dst.reg, filled(value)))
NPUEMU_C_INLINE(NPUEMU_OF(kReals | kFp8), asc_duplicate, (Vec<T>& dst, NPUEMU_C_ONE),
                first_lane_everywhere(kType<Bits<T>>, *dst.reg, *src.reg, mask))
NPUEMU_C_INLINE(NPUEMU_OF(kSigned | kFloats), asc_arange, (Vec<T>& dst, Like<T> value), AscendC::Reg::Arange(dst, value))
NPUEMU_C_INLINE(NPUEMU_OF(kSigned | kFloats), asc_arange_descend, (Vec<T>& dst, Like<T> value),
                AscendC::Reg::Arange<T, AscendC::Reg::IndexOrder::DECREASE_ORDER>(dst, value))

// This instruction alone keeps the other lanes, as Reg::Move does.
NPUEMU_C_INLINE(NPUEMU_OF(kReals), asc_copy, (Vec<T>& dst, NPUEMU_C_ONE),
                lanewise(Op::Copy, kType<Bits<T>>, {&mask, true, false, true}, *dst.reg, *src.reg))
NPUEMU_C_INLINE(NPUEMU_OF(kReals | kFp8 | kHiF8), asc_select, (Vec<T>& dst, NPUEMU_C_TWO),
                select_by(mask, sizeof(T), *dst.reg, *src0.reg, *src1.reg))
NPUEMU_C_INLINE(NPUEMU_OF(kReals | kBytes), asc_gather, (Vec<T>& dst, const Vec<T>& src, const Vec<Bits<T>>& index),
                permute(sizeof(T), *dst.reg, *src.reg, *index.reg))

#define NPUEMU_C_SQUEEZE(name, counted)                                                \
    NPUEMU_C_INLINE(NPUEMU_OF(kReals | kBytes), name, (Vec<T>& dst, NPUEMU_C_ONE),     \
                    squeeze(sizeof(T), mask, *dst.reg, *src.reg, counted))
NPUEMU_C_SQUEEZE(asc_squeeze, false)
NPUEMU_C_SQUEEZE(asc_squeeze_with_status, true)
NPUEMU_C_SQUEEZE(asc_squeeze_v2, true)
#undef NPUEMU_C_SQUEEZE
NPUEMU_C_INLINE(NPUEMU_OF(kIntegers), asc_unsqueeze, (Vec<T>& dst, NPUEMU_C_MASK), count_active(sizeof(T), mask, *dst.reg))

#define NPUEMU_C_WEAVE(name, weave)                                                                                    \
    NPUEMU_C_INLINE(NPUEMU_OF(kReals | kBytes), name, (Vec<T>& dst0, Vec<T>& dst1, const Vec<T>& src0, const Vec<T>& src1), \
                    require_distinct(kCall, &dst0, &dst1); weave(sizeof(T), *dst0.reg, *dst1.reg, *src0.reg, *src1.reg))
NPUEMU_C_WEAVE(asc_intlv, interleave)
NPUEMU_C_WEAVE(asc_deintlv, deinterleave)
#undef NPUEMU_C_WEAVE

#define NPUEMU_C_HALF(pack, unpack, high)                                                                         \
    NPUEMU_C_INLINE(NPUEMU_OF_TWO(kDoubles<U, T> && std::is_unsigned_v<T>), pack, (Vec<T>& dst, const Vec<U>& src), \
                    shuffle({sizeof(T), kVectorBytes / sizeof(U), high * kVectorBytes / 2, sizeof(T), 0, sizeof(U)}, \
                            *dst.reg, *src.reg))                                                                  \
    NPUEMU_C_INLINE(NPUEMU_OF_TWO(kDoubles<T, U> && std::is_signed_v<T> == std::is_signed_v<U>), unpack,          \
                    (Vec<T>& dst, const Vec<U>& src), extend(kType<U>, *dst.reg, *src.reg, high))                 \
    NPUEMU_C_INLINE(NPUEMU_PLAIN, pack, (vector_bool& dst, vector_bool src), pack_mask(dst, src, high))           \
    NPUEMU_C_INLINE(NPUEMU_PLAIN, unpack, (vector_bool& dst, vector_bool src), unpack_mask(dst, src, high))
NPUEMU_C_HALF(asc_pack, asc_unpack_lower, false)
NPUEMU_C_HALF(asc_pack_v2, asc_unpack_upper, true)
#undef NPUEMU_C_HALF

// ---- Across lanes ----

#define NPUEMU_C_FOLD(name, op, types, To, group)                                  \
    NPUEMU_C_INLINE(NPUEMU_OF(types), name, (Vec<To>& dst, NPUEMU_C_ONE),          \
                    fold(Op::op, kType<To>, kType<T>, group, mask, *dst.reg, *src.reg))
#define NPUEMU_C_FOLDS(name, op, To)                                   \
    NPUEMU_C_FOLD(name, op, kComputed & ~k8, To, kVectorBytes)         \
    NPUEMU_C_FOLD(name##_datablock, op, kComputed & ~k8, To, kBlockBytes)
NPUEMU_C_FOLDS(asc_reduce_sum, Add, Sum<T>)
NPUEMU_C_FOLDS(asc_reduce_max, Max, T)
NPUEMU_C_FOLDS(asc_reduce_min, Min, T)
NPUEMU_C_FOLD(asc_pair_reduce_sum, Add, kFloats, T, 2 * sizeof(T))
#undef NPUEMU_C_FOLDS
#undef NPUEMU_C_FOLD

#define NPUEMU_C_HISTOGRAM(name, first, cumulative)                                                         \
    NPUEMU_C_INLINE(NPUEMU_PLAIN, name, (Vec<uint16_t>& dst, const Vec<uint8_t>& src, NPUEMU_C_MASK),       \
                    count_values(first, cumulative, mask, *dst.reg, *src.reg))
NPUEMU_C_HISTOGRAM(asc_frequency_histogram_bin0, 0, false)
NPUEMU_C_HISTOGRAM(asc_frequency_histogram_bin1, 128, false)
NPUEMU_C_HISTOGRAM(asc_cumulative_histogram_bin0, 0, true)
NPUEMU_C_HISTOGRAM(asc_cumulative_histogram_bin1, 128, true)
#undef NPUEMU_C_HISTOGRAM

// ---- Masks ----

#define NPUEMU_C_COMPARE(name, comparison, types)                                                                 \
    NPUEMU_C_INLINE(NPUEMU_OF(types), name, (vector_bool& dst, NPUEMU_C_TWO),                                     \
                    compare_into(dst, Comparison::comparison, kType<T>, mask, *src0.reg, *src1.reg))              \
    NPUEMU_C_INLINE(NPUEMU_OF(kReals), name##_scalar, (vector_bool& dst, const Vec<T>& src, Like<T> value, NPUEMU_C_MASK), \
                    compare_into(dst, Comparison::comparison, kType<T>, mask, *src.reg, filled(value)))
NPUEMU_C_COMPARE(asc_eq, Eq, kReals)
NPUEMU_C_COMPARE(asc_ne, Ne, kComputed)
NPUEMU_C_COMPARE(asc_lt, Lt, kReals)
NPUEMU_C_COMPARE(asc_le, Le, kReals)
NPUEMU_C_COMPARE(asc_gt, Gt, kReals)
NPUEMU_C_COMPARE(asc_ge, Ge, kReals)
#undef NPUEMU_C_COMPARE

#define NPUEMU_C_OF_MASKS(name, ...) \
    inline void name(vector_bool& dst, const vector_bool& src0, const vector_bool& src1, NPUEMU_C_MASK) { __VA_ARGS__; }
NPUEMU_C_OF_MASKS(asc_and, combine_masks(Op::And, dst, src0, src1, mask))
NPUEMU_C_OF_MASKS(asc_or, combine_masks(Op::Or, dst, src0, src1, mask))
NPUEMU_C_OF_MASKS(asc_xor, combine_masks(Op::Xor, dst, src0, src1, mask))
NPUEMU_C_OF_MASKS(asc_select, select_masks(dst, src0, src1, mask))
#undef NPUEMU_C_OF_MASKS

inline void asc_not(vector_bool& dst, const vector_bool& src, NPUEMU_C_MASK) { combine_masks(Op::Not, dst, src, src, mask); }
inline void asc_copy(vector_bool& dst, const vector_bool& src, NPUEMU_C_MASK) { combine_masks(Op::Copy, dst, src, src, mask); }
inline void asc_copy(vector_bool& dst, const vector_bool& src) { dst = src; }
NPUEMU_C_CALL(NPUEMU_OF(of<uint16_t, uint32_t>), Any, asc_copy, (vector_bool& dst, const Vec<T>& src, int16_t part),
              require_range("part", part, 0, 8 * sizeof(T) - 1);
              mask_from_bits(dst, *src.reg, (part & (8 * sizeof(T) - 1)) * kBlockBytes / sizeof(T), sizeof(T)))
#undef NPUEMU_C_TWO
#undef NPUEMU_C_ONE
#undef NPUEMU_C_MASK
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
