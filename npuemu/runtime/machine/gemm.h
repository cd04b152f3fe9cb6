// The inner loops of Mmad, in the widest vector instructions that this CPU has.
#pragma once

#include <cstdint>

namespace npuemu {

// c[rows][16] += a[rows][depth] * b[depth][16], where a row of `a` is `pitch` floats from the next.
void multiply_panel(float* c, const float* a, const float* b, int64_t rows, int64_t depth, int64_t pitch);

}  // namespace npuemu
