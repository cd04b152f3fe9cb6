// Joins the trails of a warp's lanes into the instructions that a card would issue.
#pragma once

#include "npuemu/simt/machine.h"
#include "timing/simt.h"

namespace npuemu::timing {

constexpr uint64_t kSimtLineBytes = 128;

struct WarpInstruction {
    Step::Kind kind;
    bool in_ub;
    uint8_t width, lanes;
    uint8_t passes;  // Through UB's banks.
    uint8_t lines;   // How many of the warp's `lines` are its own.
    simt::Statement statement;
};

// A cache line of global memory that an instruction touches.
struct LineUse {
    uint64_t line : 48, lanes : 8, most_on_one_address : 8;
};

struct Warp {
    std::vector<WarpInstruction> instructions;
    std::vector<LineUse> lines;
};

void join_lanes(const Trail* trails, uint32_t count, Warp& warp);

}  // namespace npuemu::timing
