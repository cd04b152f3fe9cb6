// The tiling structs of high-level Matmul.
#pragma once

#include <cstdint>
