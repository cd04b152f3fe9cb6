#pragma once

#include <cstdint>

constexpr uint32_t FRACTAL = 16, LONGEST_SIDE = 64;

// C[m, n] = A[m, k] B[k, n] in fp16. n and k are multiples of FRACTAL, up to LONGEST_SIDE.
struct Sizes {
    uint32_t m, n, k;
};

void launch_product(void* stream, void* a, void* b, void* c, Sizes sizes);
