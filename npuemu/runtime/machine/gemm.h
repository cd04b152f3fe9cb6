// The inner loops of Mmad, in the widest vector instructions that this CPU has.
#pragma once

#include <cstdint>

namespace npuemu {

// A matrix in slabs of `run` columns. A row's run is contiguous, and one slab starts `pitch` floats after another.
struct Left {
    const float* values;
    int64_t run, pitch;
};

// c[rows][16] += a[rows][depth] * b[depth][16]
void multiply_panel(float* c, Left a, const float* b, int64_t rows, int64_t depth);

}  // namespace npuemu
