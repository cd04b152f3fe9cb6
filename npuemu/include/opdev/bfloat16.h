// The host's bfloat16, with which test programs make inputs and goldens.
#pragma once

#include "npuemu/host_numbers.h"

namespace op {

struct bfloat16 : npuemu::HostArithmetic<bfloat16> {
    uint16_t value = 0;

    bfloat16() = default;
    template <typename T, typename = std::enable_if_t<std::is_convertible_v<T, double>>>
    bfloat16(const T& number) : value(npuemu::encode(npuemu::DType::BF16, static_cast<double>(number))) {}

    operator float() const { return npuemu::from_bits<float>(uint32_t{value} << 16); }
};

}  // namespace op
