// The chip that is emulated. Its figures come from a platform profile, through the environment.
#pragma once

#include <cstdint>

#include "npuemu/machine.h"

namespace npuemu {

constexpr int kOnChipSpaces = static_cast<int>(Space::Scratch);

struct Chip {
    uint32_t arch, cube_cores, vector_cores;
    uint32_t capacity[kOnChipSpaces], alignment[kOnChipSpaces];
    uint32_t l2_bytes;  // Zero where the profile does not confirm it.
    char soc[64];

    // Variations of a run, by which a gate learns what a result depends on.
    bool reverses_blocks, spoils_products;

    bool is_a5() const { return arch == 3510; }
};

Chip read_chip();

// Ends the run as unchecked, naming `call`, if the size is not known.
uint32_t l2_size(const char* call);

inline const Chip& chip() {
    static const Chip described = read_chip();
    return described;
}

}  // namespace npuemu
