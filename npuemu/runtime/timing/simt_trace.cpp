#include <cstdint>

// Kernels know this as the constant `is_counted`.
bool npuemu_counts_operations = false;

namespace npuemu::simt {

uint32_t record_statement(uint32_t, uint64_t, uint32_t) { return 0; }

}  // namespace npuemu::simt
