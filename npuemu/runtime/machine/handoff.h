// Order that passes through global memory: a core that sees another's flag follows what that core had finished.
#pragma once

#include "machine/core.h"

namespace npuemu {

constexpr uint64_t kCacheLineBytes = 64;

// Both act on the cache line of `address`, for the scalar pipe.
void publish(Core& core, const void* address);
void subscribe(Core& core, const void* address);

}  // namespace npuemu
