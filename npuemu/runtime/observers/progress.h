// Tells a kernel that is slow from one that is stuck.
#pragma once

#include <signal.h>

namespace npuemu {

// It arrives after each second of CPU time, once a kernel has been launched.
constexpr int kStuckSignal = SIGVTALRM;
constexpr int kStuckSeconds = 15;

// Counts one such second. True when kernels have made no progress for kStuckSeconds.
bool note_second();

}  // namespace npuemu
