// A tensor's methods as free functions and as C++ operators.
#pragma once

#include <utility>

#include "npuemu/torch/tensor.h"

namespace at {

// clang-format off
#define NPUEMU_OPERATOR(name)                                                                          \
    template <typename Self, typename... Arguments, typename = std::enable_if_t<std::is_same_v<Self, Tensor>>> \
    auto name(const Self& self, Arguments&&... arguments) { return self.name(std::forward<Arguments>(arguments)...); }
#include "npuemu/torch/operator_names.h"
NPUEMU_OPERATOR(add) NPUEMU_OPERATOR(all) NPUEMU_OPERATOR(any) NPUEMU_OPERATOR(chunk) NPUEMU_OPERATOR(clamp)
NPUEMU_OPERATOR(clamp_max) NPUEMU_OPERATOR(clamp_min) NPUEMU_OPERATOR(clone) NPUEMU_OPERATOR(cumsum)
NPUEMU_OPERATOR(flatten) NPUEMU_OPERATOR(index_select) NPUEMU_OPERATOR(is_floating_point) NPUEMU_OPERATOR(max)
NPUEMU_OPERATOR(min) NPUEMU_OPERATOR(mul) NPUEMU_OPERATOR(narrow) NPUEMU_OPERATOR(select) NPUEMU_OPERATOR(slice)
NPUEMU_OPERATOR(split) NPUEMU_OPERATOR(squeeze) NPUEMU_OPERATOR(sub) NPUEMU_OPERATOR(sum) NPUEMU_OPERATOR(transpose)
NPUEMU_OPERATOR(unsqueeze) NPUEMU_OPERATOR(isfinite) NPUEMU_OPERATOR(isinf) NPUEMU_OPERATOR(isnan)
#undef NPUEMU_OPERATOR

inline Tensor reshape(const Tensor& self, IntArrayRef sizes) { return self.reshape(sizes); }
inline Tensor permute(const Tensor& self, IntArrayRef dims) { return self.permute(dims); }
inline Tensor broadcast_to(const Tensor& self, IntArrayRef sizes) { return self.expand(sizes); }

#define NPUEMU_SIGN(sign, name)                                                                        \
    inline Tensor operator sign(const Tensor& left, const Tensor& right) { return left.name(right); }  \
    inline Tensor operator sign(const Tensor& left, const Scalar& right) { return left.name(right); }  \
    inline Tensor operator sign(const Scalar& left, const Tensor& right) { return scalar_to_tensor(left).name(right); }
NPUEMU_SIGN(+, add) NPUEMU_SIGN(-, sub) NPUEMU_SIGN(*, mul) NPUEMU_SIGN(/, div) NPUEMU_SIGN(==, eq)
NPUEMU_SIGN(!=, ne) NPUEMU_SIGN(<, lt) NPUEMU_SIGN(<=, le) NPUEMU_SIGN(>, gt) NPUEMU_SIGN(>=, ge)
#undef NPUEMU_SIGN
// clang-format on

}  // namespace at
