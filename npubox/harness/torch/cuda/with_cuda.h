// Stands in for every header of a CUDA build of torch, when an original runs on the oracle.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace at {

template <typename T>
struct DefaultPtrTraits {};
template <typename T>
struct RestrictPtrTraits {};
template <typename T, size_t Rank, template <typename> class = DefaultPtrTraits, typename Index = int64_t>
struct GenericPackedTensorAccessor;

// What `x.type()` gives.
template <typename ScalarType>
struct DeprecatedType {
    ScalarType type;
    bool on_device;

    operator ScalarType() const { return type; }
    ScalarType scalarType() const { return type; }
    bool is_cuda() const { return on_device; }
};

}  // namespace at

#define NPUEMU_PACKED(name, Usual)                                                                                  \
    template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits, typename Index = Usual> \
    GenericPackedTensorAccessor<T, Rank, Traits, Index> name() const {                                              \
        TORCH_CHECK(dim() == Rank, "the accessor has ", Rank, " dimensions, and the tensor has ", dim());           \
        return {data_ptr<T>(), sizes().data(), strides().data()};                                                   \
    }

#define NPUEMU_TENSOR_EXTRAS                                                       \
    DeprecatedType<ScalarType> type() const { return {scalar_type(), is_cuda()}; } \
    template <typename T>                                                          \
    T* data() const {                                                              \
        return data_ptr<T>();                                                      \
    }                                                                              \
    NPUEMU_PACKED(packed_accessor, int64_t)                                        \
    NPUEMU_PACKED(generic_packed_accessor, int64_t)                                \
    NPUEMU_PACKED(packed_accessor32, int32_t)                                      \
    NPUEMU_PACKED(packed_accessor64, int64_t)

#define NPUEMU_SHORT_FLOAT_EXTRAS                                                            \
    using Native = std::conditional_t<Type == c10::ScalarType::Half, __half, __nv_bfloat16>; \
    template <typename T, typename = std::enable_if_t<std::is_same_v<T, Native>>>            \
    ShortFloat(const T& value) : ShortFloat(static_cast<float>(value)) {}                    \
    template <typename T, typename = std::enable_if_t<std::is_same_v<T, Native>>>            \
    operator T() const {                                                                     \
        return T(static_cast<float>(*this));                                                 \
    }                                                                                        \
    ShortFloat operator-() const { return -static_cast<float>(*this); }

#define NPUEMU_TORCH_CUDA
#include "npuemu/torch/torch.h"

namespace npuemu::aten {

// With one of its own kind or with an integer, the result is rounded.
template <typename T, typename Other>
using IfRounds = std::enable_if_t<std::is_integral_v<Other> || std::is_same_v<Other, T>, T>;

#define NPUEMU_ARITHMETIC(op)                                                                       \
    template <c10::ScalarType Type, typename Bits, typename Other>                                  \
    IfRounds<ShortFloat<Type, Bits>, Other> operator op(ShortFloat<Type, Bits> left, Other right) { \
        return static_cast<float>(left) op static_cast<float>(ShortFloat<Type, Bits>(right));       \
    }                                                                                               \
    template <c10::ScalarType Type, typename Bits, typename Other,                                  \
              typename = std::enable_if_t<std::is_integral_v<Other>>>                               \
    ShortFloat<Type, Bits> operator op(Other left, ShortFloat<Type, Bits> right) {                  \
        return ShortFloat<Type, Bits>(left) op right;                                               \
    }
#define NPUEMU_COMPARISON(op)                                                     \
    template <c10::ScalarType Type, typename Bits>                                \
    bool operator op(ShortFloat<Type, Bits> left, ShortFloat<Type, Bits> right) { \
        return static_cast<float>(left) op static_cast<float>(right);             \
    }
// clang-format off
NPUEMU_ARITHMETIC(+) NPUEMU_ARITHMETIC(-) NPUEMU_ARITHMETIC(*) NPUEMU_ARITHMETIC(/)
NPUEMU_COMPARISON(<) NPUEMU_COMPARISON(>) NPUEMU_COMPARISON(<=) NPUEMU_COMPARISON(>=)
NPUEMU_COMPARISON(==) NPUEMU_COMPARISON(!=)
#undef NPUEMU_ARITHMETIC
#undef NPUEMU_COMPARISON

}  // namespace npuemu::aten
// clang-format on

namespace at {

template <typename T, size_t Rank, template <typename> class Traits, typename Index>
struct GenericPackedTensorAccessor {
    template <typename Given>
    GenericPackedTensorAccessor(T* data, const Given* sizes, const Given* strides) : data_(data) {
        std::copy_n(sizes, Rank, sizes_);
        std::copy_n(strides, Rank, strides_);
    }
    T* data() const { return data_; }
    Index size(Index dim) const { return sizes_[dim]; }
    Index stride(Index dim) const { return strides_[dim]; }

    decltype(auto) operator[](Index index) const {
        T* const found = data_ + index * strides_[0];
        if constexpr (Rank == 1) {
            return *found;
        } else {
            return GenericPackedTensorAccessor<T, Rank - 1, Traits, Index>(found, sizes_ + 1, strides_ + 1);
        }
    }

private:
    T* data_;
    Index sizes_[Rank], strides_[Rank];
};

template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits, typename Index = int64_t>
using PackedTensorAccessor = GenericPackedTensorAccessor<T, Rank, Traits, Index>;
template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits>
using PackedTensorAccessor32 = GenericPackedTensorAccessor<T, Rank, Traits, int32_t>;
template <typename T, size_t Rank, template <typename> class Traits = DefaultPtrTraits>
using PackedTensorAccessor64 = GenericPackedTensorAccessor<T, Rank, Traits, int64_t>;

template <typename T>
using opmath_type = std::conditional_t<std::is_arithmetic_v<T>, T, float>;
template <typename T, bool>
using acc_type = std::conditional_t<std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t, opmath_type<T>>;

}  // namespace at

namespace c10::cuda {

struct CUDAStream {
    cudaStream_t stream() const { return nullptr; }
    operator cudaStream_t() const { return stream(); }
    void synchronize() const { cudaDeviceSynchronize(); }
};

struct CUDAGuard {
    template <typename Which>
    CUDAGuard(const Which&) {}
    ~CUDAGuard() {}
};
using OptionalCUDAGuard = CUDAGuard;

inline CUDAStream getCurrentCUDAStream(DeviceIndex = -1) { return {}; }
inline CUDAStream getDefaultCUDAStream(DeviceIndex = -1) { return {}; }
inline DeviceIndex current_device() { return 0; }
inline void synchronize() { cudaDeviceSynchronize(); }
inline void device_synchronize() { cudaDeviceSynchronize(); }
inline int warp_size() { return 32; }

inline cudaDeviceProp* getCurrentDeviceProperties() {
    static cudaDeviceProp properties;
    cudaGetDeviceProperties(&properties, 0);
    return &properties;
}

}  // namespace c10::cuda

template <typename T>
T gpuAtomicAdd(T* address, std::common_type_t<T> value) {
    if constexpr (std::is_same_v<T, int64_t>) {
        return atomicAdd(reinterpret_cast<unsigned long long*>(address), static_cast<unsigned long long>(value));
    } else if constexpr (std::is_arithmetic_v<T>) {
        return atomicAdd(address, value);
    } else {
        using Native = typename T::Native;
        return atomicAdd(reinterpret_cast<Native*>(address), Native(static_cast<float>(value)));
    }
}

template <c10::ScalarType Type, typename Bits, typename Value>
auto atomicAdd(npuemu::aten::ShortFloat<Type, Bits>* address, Value value) {
    return gpuAtomicAdd(address, value);
}

#define gpuAtomicAddNoReturn gpuAtomicAdd
#define C10_CUDA_CHECK(...) TORCH_CHECK((__VA_ARGS__) == cudaSuccess, "a call of CUDA's runtime failed")
#define AT_CUDA_CHECK C10_CUDA_CHECK
#define THCudaCheck C10_CUDA_CHECK
#define C10_CUDA_KERNEL_LAUNCH_CHECK() C10_CUDA_CHECK(cudaGetLastError())
#define CUDA_KERNEL_ASSERT assert
#define C10_WARP_SIZE 32
#define C10_HOST_DEVICE __host__ __device__
#define C10_DEVICE __device__
#define C10_LAUNCH_BOUNDS_1 __launch_bounds__
#define C10_LAUNCH_BOUNDS_2 __launch_bounds__
