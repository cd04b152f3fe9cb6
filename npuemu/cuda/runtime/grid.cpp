#include "grid.h"

#include <deque>

#include "report.h"
#include "shared.h"
#include "stacks.h"

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace cuda_oracle {

unsigned lane, turns;
Block* this_block;
Warp* this_warp;

// How often a block's threads may all yield before another block is let in.
constexpr int kPatience = 4;

static struct Grid {
    const Kernel* kernel;
    void* const* arguments;
    uint64_t started, blocks;
    size_t most_resident;
    int rounds;
    bool reverse, is_stuck;
    void* host_stack;
} grid;

struct Pools {
    std::vector<void*> stacks;
    std::vector<Block*> blocks;
    std::deque<Block*> paused, at_grid_barrier;
};
static Pools* pools;

static Block* start_block() {
    const unsigned threads = blockDim.x * blockDim.y * blockDim.z;
    if (pools->blocks.empty()) {
        Block* made = pools->blocks.emplace_back(new Block{});
        made->warps.resize((threads + 31) / 32);
        for (unsigned at = 0; at < threads; ++at) {
            made->warps[at / 32].threads[at % 32].index = {at % blockDim.x, at / blockDim.x % blockDim.y,
                                                           at / blockDim.x / blockDim.y};
        }
    }
    Block* block = pools->blocks.back();
    pools->blocks.pop_back();
    const uint64_t number = grid.reverse ? grid.blocks - ++grid.started : grid.started++;
    block->index = {unsigned(number % gridDim.x), unsigned(number / gridDim.x % gridDim.y),
                    unsigned(number / gridDim.x / gridDim.y)};
    block->live = threads;

    block->shared.clear();
    for (Warp& warp : block->warps) warp.live = warp.ready = ~0u;
    if (threads % 32) block->warps.back().live = block->warps.back().ready = (1u << threads % 32) - 1;
    return block;
}

// Sets the running block aside, if it has not ended, and takes another. False when the grid has ended.
static bool change_block() {
    if (this_block && this_block->live == 0) {
        pools->blocks.push_back(this_block);
    } else if (this_block) {
        this_block->shared = save_shared();
        (this_block->at_grid_barrier ? pools->at_grid_barrier : pools->paused).push_back(this_block);
    }
    const bool has_room = pools->paused.size() + pools->at_grid_barrier.size() < grid.most_resident;
    if (grid.started < grid.blocks && has_room) {
        this_block = start_block();
    } else {
        if (pools->paused.empty()) {
            if (pools->at_grid_barrier.empty()) return false;
            grid.is_stuck = grid.started < grid.blocks;
            pools->paused.swap(pools->at_grid_barrier);
        }
        this_block = pools->paused.front();
        pools->paused.pop_front();
        this_block->at_grid_barrier = false;
    }
    restore_shared(this_block->shared);
    blockIdx = this_block->index;
    this_warp = nullptr;
    grid.rounds = 0;
    return true;
}

static bool choose_warp() {
    if (this_warp && this_warp->converging && !this_warp->released) return end_convergence(*this_warp), true;
    for (;;) {
        if (this_block && this_block->live > 0 && !this_block->at_grid_barrier) {
            std::vector<Warp>& warps = this_block->warps;
            Warp *first = &warps.front(), *last = &warps.back();
            if (grid.reverse) std::swap(first, last);
            for (size_t tried = 0; tried < warps.size(); ++tried) {
                this_warp = !this_warp || this_warp == last ? first : this_warp + (grid.reverse ? -1 : 1);
                if ((this_warp->ready |= std::exchange(this_warp->released, 0))) return true;
            }
            unsigned yielded = 0;
            for (Warp& warp : warps) yielded |= warp.ready = std::exchange(warp.yielded, 0);
            if (!yielded) {
                // A thread that waits in a warp's meeting is woken to report it, from its own line.
                grid.is_stuck = true;
                for (Warp& warp : warps) warp.ready = warp.meeting;
            }
            if (!yielded || ++grid.rounds < kPatience) continue;
        }
        if (!change_block()) return false;
    }
}

// The next thread to run, or null when the grid has ended.
static CUDA_ORACLE_INLINE Thread* choose() {
    if (!(this_warp && this_warp->ready) && !choose_warp()) return nullptr;
    lane = grid.reverse ? 31 - __builtin_clz(this_warp->ready) : __builtin_ctz(this_warp->ready);
    this_warp->ready &= ~(1u << lane);
    Thread* thread = &this_warp->threads[lane];
    threadIdx = thread->index;
    turns = 0;
    return thread;
}

// What each stack does: it runs the chosen thread from its start, and then the next, until that is one that waited.
static void run_threads() {
    for (;;) {
        grid.kernel->run(grid.kernel->body, grid.arguments);
        Warp& warp = *this_warp;
        warp.threads[lane].stack = nullptr;
        warp.live &= ~(1u << lane);
        --this_block->live;
        if (warp.meeting) end_meetings(warp);
        if (this_block->arrived) end_barrier(*this_block);
        const Thread* next = choose();
        if (!next || next->stack)
            cuda_oracle_switch(&pools->stacks.emplace_back(), next ? next->stack : grid.host_stack);
    }
}

static void* idle_stack() {
    if (pools->stacks.empty()) return new_stack(run_threads);
    void* stack = pools->stacks.back();
    pools->stacks.pop_back();
    return stack;
}

void wait(Thread& self) {
    const unsigned own_turns = turns;
    const Thread* next = choose();
    if (next != &self) cuda_oracle_switch(&self.stack, next->stack ? next->stack : idle_stack());
    turns = own_turns;
    if (!grid.is_stuck) return;
    if (!this_warp->meeting) fault("DEADLOCK", "the grid waits for more blocks than the device can hold at once");
    fault("DEADLOCK", format("the lanes 0x%08x of the mask 0x%08x wait elsewhere, and never come",
                             self.mask & this_warp->live & ~this_warp->meeting, self.mask));
}

void run_grid(const Kernel& kernel, void* const* arguments, dim3 blocks, dim3 threads, size_t shared) {
    if (!pools) pools = new Pools;
    gridDim = blocks, blockDim = threads;
    const size_t resident = plan().multiprocessors * max(1, resident_blocks(threads.x * threads.y * threads.z, shared));
    grid = {&kernel,        arguments, 0,      uint64_t(blocks.x) * blocks.y * blocks.z, resident, 0,
            plan().reverse, false,     nullptr};
    this_block = nullptr, this_warp = nullptr;
    choose();
    running.in_thread = true;
    cuda_oracle_switch(&grid.host_stack, idle_stack());
    running.in_thread = false;
    for (Block* block : std::exchange(pools->blocks, {})) delete block;
}

}  // namespace cuda_oracle
