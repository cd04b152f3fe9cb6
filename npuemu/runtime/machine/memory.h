// One reservation of address space holds every emulated memory, so that an address alone tells which memory it is in.
//
//   [ cores: a 4 MiB slot for each of a core's memories | global memory ]  [ a mark for each of those bytes ]
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "machine/site.h"
#include "npuemu/machine.h"

namespace npuemu {

constexpr uint64_t kSlotBytes = 4 << 20, kSlotsInCore = 8;
constexpr uint64_t kSlotMargin = 1 << 20;  // Before each memory, so that a negative offset is still known as its own.
constexpr uint64_t kGlobalBegin = 8ULL << 30, kArenaBytes = 128ULL << 30;

extern uint8_t* arena;

inline uint64_t arena_offset(const void* address) {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(arena);
}
inline bool in_arena(const void* address) { return arena_offset(address) < kArenaBytes; }
inline uint8_t* marks_of(const void* address) { return arena + kArenaBytes + arena_offset(address); }

inline uint8_t* base_of(uint32_t core, Space space) {
    return arena + (core * kSlotsInCore + static_cast<uint32_t>(space)) * kSlotBytes + kSlotMargin;
}
inline uint32_t core_holding(const void* address) { return arena_offset(address) / (kSlotsInCore * kSlotBytes); }

inline Space locate(const void* address) {
    const uint64_t offset = arena_offset(address);
    if (offset >= kArenaBytes) return Space::Host;
    return offset >= kGlobalBegin ? Space::GM : static_cast<Space>(offset / kSlotBytes % kSlotsInCore);
}

// Untouched, zero-filled address space.
void* map_lazily(uint64_t bytes);

// Gives the pages of a range back, so that it reads as zero.
void discard(void* begin, uint64_t bytes);

// Makes a core's memories count as never written.
void forget_contents(uint32_t core);

struct Allocation {
    uint8_t* data;
    uint64_t bytes;
    Site site;
    std::string name = {};  // Set for an operator's tensors.
    bool is_read_only = false;
    uint64_t kernel_bytes = 0;  // Written by kernels, since the operator was last called.
};

// Global memory. Allocations lie far apart, and addresses are reused as late as possible.
uint8_t* allocate(uint64_t bytes);
void release(Allocation& allocation);

// The live allocation that `address` lies in or close to, or null.
Allocation* allocation_near(const void* address);

// As on a card, host code cannot reach global memory. This opens it for a kernel or a runtime call.
class GlobalAccess {
public:
    GlobalAccess();
    ~GlobalAccess();
    GlobalAccess(const GlobalAccess&) = delete;
    GlobalAccess& operator=(const GlobalAccess&) = delete;
};

// For a message: "UB offset 4096", or "byte 12 of the tensor `key`".
std::string describe(const void* address);

}  // namespace npuemu
