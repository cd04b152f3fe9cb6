// The transposition of one fractal.
#pragma once

#include "machine/simd.h"
#include "npuemu/machine.h"

namespace npuemu {

// From 16 rows of 32 bytes to rows of 16 elements. Each pass is a perfect shuffle, which rotates an element's index by
// one bit and which compilers vectorise well.
template <typename Element>
void transpose_fractal(void* dst, const void* src) {
    constexpr size_t kHalf = kFractalBytes / sizeof(Element) / 2;
    Element passes[2][2 * kHalf];
    copy_fixed<kFractalBytes>(passes[0], src);
#pragma GCC unroll 4
    for (int pass = 0; pass < 4; ++pass) {
        for (size_t index = 0; index < kHalf; ++index) {
            passes[1 - pass % 2][2 * index] = passes[pass % 2][index];
            passes[1 - pass % 2][2 * index + 1] = passes[pass % 2][kHalf + index];
        }
    }
    copy_fixed<kFractalBytes>(dst, passes[0]);
}

}  // namespace npuemu
