// Lets the program that drives an operator tell the emulator which memory is which, and which code is the operator's.
#pragma once

#include <stddef.h>

extern "C" {

// Names the allocation at `data`. Unless it is an input, its present content counts as never written.
void npuemu_watch(const char* name, void* data, bool is_input, bool is_writable);

// Between these two, the host code that runs is the operator's. Work is counted from the last beginning.
void npuemu_begin_operator();
void npuemu_end_operator();

// Records who wrote an output, and how much of it comes from the cube.
void npuemu_report_output(const char* name, const void* data, size_t bytes);
}
