#include "machine/gemm.h"

#include <cstring>

namespace npuemu {
namespace {

constexpr int kColumns = 16;

// Keeps `Rows` rows of the result in registers of `Lanes` floats.
template <int Lanes, int Rows>
__attribute__((always_inline)) inline void multiply_rows(float* c, const float* a, const float* b, int64_t depth,
                                                         int64_t pitch) {
    typedef float Vector __attribute__((vector_size(Lanes * sizeof(float)), aligned(4)));
    constexpr int kParts = kColumns / Lanes;
    Vector sums[Rows * kParts];
#pragma GCC unroll 32
    for (int index = 0; index < Rows * kParts; ++index)
        sums[index] = *reinterpret_cast<const Vector*>(c + index * Lanes);
    for (int64_t step = 0; step < depth; ++step) {
#pragma GCC unroll 32
        for (int index = 0; index < Rows * kParts; ++index) {
            const Vector column = *reinterpret_cast<const Vector*>(b + step * kColumns + index % kParts * Lanes);
            sums[index] += a[index / kParts * pitch + step] * column;
        }
    }
#pragma GCC unroll 32
    for (int index = 0; index < Rows * kParts; ++index) *reinterpret_cast<Vector*>(c + index * Lanes) = sums[index];
}

template <int Lanes, int Rows>
__attribute__((always_inline)) inline void multiply_all(float* c, const float* a, const float* b, int64_t rows,
                                                        int64_t depth, int64_t pitch) {
    for (; rows >= Rows; rows -= Rows, c += Rows * kColumns, a += Rows * pitch)
        multiply_rows<Lanes, Rows>(c, a, b, depth, pitch);
    if constexpr (Rows > 1) multiply_all<Lanes, (Rows > 2 ? 2 : 1)>(c, a, b, rows, depth, pitch);
}

using Panel = void (*)(float*, const float*, const float*, int64_t, int64_t, int64_t);

// NEON has 32 registers of four floats, and SSE2 has 16.
void panel_baseline(float* c, const float* a, const float* b, int64_t rows, int64_t depth, int64_t pitch) {
#if defined(__aarch64__)
    multiply_all<4, 4>(c, a, b, rows, depth, pitch);
#else
    multiply_all<4, 2>(c, a, b, rows, depth, pitch);
#endif
}

#if defined(__x86_64__)
__attribute__((target("avx2,fma"))) void panel_avx2(float* c, const float* a, const float* b, int64_t rows,
                                                    int64_t depth, int64_t pitch) {
    multiply_all<8, 6>(c, a, b, rows, depth, pitch);
}

__attribute__((target("avx512f,avx2,fma"))) void panel_avx512(float* c, const float* a, const float* b, int64_t rows,
                                                              int64_t depth, int64_t pitch) {
    multiply_all<16, 8>(c, a, b, rows, depth, pitch);
}
#endif

Panel widest_panel() {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f")) return panel_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return panel_avx2;
#endif
    return panel_baseline;
}

}  // namespace

void multiply_panel(float* c, const float* a, const float* b, int64_t rows, int64_t depth, int64_t pitch) {
    static const Panel panel = widest_panel();
    panel(c, a, b, rows, depth, pitch);
}

}  // namespace npuemu
