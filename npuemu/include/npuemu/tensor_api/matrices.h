// The tensor API's copies and products, with their types erased.
#pragma once

#include "npuemu/c_api/instructions.h"

namespace npuemu::c_api {

// Each odd pattern is the one before it, transposed. The first letter of NZ, ZN, ZZ and NN orders the fractals.
enum class Pattern : uint8_t { ND, DN, NZ, ZN, ZZ, NN, ScaleAND, ScaleBDN, ScaleADN, ScaleBND, Unknown };

// One side of a matrix, as `outer` fractals of `inner` elements. Strides count elements.
struct Side {
    int64_t inner, outer, outer_stride;

    int64_t total() const { return inner * outer; }
};

struct Matrices {
    const volatile void* data;
    Space memory;  // Host, if the tensor's type does not say.
    DType type;
    Pattern pattern;
    Side rows, columns;
    int64_t count = 1, stride = 0;
    bool is_batch = false;
    uint8_t l2_hint = 0;
};

// clang-format off
enum class Path : uint8_t {
    GM2L1, GM2UB, UB2GM, UB2UB, UB2L1, L12UB, L12L0A, L12L0B, L12L0ScaleA, L12L0ScaleB, L12BT, L12FB, L0C2GM, L0C2UB, L0C2L1
};
// clang-format on

// What a copy out of L0C does on the way.
struct Stages {
    bool hybrid = false, relu = false, split_channels = false;
    uint32_t halving = 0, unit_flag = 0, sub_block = 0;
    const uint64_t* factor = nullptr;
    const Matrices* factors = nullptr;
};

void copy_matrices(Path path, const Matrices& dst, const Matrices& src, const Stages& stages);

// `product` and `mode` come without their operands. `bias` may be null.
void multiply_matrices(const Matrices& c, const Matrices& a, const Matrices& b, const Matrices* bias, Product product,
                       ProductMode mode);

}  // namespace npuemu::c_api
