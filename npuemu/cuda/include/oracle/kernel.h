// What lowering.py turns kernels, launches and device variables into.
#pragma once

#include "device.h"
#include "dtypes.h"
#include "threads.h"

namespace cuda_oracle {

// `dtype` is that of a scalar, or of what is pointed to. `sample` fills a struct as dtypes.h describes.
struct Parameter {
    const std::type_info* type;
    size_t size;
    bool points_to_data, is_class;
    Dtype dtype;
    void (*sample)(void*);
};

template <class Type>
Parameter describe() {
    using Target = std::remove_pointer_t<Type>;
    void (*sample)(void*) = nullptr;
    if constexpr (kIsPlainStruct<Type>) {
        sample = [](void* bytes) {
            Census census;
            take_census<Type, true>(census, bytes);
        };
    }
    const bool points_to_data = std::is_pointer_v<Type> && !std::is_function_v<Target>;
    return {&typeid(Type), sizeof(Type), points_to_data, std::is_class_v<Type>, dtype_of<Target>(), sample};
}

struct Kernel {
    const std::type_info& tag;
    const char* name;
    unsigned most_threads;
    void (*body)();
    void (*run)(void (*body)(), void* const* arguments);
    size_t count;
    const Parameter* parameters;

    template <class... Types>
    Kernel(const std::type_info& tag, const char* name, unsigned most_threads, void (*body)(Types...))
        : tag(tag),
          name(name),
          most_threads(most_threads),
          body(reinterpret_cast<void (*)()>(body)),
          run(runner<Types...>(std::index_sequence_for<Types...>())),
          count(sizeof...(Types)),
          parameters(described<Types...>()) {}

private:
    template <class... Types, size_t... kIndex>
    static auto runner(std::index_sequence<kIndex...>) {
        return +[](void (*body)(), [[maybe_unused]] void* const* arguments) {
            reinterpret_cast<void (*)(Types...)>(body)(
                *static_cast<std::remove_reference_t<Types>*>(arguments[kIndex])...);
        };
    }
    template <class... Types>
    __attribute__((noinline, cold)) static const Parameter* described() {
        static const Parameter all[] = {describe<std::decay_t<Types>>()..., {}};
        return all;
    }
};

void note_call(const Kernel& kernel, void* const* arguments);
template <class... Types>
CUDA_ORACLE_INLINE void call(const Kernel& kernel, const Types&... arguments) {
    void* const addresses[] = {(void*)__builtin_addressof(arguments)..., nullptr};
    note_call(kernel, addresses);
}
// Starts the kernel that was called last.
void launch(const char* file, int line, dim3 grid, dim3 block, size_t shared = 0, cudaStream_t stream = nullptr);

// A `__shared__` variable. One outside any function belongs to every launch.
struct Shared {
    Shared(size_t size, bool is_global);
    CUDA_ORACLE_INLINE void use() {
        if (!is_used) enlist();
    }
    void enlist();

    char* address;
    size_t size;
    bool is_global, is_used = false;
};
void* dynamic_shared();

void add_symbol(const void* address, size_t size, const char* name, Dtype dtype, bool is_managed);
template <class Type>
bool declare_symbol(Type& variable, const char* name, bool is_managed) {
    if (!std::is_const_v<Type>) add_symbol((const void*)&variable, sizeof(Type), name, dtype_of<Type>(), is_managed);
    return true;
}
bool note_printing();

// For memory that did not come from cudaMalloc: kernels may use it from now on, and run at once when they do.
void adopt(void* address, size_t size);
void disown(void* address);

}  // namespace cuda_oracle
