// Registration with torch and pybind11. It is compiled and never run: the harness reads it from the syntax tree, so
// that a file which registers many operators needs only one of them to link.
#pragma once

#include <map>

#include "npuemu/torch/tensor.h"

namespace c10 {

enum class DispatchKey {
    CPU,
    CUDA,
    XLA,
    Meta,
    PrivateUse1,
    Autograd,
    AutogradCUDA,
    AutogradPrivateUse1,
    CompositeExplicitAutograd
};

// An autograd wrapper beside a binding calls the operator this way, and must build.
template <typename Signature = void>
struct TypedOperatorHandle {
    template <typename Other>
    TypedOperatorHandle<Other> typed() const {
        return {};
    }
    template <typename... Arguments>
    std::invoke_result_t<Signature*, Arguments...> call(Arguments&&...) const {
        npuemu::aten::lacks("c10::Dispatcher");
    }
};

struct Dispatcher {
    static Dispatcher singleton() { return {}; }
    TypedOperatorHandle<> findSchemaOrThrow(const char*, const char*) const { return {}; }
};

}  // namespace c10

namespace at {

enum class Tag { needs_fixed_stride_order, nondeterministic_bitwise, pt2_compliant_tag };

struct AutoDispatchBelowADInplaceOrView {
    ~AutoDispatchBelowADInplaceOrView() {}
};
using AutoDispatchBelowAutograd = AutoDispatchBelowADInplaceOrView;

}  // namespace at

namespace torch {

using NoGradGuard = at::AutoDispatchBelowAutograd;

class Library {
public:
    Library& def(const std::string& schema, std::initializer_list<at::Tag> tags = {});
    template <typename Function, typename... Tags>
    Library& def(const std::string&, Function&&, Tags&&...) {
        return *this;
    }
    template <typename Function>
    Library& impl(const char*, Function&&) {
        return *this;
    }
    template <typename Key, typename Function>
    Library& impl(const char*, Key, Function&&) {
        return *this;
    }
    Library& set_python_module(const char* module, const char* context = "");
};

template <typename Key, typename Function>
Function dispatch(Key, Function function) {
    return function;
}

namespace autograd {

using Variable = Tensor;
using variable_list = std::vector<Tensor>;
using tensor_list = variable_list;

// Only the forward pass runs.
struct AutogradContext {
    struct Saved {
        template <typename T>
        void operator=(T&&) {}
        double toDouble() const;
        int64_t toInt() const;
        bool toBool() const;
        Tensor toTensor() const;
        std::vector<int64_t> toIntVector() const;
    };

    void save_for_backward(variable_list) {}
    void mark_dirty(const variable_list&) {}
    void mark_non_differentiable(const variable_list&) {}
    variable_list get_saved_variables() const;

    std::map<std::string, Saved> saved_data;
};

template <typename Derived>
struct Function {
    template <typename... Arguments>
    static auto apply(Arguments&&... arguments) {
        AutogradContext context;
        return Derived::forward(&context, std::forward<Arguments>(arguments)...);
    }
};

}  // namespace autograd
}  // namespace torch

namespace pybind11 {

struct arg {
    constexpr explicit arg(const char* = nullptr) {}
    template <typename T>
    arg operator=(T&&) const {
        return *this;
    }
    arg noconvert(bool = true) const { return *this; }
    arg none(bool = true) const { return *this; }
};

struct none {};
struct kw_only {};
struct pos_only {};
struct gil_scoped_release {
    ~gil_scoped_release() {}
};

template <typename... Guards>
struct call_guard {};

template <typename... Parameters, typename Result>
constexpr auto overload_cast(Result (*function)(Parameters...)) {
    return function;
}

class module_ {
public:
    template <typename Function, typename... Extras>
    module_& def(const char*, Function&&, const Extras&...) {
        return *this;
    }
    module_ def_submodule(const char* name, const char* doc = nullptr);
    arg doc();
    arg attr(const char* name);
};

using module = module_;

inline namespace literals {
constexpr arg operator""_a(const char*, size_t) { return arg(); }
}  // namespace literals
}  // namespace pybind11

namespace py = pybind11;

#define NPUEMU_JOIN_EXPANDED(first, second) first##second
#define NPUEMU_JOIN(first, second) NPUEMU_JOIN_EXPANDED(first, second)
#define NPUEMU_REGISTRATION(type, name) \
    [[maybe_unused]] static inline void NPUEMU_JOIN(npuemu_registration_, __COUNTER__)(type & name)

#define TORCH_LIBRARY(space, name) NPUEMU_REGISTRATION(::torch::Library, name)
#define TORCH_LIBRARY_FRAGMENT(space, name) NPUEMU_REGISTRATION(::torch::Library, name)
#define TORCH_LIBRARY_IMPL(space, key, name) NPUEMU_REGISTRATION(::torch::Library, name)
#define PYBIND11_MODULE(module, name, ...) NPUEMU_REGISTRATION(::pybind11::module_, name)
#define TORCH_FN(...) __VA_ARGS__
#define TORCH_SELECTIVE_NAME(name) name
#define TORCH_SELECTIVE_SCHEMA(schema) schema
