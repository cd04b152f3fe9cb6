// torch's AT_DISPATCH macros without their case for double, and with the 16-bit floats that kernels can use.
// Provides: A5_PORT_DISPATCH_SWITCH A5_PORT_DISPATCH_CASE A5_PORT_DISPATCH_CASE_FLOATING_TYPES
// Provides: A5_PORT_DISPATCH_CASE_REDUCED_FLOATING_TYPES A5_PORT_DISPATCH_CASE_INTEGRAL_TYPES
// Provides: A5_PORT_DISPATCH_CASE_ALL_TYPES A5_PORT_DISPATCH_FLOATING_TYPES A5_PORT_DISPATCH_FLOATING_TYPES_AND_HALF
// Provides: A5_PORT_DISPATCH_FLOATING_TYPES_AND A5_PORT_DISPATCH_FLOATING_TYPES_AND2
// Provides: A5_PORT_DISPATCH_REDUCED_FLOATING_TYPES A5_PORT_DISPATCH_INTEGRAL_TYPES
// Provides: A5_PORT_DISPATCH_INTEGRAL_TYPES_AND A5_PORT_DISPATCH_ALL_TYPES A5_PORT_DISPATCH_ALL_TYPES_AND
// Provides: A5_PORT_DISPATCH_ALL_TYPES_AND2 A5_PORT_DISPATCH_ALL_TYPES_AND3
#pragma once

#include "torch_data.h"

namespace A5Port {

template <at::ScalarType Type>
struct TorchElement;

#define A5_PORT_ELEMENT(name, element)          \
    template <>                                 \
    struct TorchElement<at::ScalarType::name> { \
        using type = element;                   \
    };
A5_PORT_ELEMENT(Bool, bool)
A5_PORT_ELEMENT(Byte, uint8_t)
A5_PORT_ELEMENT(Char, int8_t)
A5_PORT_ELEMENT(Short, int16_t)
A5_PORT_ELEMENT(Int, int32_t)
A5_PORT_ELEMENT(Long, int64_t)
A5_PORT_ELEMENT(Half, TorchHalf)
A5_PORT_ELEMENT(BFloat16, TorchBFloat16)
A5_PORT_ELEMENT(Float, float)
#undef A5_PORT_ELEMENT

}  // namespace A5Port

#define A5_PORT_DISPATCH_SWITCH(TYPE, NAME, ...)                                       \
    [&] {                                                                              \
        const at::ScalarType dispatched = TYPE;                                        \
        switch (dispatched) {                                                          \
            __VA_ARGS__                                                                \
            default: TORCH_CHECK(false, NAME, " is not implemented for ", dispatched); \
        }                                                                              \
    }()

#define A5_PORT_DISPATCH_CASE(TYPE, ...)                                             \
    case TYPE: {                                                                     \
        using scalar_t [[maybe_unused]] = typename A5Port::TorchElement<TYPE>::type; \
        return __VA_ARGS__();                                                        \
    }

// clang-format off
#define A5_PORT_DISPATCH_CASE_FLOATING_TYPES(...) A5_PORT_DISPATCH_CASE(at::kFloat, __VA_ARGS__)
#define A5_PORT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) \
    A5_PORT_DISPATCH_CASE(at::kHalf, __VA_ARGS__) A5_PORT_DISPATCH_CASE(at::kBFloat16, __VA_ARGS__)
#define A5_PORT_DISPATCH_CASE_INTEGRAL_TYPES(...) \
    A5_PORT_DISPATCH_CASE(at::kByte, __VA_ARGS__) A5_PORT_DISPATCH_CASE(at::kChar, __VA_ARGS__) \
    A5_PORT_DISPATCH_CASE(at::kShort, __VA_ARGS__) A5_PORT_DISPATCH_CASE(at::kInt, __VA_ARGS__) \
    A5_PORT_DISPATCH_CASE(at::kLong, __VA_ARGS__)
#define A5_PORT_DISPATCH_CASE_ALL_TYPES(...) \
    A5_PORT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) A5_PORT_DISPATCH_CASE(at::kFloat, __VA_ARGS__)

#define A5_PORT_DISPATCH_FLOATING_TYPES(TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__))
#define A5_PORT_DISPATCH_FLOATING_TYPES_AND_HALF(TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) \
        A5_PORT_DISPATCH_CASE(at::kHalf, __VA_ARGS__))
#define A5_PORT_DISPATCH_FLOATING_TYPES_AND(A, TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) \
        A5_PORT_DISPATCH_CASE(A, __VA_ARGS__))
#define A5_PORT_DISPATCH_FLOATING_TYPES_AND2(A, B, TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__) \
        A5_PORT_DISPATCH_CASE(A, __VA_ARGS__) A5_PORT_DISPATCH_CASE(B, __VA_ARGS__))
#define A5_PORT_DISPATCH_REDUCED_FLOATING_TYPES(TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(__VA_ARGS__))
#define A5_PORT_DISPATCH_INTEGRAL_TYPES(TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__))
#define A5_PORT_DISPATCH_INTEGRAL_TYPES_AND(A, TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) \
        A5_PORT_DISPATCH_CASE(A, __VA_ARGS__))
#define A5_PORT_DISPATCH_ALL_TYPES(TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__))
#define A5_PORT_DISPATCH_ALL_TYPES_AND(A, TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) \
        A5_PORT_DISPATCH_CASE(A, __VA_ARGS__))
#define A5_PORT_DISPATCH_ALL_TYPES_AND2(A, B, TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) \
        A5_PORT_DISPATCH_CASE(A, __VA_ARGS__) A5_PORT_DISPATCH_CASE(B, __VA_ARGS__))
#define A5_PORT_DISPATCH_ALL_TYPES_AND3(A, B, C, TYPE, NAME, ...) \
    A5_PORT_DISPATCH_SWITCH(TYPE, NAME, A5_PORT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) \
        A5_PORT_DISPATCH_CASE(A, __VA_ARGS__) A5_PORT_DISPATCH_CASE(B, __VA_ARGS__) \
        A5_PORT_DISPATCH_CASE(C, __VA_ARGS__))
// clang-format on
