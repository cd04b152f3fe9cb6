// The SIMT machine operations on values of a type, and the tables that give them the C API's names.
#pragma once

#include "npuemu/dialect.h"

namespace npuemu::simt {

template <typename T>
inline constexpr DType kElementType = dtype_of<T>();
template <typename T>
inline constexpr DType kElementType<Pair<T>> = dtype_of<T>();

template <typename T>
T shuffled(const char* call, T value, Shuffle kind, uint32_t operand, int32_t width) {
    return from_bits<T>(shuffle(call, bits_of(value), kind, operand, width));
}

template <typename T>
T reduced(const char* call, Update update, T value) {
    return from_bits<T>(reduce(call, update, dtype_of<T>(), bits_of(value)));
}

template <typename T>
NPUEMU_IN_PLACE T updated(const char* call, Update update, T* address, T value, T expected = {}) {
    return from_bits<T>(
        update_atomically(call, update, kElementType<T>, sizeof(T), address, bits_of(value), bits_of(expected)));
}

// A result beyond an integer's range is its nearest end, and NaN is zero.
template <typename To, typename From>
To converted(From value, Rounding rounding, bool name_asks_saturation = false) {
    const bool narrows =
        sizeof(To) <= 2 && !is_one_of<To, From> && !(is_one_of<To, bfloat16_t> && is_one_of<From, half>);
    const bool saturate = std::is_integral_v<To> || (narrows && saturates(name_asks_saturation));
    return from_bits<To>(convert_value(dtype_of<To>(), dtype_of<From>(), bits_of(value), rounding, saturate));
}

// The C API has a call of the same name, so outside a thread this cleans the core's own cache.
void refresh_line(void* address);

// To a whole number in the same format.
float whole(float value, Rounding rounding);

}  // namespace npuemu::simt

#define NPUEMU_SHUFFLE(name, kind, T, Operand)                                                  \
    inline T name(T var, Operand operand, int32_t width = npuemu::simt::kLanes) {               \
        return npuemu::simt::shuffled(#name, var, npuemu::simt::Shuffle::kind, operand, width); \
    }
#define NPUEMU_SHUFFLES(T)                           \
    NPUEMU_SHUFFLE(asc_shfl, Index, T, int32_t)      \
    NPUEMU_SHUFFLE(asc_shfl_up, Up, T, uint32_t)     \
    NPUEMU_SHUFFLE(asc_shfl_down, Down, T, uint32_t) \
    NPUEMU_SHUFFLE(asc_shfl_xor, Xor, T, int32_t)

#define NPUEMU_REDUCTION(name, update, T) \
    inline T name(T val) { return npuemu::simt::reduced(#name, npuemu::simt::Update::update, val); }
#define NPUEMU_REDUCTIONS(T)                 \
    NPUEMU_REDUCTION(asc_reduce_add, Add, T) \
    NPUEMU_REDUCTION(asc_reduce_max, Max, T) \
    NPUEMU_REDUCTION(asc_reduce_min, Min, T)

#define NPUEMU_ATOMIC(name, update, T)                                                   \
    NPUEMU_IN_PLACE T name(T* address, T val) {                                          \
        return npuemu::simt::updated(#name, npuemu::simt::Update::update, address, val); \
    }
#define NPUEMU_ORDERED_ATOMICS(T) \
    NPUEMU_ATOMIC(asc_atomic_add, Add, T) NPUEMU_ATOMIC(asc_atomic_max, Max, T) NPUEMU_ATOMIC(asc_atomic_min, Min, T)
#define NPUEMU_WORD_ATOMICS(T)                                                                             \
    NPUEMU_ORDERED_ATOMICS(T)                                                                              \
    NPUEMU_ATOMIC(asc_atomic_sub, Subtract, T)                                                             \
    NPUEMU_ATOMIC(asc_atomic_exch, Exchange, T)                                                            \
    NPUEMU_IN_PLACE T asc_atomic_cas(T* address, T compare, T val) {                                       \
        return npuemu::simt::updated("asc_atomic_cas", npuemu::simt::Update::Swap, address, val, compare); \
    }

// Every store goes through to global memory, whatever its hint.
#define NPUEMU_CACHE_HINTS(T)                                            \
    NPUEMU_IN_PLACE T asc_ldcg(T* address) {                             \
        T value;                                                         \
        npuemu::simt::load_uncached(&value, address, sizeof(T));         \
        return value;                                                    \
    }                                                                    \
    NPUEMU_IN_PLACE T asc_ldca(T* address) { return *address; }          \
    NPUEMU_IN_PLACE void asc_stcg(T* address, T val) { *address = val; } \
    NPUEMU_IN_PLACE void asc_stwt(T* address, T val) { *address = val; }

// `apply` is given a name with each rounding's suffix, that rounding, and the remaining arguments.
#define NPUEMU_EACH_ROUNDING(apply, name, ...)                                                                  \
    apply(name##_rn, Even, __VA_ARGS__) apply(name##_rz, Zero, __VA_ARGS__) apply(name##_rd, Down, __VA_ARGS__) \
        apply(name##_ru, Up, __VA_ARGS__) apply(name##_rna, Away, __VA_ARGS__)
#define NPUEMU_CONVERSION(name, rounding, To, From) \
    inline To name(From x) { return npuemu::simt::converted<To>(x, npuemu::Rounding::rounding); }
#define NPUEMU_SATURATING_CONVERSION(name, rounding, To, From) \
    NPUEMU_CONVERSION(name, rounding, To, From)                \
    inline To name##_sat(From x) { return npuemu::simt::converted<To>(x, npuemu::Rounding::rounding, true); }
#define NPUEMU_WHOLE(name, rounding, T) \
    inline T name(T x) { return T(npuemu::simt::whole(x, npuemu::Rounding::rounding)); }
#define NPUEMU_CONVERSIONS(name, To, From) NPUEMU_EACH_ROUNDING(NPUEMU_CONVERSION, name, To, From)
#define NPUEMU_SATURATING_CONVERSIONS(name, To, From) NPUEMU_EACH_ROUNDING(NPUEMU_SATURATING_CONVERSION, name, To, From)
#define NPUEMU_TO_INTEGERS(name, From)                  \
    NPUEMU_CONVERSIONS(name##2int, int, From)           \
    NPUEMU_CONVERSIONS(name##2uint, unsigned int, From) \
    NPUEMU_CONVERSIONS(name##2ll, long long, From)      \
    NPUEMU_CONVERSIONS(name##2ull, unsigned long long, From)
