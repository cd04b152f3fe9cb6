// The forms of a vector call on memory: with a count of elements, or with repeats and strides.
#pragma once

#include "npuemu/c_api/configs.h"

namespace npuemu::c_api {

template <typename T>
vec::Vector lanes_at(const char* parameter, T* pointer, int64_t block_stride = 1,
                     int64_t repeat_stride = vec::Vector::kDense) {
    return {vec::Vector::Kind::Tensor, kType<T>, in(Space::UB, parameter, pointer), block_stride, repeat_stride};
}

inline int64_t spelled_out(int64_t stride) { return stride == vec::Vector::kDense ? kVectorBlocks : stride; }

// These calls never set the mask for themselves.
inline vec::Sweep under_mask(int64_t repeats) { return {0, repeats, false}; }

// Spans a call with a count. It leaves that count in the mask register, where a later call reads it as bits.
struct Counting {
    Counting(const char* call, uint32_t count) {
        vec::set_mask_mode(call, true);
        vec::set_vector_mask(call, 0, count);
    }
    ~Counting() { AscendC::SetMaskNorm(); }
};

// What the form with a count has for the parameters that it lacks.
namespace dense {
constexpr int64_t repeat = 1, dst_step = 1;
constexpr int64_t dst_block = 1, src_block = 1, src0_block = 1, src1_block = 1;
constexpr int64_t dst_repeat = vec::Vector::kDense, src_repeat = dst_repeat, src0_repeat = dst_repeat,
                  src1_repeat = dst_repeat;
}  // namespace dense

}  // namespace npuemu::c_api

#define NPUEMU_C_LANES(parameter) lanes_at(#parameter, parameter)
#define NPUEMU_C_STRIDED(parameter) lanes_at(#parameter, parameter, parameter##_block, parameter##_repeat)
// For an operation that takes its strides only as numbers.
#define NPUEMU_C_SPELLED(parameter) lanes_at(#parameter, parameter, parameter##_block, spelled_out(parameter##_repeat))

#define NPUEMU_C_STRIDES_OF_TWO \
    (uint8_t repeat, uint16_t dst_block, uint16_t src_block, uint16_t dst_repeat, uint16_t src_repeat)
#define NPUEMU_C_STRIDES_OF_THREE                                                                   \
    (uint8_t repeat, uint8_t dst_block, uint8_t src0_block, uint8_t src1_block, uint8_t dst_repeat, \
     uint8_t src0_repeat, uint8_t src1_repeat)

// One body serves the form with a count, its `_sync` form, and the form that ends in `strides`.
#define NPUEMU_C_SWEPT(head, name, operands, strides, ...)                                             \
    NPUEMU_C_SYNCED(head, Vector, name, (NPUEMU_LIST operands, uint32_t count), using namespace dense; \
                    const Counting counting(kCall, count); __VA_ARGS__)                                \
    NPUEMU_C_CALL(head, Vector, name, (NPUEMU_LIST operands, NPUEMU_LIST strides), __VA_ARGS__)
