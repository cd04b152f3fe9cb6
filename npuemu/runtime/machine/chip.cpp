#include "machine/chip.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "machine/report.h"

namespace npuemu {

// The format is written by npuemu/program.py.
Chip read_chip() {
    Chip read{};
    const char* text = std::getenv("NPUEMU_CHIP");
    int used = 0;
    bool whole = text && std::sscanf(text, "%63s %u %u %u%n", read.soc, &read.arch, &read.cube_cores,
                                     &read.vector_cores, &used) == 4;
    for (int space = 0; whole && space < kOnChipSpaces; ++space) {
        text += used;
        whole = std::sscanf(text, "%u %u%n", &read.capacity[space], &read.alignment[space], &used) == 2;
    }
    if (!whole) give_up("emulation", "NPUEMU_CHIP does not describe a chip. Start this program with `port emulate`");
    std::sscanf(text + used, "%u", &read.l2_bytes);
    const char* variation = std::getenv("NPUEMU_VARIATION");
    read.reverses_blocks = variation && !std::strcmp(variation, "reversed");
    read.spoils_products = variation && !std::strcmp(variation, "no_cube");
    return read;
}

uint32_t l2_size(const char* call) {
    if (!chip().l2_bytes)
        give_up(call, "the size of this chip's L2 is not known. Choose another with --soc", unwound_site());
    return chip().l2_bytes;
}

}  // namespace npuemu
