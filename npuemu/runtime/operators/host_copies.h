// The host's copies of the inputs on whose values an operator declares that it depends.
#pragma once

#include "npuemu/operators/invocation.h"

namespace npuemu::op {

// Lengths, offsets and a few numbers are the host's to read. The first read of anything larger counts as a transfer
// from the device, so that a declared dependence does not hide a result that is computed on the host.
void* copy_to_host(const Value& tensor, size_t count, size_t bytes);

}  // namespace npuemu::op
