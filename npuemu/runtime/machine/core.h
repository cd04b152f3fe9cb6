// A core, its pipes, and the order among their instructions.
#pragma once

#include <cstdint>
#include <string>

#include "machine/clock.h"
#include "machine/fiber.h"
#include "machine/site.h"
#include "npuemu/machine.h"

namespace npuemu {

constexpr int kPipes = static_cast<int>(Pipe::All);

// A scalar load is complete before the next instruction is issued; a scalar store is not. So stores count apart.
constexpr int kScalarStores = kPipes;

struct Queue {
    Clock clock;  // What is complete when this pipe's next instruction starts.
    Time issued = 0;
    uint64_t call_serial = 0;
    bool shared = true;  // Another clock holds `issued`, so the next instruction needs a new time.
};

// The moment of one instruction.
struct Epoch {
    Agent agent;
    Time time;
};

struct Stored {
    const void* key;
    bool is_register;
    std::unique_ptr<uint8_t[]> bytes;
};

struct Core {
    explicit Core(uint32_t physical) : index(physical), fiber(1 << 20) {}

    uint32_t index;  // In each cluster the cube core comes first.
    Fiber fiber;
    Identity identity = {};
    Settings settings;
    std::vector<Stored> stored;
    Queue queues[kAgentsInCore];
    uint64_t scratch_used = 0;
    bool memories_used = false;
    uint32_t streamable_bytes = 0;  // Of UB: see streams.h.
    uint32_t claimed_ub = 0;        // Where a tensor that was placed past UB's capacity ends.

    int call_depth = 0;
    uint64_t call_serial = 0;
    Trace trace;
    Site site = kNoSite;

    uint32_t cluster() const { return index / kCoresInCluster; }
    Agent agent(int queue) const { return index * kAgentsInCore + queue; }
    Queue& queue(Pipe pipe) { return queues[static_cast<int>(pipe)]; }
    bool has(Pipe pipe) const;

    // Starts an instruction, or goes on with the one that the current API call has started on this pipe.
    Epoch issue(Pipe pipe);
    Epoch issue_scalar_store();

    // What is complete once `pipe` has finished all that it has been given.
    Clock release(Pipe pipe);

    // With `by_fractal`, the next instruction takes each fractal as the last one lets go of it.
    void acquire(Pipe pipe, const Clock& clock, bool by_fractal = false);

    // Order that takes no modelled time: the hardware keeps it without a wait, or the timing model sees to it itself.
    Clock complete(Pipe pipe);
    void drain(Pipe pipe);

    // Whether `earlier` is complete, on any card, before the instruction that `pipe` is at.
    bool follows(Pipe pipe, Epoch earlier) const;
};

extern Core* current_core;

// Every time up to this belongs to an earlier launch.
extern Time launch_floor;

[[noreturn]] void stop_outside_kernel();

inline Core& running_core() {
    if (!current_core) stop_outside_kernel();
    return *current_core;
}

const Kernel& running_kernel();
Core& core_at(uint32_t index);

inline Pipe pipe_of(Agent agent) {
    return agent % kAgentsInCore == kScalarStores ? Pipe::S : static_cast<Pipe>(agent % kAgentsInCore);
}

const char* name_of(Pipe pipe);
std::string name_of(const Core& core);

}  // namespace npuemu
