// The arithmetic that Fixpipe does on the way out of L0C.
#pragma once

#include "npuemu/matrix.h"

namespace npuemu {

enum class Factors : uint8_t { None, One, EachColumn };

struct Quantisation {
    const char* name;
    DType from, to;
    Factors factors;
    Rounding rounding = Rounding::Even;
};

// NoQuant, which leaves either type as it is, is given as float to float. Both kinds of byte are given as int8.
const Quantisation& quantisation_of(QuantMode_t mode);

// `drain.rows` rows of 16 results, with their marks. `factors` has a 64-bit word for each of the 16 columns.
void convert_results(uint8_t* dst, const uint8_t* src, const Drain& drain, const uint8_t* factors);

}  // namespace npuemu
