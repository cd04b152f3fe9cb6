// The rounding functions of the vendor's operator libraries. Dividing by zero leaves the value as it is.
#pragma once

#include <type_traits>

namespace Ops::Base {

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> FloorDiv(T value, T step) {
    return step == 0 ? value : value / step;
}

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> CeilDiv(T value, T step) {
    return step == 0 ? value : value / step + (value % step != 0 && (value > 0) == (step > 0));
}

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> FloorAlign(T value, T step) {
    return step == 0 ? 0 : value / step * step;
}

template <typename T>
std::enable_if_t<std::is_integral_v<T>, T> CeilAlign(T value, T step) {
    return CeilDiv(value, step) * step;
}

}  // namespace Ops::Base
