// A thread's indices, the ways in which threads meet, and loads and stores with cache hints.
#pragma once

#include "vectors.h"

// The scheduler sets these whenever it changes threads.
extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace cuda_oracle {

template <class To, class From>
CUDA_ORACLE_INLINE To bits_as(const From& from) {
    To to;
    static_assert(sizeof(To) == sizeof(From));
    __builtin_memcpy((void*)&to, (const void*)&from, sizeof(To));
    return to;
}

template <class Type>
struct Identity {
    using type = Type;
};
// A parameter of this type takes no part in deduction.
template <class Type>
using Given = typename Identity<Type>::type;

enum class Meeting { kShuffle, kBallot, kMatch, kAdd, kMin, kMax, kAnd, kOr, kXor };

extern unsigned lane, turns;
// Waits for the lanes of `mask` that have not returned. A shuffle gives what the lane `source` brought.
uint64_t meet(Meeting kind, unsigned mask, uint64_t value, unsigned source = 0);
// Waits until no lane of the warp is further back in the source, and returns those that are at the same step.
unsigned converge(unsigned step);
// Returns the votes of the threads that came.
int barrier(bool vote);
void grid_barrier();
void yield();
[[noreturn]] void not_modelled(const char* what);
[[noreturn]] void left_out(const char* cause);
[[noreturn]] void trap();

// A loop that has gone round often may be waiting for another thread.
CUDA_ORACLE_INLINE void take_turns() {
    if (++turns >= 256) yield();
}

template <class Value>
CUDA_ORACLE_INLINE auto in_step(unsigned step, Value&& value) {
    using Plain = std::decay_t<Value>;
    if constexpr (std::is_class_v<Plain>) {
        Plain copy = const_cast<const Plain&>(value);
        return converge(step), copy;
    } else {
        Plain copy = value;
        return converge(step), copy;
    }
}

template <class Value>
CUDA_ORACLE_INLINE Value shuffle(unsigned mask, Value value, unsigned source) {
    for (size_t at = 0; at < sizeof(Value); at += 8) {
        const size_t bytes = sizeof(Value) - at < 8 ? sizeof(Value) - at : 8;
        uint64_t word = 0;
        __builtin_memcpy(&word, (char*)&value + at, bytes);
        word = meet(Meeting::kShuffle, mask, word, source);
        __builtin_memcpy((char*)&value + at, &word, bytes);
    }
    return value;
}

// The lane that each kind of shuffle reads. Only the low five bits of its operand count.
CUDA_ORACLE_INLINE unsigned lane_at(unsigned index, int width) { return (lane & -width) | (index & (width - 1)); }
CUDA_ORACLE_INLINE unsigned lane_up(unsigned delta, int width) {
    return (lane & (width - 1)) >= delta % 32 ? lane - delta % 32 : lane;
}
CUDA_ORACLE_INLINE unsigned lane_down(unsigned delta, int width) {
    return (lane & (width - 1)) + delta % 32 < unsigned(width) ? lane + delta % 32 : lane;
}
CUDA_ORACLE_INLINE unsigned lane_xor(unsigned bits, int width) {
    return (lane ^ bits % 32) <= (lane | (width - 1)) ? lane ^ bits % 32 : lane;
}

template <class Value>
CUDA_ORACLE_INLINE unsigned match(unsigned mask, Value value) {
    uint64_t word = 0;
    __builtin_memcpy(&word, &value, sizeof(Value));
    return meet(Meeting::kMatch, mask, word);
}

}  // namespace cuda_oracle

CUDA_ORACLE_INLINE void __syncthreads() { cuda_oracle::barrier(false); }
CUDA_ORACLE_INLINE int __syncthreads_count(int vote) { return cuda_oracle::barrier(vote); }
CUDA_ORACLE_INLINE int __syncthreads_or(int vote) { return cuda_oracle::barrier(vote) != 0; }
CUDA_ORACLE_INLINE int __syncthreads_and(int vote) { return cuda_oracle::barrier(!vote) == 0; }
CUDA_ORACLE_INLINE unsigned __ballot_sync(unsigned mask, int vote) {
    return cuda_oracle::meet(cuda_oracle::Meeting::kBallot, mask, vote != 0);
}
CUDA_ORACLE_INLINE void __syncwarp(unsigned mask = ~0u) { __ballot_sync(mask, 0); }
CUDA_ORACLE_INLINE int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
CUDA_ORACLE_INLINE int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
CUDA_ORACLE_INLINE int __uni_sync(unsigned mask, int vote) { return __all_sync(mask, vote) | !__any_sync(mask, vote); }
CUDA_ORACLE_INLINE unsigned __activemask(unsigned line = __builtin_LINE()) {
    return cuda_oracle::converge(line * 1024);
}

#define CUDA_ORACLE_SHUFFLE(name, Value, Operand, source)                                        \
    CUDA_ORACLE_INLINE Value name(unsigned mask, Value value, Operand operand, int width = 32) { \
        return cuda_oracle::shuffle(mask, value, cuda_oracle::source(operand, width));           \
    }
#define CUDA_ORACLE_SHUFFLES(Value)                                   \
    CUDA_ORACLE_SHUFFLE(__shfl_sync, Value, int, lane_at)             \
    CUDA_ORACLE_SHUFFLE(__shfl_up_sync, Value, unsigned, lane_up)     \
    CUDA_ORACLE_SHUFFLE(__shfl_down_sync, Value, unsigned, lane_down) \
    CUDA_ORACLE_SHUFFLE(__shfl_xor_sync, Value, int, lane_xor)
#define CUDA_ORACLE_EXCHANGES(Value)                                                       \
    CUDA_ORACLE_SHUFFLES(Value)                                                            \
    CUDA_ORACLE_INLINE unsigned __match_any_sync(unsigned mask, Value value) {             \
        return cuda_oracle::match(mask, value);                                            \
    }                                                                                      \
    CUDA_ORACLE_INLINE unsigned __match_all_sync(unsigned mask, Value value, int* agree) { \
        const unsigned same = cuda_oracle::match(mask, value);                             \
        return (*agree = same == __ballot_sync(mask, 1)) ? mask : 0;                       \
    }
CUDA_ORACLE_EXCHANGES(int)
CUDA_ORACLE_EXCHANGES(unsigned)
CUDA_ORACLE_EXCHANGES(long)
CUDA_ORACLE_EXCHANGES(unsigned long)
CUDA_ORACLE_EXCHANGES(long long)
CUDA_ORACLE_EXCHANGES(unsigned long long)
CUDA_ORACLE_EXCHANGES(float)
CUDA_ORACLE_EXCHANGES(double)

#define CUDA_ORACLE_REDUCE(name, Value, kind)                                       \
    CUDA_ORACLE_INLINE Value name(unsigned mask, Value value) {                     \
        return cuda_oracle::meet(cuda_oracle::Meeting::kind, mask, int64_t(value)); \
    }
CUDA_ORACLE_REDUCE(__reduce_add_sync, int, kAdd)
CUDA_ORACLE_REDUCE(__reduce_min_sync, int, kMin)
CUDA_ORACLE_REDUCE(__reduce_max_sync, int, kMax)
CUDA_ORACLE_REDUCE(__reduce_add_sync, unsigned, kAdd)
CUDA_ORACLE_REDUCE(__reduce_min_sync, unsigned, kMin)
CUDA_ORACLE_REDUCE(__reduce_max_sync, unsigned, kMax)
CUDA_ORACLE_REDUCE(__reduce_and_sync, unsigned, kAnd)
CUDA_ORACLE_REDUCE(__reduce_or_sync, unsigned, kOr)
CUDA_ORACLE_REDUCE(__reduce_xor_sync, unsigned, kXor)

// The forms of older GPUs, which have no mask, take the lanes that are there together.
#define CUDA_ORACLE_OLD_SHUFFLE(name)                                                                          \
    template <class Value>                                                                                     \
    CUDA_ORACLE_INLINE auto name(Value value, int operand, int width = 32, unsigned line = __builtin_LINE()) { \
        return name##_sync(__activemask(line), value, operand, width);                                         \
    }
#define CUDA_ORACLE_OLD_VOTE(name)                                             \
    CUDA_ORACLE_INLINE auto name(int vote, unsigned line = __builtin_LINE()) { \
        return name##_sync(__activemask(line), vote);                          \
    }
CUDA_ORACLE_OLD_SHUFFLE(__shfl)
CUDA_ORACLE_OLD_SHUFFLE(__shfl_up)
CUDA_ORACLE_OLD_SHUFFLE(__shfl_down)
CUDA_ORACLE_OLD_SHUFFLE(__shfl_xor)
CUDA_ORACLE_OLD_VOTE(__ballot)
CUDA_ORACLE_OLD_VOTE(__any)
CUDA_ORACLE_OLD_VOTE(__all)

// One thread runs at a time, so a fence has only the compiler to hold back.
CUDA_ORACLE_INLINE void __threadfence() { __atomic_signal_fence(__ATOMIC_SEQ_CST); }
CUDA_ORACLE_INLINE void __threadfence_block() { __threadfence(); }
CUDA_ORACLE_INLINE void __threadfence_system() { __threadfence(); }
CUDA_ORACLE_INLINE void __nanosleep(unsigned) { cuda_oracle::yield(); }
[[noreturn]] CUDA_ORACLE_INLINE void __trap() { cuda_oracle::trap(); }
[[noreturn]] CUDA_ORACLE_INLINE void __brkpt() { cuda_oracle::trap(); }
long long clock64();

#define CUDA_ORACLE_LOAD(name)                            \
    template <class Value>                                \
    CUDA_ORACLE_INLINE Value name(const Value* address) { \
        return *address;                                  \
    }
#define CUDA_ORACLE_STORE(name)                                                     \
    template <class Value>                                                          \
    CUDA_ORACLE_INLINE void name(Value* address, cuda_oracle::Given<Value> value) { \
        *address = value;                                                           \
    }
CUDA_ORACLE_LOAD(__ldg)
CUDA_ORACLE_LOAD(__ldca)
CUDA_ORACLE_LOAD(__ldcg)
CUDA_ORACLE_LOAD(__ldcs)
CUDA_ORACLE_LOAD(__ldlu)
CUDA_ORACLE_LOAD(__ldcv)
CUDA_ORACLE_STORE(__stwb)
CUDA_ORACLE_STORE(__stcg)
CUDA_ORACLE_STORE(__stcs)
CUDA_ORACLE_STORE(__stwt)
