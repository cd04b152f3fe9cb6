// Lets the program that drives a bundle tell the emulator which memory is which, and which code is the bundle's.
#pragma once

#include <stddef.h>

extern "C" {

// Names the allocation at `data`. An output's present content counts as never written.
void npuemu_watch(const char* name, void* data, bool is_output);

// Between these two, the host code that runs is the bundle's.
void npuemu_begin_operator();
void npuemu_end_operator();
}
