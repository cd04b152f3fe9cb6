// The modelled time of an advanced call.
#pragma once

#include "npuemu/numbers.h"

namespace npuemu::advanced {

// The shape and the type are those of its largest operand.
void time_call(const char* call, DType type, int64_t rows, int64_t columns);

}  // namespace npuemu::advanced
