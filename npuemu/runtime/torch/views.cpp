// A tensor's shape, and the views that share its memory.
#include <algorithm>
#include <numeric>
#include <utility>

#include "torch/view.h"

namespace npuemu::aten {

Extents dense_strides(c10::IntArrayRef sizes) {
    Extents strides(sizes.size(), 1);
    for (size_t dim = sizes.size(); dim-- > 1;) strides[dim - 1] = strides[dim] * std::max<int64_t>(sizes[dim], 1);
    return strides;
}

Extents broadcast(c10::IntArrayRef first, c10::IntArrayRef second) {
    if (first.size() < second.size()) return broadcast(second, first);
    Extents sizes = first.vec();
    for (size_t dim = 0; dim < second.size(); ++dim) {
        int64_t& size = sizes[sizes.size() - second.size() + dim];
        TORCH_CHECK(size == second[dim] || size == 1 || second[dim] == 1, first, " and ", second, " do not broadcast");
        if (size == 1) size = second[dim];
    }
    return sizes;
}

}  // namespace npuemu::aten

namespace at {

using namespace npuemu::aten;

namespace {

// Gives a -1 among the sizes its value.
Extents resolved(IntArrayRef wanted, int64_t elements) {
    Extents sizes = wanted.vec();
    if (const auto open = std::find(sizes.begin(), sizes.end(), -1); open != sizes.end()) {
        const int64_t rest = -multiply_integers(sizes);
        if (rest > 0) *open = elements / rest;
    }
    const bool is_known = std::all_of(sizes.begin(), sizes.end(), [](int64_t size) { return size >= 0; });
    TORCH_CHECK(is_known && multiply_integers(sizes) == elements, "shape ", wanted, " does not hold ", elements,
                " elements");
    return sizes;
}

// A view can regroup only dimensions whose elements are evenly spaced.
optional<Extents> strides_as(const View& view, const Extents& sizes) {
    Extents strides = dense_strides(sizes);
    if (multiply_integers(sizes) <= 1) return strides;
    size_t old = view.sizes.size();
    int64_t left = 1, step = 1;
    for (size_t dim = sizes.size(); dim-- > 0;) {
        while (left % sizes[dim] != 0) {
            if (view.sizes[--old] == 1) continue;
            if (left == 1) step = view.strides[old];
            if (view.strides[old] != step * left) return nullopt;
            left *= view.sizes[old];
        }
        strides[dim] = step;
        step *= sizes[dim];
        left /= sizes[dim];
    }
    return strides;
}

}  // namespace

Tensor::Tensor() = default;
Tensor::Tensor(const Tensor&) = default;
Tensor::Tensor(View view) : view_(std::make_shared<View>(std::move(view))) {}
Tensor::~Tensor() = default;
Tensor& Tensor::operator=(const Tensor&) & = default;
Tensor& Tensor::operator=(const Tensor& other) && { return copy_(other); }
Tensor& Tensor::operator=(const Scalar& value) && { return fill_(value); }
void Tensor::reset() { view_.reset(); }

View& Tensor::npuemu_view() const {
    TORCH_CHECK(defined(), "the tensor is undefined");
    return *view_;
}

// An undefined tensor has the shape [0].
IntArrayRef Tensor::sizes() const {
    static const int64_t none = 0;
    return defined() ? IntArrayRef(view_->sizes) : IntArrayRef(none);
}

IntArrayRef Tensor::strides() const { return npuemu_view().strides; }
int64_t Tensor::size(int64_t dim) const { return sizes().at(maybe_wrap_dim(dim, this->dim())); }
int64_t Tensor::stride(int64_t dim) const { return strides().at(maybe_wrap_dim(dim, this->dim())); }
int64_t Tensor::dim() const { return sizes().size(); }
int64_t Tensor::numel() const { return multiply_integers(sizes()); }
int64_t Tensor::storage_offset() const { return npuemu_view().offset; }
ScalarType Tensor::scalar_type() const { return defined() ? view_->type : ScalarType::Undefined; }
Device Tensor::device() const { return npuemu_view().device; }
TensorOptions Tensor::options() const { return TensorOptions(scalar_type()).device(device()); }
Storage Tensor::storage() const { return {npuemu_view().memory->data, view_->memory->bytes}; }
bool Tensor::is_alias_of(const Tensor& other) const { return npuemu_view().memory == other.npuemu_view().memory; }
optional<Device> device_of(const Tensor& tensor) { return tensor.defined() ? optional(tensor.device()) : nullopt; }

void* Tensor::data_ptr() const { return numel() == 0 ? nullptr : view_->memory->data + view_->offset * element_size(); }

void* Tensor::data_as(ScalarType type) const {
    TORCH_CHECK(type == scalar_type(), "expected scalar type ", type, " but found ", scalar_type());
    return data_ptr();
}

bool Tensor::is_contiguous(MemoryFormat) const {
    if (numel() == 0) return true;
    const Extents dense = dense_strides(sizes());
    for (size_t dim = 0; dim < dense.size(); ++dim) {
        if (view_->sizes[dim] > 1 && view_->strides[dim] != dense[dim]) return false;
    }
    return true;
}

bool Tensor::is_non_overlapping_and_dense() const {
    Extents order(dim());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [&](int64_t one, int64_t other) { return stride(one) > stride(other); });
    return permute(order).is_contiguous();
}

Tensor Tensor::alias() const { return Tensor(npuemu_view()); }

Tensor Tensor::as_strided(IntArrayRef sizes, IntArrayRef strides, optional<int64_t> offset) const {
    View view = npuemu_view();
    TORCH_CHECK(sizes.size() == strides.size(), "sizes ", sizes, " and strides ", strides, " differ in length");
    view.sizes = sizes.vec();
    view.strides = strides.vec();
    int64_t last = view.offset = offset.value_or(view.offset);
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
        TORCH_CHECK(sizes[dim] >= 0 && strides[dim] >= 0, "sizes ", sizes, " or strides ", strides, " are negative");
        last += (sizes[dim] - 1) * strides[dim];
    }
    const bool fits = view.offset >= 0 && (last + 1) * itemsize() <= view.memory->bytes;
    TORCH_CHECK(fits || multiply_integers(sizes) == 0, "sizes ", sizes, " and strides ", strides, " pass the storage");
    return Tensor(view);
}

Tensor Tensor::view(IntArrayRef wanted) const {
    const Extents sizes = resolved(wanted, numel());
    const optional<Extents> strides = strides_as(npuemu_view(), sizes);
    TORCH_CHECK(strides, "a tensor with strides ", this->strides(), " has no view of shape ", wanted);
    return as_strided(sizes, *strides);
}

Tensor Tensor::view(ScalarType type) const {
    View view = npuemu_view();
    const int64_t before = element_size(), after = elementSize(type);
    view.type = type;
    if (before == after) return Tensor(view);
    TORCH_CHECK(dim() > 0 && stride(-1) == 1, "only a tensor with dense rows has a view as ", type);
    const auto rescale = [&](int64_t& count) {
        TORCH_CHECK(count * before % after == 0, "the rows do not divide into elements of ", type);
        count = count * before / after;
    };
    rescale(view.sizes.back());
    rescale(view.offset);
    std::for_each(view.strides.begin(), view.strides.end() - 1, rescale);
    return Tensor(view);
}

Tensor Tensor::reshape(IntArrayRef wanted) const {
    const Extents sizes = resolved(wanted, numel());
    return (strides_as(npuemu_view(), sizes) ? *this : contiguous()).view(sizes);
}

Tensor Tensor::flatten(int64_t first, int64_t last) const {
    if (dim() == 0) return reshape(1);
    first = maybe_wrap_dim(first, dim());
    last = maybe_wrap_dim(last, dim());
    Extents flat = sizes().vec();
    flat[first] = multiply_integers(sizes().slice(first, last - first + 1));
    flat.erase(flat.begin() + first + 1, flat.begin() + last + 1);
    return reshape(flat);
}

Tensor Tensor::squeeze() const {
    Tensor squeezed = alias();
    for (int64_t each = dim(); each-- > 0;) squeezed = squeezed.squeeze(each);
    return squeezed;
}

Tensor Tensor::squeeze(int64_t dim) const { return this->dim() > 0 && size(dim) == 1 ? select(dim, 0) : alias(); }

Tensor Tensor::unsqueeze(int64_t dim) const {
    View view = npuemu_view();
    dim = maybe_wrap_dim(dim, this->dim() + 1);
    view.strides.insert(view.strides.begin() + dim, dim < this->dim() ? size(dim) * stride(dim) : 1);
    view.sizes.insert(view.sizes.begin() + dim, 1);
    return Tensor(view);
}

Tensor Tensor::permute(IntArrayRef dims) const {
    Extents sizes, strides, seen;
    for (int64_t each : dims) {
        sizes.push_back(size(each));
        strides.push_back(stride(each));
        if (!std::count(seen.begin(), seen.end(), each = maybe_wrap_dim(each, dim()))) seen.push_back(each);
    }
    TORCH_CHECK(seen.size() == dims.size() && dims.size() == this->sizes().size(), dims, " is no permutation");
    return as_strided(sizes, strides);
}

Tensor Tensor::transpose(int64_t first, int64_t second) const {
    View view = npuemu_view();
    first = maybe_wrap_dim(first, dim());
    second = maybe_wrap_dim(second, dim());
    if (first == second) return alias();
    std::swap(view.sizes[first], view.sizes[second]);
    std::swap(view.strides[first], view.strides[second]);
    return Tensor(view);
}

Tensor Tensor::movedim(int64_t from, int64_t to) const {
    from = maybe_wrap_dim(from, dim());
    to = maybe_wrap_dim(to, dim());
    const int64_t next = from < to ? from + 1 : from - 1;
    return from == to ? alias() : transpose(from, next).movedim(next, to);
}

Tensor Tensor::t() const {
    TORCH_CHECK(dim() <= 2, "t() takes at most 2 dimensions, and the tensor has ", dim());
    return transpose(0, -1);
}

Tensor Tensor::expand(IntArrayRef wanted) const {
    TORCH_CHECK(wanted.size() >= sizes().size(), sizes(), " does not expand to ", wanted);
    Extents sizes = wanted.vec(), strides(sizes.size(), 0);
    for (int64_t own = 0, place = sizes.size() - dim(); own < dim(); ++own, ++place) {
        if (sizes[place] == -1) sizes[place] = size(own);
        TORCH_CHECK(sizes[place] == size(own) || size(own) == 1, this->sizes(), " does not expand to ", wanted);
        if (sizes[place] == size(own)) strides[place] = stride(own);
    }
    return as_strided(sizes, strides);
}

Tensor Tensor::slice(int64_t dim, optional<int64_t> start, optional<int64_t> end, int64_t step) const {
    TORCH_CHECK(step > 0, "a slice's step must be positive");
    View view = npuemu_view();
    const int64_t length = size(dim = maybe_wrap_dim(dim, this->dim()));
    const auto inside = [&](int64_t place) {
        return std::clamp<int64_t>(place < 0 ? place + length : place, 0, length);
    };
    const int64_t first = inside(start.value_or(0)), last = std::max(first, inside(end.value_or(length)));
    view.offset += first * view.strides[dim];
    view.sizes[dim] = (last - first + step - 1) / step;
    view.strides[dim] *= step;
    return Tensor(view);
}

Tensor Tensor::narrow(int64_t dim, int64_t start, int64_t length) const {
    const int64_t first = start < 0 ? start + size(dim) : start;
    TORCH_CHECK(first >= 0 && length >= 0 && first + length <= size(dim), length, " elements from index ", start,
                " are outside a dimension of size ", size(dim));
    return slice(dim, first, first + length);
}

Tensor Tensor::select(int64_t dim, int64_t index) const {
    View view = narrow(dim = maybe_wrap_dim(dim, this->dim()), index, 1).npuemu_view();
    view.sizes.erase(view.sizes.begin() + dim);
    view.strides.erase(view.strides.begin() + dim);
    return Tensor(view);
}

std::vector<Tensor> Tensor::split_with_sizes(IntArrayRef lengths, int64_t dim) const {
    std::vector<Tensor> parts;
    int64_t done = 0;
    for (int64_t length : lengths) parts.push_back(narrow(dim, std::exchange(done, done + length), length));
    TORCH_CHECK(done == size(dim), lengths, " do not add up to ", size(dim));
    return parts;
}

std::vector<Tensor> Tensor::split(int64_t length, int64_t dim) const {
    if (size(dim) == 0) return {alias()};
    TORCH_CHECK(length > 0, "the length of a part must be positive");
    std::vector<Tensor> parts;
    for (int64_t first = 0; first < size(dim); first += length) parts.push_back(slice(dim, first, first + length));
    return parts;
}

std::vector<Tensor> Tensor::chunk(int64_t chunks, int64_t dim) const {
    TORCH_CHECK(chunks > 0, "the number of chunks must be positive");
    return size(dim) ? split((size(dim) + chunks - 1) / chunks, dim) : std::vector<Tensor>(chunks, alias());
}

std::vector<Tensor> Tensor::unbind(int64_t dim) const {
    std::vector<Tensor> parts;
    for (int64_t index = 0; index < size(dim); ++index) parts.push_back(select(dim, index));
    return parts;
}

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
    Extents sizes;
    for (const Tensor& tensor : tensors) sizes = broadcast(sizes, tensor.sizes());
    std::vector<Tensor> expanded;
    for (const Tensor& tensor : tensors) expanded.push_back(tensor.expand(sizes));
    return expanded;
}

}  // namespace at
