// The timing model, as the machine's units see it. Times are in cycles of the cores' clock.
//
// Call nothing here but `figure` unless `is_on`, and then only on a running core.
#pragma once

#include <cstdint>

#include "npuemu/machine.h"

namespace npuemu::timing {

// A dry run is timed, and skips arithmetic, bulk data and checks. Neither changes once the program has started.
extern bool is_on, is_dry;

// A constant of the profile's `[timing]`, such as "vector.launch". The look-up is slow, so keep what it gives.
double figure(const char* name);

// The scalar pipe issues one operation, which then holds `pipe` for `cycles`. With no name it has the current call's.
// `name` must outlive the launch. A charge to Pipe::S holds up all that follows.
void charge(Pipe pipe, double cycles, const char* name = nullptr);

// Adds global-memory traffic to this core's next `charge`, which then lasts until L2 and HBM have served it too.
// Returns how many of the bytes L2 lacked.
int64_t use_global(const void* address, int64_t bytes, bool writes);

// Names something that the run does and the model times badly. Each text is reported once.
void note_blind(const char* what);

// Says what of the running launch is not followed to its end.
void note_extrapolated(const char* what);

// ---- Values in a dry run, where copies are put off until something reads what they brought ----

// Call before really reading memory. False if skipped arithmetic made any of the bytes, which are then nonsense.
bool need_values(const void* address, int64_t bytes);

// Call before really writing memory.
void give_values(const void* address, int64_t bytes);

// Call in place of writing memory with the results of skipped arithmetic.
void skip_values(const void* address, int64_t bytes);

}  // namespace npuemu::timing
