// The tiling side of the high-level API is not modelled. Most operators include this for the platform alone.
#pragma once

#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace AscendC {}
namespace matmul_tiling {}
