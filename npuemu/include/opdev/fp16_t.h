// The host's half-precision number, with which test programs make inputs and goldens.
#pragma once

#include "npuemu/host_numbers.h"

namespace op {

struct fp16_t : npuemu::HostArithmetic<fp16_t> {
    uint16_t val = 0;

    fp16_t() = default;
    // This type alone is taken as bits.
    fp16_t(const uint16_t& bits) : val(bits) {}
    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
    fp16_t(const T& value) : val(npuemu::encode(npuemu::DType::F16, static_cast<double>(value))) {}

    // Goldens convert in their innermost loops. One product rebiases normal and subnormal numbers alike.
    operator float() const {
        const uint32_t bits = uint32_t{val & 0x8000U} << 16 | uint32_t{val & 0x7FFFU} << 13;
        if ((val & 0x7C00) == 0x7C00) return npuemu::from_bits<float>(bits | 0x7F800000);
        return npuemu::from_bits<float>(bits) * 0x1p112f;
    }
    float toFloat() const { return *this; }
};

}  // namespace op
