// The host's side of the high-level API.
#pragma once

#include "npuemu/advanced/tiling.h"
#include "npuemu/matmul/tiling.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"
