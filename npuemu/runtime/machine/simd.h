// The host's own vectors, for the few loops that attention spends its time in. They compile on any CPU.
#pragma once

#include <cstddef>
#include <cstdint>

namespace npuemu {

// Wider vectors than the CPU has would be worked on one element at a time.
#if defined(__AVX2__)
constexpr size_t kHostBytes = 32;
#else
constexpr size_t kHostBytes = 16;
#endif

typedef uint8_t Bytes __attribute__((vector_size(kHostBytes), aligned(1)));
typedef int32_t Words __attribute__((vector_size(kHostBytes), aligned(1)));
typedef float Floats __attribute__((vector_size(kHostBytes), aligned(1)));

inline Bytes load_bytes(const void* address) { return *static_cast<const Bytes*>(address); }
inline void store_bytes(void* address, Bytes value) { *static_cast<Bytes*>(address) = value; }
inline Bytes lesser(Bytes a, Bytes b) { return a < b ? a : b; }
inline Bytes greater(Bytes a, Bytes b) { return a > b ? a : b; }

inline bool any(Bytes value) {
#if defined(__AVX2__)
    typedef long long Longs __attribute__((vector_size(32)));
    return !__builtin_ia32_ptestz256(reinterpret_cast<Longs>(value), reinterpret_cast<Longs>(value));
#endif
    uint64_t words[kHostBytes / 8], joined = 0;
    store_bytes(words, value);
    for (uint64_t word : words) joined |= word;
    return joined != 0;
}

// For a size that is small and known, where the library's routines cost more than the work.
template <size_t Count>
void copy_fixed(void* dst, const void* src) {
#pragma GCC unroll 32
    for (size_t byte = 0; byte < Count; byte += kHostBytes) {
        store_bytes(static_cast<uint8_t*>(dst) + byte, load_bytes(static_cast<const uint8_t*>(src) + byte));
    }
}

template <size_t Count>
void fill_fixed(void* dst, Bytes value) {
    // Or the compiler turns this back into a string instruction.
#if defined(__x86_64__)
    asm("" : "+x"(value));
#else
    asm("" : "+m"(value));
#endif
    const Bytes opaque = value;
#pragma GCC unroll 32
    for (size_t byte = 0; byte < Count; byte += kHostBytes) store_bytes(static_cast<uint8_t*>(dst) + byte, opaque);
}

// The low `width` bytes of `bits`, over and over.
inline uint64_t repeated(uint64_t bits, uint32_t width) {
    for (; width < sizeof(bits); width *= 2) bits = (bits & ((1ULL << 8 * width) - 1)) * ((1ULL << 8 * width) + 1);
    return bits;
}

inline Bytes splat(uint64_t bits, uint32_t width) {
    typedef uint64_t Longs __attribute__((vector_size(kHostBytes)));
    return reinterpret_cast<Bytes>(Longs{} + repeated(bits, width));
}

}  // namespace npuemu
