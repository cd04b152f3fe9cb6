// torch's packed accessors, whose own members are host code on A5.
// Provides: PackedAccessor32 PackedAccessor64 Packed32 Packed64
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "torch_data.h"

namespace A5Port {

// It holds its sizes and strides, so a kernel can take it by value.
template <typename T, size_t Rank, typename Index>
struct PackedAccessor {
    T* start;
    Index sizes[Rank], strides[Rank];

    __host__ __aicore__ T* data() const { return start; }
    __host__ __aicore__ Index size(Index dim) const { return sizes[dim]; }
    __host__ __aicore__ Index stride(Index dim) const { return strides[dim]; }

    __aicore__ decltype(auto) operator[](Index index) const {
        if constexpr (Rank == 1) {
            return start[index * strides[0]];
        } else {
            PackedAccessor<T, Rank - 1, Index> inner;
            inner.start = start + index * strides[0];
            for (size_t dim = 1; dim < Rank; ++dim) {
                inner.sizes[dim - 1] = sizes[dim];
                inner.strides[dim - 1] = strides[dim];
            }
            return inner;
        }
    }
};

template <typename T, size_t Rank>
using PackedAccessor32 = PackedAccessor<T, Rank, int32_t>;
template <typename T, size_t Rank>
using PackedAccessor64 = PackedAccessor<T, Rank, int64_t>;

template <typename T, size_t Rank, typename Index>
PackedAccessor<T, Rank, Index> Packed(const at::Tensor& tensor) {
    TORCH_CHECK(tensor.dim() == Rank, "the accessor has ", Rank, " dimensions, and the tensor has ", tensor.dim());
    TORCH_CHECK(tensor.numel() <= std::numeric_limits<Index>::max(), "the tensor is too large for 32-bit indices");
    PackedAccessor<T, Rank, Index> accessor;
    accessor.start = DataOf<T>(tensor);
    for (size_t dim = 0; dim < Rank; ++dim) {
        accessor.sizes[dim] = tensor.size(dim);
        accessor.strides[dim] = tensor.stride(dim);
    }
    return accessor;
}

template <typename T, size_t Rank>
PackedAccessor32<T, Rank> Packed32(const at::Tensor& tensor) {
    return Packed<T, Rank, int32_t>(tensor);
}

template <typename T, size_t Rank>
PackedAccessor64<T, Rank> Packed64(const at::Tensor& tensor) {
    return Packed<T, Rank, int64_t>(tensor);
}

}  // namespace A5Port
