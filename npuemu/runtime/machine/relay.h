// A vector core cannot fill L1 from global memory, nor on A3 from UB. It asks the cube core that serves its Matmul.
#pragma once

#include "npuemu/machine.h"

namespace npuemu {

struct Relay {
    // Set while this core has such a server. It orders a copy that then runs on this core's MTE3.
    void (*prepare)(bool from_ub) = nullptr;
};

inline bool relay_to_l1(bool from_ub) {
    const Relay& relay = core_state<Relay>();
    if (relay.prepare) relay.prepare(from_ub);
    return relay.prepare;
}

// From now on a kernel's own use of these cross-core flags, a bit for each, clashes with Matmul's.
void reserve_flags(uint32_t ids, bool in_mode_4);

// Every Matmul object's buffers in a memory start at one offset, and the TPipe goes on `bytes` after it.
uint32_t share_buffers(Space space, uint32_t bytes);

// What is left of a memory below the TSCM queues.
uint32_t room_in(Space space);

}  // namespace npuemu
