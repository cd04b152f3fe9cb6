// Scalar loads and stores, by GetValue and SetValue or through a plain pointer.
//
// Kernels are compiled with -fsanitize=thread, and linked with these hooks in place of that sanitizer's runtime.
#include <cstring>

#include "machine/events.h"
#include "machine/marks.h"
#include "simt/accesses.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

void touch_scalar(Touch touch, const Operand& operand, uint64_t bytes) {
    announce(Pipe::S, touch, operand, operand.data, bytes);
    if (timing::is_on) timing::time_scalar(touch, operand.data, bytes);
    if (touch == Touch::Write && !timing::is_dry) std::memset(marks_of(operand.data), kDefined, bytes);
}

__attribute__((noinline)) void touch_by_pointer(Touch touch, const void* address, uint64_t bytes) {
    Call call(touch == Touch::Read ? "a load through a pointer" : "a store through a pointer");
    touch_scalar(touch, at_address(address, 1), bytes);
}

NPUEMU_IN_PLACE void hook(Touch touch, const void* address, uint64_t bytes, bool is_volatile = false,
                          bool is_packed = false) {
    if (!simt::current_thread) {
        if (in_arena(address) && current_core) touch_by_pointer(touch, address, bytes);
    } else if (in_arena(address)) {
        simt::access_by_pointer(__builtin_return_address(0), touch, is_volatile, address, bytes, is_packed);
    } else if (bytes) {
        simt::require_own_memory(touch, address);
    }
}

}  // namespace

uint64_t load_scalar(const Operand& src, uint32_t bytes) {
    touch_scalar(Touch::Read, src.aligned_to(bytes), bytes);
    uint64_t bits = 0;
    std::memcpy(&bits, src.data, bytes);
    return bits;
}

void store_scalar(const Operand& dst, uint64_t bits, uint32_t bytes) {
    touch_scalar(Touch::Write, dst.aligned_to(bytes), bytes);
    std::memcpy(dst.data, &bits, bytes);
}

extern "C" {

#define NPUEMU_HOOKS(bytes)                                                                                  \
    void __tsan_read##bytes(void* address) { hook(Touch::Read, address, bytes); }                            \
    void __tsan_write##bytes(void* address) { hook(Touch::Write, address, bytes); }                          \
    void __tsan_volatile_read##bytes(void* address) { hook(Touch::Read, address, bytes, true); }             \
    void __tsan_volatile_write##bytes(void* address) { hook(Touch::Write, address, bytes, true); }           \
    void __tsan_unaligned_volatile_read##bytes(void* address) { hook(Touch::Read, address, bytes, true); }   \
    void __tsan_unaligned_volatile_write##bytes(void* address) { hook(Touch::Write, address, bytes, true); } \
    void __tsan_unaligned_read##bytes(void* address) { hook(Touch::Read, address, bytes, false, true); }     \
    void __tsan_unaligned_write##bytes(void* address) { hook(Touch::Write, address, bytes, false, true); }
NPUEMU_HOOKS(1)
NPUEMU_HOOKS(2)
NPUEMU_HOOKS(4)
NPUEMU_HOOKS(8)
NPUEMU_HOOKS(16)

void __tsan_read_range(void* address, size_t bytes) { hook(Touch::Read, address, bytes, false, true); }
void __tsan_write_range(void* address, size_t bytes) { hook(Touch::Write, address, bytes, false, true); }

void* __tsan_memmove(void* dst, const void* src, size_t bytes) {
    hook(Touch::Read, src, bytes);
    hook(Touch::Write, dst, bytes);
    return std::memmove(dst, src, bytes);
}
void* __tsan_memcpy(void* dst, const void* src, size_t bytes) __attribute__((alias("__tsan_memmove")));
void* __tsan_memset(void* dst, int value, size_t bytes) {
    hook(Touch::Write, dst, bytes);
    return std::memset(dst, value, bytes);
}

// The rest of what the instrumentation calls. Host code in a .asc file uses atomics through the standard library.
void __tsan_init() {}
void __tsan_func_entry(void*) {}
void __tsan_func_exit() {}
void __tsan_vptr_read(void**) {}
void __tsan_vptr_update(void**, void*) {}
void __tsan_atomic_thread_fence(int) { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
void __tsan_atomic_signal_fence(int) {}

#define NPUEMU_FETCH(bits, name, builtin)                                                        \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t* at, uint##bits##_t value, int) { \
        return builtin(at, value, __ATOMIC_SEQ_CST);                                             \
    }
#define NPUEMU_SWAP(bits, name)                                                                                      \
    int __tsan_atomic##bits##_compare_exchange_##name(uint##bits##_t* at, uint##bits##_t* old, uint##bits##_t value, \
                                                      int, int) {                                                    \
        return __atomic_compare_exchange_n(at, old, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);               \
    }
#define NPUEMU_ATOMICS(bits)                                                          \
    uint##bits##_t __tsan_atomic##bits##_load(uint##bits##_t* at, int) {              \
        return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                 \
    }                                                                                 \
    void __tsan_atomic##bits##_store(uint##bits##_t* at, uint##bits##_t value, int) { \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                \
    }                                                                                 \
    NPUEMU_FETCH(bits, exchange, __atomic_exchange_n)                                 \
    NPUEMU_FETCH(bits, fetch_add, __atomic_fetch_add)                                 \
    NPUEMU_FETCH(bits, fetch_sub, __atomic_fetch_sub)                                 \
    NPUEMU_FETCH(bits, fetch_and, __atomic_fetch_and)                                 \
    NPUEMU_FETCH(bits, fetch_or, __atomic_fetch_or)                                   \
    NPUEMU_FETCH(bits, fetch_xor, __atomic_fetch_xor)                                 \
    NPUEMU_SWAP(bits, strong)                                                         \
    NPUEMU_SWAP(bits, weak)
NPUEMU_ATOMICS(8)
NPUEMU_ATOMICS(16)
NPUEMU_ATOMICS(32)
NPUEMU_ATOMICS(64)

}  // extern "C"

}  // namespace npuemu
