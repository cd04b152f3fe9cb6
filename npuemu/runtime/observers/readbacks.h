// What a port from CUDA is compared by: the bytes that its host reads back, and what its buffers hold in the end.
#pragma once

#include <cstdint>

namespace npuemu {

void note_allocation(const void* data, uint64_t bytes);
void note_readback(const void* device, uint64_t bytes);

// True once the program has read back all that it will. The launches and fills of a benchmark are then left out.
bool is_past_results();

}  // namespace npuemu
