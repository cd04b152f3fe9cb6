// From a built-in's pointers to operands. On a card, a pointer into a core's memory is only an offset.
//
// Provides: get_imm
#pragma once

#include "npuemu/api/basic.h"

namespace npuemu::raw {

// `address` is one of ours, the low half of one, or an offset.
inline uint8_t* address_in(Space space, uint64_t address) {
    if (address >> 32) return reinterpret_cast<uint8_t*>(address);
    uint8_t* first = reserve(space, 0, 0);
    const uint32_t from_pointer = address - reinterpret_cast<uintptr_t>(first);
    return first + (from_pointer <= capacity_of(space) ? from_pointer : address);
}

// npuemu/extensions.py puts a cast to this inside each cast to a pointer with an address space.
template <Space Where>
struct Pointer {
    template <typename T>
    Pointer(const T& value) : data(address_in(Where, (uint64_t)value)) {}
    template <typename T>
    operator T*() const {
        return (T*)data;
    }

    uint8_t* data;
};

inline Operand in(Space space, const volatile void* pointer) {
    return at_address(address_in(space, reinterpret_cast<uintptr_t>(pointer)));
}

inline Operand in_ub(const volatile void* pointer) { return in(Space::UB, pointer); }
inline Operand in_l1(const volatile void* pointer) { return in(Space::L1, pointer); }
inline Operand in_gm(const volatile void* pointer) { return at_address(const_cast<const void*>(pointer)); }

// Bits `first` and up of an instruction's packed parameter.
constexpr int64_t field(uint64_t config, int first, int bits) { return config >> first & ((1ULL << bits) - 1); }

// A scalar operand converts to the type of the elements.
template <typename T>
using Scalar = typename std::common_type<T>::type;

template <typename T>
vec::Vector lanes(T* pointer, int64_t block_stride = 1, int64_t repeat_stride = vec::Vector::kDense,
                  DType type = dtype_of<T>()) {
    return {vec::Vector::Kind::Tensor, type, in_ub(pointer), block_stride, repeat_stride};
}

// A built-in works under the mask that is set.
inline vec::Sweep repeats(int64_t count) { return {0, count, false}; }

}  // namespace npuemu::raw

namespace npuemu::built_in {

inline uint64_t get_imm(uint16_t low, uint16_t second = 0, uint16_t third = 0, uint16_t high = 0) {
    return low | uint64_t{second} << 16 | uint64_t{third} << 32 | uint64_t{high} << 48;
}

}  // namespace npuemu::built_in

// Every built-in with several forms is a template, so that g++ names it when a call matches none of ours.
#define NPUEMU_BUILT_IN template <typename = void>

// A5 has these names for instructions on registers, which the emulator leaves to the `Reg` API.
#define NPUEMU_ONLY_ON_REGISTERS(name)                                                                        \
    template <typename T, typename... Rest>                                                                   \
    void name(T*, Rest...) {                                                                                  \
        Call call(#name);                                                                                     \
        fatal(Rule::UnsupportedOnTarget, "on A5 it works on registers, not on UB. Use the basic or Reg API"); \
    }
