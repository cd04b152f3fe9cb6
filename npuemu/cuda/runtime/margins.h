// Memory between guard pages. A page is coarser than a buffer, so a margin of unused bytes may lie at either end.
#pragma once

#include <cstddef>

namespace cuda_oracle {

constexpr size_t kGuardBytes = 16 << 20;

// Addresses at which every access faults.
char* reserve(size_t size);
// `size` zero bytes, as close before a guard page as `alignment` allows.
char* map_guarded(size_t size, size_t alignment);
// The addresses stay reserved, so that a later use faults.
void unmap_guarded(char* address, size_t size);
// Moves the end of such memory, which must start a page, within the `room` that it was mapped with. It becomes zero.
void resize_guarded(char* address, size_t room, size_t size);
void fill_guarded(char* address, int value, size_t size);
// Whether the margins are still zero.
bool has_clean_margins(const char* address, size_t size);

}  // namespace cuda_oracle
