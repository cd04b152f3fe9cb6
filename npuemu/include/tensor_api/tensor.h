// The tensor API, AscendC::Te, which only A5 has: tensors with layouts, and the copies and products between them.
#pragma once

#include "c_api/asc_simd.h"
#if __NPU_ARCH__ == 3510
#include "npuemu/tensor_api/atoms.h"
#endif
