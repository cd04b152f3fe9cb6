// Scalar arithmetic that the API provides.
#pragma once

#include "npuemu/api/modes.h"

namespace AscendC {

template <int countValue>
int64_t GetBitCount(uint64_t value) {
    return __builtin_popcountll(countValue ? value : ~value);
}

template <int countValue>
int64_t GetSFFValue(uint64_t value) {
    return __builtin_ffsll(countValue ? value : ~value) - 1;
}

inline int64_t CountLeadingZero(uint64_t value) { return value ? __builtin_clzll(value) : 64; }
inline int64_t CountBitsCntSameAsSignBit(int64_t value) {
    return value == 0 || value == -1 ? -1 : __builtin_clrsbll(value);
}

template <typename T, typename U, RoundMode roundMode>
U Cast(T value) {
    using namespace npuemu;
    static_assert(is_one_of<T, float> && is_one_of<U, half, int32_t>, "this Cast takes float to half or int32_t");
    const Predicate lane = first_lanes(sizeof(float), 1);
    Register scalar;
    broadcast(scalar, sizeof(float), bits_of(value));
    convert({dtype_of<U>(), DType::F32, rounding_of(roundMode), saturates(dtype_of<U>(), true), 0}, {&lane, false},
            scalar, scalar);
    return *reinterpret_cast<const U*>(scalar.data);
}

inline bfloat16_t Cast(const float& value) { return value; }

template <typename T, typename U = float, typename = std::enable_if_t<sizeof(T) < sizeof(float)>>
U Cast(T value) {
    return static_cast<float>(value);
}

// Older names.
template <int countValue>
int64_t ScalarGetCountOfValue(uint64_t value) {
    return GetBitCount<countValue>(value);
}
template <int countValue>
int64_t ScalarGetSFFValue(uint64_t value) {
    return GetSFFValue<countValue>(value);
}
inline int64_t ScalarCountLeadingZero(uint64_t value) { return CountLeadingZero(value); }
template <typename T, typename U, RoundMode roundMode>
U ScalarCast(T value) {
    return Cast<T, U, roundMode>(value);
}
inline bfloat16_t ToBfloat16(const float& value) { return value; }
template <typename T>
float ToFloat(const T& value) {
    return static_cast<float>(value);
}

template <typename T>
struct NumericLimits {
    static constexpr T Max() { return choose(std::numeric_limits<Plain>::max(), 0x7BFF, 0x7F7F); }
    static constexpr T Lowest() { return choose(std::numeric_limits<Plain>::lowest(), 0xFBFF, 0xFF7F); }
    static constexpr T Min() { return choose(std::numeric_limits<Plain>::min(), 0x0400, 0x0080); }
    static constexpr T Infinity() { return choose(std::numeric_limits<Plain>::infinity(), 0x7C00, 0x7F80); }
    static constexpr T NegativeInfinity() { return choose(-std::numeric_limits<Plain>::infinity(), 0xFC00, 0xFF80); }
    static constexpr T QuietNaN() { return choose(std::numeric_limits<Plain>::quiet_NaN(), 0x7E00, 0x7FC0); }
    static constexpr T DeNormMin() { return choose(std::numeric_limits<Plain>::denorm_min(), 1, 1); }

private:
    static constexpr bool kIsNarrow = npuemu::is_one_of<T, half, bfloat16_t>;
    using Plain = std::conditional_t<kIsNarrow, float, T>;

    static constexpr T choose(Plain plain, uint16_t as_half, uint16_t as_bfloat) {
        if constexpr (kIsNarrow) {
            return npuemu::from_bits<T>(npuemu::is_one_of<T, half> ? as_half : as_bfloat);
        } else {
            return plain;
        }
    }
};

namespace Std {

using std::bool_constant, std::conditional, std::conditional_t, std::enable_if, std::enable_if_t, std::false_type,
    std::integral_constant;
using std::forward, std::index_sequence, std::make_index_sequence, std::move;
using std::is_base_of, std::is_base_of_v, std::is_convertible, std::is_convertible_v, std::is_same, std::is_same_v,
    std::true_type;
using std::is_floating_point, std::is_floating_point_v, std::is_integral, std::is_integral_v, std::remove_cv_t,
    std::remove_reference_t;

template <typename T, typename U>
constexpr auto min(const T& a, const U& b) {
    return a < b ? a : b;
}
template <typename T, typename U>
constexpr auto max(const T& a, const U& b) {
    return a > b ? a : b;
}
template <typename T, typename U>
constexpr auto ceil_division(const T& value, const U& step) {
    return step == 0 ? 0 : (value + step - 1) / step;
}
template <typename T, typename U>
constexpr auto ceil_align(const T& value, const U& step) {
    return ceil_division(value, step) * step;
}

}  // namespace Std

}  // namespace AscendC

// The compiler's own min, max, sqrt and abs. They take a pack, so that any other function of the name is preferred.
#define NPUEMU_EXTREME(name)                                                                                   \
    template <typename... T, std::enable_if_t<sizeof...(T) == 2 && (std::is_arithmetic_v<T> && ...), int> = 0> \
    constexpr std::common_type_t<T...> name(T... values) {                                                     \
        return AscendC::Std::name(values...);                                                                  \
    }
namespace npuemu::built_in {
NPUEMU_EXTREME(min)
NPUEMU_EXTREME(max)

template <typename... T, std::enable_if_t<sizeof...(T) == 1 && (std::is_same_v<T, float> && ...), int> = 0>
float sqrt(T... value) {
    return __builtin_sqrtf(value...);
}

template <typename... T, std::enable_if_t<sizeof...(T) == 1 && (std::is_signed_v<T> && ...), int> = 0>
constexpr std::common_type_t<T...> abs(T... value) {
    return ((value <= 0 ? 0 - value : value), ...);
}
}  // namespace npuemu::built_in
#undef NPUEMU_EXTREME
using namespace npuemu::built_in;
