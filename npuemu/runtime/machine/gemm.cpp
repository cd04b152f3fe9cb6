#include "machine/gemm.h"

#include <algorithm>

namespace npuemu {
namespace {

constexpr int kColumns = 16;

// Keeps `Rows` rows of the result in registers of `Lanes` floats.
template <int Lanes, int Rows>
__attribute__((always_inline)) inline void multiply_rows(float* c, Left a, const float* b, int64_t depth) {
    typedef float Vector __attribute__((vector_size(Lanes * sizeof(float)), aligned(4)));
    constexpr int kParts = kColumns / Lanes;
    Vector sums[Rows * kParts];
#pragma GCC unroll 32
    for (int index = 0; index < Rows * kParts; ++index)
        sums[index] = *reinterpret_cast<const Vector*>(c + index * Lanes);
    for (; depth > 0; depth -= a.run, a.values += a.pitch) {
        const float* row_start = a.values;
        for (const float* end = row_start + std::min(depth, a.run); row_start < end; ++row_start, b += kColumns) {
#pragma GCC unroll 32
            for (int index = 0; index < Rows * kParts; ++index) {
                sums[index] +=
                    row_start[index / kParts * a.run] * *reinterpret_cast<const Vector*>(b + index % kParts * Lanes);
            }
        }
    }
#pragma GCC unroll 32
    for (int index = 0; index < Rows * kParts; ++index) *reinterpret_cast<Vector*>(c + index * Lanes) = sums[index];
}

template <int Lanes, int Rows>
__attribute__((always_inline)) inline void multiply_all(float* c, Left a, const float* b, int64_t rows, int64_t depth) {
    for (; rows >= Rows; rows -= Rows, c += Rows * kColumns, a.values += Rows * a.run)
        multiply_rows<Lanes, Rows>(c, a, b, depth);
    if constexpr (Rows > 1) multiply_all<Lanes, (Rows > 2 ? 2 : 1)>(c, a, b, rows, depth);
}

using Panel = void (*)(float*, Left, const float*, int64_t, int64_t);

// NEON has 32 registers of four floats, and SSE2 has 16.
void panel_baseline(float* c, Left a, const float* b, int64_t rows, int64_t depth) {
#if defined(__aarch64__)
    multiply_all<4, 4>(c, a, b, rows, depth);
#else
    multiply_all<4, 2>(c, a, b, rows, depth);
#endif
}

#if defined(__x86_64__)
__attribute__((target("avx2,fma"))) void panel_avx2(float* c, Left a, const float* b, int64_t rows, int64_t depth) {
    multiply_all<8, 6>(c, a, b, rows, depth);
}

__attribute__((target("avx512f,avx2,fma"))) void panel_avx512(float* c, Left a, const float* b, int64_t rows,
                                                              int64_t depth) {
    multiply_all<16, 8>(c, a, b, rows, depth);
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

void multiply_panel(float* c, Left a, const float* b, int64_t rows, int64_t depth) {
    static const Panel panel = widest_panel();
    panel(c, a, b, rows, depth);
}

}  // namespace npuemu
