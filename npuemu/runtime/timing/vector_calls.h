// The basic vector API, which on A5 is a library of vector functions that load, compute and store.
//
// Each function that returns a bool charges the call, and says whether a dry run needs no more of it.
#pragma once

#include "api/vector_walk.h"
#include "timing/timeline.h"
#include "timing/vector_listing.h"

namespace npuemu::timing {

// `works` follow each other in each repeat; those that are Port::Staged are left out. `result_bits` are a lane's.
bool time_lanes(const vec::Sweep& sweep, const vec::Walk& walk, const vec::Vector& dst,
                std::initializer_list<const vec::Vector*> sources, std::initializer_list<Work> works,
                uint32_t result_bits = 0);

// Each repeat leaves `result_bytes`, and the next is `dst_stride` times as far on.
bool time_folds(const vec::Walk& walk, const vec::Vector& dst, const vec::Vector& src, Work work, uint32_t result_bytes,
                int64_t dst_stride);
bool time_reduction(const vec::Walk& walk, const vec::Vector& dst, const vec::Vector& src, bool sums, bool with_index);

// Each lane moves `width` bytes.
bool time_indexed(const vec::Walk& walk, const vec::Vector& dst, const vec::Vector& offsets, uint32_t width,
                  bool scatters);

// One function that is busy for `cycles` between its first load and its last store.
void time_pass(double cycles);
bool time_pass(double cycles, const vec::Vector& dst, int64_t bytes);

// Sorted runs are then merged four at a time, until `runs` of them are one.
void time_sort(int64_t records, int64_t runs);
void time_transposition(const vec::BlockList& dst, const vec::BlockList& src, int64_t repeats);

// In a dry run, before memory is really read. False if the values are nonsense.
bool read_values(const void* address, int64_t bytes);

// Likewise for each operand of a call, the sources first. What is made from nonsense is known as nonsense.
void touch_values(bool writes, const void* address, int64_t bytes);

}  // namespace npuemu::timing
