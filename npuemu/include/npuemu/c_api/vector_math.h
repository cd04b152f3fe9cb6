// A3's arithmetic, comparisons and reductions on memory.
#pragma once

#include "npuemu/c_api/vector_forms.h"

namespace npuemu::c_api {

constexpr Types kArithmetic = kFloats | of<int16_t, int32_t>;

// The pairs of types between which AddRelu and SubRelu convert.
template <typename To, typename From>
constexpr bool kNarrows =
    is_one_of<From, float> ? is_one_of<To, half> : is_one_of<From, half, int16_t> && is_one_of<To, int8_t>;

template <typename To, typename From>
constexpr bool kAccumulates = is_in<From, kFloats> && is_one_of<To, From, float>;

template <typename T>
void read_extreme(const char* call, T& val, uint32_t& index) {
    const vec::Reduced last = vec::last_reduction(call, false, kType<T>);
    val = from_bits<T>(last.value);
    index = last.index;
}

namespace calls {

// clang-format off
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_mask_count, (), vec::set_mask_mode(kCall, true))
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_mask_norm, (), vec::set_mask_mode(kCall, false))
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_vector_mask, (uint64_t mask1, uint64_t mask0),
              vec::set_vector_mask(kCall, mask1, mask0))

// ---- Lane by lane ----

#define NPUEMU_C_MAP(recipe, ...) \
    vec::map_lanes(kCall, vec::Recipe::recipe, under_mask(repeat), NPUEMU_C_STRIDED(dst), __VA_ARGS__)

#define NPUEMU_C_UNARY(name, recipe, types) \
    NPUEMU_C_SWEPT(NPUEMU_OF(types), name, (T* dst, T* src), NPUEMU_C_STRIDES_OF_TWO, NPUEMU_C_MAP(recipe, NPUEMU_C_STRIDED(src)))
NPUEMU_C_UNARY(asc_abs, Abs, kFloats)
NPUEMU_C_UNARY(asc_exp, Exp, kFloats)
NPUEMU_C_UNARY(asc_log, Ln, kFloats)
NPUEMU_C_UNARY(asc_sqrt, Sqrt, kFloats)
NPUEMU_C_UNARY(asc_rsqrt, Rsqrt, kFloats)
NPUEMU_C_UNARY(asc_rcp, Reciprocal, kFloats)
NPUEMU_C_UNARY(asc_relu, Relu, kFloats | of<int32_t>)
NPUEMU_C_UNARY(asc_not, Not, k16)
#undef NPUEMU_C_UNARY

#define NPUEMU_C_BINARY(name, recipe, head, U)                                            \
    NPUEMU_C_SWEPT(head, name, (T* dst, U* src0, U* src1), NPUEMU_C_STRIDES_OF_THREE,     \
                   NPUEMU_C_MAP(recipe, NPUEMU_C_STRIDED(src0), NPUEMU_C_STRIDED(src1)))
NPUEMU_C_BINARY(asc_add, Add, NPUEMU_OF(kArithmetic), T)
NPUEMU_C_BINARY(asc_sub, Sub, NPUEMU_OF(kArithmetic), T)
NPUEMU_C_BINARY(asc_mul, Mul, NPUEMU_OF(kArithmetic), T)
NPUEMU_C_BINARY(asc_max, Max, NPUEMU_OF(kArithmetic), T)
NPUEMU_C_BINARY(asc_min, Min, NPUEMU_OF(kArithmetic), T)
NPUEMU_C_BINARY(asc_div, Div, NPUEMU_OF(kFloats), T)
NPUEMU_C_BINARY(asc_and, And, NPUEMU_OF(k16), T)
NPUEMU_C_BINARY(asc_or, Or, NPUEMU_OF(k16), T)
NPUEMU_C_BINARY(asc_add_relu, AddRelu, NPUEMU_OF(kFloats | of<int16_t>), T)
NPUEMU_C_BINARY(asc_sub_relu, SubRelu, NPUEMU_OF(kFloats | of<int16_t>), T)
NPUEMU_C_BINARY(asc_mul_add, FusedMulAdd, NPUEMU_OF(kFloats), T)
NPUEMU_C_BINARY(asc_mul_add_relu, MulAddRelu, NPUEMU_OF(kFloats), T)
NPUEMU_C_BINARY(asc_fma, MulAddDst, NPUEMU_OF_TWO(kAccumulates<T, U>), U)
#undef NPUEMU_C_BINARY

#define NPUEMU_C_FUSED(name, fusion, ...)                                                                  \
    NPUEMU_C_SWEPT(NPUEMU_OF_TWO(__VA_ARGS__), name, (T* dst, U* src0, U* src1), NPUEMU_C_STRIDES_OF_THREE, \
                   vec::map_and_cast(kCall, vec::Fusion::fusion, under_mask(repeat), NPUEMU_C_STRIDED(dst), \
                                     NPUEMU_C_STRIDED(src0), NPUEMU_C_STRIDED(src1)))
NPUEMU_C_FUSED(asc_add_relu, AddReluCast, kNarrows<T, U>)
NPUEMU_C_FUSED(asc_sub_relu, SubReluCast, kNarrows<T, U>)
NPUEMU_C_FUSED(asc_mul_cast_half2int8, MulCast, is_one_of<T, int8_t> && is_one_of<U, half>)
NPUEMU_C_FUSED(asc_mul_cast_half2uint8, MulCast, is_one_of<T, uint8_t> && is_one_of<U, half>)
#undef NPUEMU_C_FUSED

// `operand` is what the instruction is given for `value`.
#define NPUEMU_C_SCALAR(name, recipe, head, U, Value, operand)                            \
    NPUEMU_C_SWEPT(head, name, (T* dst, U* src, Value value), NPUEMU_C_STRIDES_OF_TWO,    \
                   NPUEMU_C_MAP(recipe, NPUEMU_C_STRIDED(src), vec::scalar(operand)))
NPUEMU_C_SCALAR(asc_add_scalar, Adds, NPUEMU_OF(kArithmetic), T, Like<T>, value)
NPUEMU_C_SCALAR(asc_sub_scalar, Adds, NPUEMU_OF(kArithmetic), T, Like<T>, static_cast<T>(T{} - value))
NPUEMU_C_SCALAR(asc_mul_scalar, Muls, NPUEMU_OF(kArithmetic), T, Like<T>, value)
NPUEMU_C_SCALAR(asc_max_scalar, Maxs, NPUEMU_OF(kArithmetic), T, Like<T>, value)
NPUEMU_C_SCALAR(asc_min_scalar, Mins, NPUEMU_OF(kArithmetic), T, Like<T>, value)
NPUEMU_C_SCALAR(asc_leakyrelu, LeakyRelu, NPUEMU_OF(kFloats), T, Like<T>, value)
NPUEMU_C_SCALAR(asc_axpy, Axpy, NPUEMU_OF_TWO(kAccumulates<T, U>), U, Like<U>, value)
NPUEMU_C_SCALAR(asc_shiftleft, ShiftLeft, NPUEMU_OF(k16 | k32), T, uint32_t, static_cast<T>(value))
NPUEMU_C_SCALAR(asc_shiftright, ShiftRight, NPUEMU_OF(k16 | k32), T, int32_t, static_cast<T>(value))
NPUEMU_C_SCALAR(asc_shiftright_round, ShiftRightRounded, NPUEMU_OF(of<int16_t, int32_t>), T, int32_t, static_cast<T>(value))
#undef NPUEMU_C_SCALAR

NPUEMU_C_SWEPT(NPUEMU_OF(kReals & ~k8), asc_duplicate, (T* dst, Like<T> src),
               (uint8_t repeat, uint16_t dst_block, uint16_t dst_repeat), NPUEMU_C_MAP(Duplicate, vec::scalar(src)))
#undef NPUEMU_C_MAP

// ---- Comparison and selection ----

// With no `dst`, the bits go to the comparison register.
#define NPUEMU_C_COMPARE(name, comparison, types)                                                                 \
    NPUEMU_C_SYNCED(NPUEMU_OF(kFloats), Vector, name, (T* src0, T* src1, NPUEMU_C_SOURCE_STRIDES),                \
                    vec::compare_lanes(kCall, Comparison::comparison, under_mask(repeat), {},                     \
                                       NPUEMU_C_STRIDED(src0), NPUEMU_C_STRIDED(src1)))                           \
    NPUEMU_C_SYNCED(NPUEMU_OF(types), Vector, name, (uint8_t* dst, T* src0, T* src1, NPUEMU_C_SOURCE_STRIDES),    \
                    vec::compare_lanes(kCall, Comparison::comparison, under_mask(repeat), NPUEMU_C_LANES(dst),    \
                                       NPUEMU_C_STRIDED(src0), NPUEMU_C_STRIDED(src1)))                           \
    NPUEMU_C_SYNCED(NPUEMU_OF(types), Vector, name##_scalar,                                                      \
                    (uint8_t* dst, T* src, Like<T> value, uint8_t repeat, uint16_t, uint16_t src_block, uint16_t, \
                     uint16_t src_repeat),                                                                        \
                    vec::compare_lanes(kCall, Comparison::comparison, under_mask(repeat), NPUEMU_C_LANES(dst),    \
                                       NPUEMU_C_STRIDED(src), vec::scalar(value)))
#define NPUEMU_C_SOURCE_STRIDES \
    uint8_t repeat, uint8_t, uint8_t src0_block, uint8_t src1_block, uint8_t, uint8_t src0_repeat, uint8_t src1_repeat
NPUEMU_C_COMPARE(asc_eq, Eq, kFloats | of<int32_t>)
NPUEMU_C_COMPARE(asc_ne, Ne, kFloats)
NPUEMU_C_COMPARE(asc_lt, Lt, kFloats)
NPUEMU_C_COMPARE(asc_le, Le, kFloats)
NPUEMU_C_COMPARE(asc_gt, Gt, kFloats)
NPUEMU_C_COMPARE(asc_ge, Ge, kFloats)
#undef NPUEMU_C_SOURCE_STRIDES
#undef NPUEMU_C_COMPARE

NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_get_cmp_mask, (void* dst), vec::store_comparison(NPUEMU_C_LANES(dst)))
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_cmp_mask, (void* sel_mask), vec::load_comparison(NPUEMU_C_LANES(sel_mask)))
NPUEMU_C_SWEPT(NPUEMU_OF(kFloats), asc_select, (T* dst, T* src0, T* src1), NPUEMU_C_STRIDES_OF_THREE,
               vec::select_lanes(kCall, vec::Selection::SameBits, under_mask(repeat), NPUEMU_C_STRIDED(dst), {},
                                 NPUEMU_C_STRIDED(src0), NPUEMU_C_STRIDED(src1)))

// ---- Reductions ----

#define NPUEMU_C_REDUCE(name, fold, span, outputs)                                                                \
    NPUEMU_C_SWEPT(NPUEMU_OF(kFloats), name, (T* dst, T* src),                                                    \
                   (uint8_t repeat, uint16_t dst_step, uint16_t src_block, uint16_t src_repeat),                  \
                   vec::reduce_spans(kCall, vec::Fold::fold, vec::Span::span, under_mask(repeat), NPUEMU_C_LANES(dst), \
                                     dst_step, NPUEMU_C_SPELLED(src), vec::Outputs::outputs))
#define NPUEMU_C_EXTREMES(name, fold)                                            \
    NPUEMU_C_REDUCE(asc_datablock_reduce_##name, fold, Block, Value)             \
    NPUEMU_C_REDUCE(asc_repeat_reduce_##name##_value_index, fold, Repeat, ValueIndex) \
    NPUEMU_C_REDUCE(asc_repeat_reduce_##name##_index_value, fold, Repeat, IndexValue) \
    NPUEMU_C_REDUCE(asc_repeat_reduce_##name##_only_value, fold, Repeat, Value)  \
    NPUEMU_C_REDUCE(asc_repeat_reduce_##name##_only_index, fold, Repeat, Index)  \
    NPUEMU_C_CALL(NPUEMU_OF(kFloats), Vector, asc_get_reduce_##name##_cnt, (T& val, uint32_t& index), \
                  read_extreme(kCall, val, index))
NPUEMU_C_REDUCE(asc_pair_reduce_sum, Sum, Pair, Value)
NPUEMU_C_REDUCE(asc_datablock_reduce_sum, Sum, Block, Value)
NPUEMU_C_REDUCE(asc_repeat_reduce_sum, Sum, Repeat, Value)
NPUEMU_C_EXTREMES(max, Max)
NPUEMU_C_EXTREMES(min, Min)
#undef NPUEMU_C_EXTREMES
#undef NPUEMU_C_REDUCE
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
