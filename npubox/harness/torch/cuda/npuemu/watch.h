// The oracle has no observers to tell.
#pragma once

#include <cstddef>

inline void npuemu_watch(const char*, void*, bool, bool) {}
inline void npuemu_begin_operator() {}
inline void npuemu_end_operator() {}
inline void npuemu_report_output(const char*, const void*, size_t) {}
