// Every call that moves a tensor's elements.
#include <algorithm>
#include <cstring>

#include "torch/device.h"
#include "torch/provenance.h"
#include "torch/view.h"

namespace npuemu::aten {
namespace {

using at::Tensor;

Span span_of(const Tensor& tensor) {
    int64_t last = 0;
    for (int64_t dim = 0; dim < tensor.dim(); ++dim) last += (tensor.size(dim) - 1) * tensor.stride(dim);
    return {tensor.data_ptr(), (last + 1) * tensor.itemsize()};
}

// A fill that leaves gaps must not count as one of the whole span.
Span written_by(const Tensor& tensor) { return {tensor.data_ptr(), std::min(span_of(tensor).count, tensor.nbytes())}; }

bool is_uniform(const Tensor& host) {
    const Span span = span_of(host);
    const auto* bytes = static_cast<const uint8_t*>(span.data);
    return std::equal(bytes + host.itemsize(), bytes + span.count, bytes);
}

bool changes_order(const Tensor& destination, const Tensor& source) {
    for (int64_t outer = 0; outer < source.dim(); ++outer) {
        for (int64_t inner = 0; inner < source.dim(); ++inner) {
            const bool both_vary = source.size(outer) > 1 && source.size(inner) > 1 && source.stride(outer) > 0;
            if (both_vary && destination.stride(outer) > destination.stride(inner) &&
                source.stride(outer) < source.stride(inner))
                return true;
        }
    }
    return false;
}

bool has_nothing(const Tensor& tensor) { return tensor.numel() == 0 || tensor.is_meta(); }

}  // namespace

void fill(const Tensor& destination, const Tensor& constants) {
    if (has_nothing(destination)) return;
    if (is_on_device(destination)) note_fill(written_by(destination));
    move(destination, constants);
}

void copy(const char* call, const Tensor& destination, const Tensor& source) {
    const Tensor expanded = source.expand(destination.sizes());
    const bool is_itself = expanded.data_ptr() == destination.data_ptr() &&
                           expanded.strides() == destination.strides() && expanded.dtype() == destination.dtype();
    if (has_nothing(destination) || is_itself) return;
    TORCH_CHECK(!source.is_meta(), "a meta tensor has no data to copy");
    if (is_on_device(source) && is_on_device(destination)) {
        note_device_copy(call, written_by(destination), span_of(source), changes_order(destination, expanded));
    } else if (is_on_device(source)) {
        if (!source.is_contiguous())
            return copy(call, destination, source.to(c10::kPrivateUse1, false, true, c10::MemoryFormat::Contiguous));
        const bool is_integer = !source.is_floating_point() && source.itemsize() >= 4;
        note_download(call, span_of(source), is_integer ? source.numel() : 0);
    } else if (is_on_device(destination)) {
        if (is_uniform(source)) return fill(destination, source);
        note_upload(call, written_by(destination));
    }
    move(destination, source);
}

std::vector<Number> numbers_of(const Tensor& tensor, bool is_test) {
    const Tensor host = at::empty(tensor.sizes(), tensor.scalar_type());
    is_test ? move(host, tensor) : copy("a read of the tensor", host, tensor);
    std::vector<Number> numbers(host.numel());
    const auto* element = static_cast<const uint8_t*>(host.data_ptr());
    for (size_t index = 0, width = host.itemsize(); index < numbers.size(); ++index)
        numbers[index] = load(tensor.scalar_type(), element + index * width);
    return numbers;
}

Tensor tensor_of(const std::vector<Number>& numbers, c10::IntArrayRef sizes, c10::ScalarType type) {
    const Tensor host = at::empty(sizes, type);
    auto* element = static_cast<uint8_t*>(host.data_ptr());
    for (size_t index = 0, width = host.itemsize(); index < numbers.size(); ++index)
        store(type, element + index * width, numbers[index]);
    return host;
}

}  // namespace npuemu::aten

namespace at {

using namespace npuemu::aten;

namespace {

const Tensor& only_index(std::initializer_list<Tensor> indices) {
    const Tensor* first = indices.begin();
    if (indices.size() != 1 || first->dim() != 1 || first->itemsize() < 4)
        lacks("indexing by anything but one list of integers");
    return *first;
}

}  // namespace

Tensor& Tensor::copy_(const Tensor& source, bool) const {
    copy("copy_", *this, source);
    return const_cast<Tensor&>(*this);
}

Tensor& Tensor::fill_(const Scalar& value) const {
    fill(*this, tensor_of({value.to<Number>()}, {}, scalar_type()));
    return const_cast<Tensor&>(*this);
}

Scalar Tensor::item() const {
    TORCH_CHECK(numel() == 1, "a tensor of ", numel(), " elements is not one scalar");
    const Number value = numbers_of(*this)[0];
    if (scalar_type() == kBool) return value != 0;
    return is_floating_point() ? Scalar(value) : Scalar(static_cast<int64_t>(value));
}

Tensor Tensor::to(TensorOptions options, bool, bool must_copy, Format format) const {
    const TensorOptions wanted = this->options().merge_in(options);
    const bool is_dense =
        (format ? format : options.memory_format_opt()) != MemoryFormat::Contiguous || is_contiguous();
    if (!must_copy && is_dense && wanted.dtype() == dtype() && wanted.device().type() == device().type()) return *this;
    const Tensor made = empty_like(*this, wanted, format);
    copy("to", made, *this);
    return made;
}

Tensor Tensor::to(Device device, ScalarType type, bool non_blocking, bool must_copy, Format format) const {
    return to(TensorOptions(device).dtype(type), non_blocking, must_copy, format);
}

Tensor Tensor::to(const Tensor& other, bool non_blocking, bool must_copy) const {
    return to(other.options(), non_blocking, must_copy);
}

Tensor Tensor::clone(Format format) const { return to(options(), false, true, format); }
Tensor Tensor::contiguous(MemoryFormat) const { return is_contiguous() ? *this : clone(MemoryFormat::Contiguous); }

Tensor Tensor::pin_memory(optional<Device>) const {
    TORCH_CHECK(is_cpu(), "only a CPU tensor can be pinned");
    return clone();
}

Tensor Tensor::index_select(int64_t dim, const Tensor& indices) const {
    const std::vector<Number> chosen = numbers_of(indices);
    Extents shape = sizes().vec();
    shape.at(maybe_wrap_dim(dim, this->dim())) = chosen.size();
    const Tensor made = new_empty(shape);
    for (size_t place = 0; place < chosen.size(); ++place)
        copy("index_select", made.select(dim, place), select(dim, chosen[place]));
    return made;
}

Tensor& Tensor::index_copy_(int64_t dim, const Tensor& indices, const Tensor& source) const {
    const std::vector<Number> chosen = numbers_of(indices);
    for (size_t place = 0; place < chosen.size(); ++place)
        copy("index_copy_", select(dim, chosen[place]), source.select(dim, place));
    return const_cast<Tensor&>(*this);
}

Tensor Tensor::index(std::initializer_list<Tensor> indices) const { return index_select(0, only_index(indices)); }

Tensor& Tensor::index_put_(std::initializer_list<Tensor> indices, const Tensor& source) const {
    Extents shape = sizes().vec();
    shape.at(0) = only_index(indices).numel();
    return index_copy_(0, only_index(indices), source.expand(shape));
}

Tensor cat(TensorList tensors, int64_t dim) {
    Extents shape = tensors.front().sizes().vec(), lengths;
    int64_t& total = shape.at(dim = maybe_wrap_dim(dim, shape.size())) = 0;
    for (const Tensor& part : tensors) {
        if (part.dtype() != tensors[0].dtype()) lacks("at::cat of different types");
        total += lengths.emplace_back(part.size(dim));
    }
    const Tensor made = tensors[0].new_empty(shape);
    const std::vector<Tensor> places = made.split_with_sizes(lengths, dim);
    for (size_t index = 0; index < places.size(); ++index) {
        TORCH_CHECK(places[index].is_same_size(tensors[index]), "the tensors differ in other dimensions than ", dim);
        copy("cat", places[index], tensors[index]);
    }
    return made;
}

Tensor stack(TensorList tensors, int64_t dim) {
    std::vector<Tensor> raised;
    for (const Tensor& part : tensors) raised.push_back(part.unsqueeze(dim));
    return cat(raised, dim);
}

// The pads come in pairs, from the last dimension back.
Tensor constant_pad_nd(const Tensor& tensor, IntArrayRef pads, const Scalar& value) {
    TORCH_CHECK(pads.size() % 2 == 0 && pads.size() / 2 <= tensor.sizes().size(), "the pads do not fit the tensor");
    if (std::any_of(pads.begin(), pads.end(), [](int64_t pad) { return pad < 0; })) lacks("negative padding");
    Extents shape = tensor.sizes().vec();
    for (size_t pad = 0; pad < pads.size(); ++pad) shape[shape.size() - 1 - pad / 2] += pads[pad];
    const Tensor made = tensor.new_full(shape, value);
    Tensor inner = made;
    for (size_t pad = 0; pad < pads.size(); pad += 2) {
        const int64_t dim = shape.size() - 1 - pad / 2;
        inner = inner.narrow(dim, pads[pad], tensor.size(dim));
    }
    copy("constant_pad_nd", inner, tensor);
    return made;
}

}  // namespace at
