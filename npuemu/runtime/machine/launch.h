// Runs a kernel's blocks on the chip's cores, one fiber for each core, in a fixed order.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "machine/core.h"

namespace npuemu {

// The cores that run one block at a time.
using Team = std::vector<Core*>;

const std::vector<Team>& running_teams();

// Lets other cores run until `ready()`. If none can, the deadlock's report has `awaited()` for this core.
void wait_until(const std::function<bool()>& ready, const std::function<std::string()>& awaited);

// Each of these reports what a finished kernel left behind, and clears it.
void retire_flags(Core& core);
void retire_counters();

}  // namespace npuemu
