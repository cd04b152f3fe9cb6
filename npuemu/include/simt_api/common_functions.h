// printf, assert, the cycle counter, and the call that starts a SIMT function.
#pragma once

#include "npuemu/api/debug.h"
#include "npuemu/simt/call.h"

inline void __trap() { npuemu::assert_that("__trap", false); }

extern "C" long clock() noexcept;
