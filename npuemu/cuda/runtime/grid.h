// Runs a grid, one thread at a time. A thread keeps a stack only while it waits for others.
#pragma once

#include <cuda_runtime.h>

#include <string>
#include <vector>

namespace cuda_oracle {

struct Thread {
    void* stack = nullptr;  // Null until it first waits.
    uint3 index;
    // What it brought to a meeting. `value` then becomes what it takes away.
    Meeting kind;
    unsigned mask, source;
    uint64_t value;
};

// Each lane that is `live` is running, or in exactly one of the other masks.
struct Warp {
    unsigned live, ready, released, meeting, converging, at_barrier, yielded;
    unsigned passed_over;
    Thread threads[32];
};

struct Block {
    uint3 index;
    std::vector<Warp> warps;
    int live, arrived, votes, tally;
    bool wants_grid, at_grid_barrier;
    std::string shared;
};

extern Block* this_block;
extern Warp* this_warp;

void run_grid(const Kernel& kernel, void* const* arguments, dim3 grid, dim3 block, size_t shared);
// Runs other threads until this one is ready again.
void wait(Thread& self);

// These make threads ready, if all that they wait for have come or returned.
void end_meetings(Warp& warp);
void end_convergence(Warp& warp);
void end_barrier(Block& block);

}  // namespace cuda_oracle
