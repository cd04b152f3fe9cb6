// The basic vector API, whose operands are tensors in UB.
#pragma once

#include "npuemu/advanced/namesakes.h"
#include "npuemu/api/vector_arithmetic.h"
#include "npuemu/api/vector_cast.h"
#include "npuemu/api/vector_layout.h"
#include "npuemu/api/vector_reduce.h"
#include "npuemu/api/vector_select.h"
#include "npuemu/api/vector_sort.h"
