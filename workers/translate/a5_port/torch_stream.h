// The stream on which a torch extension launches.
// Provides: LaunchStream c10_npu
#pragma once

#include "streams.h"
#include "torch_npu/csrc/core/npu/NPUStream.h"

namespace A5Port {

// torch_npu holds its own operators back in a queue, so a launch could overtake the `zeros` before it. Asking for the
// stream empties that queue. On CUDA, the null stream is the one that torch uses by default.
inline aclrtStream LaunchStream(aclrtStream stream = nullptr) {
    const aclrtStream current = c10_npu::getCurrentNPUStream().stream(true);
    return stream ? stream : current;
}

// Copies, fills and waits that name no stream go there too.
inline const bool followsTorch = (defaultStream = [] { return LaunchStream(); }) != nullptr;

}  // namespace A5Port
