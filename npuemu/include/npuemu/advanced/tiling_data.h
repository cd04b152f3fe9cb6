// The tiling structs of the advanced API.
#pragma once

#include <cstdint>
