// Atomic updates of the types that CUDA has them for. Each returns the old value.
// Provides: AtomicAdd AtomicSub AtomicExch AtomicMin AtomicMax AtomicInc AtomicDec AtomicAnd AtomicOr AtomicXor
// Provides: AtomicCas AtomicAccumulate
#pragma once

#include "bits.h"
#include "simt_api/asc_bf16.h"

namespace A5Port {

// A5's 64-bit integers are `long`, and CUDA's are `long long`.
template <typename T>
using Atom = std::conditional_t<std::is_integral_v<T> && sizeof(T) == 8,
                                std::conditional_t<std::is_signed_v<T>, int64_t, uint64_t>, Like<T>>;

template <typename T>
__aicore__ inline Atom<T>* AsAtom(T* address) {
    return reinterpret_cast<Atom<T>*>(const_cast<Like<T>*>(address));
}

#define A5_PORT_ATOMIC(name, call)                                 \
    template <typename T>                                          \
    __aicore__ inline Like<T> name(T* address, Like<T> value) {    \
        return call(AsAtom(address), static_cast<Atom<T>>(value)); \
    }
A5_PORT_ATOMIC(AtomicSub, asc_atomic_sub)
A5_PORT_ATOMIC(AtomicExch, asc_atomic_exch)
A5_PORT_ATOMIC(AtomicMin, asc_atomic_min)
A5_PORT_ATOMIC(AtomicMax, asc_atomic_max)
A5_PORT_ATOMIC(AtomicInc, asc_atomic_inc)
A5_PORT_ATOMIC(AtomicDec, asc_atomic_dec)
A5_PORT_ATOMIC(AtomicAnd, asc_atomic_and)
A5_PORT_ATOMIC(AtomicOr, asc_atomic_or)
A5_PORT_ATOMIC(AtomicXor, asc_atomic_xor)
#undef A5_PORT_ATOMIC

// A5 swaps no less than 32 bits, so a 16-bit value is swapped with its neighbour, which stays as it is.
__aicore__ inline uint16_t SwapHalfWord(uint16_t* address, uint16_t expected, uint16_t value) {
    const uint32_t is_high = reinterpret_cast<uintptr_t>(address) >> 1 & 1, shift = 16 * is_high;
    uint32_t* word = reinterpret_cast<uint32_t*>(address - is_high);
    uint32_t neighbour = 0;
    while (true) {
        const uint32_t guess = neighbour | static_cast<uint32_t>(expected) << shift;
        const uint32_t found = asc_atomic_cas(word, guess, neighbour | static_cast<uint32_t>(value) << shift);
        const uint16_t old = static_cast<uint16_t>(found >> shift);
        if (found == guess || old != expected) return old;
        neighbour = found & ~(0xFFFFU << shift);
    }
}

template <typename T>
__aicore__ inline Like<T> AtomicCas(T* address, Like<T> expected, Like<T> value) {
    if constexpr (sizeof(T) == 2) {
        return BitCast<Like<T>>(SwapHalfWord(reinterpret_cast<uint16_t*>(AsAtom(address)), BitCast<uint16_t>(expected),
                                             BitCast<uint16_t>(value)));
    } else {
        return asc_atomic_cas(AsAtom(address), static_cast<Atom<T>>(expected), static_cast<Atom<T>>(value));
    }
}

// An addition whose old value is not wanted.
template <typename T>
__aicore__ inline void AtomicAccumulate(T* address, Like<T> value) {
    asc_atomic_add(AsAtom(address), static_cast<Atom<T>>(value));
}

// The vendor's page on asc_atomic_add says that the old value of a 16-bit float is not exact.
template <typename T>
__aicore__ inline Like<T> AtomicAdd(T* address, Like<T> value) {
    if constexpr (sizeof(T) == 2) {
        uint16_t guess = 0;
        while (true) {
            const Like<T> old = BitCast<Like<T>>(guess);
            const uint16_t found = BitCast<uint16_t>(AtomicCas(address, old, __hadd(old, value)));
            if (found == guess) return old;
            guess = found;
        }
    } else {
        return asc_atomic_add(AsAtom(address), static_cast<Atom<T>>(value));
    }
}

}  // namespace A5Port
