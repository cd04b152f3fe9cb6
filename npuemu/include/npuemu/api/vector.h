// The basic vector calls that take an element count.
#pragma once

#include "npuemu/api/modes.h"
#include "npuemu/api/tensor.h"

namespace npuemu {

// Calls `step(first element, elements)` for each register's worth of `count` elements of `width` bytes.
template <typename Step>
void for_each_register(int64_t count, uint32_t width, Step step) {
    const int64_t lanes = kVectorBytes / width;
    for (int64_t first = 0; first < count && !on_cube(); first += lanes) {
        step(first, count - first < lanes ? count - first : lanes);
    }
}

}  // namespace npuemu

namespace AscendC {

template <typename T>
void Duplicate(const LocalTensor<T>& dst, const T& scalarValue, const int32_t& count) {
    using namespace npuemu;
    Call call("Duplicate");
    if (on_cube()) return;
    require_space("dst", dst.operand_, Space::UB);
    fill(Pipe::V, dst.operand_, bits_of(scalarValue), sizeof(T), int64_t{count} * sizeof(T));
}

template <typename T, typename U>
void Cast(const LocalTensor<T>& dst, const LocalTensor<U>& src, const RoundMode& mode, const uint32_t count) {
    using namespace npuemu;
    Call call("Cast");
    constexpr uint32_t kLane = sizeof(T) > sizeof(U) ? sizeof(T) : sizeof(U);
    const Conversion conversion{dtype_of<T>(), dtype_of<U>(), rounding_of(mode), saturates(dtype_of<T>(), true), 0};
    for_each_register(count, kLane, [&](uint32_t first, uint32_t lanes) {
        Register packed, spread;
        load_blocks(packed, src[first].operand_, sizeof(U), first_lanes(sizeof(U), lanes));
        shuffle({sizeof(U), lanes, 0, kLane, 0, sizeof(U)}, spread, packed);
        const Predicate active = first_lanes(kLane, lanes);
        convert(conversion, {&active, false}, spread, spread);
        shuffle({sizeof(T), lanes, 0, sizeof(T), 0, kLane}, packed, spread);
        store_blocks(dst[first].operand_, packed, sizeof(T), first_lanes(sizeof(T), lanes));
    });
}

#define NPUEMU_BINARY(Name)                                                                      \
    template <typename T>                                                                        \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src0, const LocalTensor<T>& src1, \
              const int32_t& count) {                                                            \
        using namespace npuemu;                                                                  \
        Call call(#Name);                                                                        \
        for_each_register(count, sizeof(T), [&](uint32_t first, uint32_t lanes) {                \
            const Predicate active = first_lanes(sizeof(T), lanes);                              \
            Register a, b;                                                                       \
            load_blocks(a, src0[first].operand_, sizeof(T), active);                             \
            load_blocks(b, src1[first].operand_, sizeof(T), active);                             \
            lanewise(Op::Name, dtype_of<T>(), {&active, false}, a, a, &b);                       \
            store_blocks(dst[first].operand_, a, sizeof(T), active);                             \
        });                                                                                      \
    }
NPUEMU_BINARY(Add)
NPUEMU_BINARY(Sub)
NPUEMU_BINARY(Mul)
NPUEMU_BINARY(Div)
NPUEMU_BINARY(Max)
NPUEMU_BINARY(Min)
#undef NPUEMU_BINARY

}  // namespace AscendC
