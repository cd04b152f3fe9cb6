// The basic vector API, whose operands are tensors in UB.
#pragma once

#include "npuemu/api/vector_arithmetic.h"
#include "npuemu/api/vector_cast.h"
