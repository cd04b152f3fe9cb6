// The tensors that the running core has placed in the cube's memories.
#pragma once

#include "npuemu/machine.h"

namespace npuemu {

void note_tenant(const uint8_t* begin, const uint8_t* end);

// Whether the range reaches a tensor other than `own`. One that shares bytes with `own` is only another view of it.
bool reaches_neighbour(const Operand& own, const uint8_t* begin, const uint8_t* end);

}  // namespace npuemu
