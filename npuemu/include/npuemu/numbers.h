// The device's number formats, as C++ types and as run-time tags.
#pragma once

#include <cstdint>
#include <type_traits>

namespace npuemu {

// clang-format off
enum class DType : uint8_t {
    I8, U8, I16, U16, I32, U32, I64, U64, I4,
    C32, C64,
    F16, BF16, F32, F64, E4M3, E5M2, E8M0, HiF8, E2M1, E1M2
};
// clang-format on

// Hybrid is for HiF8 alone, and is Away for any other format.
enum class Rounding : uint8_t { Even, Down, Up, Away, Zero, Odd, Hybrid };

// Two such values share a byte, the first in its low half.
constexpr bool is_nibble(DType type) { return type == DType::I4 || type == DType::E2M1 || type == DType::E1M2; }
constexpr bool is_complex(DType type) { return type == DType::C32 || type == DType::C64; }
constexpr bool is_float(DType type) { return type >= DType::F16; }

// As `sizeof` gives it, and so 1 for the 4-bit formats.
constexpr uint32_t size_of(DType type) {
    switch (type) {
        case DType::I16:
        case DType::U16:
        case DType::F16:
        case DType::BF16: return 2;
        case DType::I32:
        case DType::U32:
        case DType::C32:
        case DType::F32: return 4;
        case DType::I64:
        case DType::U64:
        case DType::C64:
        case DType::F64: return 8;
        default: return 1;
    }
}

constexpr uint32_t bits_in(DType type) { return is_nibble(type) ? 4 : 8 * size_of(type); }

// As AscendC spells the type.
const char* name_of(DType type);

// The value that the low `bits` hold, in a real format of at most 32 bits.
double decode(DType type, uint32_t bits);

// `value` in a float format of at most 32 bits. Saturation turns an overflow or an infinity into the largest number,
// and NaN into zero.
uint32_t encode(DType type, double value, Rounding rounding = Rounding::Even, bool saturate = false);

// One value from any real type to any other, as the card's conversions do it. Both are in the low bits.
uint64_t convert_value(DType to, DType from, uint64_t bits, Rounding rounding = Rounding::Even, bool saturate = false);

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

// Two 4-bit values.
template <DType Format>
struct NibblePair {
    uint8_t data;
};

// One 4-bit integer. In a tensor two of them share a byte.
struct Int4 {
    uint8_t storage;

    Int4() = default;
    Int4(int32_t value) : storage(value & 0xF) {}
    Int4(uint32_t value) : storage(value & 0xF) {}
    operator int8_t() const { return static_cast<int8_t>(storage << 4) >> 4; }
};

template <typename T>
struct Complex {
    using EleType = T;
    T real, imag;

    Complex() : real(0), imag(0) {}
    Complex(T real_part, T imaginary_part) : real(real_part), imag(imaginary_part) {}
    template <typename U, typename = std::enable_if_t<std::is_convertible_v<U, T>>>
    Complex(U real_part) : real(static_cast<T>(real_part)), imag(0) {}
    bool operator==(const Complex& other) const { return real == other.real && imag == other.imag; }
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
using int4b_t = npuemu::Int4;

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
using float8_e4m3_t = npuemu::Narrow<npuemu::DType::E4M3>;
using float8_e5m2_t = npuemu::Narrow<npuemu::DType::E5M2>;
using float8_e8m0_t = npuemu::Narrow<npuemu::DType::E8M0>;
using hifloat8_t = npuemu::Narrow<npuemu::DType::HiF8>;
using float4_e2m1x2_t = npuemu::NibblePair<npuemu::DType::E2M1>;
using float4_e1m2x2_t = npuemu::NibblePair<npuemu::DType::E1M2>;
using int4x2_t = npuemu::NibblePair<npuemu::DType::I4>;
using fp8_e4m3fn_t = float8_e4m3_t;
using fp8_e5m2_t = float8_e5m2_t;
using fp8_e8m0_t = float8_e8m0_t;
using fp4x2_e2m1_t = float4_e2m1x2_t;
using fp4x2_e1m2_t = float4_e1m2x2_t;
using complex32 = npuemu::Complex<half>;
using complex64 = npuemu::Complex<float>;

namespace AscendC {
using npuemu::Complex;
}
#else
// A3 has these names, but only as bytes.
using fp8_e4m3fn_t = uint8_t;
using fp8_e5m2_t = uint8_t;
using fp8_e8m0_t = uint8_t;
using fp4x2_e2m1_t = uint8_t;
using fp4x2_e1m2_t = uint8_t;
#endif

namespace AscendC {
using ::fp8_e8m0_t;
using ::int4b_t;
}  // namespace AscendC

namespace npuemu {

template <typename T, typename... Choices>
constexpr bool is_one_of = (std::is_same_v<std::remove_cv_t<T>, Choices> || ...);

template <typename T>
struct FormatOf;
template <DType Format>
struct FormatOf<Narrow<Format>> : std::integral_constant<DType, Format> {};
template <DType Format>
struct FormatOf<NibblePair<Format>> : std::integral_constant<DType, Format> {};
template <>
struct FormatOf<Int4> : std::integral_constant<DType, DType::I4> {};
template <>
struct FormatOf<double> : std::integral_constant<DType, DType::F64> {};
template <typename T>
struct FormatOf<Complex<T>> : std::integral_constant<DType, sizeof(T) == 2 ? DType::C32 : DType::C64> {};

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
