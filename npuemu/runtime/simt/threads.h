// A block's threads. Each runs until it must wait, so only a waiting thread keeps a stack.
#pragma once

#include <array>
#include <string>
#include <utility>
#include <vector>

#include "machine/core.h"
#include "npuemu/simt/machine.h"
#include "timing/simt.h"

namespace npuemu::simt {

enum class State : uint8_t { Ready, Polling, InWarp, AtBarrier, Done };

// Within one statement, lanes meet in this order.
enum class Meeting : uint8_t { Load, Store, Fence, Exchange };

struct Thread {
    uint32_t rank;
    dim3 index;
    State state;
    Meeting meeting;
    bool has_fenced;     // So a plain store of its may be the flag that hands data over.
    bool has_seen_flag;  // It, or a thread that it has met since, has read something that others may write at any time.
    uint32_t met_at;     // The block's time when it last met its warp.
    uint32_t polls, leaps;
    uint64_t offered;
    std::vector<uint32_t> place;  // See Level.
    timing::Trail* trail;         // Null unless the run is timed.

    Fiber* fiber;
    const char* call;                    // The API call that it waits in,
    void* frame;                         // and the stack frame of that.
    std::array<const void*, 4> flags{};  // The addresses that it polled last.
};

// The accesses that fences have made visible: all before `all`, and a warp's own before its entry.
struct Published {
    uint32_t all = 0;
    std::array<uint32_t, kMostThreads / kLanes> warps = {};
};

// What the lanes that met last gave each other.
struct Offers {
    uint32_t active, nonzero;
    uint64_t values[kLanes];
    bool is_reduced;
    uint64_t reduced;
};

struct Block {
    uint32_t number;  // In its launch. Each vector core of a MIX block has its own.
    dim3 index, shape, grid;
    std::vector<Thread> threads;
    void (*run)(const void*);
    const void* body;
    Site started_at;

    // Time moves on whenever threads meet.
    uint32_t time, barrier_time;
    Published published;
    Offers offers;
    uint64_t polls;
    bool polls_ub;  // Since it last let other cores run.
    bool has_polled_global;
    bool has_parked;  // See timing::park.
    uint64_t progress_at_yield;
};

extern Thread* current_thread;
extern Block* current_block;

Thread& running_thread(const char* call);

// Waits for the other lanes that a card would have at this instruction.
Offers& meet(const char* call, Meeting meeting, uint64_t offered = 0);

void give_way(const char* call);

// Counts a read that may be one of a loop that waits, and now and then lets the other threads run.
void poll(const char* call, const void* address);

// A block of a pure SIMT kernel, on the running core.
void run_block(void (*run)(const void*), const void* body);

std::string name_of(uint32_t rank, uint32_t block);

}  // namespace npuemu::simt
