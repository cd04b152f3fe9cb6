// High-level Matmul is not modelled. Many vector kernels include its header and open its namespace all the same.
#pragma once

#include "kernel_operator.h"

namespace matmul = AscendC;
