// A dry run remembers each vector function by its site and its arguments, and does not run it again.
#pragma once

#include <bitset>
#include <vector>

#include "npuemu/register_unit.h"

namespace npuemu::timing {

// Offsets in UB.
struct Run {
    uint32_t begin, end;
};

struct Known {
    double cycles;
    uint64_t fingerprint;
    std::vector<Run> written;
    bool makes_indices;       // Then it runs once on each core, whose later calls may read them.
    std::bitset<256> ran_on;  // By core.
};

// These three are called in this order, for one function. The first is false if the body may read more than it sees.
bool take_arguments(std::initializer_list<VectorArgument> arguments);
const Known* look_up(const void* site);
void remember(Known fresh);

// A place for the cycles of whatever `key` stands for. It starts at zero.
double& cycles_known_as(uint64_t key);

}  // namespace npuemu::timing
