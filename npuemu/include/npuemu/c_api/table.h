// What the tables of C API calls are written with: sets of element types, and one macro for each form of call.
#pragma once

#include "npuemu/c_api/compiler_types.h"
#include "npuemu/c_api/instructions.h"

namespace npuemu::c_api {

// ---- Sets of types. Unlike DType, they tell void, int4b_t and int4x2_t apart. ----

using Types = uint32_t;

template <typename T, typename... Each>
constexpr Types bit_among() {
    Types bit = 1;
    return ((std::is_same_v<T, Each> || (bit <<= 1, false)) || ...) ? bit : 0;
}

template <typename... T>
constexpr Types of = (bit_among<T, void, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, half,
                                bfloat16_t, float, double, int4b_t
#if __NPU_ARCH__ == 3510
                                ,
                                int4x2_t, hifloat8_t, fp8_e4m3fn_t, fp8_e5m2_t, fp8_e8m0_t, fp4x2_e2m1_t, fp4x2_e1m2_t
#endif
                                >() |
                      ...);

constexpr Types k8 = of<int8_t, uint8_t>, k16 = of<int16_t, uint16_t>, k32 = of<int32_t, uint32_t>,
                k64 = of<int64_t, uint64_t>, kIntegers = k8 | k16 | k32, kFloats = of<half, float>,
                kBf16 = of<bfloat16_t>, kReals = kIntegers | kFloats | kBf16, kInt4 = of<int4b_t>;
#if __NPU_ARCH__ == 3510
constexpr Types kFp8 = of<fp8_e4m3fn_t, fp8_e5m2_t>, kHiF8 = of<hifloat8_t>, kE8M0 = of<fp8_e8m0_t>,
                kFp4 = of<fp4x2_e2m1_t, fp4x2_e1m2_t>;
#endif

template <bool Holds>
using When = std::enable_if_t<Holds, bool>;

template <typename T, Types Allowed>
constexpr bool is_in = (of<T> & Allowed) != 0;

// A parameter that converts to `T`, as it would for one of the vendor's overloads.
template <typename T>
using Like = typename std::enable_if<true, T>::type;

template <typename T>
constexpr DType kType = dtype_of<std::conditional_t<std::is_void_v<T>, uint8_t, T>>();

// ---- Forms ----

enum class On : uint8_t { Any, Vector, Cube };

inline bool runs(On cores) { return cores == On::Any || on_cube() == (cores == On::Cube); }

}  // namespace npuemu::c_api

#define NPUEMU_LIST(...) __VA_ARGS__

// The `head` of a call: none, or a template on one or two element types.
#define NPUEMU_PLAIN ()
#define NPUEMU_OF(...) (template <typename T, When<is_in<T, __VA_ARGS__>> = true>)
#define NPUEMU_OF_TWO(...) (template <typename T, typename U, When<(__VA_ARGS__)> = true>)

// The body runs only on `cores`, and may use kCall.
#define NPUEMU_C_FORM(head, cores, name, parameters, afterwards, ...) \
    NPUEMU_LIST head inline void name parameters {                    \
        static constexpr const char* kCall = #name;                   \
        const Call call(kCall);                                       \
        if (runs(On::cores)) {                                        \
            __VA_ARGS__;                                              \
        }                                                             \
        afterwards;                                                   \
    }
#define NPUEMU_C_CALL(head, cores, name, parameters, ...) NPUEMU_C_FORM(head, cores, name, parameters, , __VA_ARGS__)

// A call, and its `_sync` form, which then waits for every pipe.
#define NPUEMU_C_SYNCED(head, cores, name, parameters, ...)   \
    NPUEMU_C_CALL(head, cores, name, parameters, __VA_ARGS__) \
    NPUEMU_C_FORM(head, cores, name##_sync, parameters, barrier(Pipe::All), __VA_ARGS__)

// A parameter as an operand.
#define NPUEMU_IN(space, parameter) in(Space::space, #parameter, parameter)
