// New tensors.
#include <cmath>
#include <cstdlib>
#include <cstring>

#include "torch/device.h"

namespace at {

using namespace npuemu::aten;

namespace {

std::shared_ptr<Memory> poisoned(size_t bytes, Device device) {
    auto memory = std::make_shared<Memory>();
    memory->bytes = bytes;
    if (bytes == 0 || device.is_meta()) return memory;
    if (!device.is_cpu()) {
        allocate_on_device(*memory);
    } else if ((memory->data = static_cast<uint8_t*>(std::aligned_alloc(64, (bytes + 63) / 64 * 64)))) {
        memory->release = std::free;
        std::memset(memory->data, kPoison, bytes);
    }
    TORCH_CHECK(memory->data, "out of memory: ", bytes, " bytes on ", device);
    return memory;
}

size_t bytes_spanned(IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options) {
    TORCH_CHECK(sizes.size() == strides.size(), "sizes ", sizes, " and strides ", strides, " differ in length");
    int64_t last = 0;
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
        TORCH_CHECK(sizes[dim] >= 0, "a tensor cannot have the shape ", sizes);
        last += (sizes[dim] - 1) * strides[dim];
    }
    return multiply_integers(sizes) ? (last + 1) * options.dtype().itemsize() : 0;
}

Tensor over(std::shared_ptr<Memory> memory, IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options) {
    const Device asked = options.device();
    const Device device = asked.is_cpu() || asked.is_meta() ? Device(asked.type()) : Device(kAccelerator, 0);
    return Tensor(View{std::move(memory), sizes.vec(), strides.vec(), 0, options.dtype().toScalarType(), device});
}

Tensor constants(const std::vector<Number>& values, IntArrayRef sizes, const TensorOptions& options) {
    const Tensor made = empty(sizes, options);
    fill(made, tensor_of(values, sizes, made.scalar_type()));
    return made;
}

}  // namespace

Tensor empty_strided(IntArrayRef sizes, IntArrayRef strides, TensorOptions options) {
    return over(poisoned(bytes_spanned(sizes, strides, options), options.device()), sizes, strides, options);
}

Tensor empty(IntArrayRef sizes, TensorOptions options, Tensor::Format) {
    return empty_strided(sizes, dense_strides(sizes), options);
}

// As in torch, a tensor that is like a transposed one is transposed too.
Tensor empty_like(const Tensor& like, TensorOptions options, Tensor::Format format) {
    const bool preserves = (format ? format : options.memory_format_opt()) != MemoryFormat::Contiguous;
    options = like.options().merge_in(options);
    if (preserves && like.is_non_overlapping_and_dense()) return empty_strided(like.sizes(), like.strides(), options);
    return empty(like.sizes(), options);
}

Tensor full(IntArrayRef sizes, const Scalar& value, TensorOptions options) {
    return empty(sizes, TensorOptions(value.isFloatingPoint() ? kFloat : value.type()).merge_in(options)).fill_(value);
}

Tensor full_like(const Tensor& like, const Scalar& value, TensorOptions options, Tensor::Format format) {
    return empty_like(like, options, format).fill_(value);
}

Tensor zeros(IntArrayRef sizes, TensorOptions options) { return full(sizes, 0.0, options); }
Tensor ones(IntArrayRef sizes, TensorOptions options) { return full(sizes, 1.0, options); }
Tensor scalar_tensor(const Scalar& value, TensorOptions options) { return empty({}, options).fill_(value); }

Tensor zeros_like(const Tensor& like, TensorOptions options, Tensor::Format format) {
    return full_like(like, 0, options, format);
}

Tensor ones_like(const Tensor& like, TensorOptions options, Tensor::Format format) {
    return full_like(like, 1, options, format);
}

Tensor Tensor::new_empty(IntArrayRef sizes, TensorOptions options) const {
    return empty(sizes, this->options().merge_in(options));
}

Tensor Tensor::new_full(IntArrayRef sizes, const Scalar& value, TensorOptions options) const {
    return new_empty(sizes, options).fill_(value);
}

const Tensor& Tensor::resize_(IntArrayRef sizes) const {
    View& view = npuemu_view();
    if (sizes == this->sizes()) return *this;
    if ((view.offset + multiply_integers(sizes)) * itemsize() <= view.memory->bytes) {
        view = as_strided(sizes, dense_strides(sizes)).npuemu_view();
    } else if (view.memory->release || numel() == 0) {
        const Tensor larger = new_empty(sizes);
        larger.view(-1).narrow(0, 0, numel()).copy_(reshape(numel()));
        view = larger.npuemu_view();
    } else {
        lacks("resize_ that enlarges the caller's tensor");
    }
    return *this;
}

Tensor arange(const Scalar& end, TensorOptions options) { return arange(0, end, 1, options); }
Tensor arange(const Scalar& start, const Scalar& end, TensorOptions options) { return arange(start, end, 1, options); }

Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step, TensorOptions options) {
    const double steps = std::ceil((end.toDouble() - start.toDouble()) / step.toDouble());
    TORCH_CHECK(steps >= 0 && std::isfinite(steps), "arange's step does not lead to its end");
    std::vector<Number> values(steps);
    for (size_t index = 0; index < values.size(); ++index)
        values[index] = start.to<Number>() + index * step.to<Number>();
    const bool is_real = start.isFloatingPoint() || end.isFloatingPoint() || step.isFloatingPoint();
    return constants(values, static_cast<int64_t>(steps), TensorOptions(is_real ? kFloat : kLong).merge_in(options));
}

Tensor eye(int64_t rows, TensorOptions options) {
    std::vector<Number> values(rows * rows);
    for (int64_t row = 0; row < rows; ++row) values[row * rows + row] = 1;
    return constants(values, {rows, rows}, options);
}

Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options) {
    auto memory = std::make_shared<Memory>();
    memory->data = static_cast<uint8_t*>(data);
    memory->bytes = bytes_spanned(sizes, strides, options);
    return over(memory, sizes, strides, options);
}

Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options) {
    return from_blob(data, sizes, dense_strides(sizes), options);
}

Tensor from_blob(void* data, IntArrayRef sizes, std::function<void(void*)> deleter, const TensorOptions& options) {
    const Tensor made = from_blob(data, sizes, options);
    made.npuemu_view().memory->release = std::move(deleter);
    return made;
}

}  // namespace at

at::Tensor c10::scalar_to_tensor(const Scalar& value, Device device) {
    return at::scalar_tensor(value, TensorOptions(value.type()).device(device));
}
