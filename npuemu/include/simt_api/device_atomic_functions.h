// Atomic updates by a thread. Those of 64 bits reach only global memory.
#pragma once

#include "npuemu/simt/typed.h"

#define NPUEMU_INTEGER_ATOMICS(T) \
    NPUEMU_WORD_ATOMICS(T)        \
    NPUEMU_ATOMIC(asc_atomic_and, And, T) NPUEMU_ATOMIC(asc_atomic_or, Or, T) NPUEMU_ATOMIC(asc_atomic_xor, Xor, T)
#define NPUEMU_COUNTERS(T) NPUEMU_ATOMIC(asc_atomic_inc, Increment, T) NPUEMU_ATOMIC(asc_atomic_dec, Decrement, T)

NPUEMU_WORD_ATOMICS(float)
NPUEMU_INTEGER_ATOMICS(int32_t)
NPUEMU_INTEGER_ATOMICS(uint32_t)
NPUEMU_INTEGER_ATOMICS(int64_t)
NPUEMU_INTEGER_ATOMICS(uint64_t)
NPUEMU_COUNTERS(uint32_t)
NPUEMU_COUNTERS(uint64_t)

#undef NPUEMU_INTEGER_ATOMICS
#undef NPUEMU_COUNTERS
