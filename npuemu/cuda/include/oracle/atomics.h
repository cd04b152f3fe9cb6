// One thread runs at a time, so an atomic is a plain update.
#pragma once

#include "threads.h"

namespace cuda_oracle {

template <class Value>
CUDA_ORACLE_INLINE Value exchange(Value* address, Given<Value> value) {
    const Value old = *address;
    *address = value;
    return old;
}

}  // namespace cuda_oracle

#define CUDA_ORACLE_ATOMIC_AS(name, Value, result)               \
    CUDA_ORACLE_INLINE Value name(Value* address, Value value) { \
        cuda_oracle::take_turns();                               \
        [[maybe_unused]] const Value old = *address;             \
        return cuda_oracle::exchange(address, result);           \
    }
#define CUDA_ORACLE_ATOMIC(name, Value, result)        \
    CUDA_ORACLE_ATOMIC_AS(name, Value, result)         \
    CUDA_ORACLE_ATOMIC_AS(name##_block, Value, result) \
    CUDA_ORACLE_ATOMIC_AS(name##_system, Value, result)
#define CUDA_ORACLE_SWAP_AS(name, Value)                                                \
    CUDA_ORACLE_INLINE Value name(Value* address, Value expected, Value value) {        \
        cuda_oracle::take_turns();                                                      \
        return *address == expected ? cuda_oracle::exchange(address, value) : *address; \
    }
#define CUDA_ORACLE_SWAP(Value)                 \
    CUDA_ORACLE_SWAP_AS(atomicCAS, Value)       \
    CUDA_ORACLE_SWAP_AS(atomicCAS_block, Value) \
    CUDA_ORACLE_SWAP_AS(atomicCAS_system, Value)
#define CUDA_ORACLE_BITWISE_ATOMICS(Value)                          \
    CUDA_ORACLE_ATOMIC(atomicMin, Value, value < old ? value : old) \
    CUDA_ORACLE_ATOMIC(atomicMax, Value, value > old ? value : old) \
    CUDA_ORACLE_ATOMIC(atomicAnd, Value, (old & value))             \
    CUDA_ORACLE_ATOMIC(atomicOr, Value, old | value)                \
    CUDA_ORACLE_ATOMIC(atomicXor, Value, old ^ value)
#define CUDA_ORACLE_INTEGER_ATOMICS(Value)            \
    CUDA_ORACLE_BITWISE_ATOMICS(Value)                \
    CUDA_ORACLE_SWAP(Value)                           \
    CUDA_ORACLE_ATOMIC(atomicAdd, Value, old + value) \
    CUDA_ORACLE_ATOMIC(atomicExch, Value, value)

// Exactly CUDA's overloads, since programs define the missing ones themselves.
CUDA_ORACLE_INTEGER_ATOMICS(int)
CUDA_ORACLE_INTEGER_ATOMICS(unsigned)
CUDA_ORACLE_INTEGER_ATOMICS(unsigned long long)
CUDA_ORACLE_BITWISE_ATOMICS(long long)
CUDA_ORACLE_SWAP_AS(atomicCAS, unsigned short)
CUDA_ORACLE_ATOMIC(atomicSub, int, old - value)
CUDA_ORACLE_ATOMIC(atomicSub, unsigned, old - value)
CUDA_ORACLE_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
CUDA_ORACLE_ATOMIC(atomicDec, unsigned, old == 0 || old > value ? value : old - 1)
CUDA_ORACLE_ATOMIC(atomicAdd, float, old + value)
CUDA_ORACLE_ATOMIC(atomicAdd, double, old + value)
CUDA_ORACLE_ATOMIC(atomicExch, float, value)
