// The AT_DISPATCH macros, which call a lambda with `scalar_t` set by a tensor's type.
#pragma once

#include "npuemu/torch/types.h"

#define AT_DISPATCH_SWITCH(TYPE, NAME, ...)                                         \
    [&] {                                                                           \
        const ::c10::ScalarType npuemu_dispatched = TYPE;                           \
        switch (npuemu_dispatched) {                                                \
            __VA_ARGS__                                                             \
            default: AT_ERROR(NAME, " is not implemented for ", npuemu_dispatched); \
        }                                                                           \
    }()

#define NPUEMU_CASE(TYPE, alias, ...)                                                  \
    case TYPE: {                                                                       \
        using alias [[maybe_unused]] = typename ::npuemu::aten::ElementOf<TYPE>::type; \
        return __VA_ARGS__();                                                          \
    }
#define AT_DISPATCH_CASE(TYPE, ...) NPUEMU_CASE(TYPE, scalar_t, __VA_ARGS__)

// clang-format off
#define NPUEMU_CASES(A, B, ...) AT_DISPATCH_CASE(A, __VA_ARGS__) AT_DISPATCH_CASE(B, __VA_ARGS__)
#define AT_DISPATCH_CASE_FLOATING_TYPES(...) NPUEMU_CASES(::c10::kDouble, ::c10::kFloat, __VA_ARGS__)
#define AT_DISPATCH_CASE_REDUCED_FLOATING_TYPES(...) NPUEMU_CASES(::c10::kHalf, ::c10::kBFloat16, __VA_ARGS__)
#define AT_DISPATCH_CASE_INTEGRAL_TYPES(...) NPUEMU_CASES(::c10::kByte, ::c10::kChar, __VA_ARGS__) \
    NPUEMU_CASES(::c10::kShort, ::c10::kInt, __VA_ARGS__) AT_DISPATCH_CASE(::c10::kLong, __VA_ARGS__)
#define AT_DISPATCH_CASE_ALL_TYPES(...) \
    AT_DISPATCH_CASE_INTEGRAL_TYPES(__VA_ARGS__) AT_DISPATCH_CASE_FLOATING_TYPES(__VA_ARGS__)

#define NPUEMU_DISPATCH(family, TYPE, NAME, ...) AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_##family(__VA_ARGS__))
#define NPUEMU_DISPATCH_AND(family, A, TYPE, NAME, ...) \
    AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_##family(__VA_ARGS__) AT_DISPATCH_CASE(A, __VA_ARGS__))
#define NPUEMU_DISPATCH_AND2(family, A, B, TYPE, NAME, ...) \
    AT_DISPATCH_SWITCH(TYPE, NAME, AT_DISPATCH_CASE_##family(__VA_ARGS__) NPUEMU_CASES(A, B, __VA_ARGS__))

#define AT_DISPATCH_FLOATING_TYPES(...) NPUEMU_DISPATCH(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND_HALF(...) NPUEMU_DISPATCH_AND(FLOATING_TYPES, ::c10::kHalf, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND(...) NPUEMU_DISPATCH_AND(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_FLOATING_TYPES_AND2(...) NPUEMU_DISPATCH_AND2(FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_REDUCED_FLOATING_TYPES(...) NPUEMU_DISPATCH(REDUCED_FLOATING_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES(...) NPUEMU_DISPATCH(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_INTEGRAL_TYPES_AND(...) NPUEMU_DISPATCH_AND(INTEGRAL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES(...) NPUEMU_DISPATCH(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND(...) NPUEMU_DISPATCH_AND(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND2(...) NPUEMU_DISPATCH_AND2(ALL_TYPES, __VA_ARGS__)
#define AT_DISPATCH_ALL_TYPES_AND3(A, B, C, TYPE, NAME, ...) AT_DISPATCH_SWITCH(TYPE, NAME, \
    AT_DISPATCH_CASE_ALL_TYPES(__VA_ARGS__) NPUEMU_CASES(A, B, __VA_ARGS__) AT_DISPATCH_CASE(C, __VA_ARGS__))
#define AT_DISPATCH_INDEX_TYPES(TYPE, NAME, ...) AT_DISPATCH_SWITCH(TYPE, NAME, \
    NPUEMU_CASE(::c10::kInt, index_t, __VA_ARGS__) NPUEMU_CASE(::c10::kLong, index_t, __VA_ARGS__))
// clang-format on
