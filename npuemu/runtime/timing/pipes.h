// The time of each pipe of each core.
//
// A core's program runs in order, and a wait always comes after its signal. So an operation's start is known as soon as
// it is issued: the latest of its issue, the end of the pipe's last operation, and whatever the pipe has waited for.
#pragma once

#include <array>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "machine/core.h"
#include "timing/traffic.h"

namespace npuemu::timing {

constexpr uint32_t kDeepestQueue = 64;

struct PipeTime {
    double free = 0;  // When it can start another operation. Earlier ones may still be in flight.
    double done = 0, began = 0, busy = 0;
    double trails = 0;                  // The next operation cannot end before this.
    double starts[kDeepestQueue] = {};  // Of its latest instructions, which is when they leave its queue.
    uint32_t issued = 0;
    uint64_t open_call = 0;  // The call whose instruction further moves belong to.
};

struct Stall {
    double cycles = 0;
    uint64_t turns = 0;
};

struct Span {
    Pipe pipe;
    const char* name;
    Site site;
    double start, cycles;
    bool is_wait;
};

// A part of UB that the vector pipe did not write, and when it holds its values.
struct Landing {
    const uint8_t *begin, *end;
    double at;
};

struct CoreTime {
    PipeTime pipes[kPipes];
    Demand traffic;  // For its next operation.
    std::vector<Landing> landings;
    std::vector<uint32_t> cached_lines;
    std::array<const uint8_t*, 8> walks = {};    // Where the latest scalar loads ended, the last one first.
    std::unordered_map<uint64_t, Stall> stalls;  // By site, pipe and cause.
    std::vector<std::vector<Span>> spans;        // The first, then those from each power of two in time.
    std::unordered_set<Site> visited;
    size_t visits = 0;
    bool is_used = false, has_ended = false;

    PipeTime& of(Pipe pipe) { return pipes[static_cast<int>(pipe)]; }
    double& scalar() { return of(Pipe::S).free; }
    double end() const;
};

extern std::vector<CoreTime>& core_times;

inline CoreTime& time_of(const Core& core) { return core_times[core.index]; }

// Outside an API call a site takes too long to find.
inline Site cheap_site(const Core& core) { return core.call_depth ? current_site() : kNoSite; }

// One instruction holds its pipe for `setup` and `cycles`, and is complete `latency` later. The moves of one API call
// make one instruction, so each one that `continues` it has no setup.
struct Operation {
    double setup, cycles, latency;
    bool continues = false;
    const char* name = nullptr;
};

// Returns when it is complete. With traffic, other cores may run first.
double perform(Core& core, Pipe pipe, const Operation& operation);

// What a stall waits for: a pipe of its own core, or one of these.
enum Cause : uint8_t { kCubeCore = kPipes, kVectorCore, kAllCores, kGlobalMemory };

const char* name_of_cause(uint8_t cause);
void stall(Core& core, Pipe pipe, double until, uint8_t cause);

// What a launch has done so far. `steps` measures the emulator's own work.
struct Totals {
    uint64_t steps = 0;
    double gm_bytes = 0, hbm_bytes = 0, touched_bytes = 0;
    double macs[static_cast<int>(DType::E1M2) + 1] = {};
};

extern Totals totals;
extern uint32_t launches;  // That have begun.

}  // namespace npuemu::timing
