// The device's number formats, as C++ types and as run-time tags.
#pragma once

#include <cstdint>
#include <type_traits>

namespace npuemu {

enum class DType : uint8_t { I8, U8, I16, U16, I32, U32, I64, U64, F16, BF16, F32 };

enum class Rounding : uint8_t { Even, Down, Up, Away, Zero, Odd };

constexpr uint32_t size_of(DType type) {
    switch (type) {
        case DType::I16:
        case DType::U16:
        case DType::F16:
        case DType::BF16: return 2;
        case DType::I32:
        case DType::U32:
        case DType::F32: return 4;
        case DType::I64:
        case DType::U64: return 8;
        default: return 1;
    }
}

constexpr bool is_float(DType type) { return type >= DType::F16; }

// The value that `bits` hold in a float format.
double decode(DType type, uint32_t bits);

// `value` in a float format. Saturation turns an overflow or an infinity into the largest number, and NaN into zero.
uint32_t encode(DType type, double value, Rounding rounding = Rounding::Even, bool saturate = false);

// A float format that the host compiler lacks. It converts as a built-in type does, and rounds after each operation.
template <DType Format>
struct Narrow {
    std::conditional_t<size_of(Format) == 2, uint16_t, uint8_t> bits;

    Narrow() = default;
    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
    Narrow(T value) : bits(encode(Format, static_cast<double>(value))) {}
    operator float() const { return static_cast<float>(decode(Format, bits)); }

    Narrow operator-() const { return -static_cast<float>(*this); }

// Templates, so that a mixed expression such as `x * 2.0f` takes the built-in float operator without ambiguity.
#define NPUEMU_NARROW_OPERATOR(op)                                                \
    template <typename T, typename = std::enable_if_t<std::is_same_v<T, Narrow>>> \
    Narrow operator op(T other) const {                                           \
        return static_cast<float>(*this) op static_cast<float>(other);            \
    }                                                                             \
    Narrow& operator op## = (float other) { return *this = static_cast<float>(*this) op other; }
    NPUEMU_NARROW_OPERATOR(+)
    NPUEMU_NARROW_OPERATOR(-)
    NPUEMU_NARROW_OPERATOR(*)
    NPUEMU_NARROW_OPERATOR(/)
#undef NPUEMU_NARROW_OPERATOR
};

}  // namespace npuemu

#if defined(__FLT16_MANT_DIG__) && (defined(__x86_64__) || defined(__clang__) || __GNUC__ >= 13)
using half = _Float16;
#elif defined(__aarch64__)
using half = __fp16;
#else
using half = npuemu::Narrow<npuemu::DType::F16>;
#endif
using bfloat16_t = npuemu::Narrow<npuemu::DType::BF16>;

namespace npuemu {

template <typename T, typename... Choices>
constexpr bool is_one_of = (std::is_same_v<std::remove_cv_t<T>, Choices> || ...);

template <typename T>
struct FormatOf;
template <DType Format>
struct FormatOf<Narrow<Format>> : std::integral_constant<DType, Format> {};

template <typename T>
constexpr DType dtype_of() {
    if constexpr (is_one_of<T, float>) {
        return DType::F32;
    } else if constexpr (is_one_of<T, half>) {
        return DType::F16;
    } else if constexpr (std::is_integral_v<T>) {
        constexpr int doublings = sizeof(T) == 1 ? 0 : sizeof(T) == 2 ? 1 : sizeof(T) == 4 ? 2 : 3;
        return static_cast<DType>(2 * doublings + std::is_unsigned_v<T>);
    } else {
        return FormatOf<std::remove_cv_t<T>>::value;
    }
}

template <typename T>
uint64_t bits_of(T value) {
    static_assert(sizeof(T) <= sizeof(uint64_t));
    uint64_t bits = 0;
    __builtin_memcpy(&bits, &value, sizeof(T));
    return bits;
}

template <typename T>
T from_bits(uint64_t bits) {
    T value;
    __builtin_memcpy(static_cast<void*>(&value), &bits, sizeof(T));
    return value;
}

}  // namespace npuemu
