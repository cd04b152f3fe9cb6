// Variables that a kernel declares in a core's memory, and those that each core has its own value of.
//
// The vendor's compiler knows all static variables in advance, and puts dynamic memory after them. Here they are found
// as the kernel runs, so they fill a memory from its end, and dynamic memory starts at zero.
#pragma once

#include <vector>

#include "machine/core.h"

namespace npuemu {

constexpr uint32_t kSimtReserve = 32 << 10;  // Of UB: the least that the SIMT data cache can work with.

struct Variable {
    const void* key;
    Space space;
    uint32_t offset, bytes;
};

// Of the running kernel. They lie at the same offsets on all its cores.
const std::vector<Variable>& static_variables();
void forget_variables();

// Findings if SIMT code would leave its cache too little of UB.
void require_room_for_simt_cache(Site site);

// Exchanges the [[block_local]] variables with the values that `core` keeps: once as it resumes, and once after.
void swap_block_locals(Core& core);

}  // namespace npuemu
