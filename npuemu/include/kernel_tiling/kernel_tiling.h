// The tiling structs of the high-level API belong here, and are not modelled. Many kernels include this and use none.
#pragma once

#include <cstdint>
