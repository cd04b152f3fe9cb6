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

// Gives the other cores a turn, in a loop that polls memory. If all do only that for long, it is a deadlock.
constexpr uint32_t kReadsInTurn = 256;
void yield_core();
void yield_core(Site site, const std::function<std::string()>& awaited, uint64_t reads);

// In a timed run, lets other cores run until they have about reached `cycle`, so that all share bandwidth fairly.
void keep_pace(double cycle);

// Whether a dry run has stopped following this core. See timing/hooks.h.
bool is_left_behind(uint32_t core);

// Counts whatever a loop that merely polls would not do: a write, or a read of a new address.
extern uint64_t progress;

inline void note_read(const void* address) {
    static const void* recent[1 << 12];
    const void*& slot = recent[reinterpret_cast<uintptr_t>(address) * 0x9E3779B97F4A7C15ULL >> 52];
    progress += slot != address;
    slot = address;
}

// What stood between `<<<` and `>>>`. Only a pure SIMT launch has threads, and more than one dimension.
struct Configuration {
    std::array<uint32_t, 3> grid, threads;
    uint64_t dynamic_ub;
    Site site;
};

void configure(const Configuration& configuration);
const Configuration& running_configuration();

// Each of these reports what a finished kernel left behind, and clears it.
void retire_flags(Core& core);
void retire_counters();

void forget_flags(Core& core);

}  // namespace npuemu
