// Stacks for threads that wait.
#pragma once

// Leaves this stack's top in `from`, and goes on from the top `to`.
extern "C" __attribute__((visibility("hidden"))) void cuda_oracle_switch(void** from, void* to);

namespace cuda_oracle {

// The top of a new stack, which starts `entry` when it is switched to.
void* new_stack(void (*entry)());

}  // namespace cuda_oracle
