// The tiling structs of the high-level API.
#pragma once

#include "npuemu/advanced/tiling_data.h"
#include "npuemu/matmul/tiling_data.h"
