// torch's 16-bit floats for kernels. The members of at::Half and at::BFloat16 are host code on A5.
// Provides: TorchHalf TorchBFloat16 TorchAccumulator
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "atomics.h"
#include "formats.h"

namespace A5Port {

// As in torch, it computes in float, and rounds the result unless the other operand is a float.
template <typename Native>
struct TorchFloat16 {
    Native value;

    TorchFloat16() = default;
    template <typename T, typename = decltype(static_cast<float>(std::declval<T>()))>
    __host__ __aicore__ TorchFloat16(T number) : value(Convert<Native>(Convert<float>(number))) {}
    __host__ __aicore__ operator float() const { return Convert<float>(value); }
    __host__ __aicore__ TorchFloat16 operator-() const { return -Convert<float>(value); }

    template <typename T>
    using IfRounds = std::enable_if_t<std::is_integral_v<T> || std::is_same_v<T, TorchFloat16>, TorchFloat16>;

#define A5_PORT_OPERATOR(op)                                                          \
    template <typename T>                                                             \
    __host__ __aicore__ IfRounds<T> operator op(T other) const {                      \
        return Convert<float>(value) op static_cast<float>(TorchFloat16(other));      \
    }                                                                                 \
    template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>         \
    friend __host__ __aicore__ TorchFloat16 operator op(T left, TorchFloat16 right) { \
        return TorchFloat16(left) op right;                                           \
    }                                                                                 \
    __host__ __aicore__ TorchFloat16& operator op## = (TorchFloat16 other) { return *this = *this op other; }
    A5_PORT_OPERATOR(+)
    A5_PORT_OPERATOR(-)
    A5_PORT_OPERATOR(*)
    A5_PORT_OPERATOR(/)
#undef A5_PORT_OPERATOR
};

using TorchHalf = TorchFloat16<half>;
using TorchBFloat16 = TorchFloat16<bfloat16_t>;

template <typename Native>
__aicore__ inline void AtomicAccumulate(TorchFloat16<Native>* address, Like<TorchFloat16<Native>> value) {
    AtomicAccumulate(&address->value, value.value);
}

template <typename Native>
__aicore__ inline TorchFloat16<Native> AtomicAdd(TorchFloat16<Native>* address, Like<TorchFloat16<Native>> value) {
    return AtomicAdd(&address->value, value.value);
}

// at::acc_type on a GPU.
template <typename T, bool = true>
using TorchAccumulator = std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t,
                                            std::conditional_t<std::is_class_v<T>, float, T>>;

}  // namespace A5Port

template <typename Native>
struct std::numeric_limits<A5Port::TorchFloat16<Native>> {
    using Type = A5Port::TorchFloat16<Native>;
    static constexpr bool kIsHalf = std::is_same_v<Native, half>;
    static constexpr bool is_specialized = true, is_signed = true, is_integer = false, has_infinity = true;
    static __host__ __aicore__ Type max() { return kIsHalf ? 65504.0f : 0x1.fep127f; }
    static __host__ __aicore__ Type lowest() { return -max(); }
    static __host__ __aicore__ Type min() { return kIsHalf ? 0x1p-14f : 0x1p-126f; }
    static __host__ __aicore__ Type epsilon() { return kIsHalf ? 0x1p-10f : 0x1p-7f; }
    static __host__ __aicore__ Type infinity() { return __builtin_inff(); }
    static __host__ __aicore__ Type quiet_NaN() { return __builtin_nanf(""); }
};
