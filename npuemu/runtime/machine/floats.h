// Whole arrays to and from the narrow float formats.
#pragma once

#include <cstddef>
#include <cstdint>

#include "npuemu/numbers.h"

namespace npuemu {

// `count` packed values of any float format, exactly.
void widen(DType type, const void* src, float* dst, size_t count);

// `count` floats to a float format. Each result is in the low bits of a word.
void narrow(DType type, const float* src, uint32_t* dst, size_t count, Rounding rounding, bool saturate);

// To a whole number.
double round_by(Rounding rounding, double value);

}  // namespace npuemu
