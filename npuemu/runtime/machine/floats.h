// Whole arrays to and from the narrow float formats.
#pragma once

#include <cstddef>
#include <cstdint>

#include "npuemu/numbers.h"

namespace npuemu {

// `count` packed values of any real format; exactly, if a float can hold them. 4-bit values lie two to a byte.
void widen(DType type, const void* src, float* dst, size_t count);

// `count` floats to a float format. Each result is in the low bits of a word.
void narrow(DType type, const float* src, uint32_t* dst, size_t count, Rounding rounding, bool saturate);

double decode_hifloat(uint8_t bits);

// Hybrid rounding takes its threshold from the low bits of the `source` format, which is F16 or F32.
uint8_t encode_hifloat(double value, DType source, Rounding rounding, bool saturate);

// To a whole number.
double round_by(Rounding rounding, double value);

}  // namespace npuemu
