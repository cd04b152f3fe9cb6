// The arithmetic of the host's 16-bit floats, which rounds after each operation.
#pragma once

// The toolkit's headers bring these, and programs rely on that.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "npuemu/numbers.h"

namespace npuemu {

template <typename Number>
struct HostArithmetic {
    friend Number operator-(const Number& number) { return -static_cast<float>(number); }

// Templates, so that a mixed expression takes the built-in float operator without ambiguity.
#define NPUEMU_OPERATOR(op)                                                     \
    template <typename T, std::enable_if_t<std::is_same_v<T, Number>, int> = 0> \
    friend Number operator op(const T& left, const T& right) {                  \
        return static_cast<float>(left) op static_cast<float>(right);           \
    }                                                                           \
    friend Number& operator op## = (Number & left, float right) { return left = static_cast<float>(left) op right; }
    NPUEMU_OPERATOR(+)
    NPUEMU_OPERATOR(-)
    NPUEMU_OPERATOR(*)
    NPUEMU_OPERATOR(/)
#undef NPUEMU_OPERATOR
};

}  // namespace npuemu
