// A kernel names its arguments as it is launched, so that a review can tell which of a program's buffers is which.
#pragma once

#include <type_traits>

namespace npuemu {

void note_pointer(const char* name, const void* address);
void note_number(const char* name, double value);

template <typename T>
void note_argument(const char* name, const T& value) {
    if constexpr (std::is_convertible_v<T, const void*> && std::is_pointer_v<T>) note_pointer(name, value);
    if constexpr (std::is_arithmetic_v<T>) note_number(name, value);
}

}  // namespace npuemu
