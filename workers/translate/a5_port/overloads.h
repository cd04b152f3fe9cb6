// CUDA's own overloads of a name that the source overloads too. A `using` line sets them beside the source's.
// Provides: CudaOverloads
#pragma once

#include "arithmetic.h"
#include "atomics.h"

namespace A5Port::CudaOverloads {

template <typename... Types>
using IfNumbers = std::enable_if_t<(std::is_arithmetic_v<Types> && ...), int>;

template <typename T>
using IfAtom = std::enable_if_t<std::is_arithmetic_v<T> || kIsOneOf<T, half, half2, bfloat16_t, bfloat16x2_t>, int>;

// Each takes a pack, so that an overload of the source's which fits as well is chosen first.
#define A5_PORT_ON_NUMBERS(name, call, sides)               \
    template <typename... Values, IfNumbers<Values...> = 0> \
    sides inline auto name(Values... values) {              \
        return call(values...);                             \
    }
A5_PORT_ON_NUMBERS(min, Min, __host__ __aicore__)
A5_PORT_ON_NUMBERS(max, Max, __host__ __aicore__)
A5_PORT_ON_NUMBERS(abs, Abs, __aicore__)
A5_PORT_ON_NUMBERS(fabs, fabsf, __aicore__)
A5_PORT_ON_NUMBERS(fmin, fminf, __aicore__)
A5_PORT_ON_NUMBERS(fmax, fmaxf, __aicore__)
A5_PORT_ON_NUMBERS(floor, floorf, __aicore__)
A5_PORT_ON_NUMBERS(ceil, ceilf, __aicore__)
A5_PORT_ON_NUMBERS(round, roundf, __aicore__)
A5_PORT_ON_NUMBERS(sqrt, sqrtf, __aicore__)
A5_PORT_ON_NUMBERS(rsqrt, rsqrtf, __aicore__)
A5_PORT_ON_NUMBERS(exp, expf, __aicore__)
A5_PORT_ON_NUMBERS(log, logf, __aicore__)
A5_PORT_ON_NUMBERS(pow, powf, __aicore__)
A5_PORT_ON_NUMBERS(sin, sinf, __aicore__)
A5_PORT_ON_NUMBERS(cos, cosf, __aicore__)
A5_PORT_ON_NUMBERS(tanh, tanhf, __aicore__)
#undef A5_PORT_ON_NUMBERS

#define A5_PORT_ON_ADDRESS(name, call)                             \
    template <typename... Values, typename T, IfAtom<Like<T>> = 0> \
    __aicore__ inline auto name(T* address, Values... values) {    \
        return call(address, values...);                           \
    }
A5_PORT_ON_ADDRESS(atomicAdd, AtomicAdd)
A5_PORT_ON_ADDRESS(atomicSub, AtomicSub)
A5_PORT_ON_ADDRESS(atomicExch, AtomicExch)
A5_PORT_ON_ADDRESS(atomicMin, AtomicMin)
A5_PORT_ON_ADDRESS(atomicMax, AtomicMax)
A5_PORT_ON_ADDRESS(atomicAnd, AtomicAnd)
A5_PORT_ON_ADDRESS(atomicOr, AtomicOr)
A5_PORT_ON_ADDRESS(atomicXor, AtomicXor)
A5_PORT_ON_ADDRESS(atomicCAS, AtomicCas)
#undef A5_PORT_ON_ADDRESS

}  // namespace A5Port::CudaOverloads
