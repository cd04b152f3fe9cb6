// The register API, which only A5 has.
#pragma once

#if __NPU_ARCH__ == 3510
#include "npuemu/api/reg_across.h"
#include "npuemu/api/reg_cast.h"
#include "npuemu/api/reg_masks.h"
#include "npuemu/api/reg_math.h"
#include "npuemu/api/reg_memory.h"
#include "npuemu/api/reg_unaligned.h"
#endif
