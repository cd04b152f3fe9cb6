// Shared memory. Each variable has one address, and holds the bytes of the block that is running.
#pragma once

#include <cstddef>
#include <string>

namespace cuda_oracle {

constexpr size_t kMostSharedBytes = 227 << 10;

void open_shared(size_t dynamic_bytes);
// Returns the static bytes that the launch used.
size_t close_shared();
bool uses_shared();
std::string save_shared();
// What `saved` lacks becomes zero.
void restore_shared(const std::string& saved);

}  // namespace cuda_oracle
