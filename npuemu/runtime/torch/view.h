// What an at::Tensor points to.
#pragma once

#include "npuemu/torch/tensor.h"

namespace npuemu::aten {

#ifdef NPUEMU_TORCH_CUDA
constexpr c10::DeviceType kAccelerator = c10::kCUDA;
#else
constexpr c10::DeviceType kAccelerator = c10::kPrivateUse1;
#endif

using Extents = std::vector<int64_t>;

struct Memory {
    uint8_t* data = nullptr;
    size_t bytes = 0;
    std::function<void(void*)> release;

    ~Memory() {
        if (release) release(data);
    }
};

// Offsets and strides count elements.
struct View {
    std::shared_ptr<Memory> memory;
    Extents sizes, strides;
    int64_t offset;
    c10::ScalarType type;
    c10::Device device;
};

Extents dense_strides(c10::IntArrayRef sizes);

// The shape that both broadcast to.
Extents broadcast(c10::IntArrayRef first, c10::IntArrayRef second);

// Writes `source`, broadcast and cast, into `destination`, and tells the observers. `call` is ATen's name for it.
void copy(const char* call, const at::Tensor& destination, const at::Tensor& source);

// The same for values that ATen itself makes up, which are a start value as a memset is.
void fill(const at::Tensor& destination, const at::Tensor& constants);

// A tensor's elements in order. For one on the device this is a read by the host, unless they are only tested.
std::vector<Number> numbers_of(const at::Tensor& tensor, bool is_test = false);

// A new tensor on the CPU.
at::Tensor tensor_of(const std::vector<Number>& numbers, c10::IntArrayRef sizes, c10::ScalarType type);

}  // namespace npuemu::aten
