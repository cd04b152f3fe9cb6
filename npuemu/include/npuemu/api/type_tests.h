// Tests on types, by which cube kernels choose their layouts.
#pragma once

#include "npuemu/dialect.h"

namespace npuemu::type_tests {

template <typename T, typename U>
struct IsSameType : std::is_same<T, U> {};

}  // namespace npuemu::type_tests

namespace AscendC {
using namespace npuemu::type_tests;
}
