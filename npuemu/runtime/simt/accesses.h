// Every access of a thread is checked here, since announcing each one would cost many times what the thread does.
// The observers are told of them in runs.
#pragma once

#include "machine/events.h"
#include "simt/threads.h"

namespace npuemu::simt {

// Comes before the running thread touches emulated memory. `instruction` is any address that stands for its place in
// the code. An access that `synchronises` is atomic, volatile or uncached: one that may meet another like it.
// One that `is_packed` moves a structure that is less aligned than it is long.
void access(const void* instruction, const char* call, Touch touch, bool synchronises, const void* address,
            uint64_t bytes, uint32_t alignment = 1, bool is_packed = false);
void access_by_pointer(const void* instruction, Touch touch, bool is_volatile, const void* address, uint64_t bytes,
                       bool is_packed);

// Outside emulated memory a thread has only its stack, its arguments and the program's constants.
void require_own_memory(Touch touch, const void* address);

// Around one run of a block's threads.
void begin_accesses(Block& block);
void end_accesses(Block& block);

void announce_runs();

// Judges a store that met another thread's, once its value can be seen.
void settle_store();

void publish(Block& block, const Thread& thread, bool beyond_block);

// Takes the line at `address` out of the running core's data cache, or with no address, every line.
void drop_cached(const void* address);

// Reports what could be judged only after all blocks, and forgets the launch.
void retire_accesses();

}  // namespace npuemu::simt
