// Where SIMT threads meet the timing model. Call these only if `is_on`.
#pragma once

#include <vector>

#include "machine/events.h"
#include "timing/timeline.h"

namespace npuemu::simt {
struct Block;
}

namespace npuemu::timing {

// One thing that a thread does.
struct Step {
    enum Kind : uint8_t { Statement, Exchange, Fence, Load, UncachedLoad, Store, Atomic };

    uint64_t what;  // A simt::Statement, or an address.
    uint32_t position;
    uint16_t bytes;
    uint8_t width;  // Of each instruction that the access takes.
    Kind kind;
};

// What a thread has done since the last barrier. Steps that find no room are only counted.
struct Trail {
    std::vector<Step> steps;
    uint64_t count = 0, room = 0;
    bool is_parked = false;  // Of a warp's first lane: see `park`.

    void add(const Step& step) {
        if (count++ < room) steps.push_back(step);
    }
};

// In a dry run, a block may be charged as those before it were, and is then not to be run.
bool extrapolate_block(const void* function, uint32_t threads);

void begin_block(simt::Block& block, const void* function);
void time_access(Touch touch, bool synchronises, const void* address, uint64_t bytes, bool is_packed);

// In a dry run, the first warp that goes very far between barriers runs on alone, and the others wait where they are.
// True if the running thread is to give way for that.
bool park();

// The parked warps go on after all. Or else they never do, and are taken to be as long as the one that ran on.
void end_parking(bool resumes);

void time_barrier();
void end_block();

// Blocks of this launch wait for each other, so none can be left out.
void follow_every_block();

void retire_blocks();

}  // namespace npuemu::timing
