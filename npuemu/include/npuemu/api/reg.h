// The register API, which only A5 has.
#pragma once

#if __NPU_ARCH__ == 3510
#include "npuemu/api/reg_math.h"
#include "npuemu/api/reg_memory.h"
#endif
