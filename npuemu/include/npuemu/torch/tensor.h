// at::Tensor: its shape, its views, and the calls that allocate, cast and copy.
#pragma once

#include <functional>
#include <memory>

#include "npuemu/torch/types.h"

namespace npuemu::aten {

struct Memory;
struct View;

}  // namespace npuemu::aten

namespace c10 {

class Stream {};

class DeviceGuard {
public:
    explicit DeviceGuard(Device) {}
    ~DeviceGuard() {}
};

class OptionalDeviceGuard {
public:
    explicit OptionalDeviceGuard(optional<Device> = nullopt) {}
    ~OptionalDeviceGuard() {}
    void reset_device(Device) {}
};

struct DataPtr {
    void* address;
    void* get() const { return address; }
};

class Storage {
public:
    Storage(void* data, size_t bytes) : data_(data), bytes_(bytes) {}
    const void* data() const { return data_; }
    void* mutable_data() const { return data_; }
    DataPtr data_ptr() const { return {data_}; }
    size_t nbytes() const { return bytes_; }
    bool is_alias_of(const Storage& other) const { return data_ == other.data_; }

private:
    void* data_;
    size_t bytes_;
};

}  // namespace c10

namespace at {

class Tensor;
using TensorList = ArrayRef<Tensor>;

template <typename T, size_t Rank>
class TensorAccessor {
public:
    TensorAccessor(T* data, const int64_t* sizes, const int64_t* strides)
        : data_(data), sizes_(sizes), strides_(strides) {}
    T* data() const { return data_; }
    int64_t size(int64_t dim) const { return sizes_[dim]; }
    int64_t stride(int64_t dim) const { return strides_[dim]; }

    decltype(auto) operator[](int64_t index) const {
        if constexpr (Rank == 1) {
            return data_[index * strides_[0]];
        } else {
            return TensorAccessor<T, Rank - 1>(data_ + index * strides_[0], sizes_ + 1, strides_ + 1);
        }
    }

private:
    T* data_;
    const int64_t *sizes_, *strides_;
};

class Tensor {
public:
    using Format = optional<MemoryFormat>;

    Tensor();
    Tensor(const Tensor& other);
    explicit Tensor(npuemu::aten::View view);
    ~Tensor();

    // As in ATen, assigning to a temporary such as `x[0]` writes its elements.
    Tensor& operator=(const Tensor& other) &;
    Tensor& operator=(const Tensor& other) &&;
    Tensor& operator=(const Scalar& value) &&;

    npuemu::aten::View& npuemu_view() const;

    bool defined() const { return view_ != nullptr; }
    bool has_storage() const { return defined(); }
    bool is_same(const Tensor& other) const { return view_ == other.view_; }
    bool is_alias_of(const Tensor& other) const;
    void reset();

    IntArrayRef sizes() const;
    IntArrayRef strides() const;
    int64_t size(int64_t dim) const;
    int64_t stride(int64_t dim) const;
    int64_t dim() const;
    int64_t numel() const;
    int64_t storage_offset() const;
    int64_t ndimension() const { return dim(); }
    IntArrayRef sym_sizes() const { return sizes(); }
    SymInt sym_size(int64_t dim) const { return size(dim); }
    SymInt sym_numel() const { return numel(); }
    bool is_same_size(const Tensor& other) const { return sizes() == other.sizes(); }
    bool is_contiguous(MemoryFormat = MemoryFormat::Contiguous) const;
    bool is_non_overlapping_and_dense() const;

    ScalarType scalar_type() const;
    caffe2::TypeMeta dtype() const { return caffe2::TypeMeta(scalar_type()); }
    int64_t element_size() const { return elementSize(scalar_type()); }
    size_t itemsize() const { return element_size(); }
    size_t nbytes() const { return numel() * element_size(); }
    bool is_floating_point() const { return isFloatingType(scalar_type()); }

    Device device() const;
    TensorOptions options() const;
    DeviceIndex get_device() const { return device().index(); }
    bool is_cpu() const { return device().is_cpu(); }
    bool is_cuda() const { return device().is_cuda(); }
    bool is_meta() const { return device().is_meta(); }
    bool is_privateuseone() const { return device().is_privateuseone(); }
    Layout layout() const { return kStrided; }
    MemoryFormat suggest_memory_format() const { return MemoryFormat::Contiguous; }
    bool is_sparse() const { return false; }
    bool is_complex() const { return false; }
    bool requires_grad() const { return false; }
    void record_stream(Stream) const {}

    Storage storage() const;
    void* data_ptr() const;
    void* mutable_data_ptr() const { return data_ptr(); }
    const void* const_data_ptr() const { return data_ptr(); }

    template <typename T>
    T* data_ptr() const {
        return static_cast<T*>(data_as(CppTypeToScalarType<std::remove_const_t<T>>::value));
    }
    template <typename T>
    T* mutable_data_ptr() const {
        return data_ptr<T>();
    }
    template <typename T>
    const T* const_data_ptr() const {
        return data_ptr<T>();
    }
    template <typename T, size_t Rank>
    TensorAccessor<T, Rank> accessor() const {
        TORCH_CHECK(dim() == Rank, "the accessor has ", Rank, " dimensions, and the tensor has ", dim());
        return {data_ptr<T>(), sizes().data(), strides().data()};
    }

#ifdef NPUEMU_TENSOR_EXTRAS
    NPUEMU_TENSOR_EXTRAS
#endif

    Scalar item() const;
    template <typename T>
    T item() const {
        return item().to<T>();
    }

    Tensor alias() const;
    Tensor detach() const { return alias(); }
    Tensor as_strided(IntArrayRef sizes, IntArrayRef strides, optional<int64_t> offset = nullopt) const;
    Tensor view(IntArrayRef sizes) const;
    Tensor view(ScalarType type) const;
    Tensor view_as(const Tensor& other) const { return view(other.sizes()); }
    Tensor reshape(IntArrayRef sizes) const;
    Tensor reshape_as(const Tensor& other) const { return reshape(other.sizes()); }
    Tensor flatten(int64_t first = 0, int64_t last = -1) const;
    Tensor squeeze() const;
    Tensor squeeze(int64_t dim) const;
    Tensor unsqueeze(int64_t dim) const;
    Tensor permute(IntArrayRef dims) const;
    Tensor transpose(int64_t first, int64_t second) const;
    Tensor movedim(int64_t from, int64_t to) const;
    Tensor t() const;
    Tensor expand(IntArrayRef sizes) const;
    Tensor expand_as(const Tensor& other) const { return expand(other.sizes()); }
    Tensor broadcast_to(IntArrayRef sizes) const { return expand(sizes); }
    Tensor narrow(int64_t dim, int64_t start, int64_t length) const;
    Tensor select(int64_t dim, int64_t index) const;
    Tensor slice(int64_t dim = 0, optional<int64_t> start = nullopt, optional<int64_t> end = nullopt,
                 int64_t step = 1) const;
    Tensor operator[](int64_t index) const { return select(0, index); }
    std::vector<Tensor> split(int64_t length, int64_t dim = 0) const;
    std::vector<Tensor> split_with_sizes(IntArrayRef lengths, int64_t dim = 0) const;
    std::vector<Tensor> chunk(int64_t chunks, int64_t dim = 0) const;
    std::vector<Tensor> unbind(int64_t dim = 0) const;

    Tensor contiguous(MemoryFormat = MemoryFormat::Contiguous) const;
    Tensor clone(Format format = nullopt) const;
    Tensor to(TensorOptions options = {}, bool non_blocking = false, bool copy = false, Format format = nullopt) const;
    Tensor to(Device device, ScalarType type, bool non_blocking = false, bool copy = false, Format = nullopt) const;
    Tensor to(const Tensor& other, bool non_blocking = false, bool copy = false) const;
    Tensor toType(ScalarType type) const { return to(type); }
    Tensor type_as(const Tensor& other) const { return to(other); }
    Tensor cpu() const { return to(kCPU); }
    Tensor pin_memory(optional<Device> = nullopt) const;
    Tensor& copy_(const Tensor& source, bool non_blocking = false) const;
    Tensor& fill_(const Scalar& value) const;
    Tensor& zero_() const { return fill_(0); }
    const Tensor& resize_(IntArrayRef sizes) const;

    Tensor new_empty(IntArrayRef sizes, TensorOptions options = {}) const;
    Tensor new_full(IntArrayRef sizes, const Scalar& value, TensorOptions options = {}) const;
    Tensor new_zeros(IntArrayRef sizes, TensorOptions options = {}) const { return new_full(sizes, 0, options); }
    Tensor new_ones(IntArrayRef sizes, TensorOptions options = {}) const { return new_full(sizes, 1, options); }

    // These move whole slices, by one list of indices.
    Tensor index_select(int64_t dim, const Tensor& indices) const;
    Tensor& index_copy_(int64_t dim, const Tensor& indices, const Tensor& source) const;
    Tensor index(std::initializer_list<Tensor> indices) const;
    Tensor& index_put_(std::initializer_list<Tensor> indices, const Tensor& source) const;

    // These compute, and are modelled for tiling and for checks: see runtime/torch/arithmetic.cpp.
    Tensor min() const;
    Tensor max() const;
    Tensor sum() const;
    Tensor all() const;
    Tensor any() const;
    Tensor isfinite() const;
    Tensor isinf() const;
    Tensor isnan() const;
    Tensor cumsum(int64_t dim, optional<ScalarType> type = nullopt) const;
    Tensor clamp(const optional<Scalar>& lowest, const optional<Scalar>& highest = nullopt) const;
    Tensor clamp_min(const Scalar& lowest) const { return clamp(lowest); }
    Tensor clamp_max(const Scalar& highest) const { return clamp(nullopt, highest); }

#define NPUEMU_BINARY(name)                 \
    Tensor name(const Tensor& other) const; \
    Tensor name(const Scalar& other) const;
    // clang-format off
    NPUEMU_BINARY(add) NPUEMU_BINARY(sub) NPUEMU_BINARY(mul) NPUEMU_BINARY(eq) NPUEMU_BINARY(ne)
    NPUEMU_BINARY(lt) NPUEMU_BINARY(le) NPUEMU_BINARY(gt) NPUEMU_BINARY(ge)
#undef NPUEMU_BINARY

#define NPUEMU_OPERATOR(name) \
    template <typename... Arguments> Tensor name(Arguments&&...) const { npuemu::aten::lacks("at::" #name); }
#include "npuemu/torch/operator_names.h"
#undef NPUEMU_OPERATOR
    // clang-format on

    private : void* data_as(ScalarType type) const;

    std::shared_ptr<npuemu::aten::View> view_;
};

using TensorBase = Tensor;

Tensor empty(IntArrayRef sizes, TensorOptions options = {}, Tensor::Format = nullopt);
inline Tensor empty_symint(IntArrayRef sizes, TensorOptions options = {}) { return empty(sizes, options); }
Tensor empty_strided(IntArrayRef sizes, IntArrayRef strides, TensorOptions options = {});
Tensor full(IntArrayRef sizes, const Scalar& value, TensorOptions options = {});
Tensor zeros(IntArrayRef sizes, TensorOptions options = {});
Tensor ones(IntArrayRef sizes, TensorOptions options = {});
Tensor empty_like(const Tensor& like, TensorOptions options = {}, Tensor::Format format = nullopt);
Tensor full_like(const Tensor& like, const Scalar& value, TensorOptions options = {}, Tensor::Format format = nullopt);
Tensor zeros_like(const Tensor& like, TensorOptions options = {}, Tensor::Format format = nullopt);
Tensor ones_like(const Tensor& like, TensorOptions options = {}, Tensor::Format format = nullopt);
Tensor scalar_tensor(const Scalar& value, TensorOptions options = {});
Tensor arange(const Scalar& end, TensorOptions options = {});
Tensor arange(const Scalar& start, const Scalar& end, TensorOptions options = {});
Tensor arange(const Scalar& start, const Scalar& end, const Scalar& step, TensorOptions options = {});
Tensor eye(int64_t rows, TensorOptions options = {});
Tensor from_blob(void* data, IntArrayRef sizes, const TensorOptions& options = {});
Tensor from_blob(void* data, IntArrayRef sizes, IntArrayRef strides, const TensorOptions& options = {});
Tensor from_blob(void* data, IntArrayRef sizes, std::function<void(void*)> deleter, const TensorOptions& options = {});
Tensor cat(TensorList tensors, int64_t dim = 0);
Tensor stack(TensorList tensors, int64_t dim = 0);
Tensor constant_pad_nd(const Tensor& tensor, IntArrayRef pads, const Scalar& value = 0);
std::vector<Tensor> broadcast_tensors(TensorList tensors);
optional<Device> device_of(const Tensor& tensor);

template <typename T>
Tensor tensor(ArrayRef<T> values, const TensorOptions& options = {}) {
    const TensorOptions own = CppTypeToScalarType<T>::value;
    return from_blob(const_cast<T*>(values.data()), static_cast<int64_t>(values.size()), own)
        .to(own.merge_in(options), false, true);
}
template <typename T>
Tensor tensor(const std::vector<T>& values, const TensorOptions& options = {}) {
    return tensor(ArrayRef<T>(values), options);
}
template <typename T>
Tensor tensor(std::initializer_list<T> values, const TensorOptions& options = {}) {
    return tensor(ArrayRef<T>(values), options);
}

}  // namespace at

namespace c10 {

at::Tensor scalar_to_tensor(const Scalar& value, Device device = kCPU);

}  // namespace c10

namespace torch {

// Unlike ATen's, this widens integers to 64 bits and narrows doubles, unless the options give a type.
template <typename T>
Tensor tensor(std::initializer_list<T> values, const TensorOptions& options = {}) {
    const ScalarType usual = std::is_same_v<T, bool> ? kBool : std::is_integral_v<T> ? kLong : kFloat;
    return at::tensor(ArrayRef<T>(values), TensorOptions(usual).merge_in(options));
}
template <typename Values, typename T = typename Values::value_type>
Tensor tensor(const Values& values, const TensorOptions& options = {}) {
    return at::tensor(ArrayRef<T>(values), TensorOptions(std::is_integral_v<T> ? kLong : kFloat).merge_in(options));
}

}  // namespace torch
