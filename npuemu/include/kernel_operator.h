// The AscendC kernel API, as far as the emulator models it.
#pragma once

#include "npuemu/api/copy.h"
#include "npuemu/api/cube.h"
#include "npuemu/api/fixpipe.h"
#include "npuemu/api/sync.h"
#include "npuemu/api/system.h"
#include "npuemu/api/tensor.h"
#include "npuemu/api/vector.h"

#if __NPU_ARCH__ == 3510
#include "npuemu/api/reg_math.h"
#include "npuemu/api/reg_memory.h"
#endif
