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
#define A5_PORT_ON_NUMBERS(name, call)                      \
    template <typename... Values, IfNumbers<Values...> = 0> \
    __aicore__ inline auto name(Values... values) {         \
        return call(values...);                             \
    }
A5_PORT_ON_NUMBERS(min, Min)
A5_PORT_ON_NUMBERS(max, Max)
A5_PORT_ON_NUMBERS(abs, Abs)
A5_PORT_ON_NUMBERS(fabs, fabsf)
A5_PORT_ON_NUMBERS(fmin, fminf)
A5_PORT_ON_NUMBERS(fmax, fmaxf)
A5_PORT_ON_NUMBERS(floor, floorf)
A5_PORT_ON_NUMBERS(ceil, ceilf)
A5_PORT_ON_NUMBERS(round, roundf)
A5_PORT_ON_NUMBERS(sqrt, sqrtf)
A5_PORT_ON_NUMBERS(rsqrt, rsqrtf)
A5_PORT_ON_NUMBERS(exp, expf)
A5_PORT_ON_NUMBERS(log, logf)
A5_PORT_ON_NUMBERS(pow, powf)
A5_PORT_ON_NUMBERS(sin, sinf)
A5_PORT_ON_NUMBERS(cos, cosf)
A5_PORT_ON_NUMBERS(tanh, tanhf)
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
