// The bytes of a value, for device code, which has no C library.
// Provides: BitCast CopyBytes FillBytes Swap
#pragma once

#include <stddef.h>
#include <stdint.h>

#include <type_traits>

namespace A5Port {

template <typename T, typename... Types>
constexpr bool kIsOneOf = (std::is_same_v<T, Types> || ...);

// An argument of this type takes the type that the other arguments decide.
template <typename T>
struct Same {
    using Type = std::remove_cv_t<T>;
};
template <typename T>
using Like = typename Same<T>::Type;

template <typename To, typename From>
__host__ __aicore__ inline To BitCast(From value) {
    static_assert(sizeof(To) == sizeof(From), "the two types differ in size");
    union {
        From from;
        To to;
    } both{value};
    return both.to;
}

__host__ __aicore__ inline void* CopyBytes(void* to, const void* from, size_t count) {
    for (size_t at = 0; at < count; ++at) static_cast<uint8_t*>(to)[at] = static_cast<const uint8_t*>(from)[at];
    return to;
}

__host__ __aicore__ inline void* FillBytes(void* to, int value, size_t count) {
    for (size_t at = 0; at < count; ++at) static_cast<uint8_t*>(to)[at] = static_cast<uint8_t>(value);
    return to;
}

template <typename T>
__host__ __aicore__ inline void Swap(T& a, T& b) {
    T kept = a;
    a = b;
    b = kept;
}

}  // namespace A5Port
