// A tensor's data, in the types that kernels use.
// Provides: DataOf
#pragma once

#include <ATen/ATen.h>

#include <type_traits>

#include "torch_half.h"

namespace A5Port {

template <typename T>
using TorchTypeOf = std::conditional_t<std::is_same_v<T, TorchHalf>, at::Half,
                                       std::conditional_t<std::is_same_v<T, TorchBFloat16>, at::BFloat16, T>>;

template <typename T>
T* DataOf(const at::Tensor& tensor) {
    using Element = std::remove_const_t<T>;
    using Stored = TorchTypeOf<Element>;
    return reinterpret_cast<T*>(tensor.data_ptr<Stored>());
}

}  // namespace A5Port
