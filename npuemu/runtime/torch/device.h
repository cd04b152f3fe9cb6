// What the stand-ins need of the device, beside provenance.h and `lacks`. The CUDA oracle has its own of each.
#pragma once

#include "torch/view.h"

namespace npuemu::aten {

// All ones is NaN in every float type.
constexpr int kPoison = 0xff;

bool is_on_device(const at::Tensor& tensor);

// Sets `data` and `release`, unless there is no room. The bytes are poisoned, and count as never written.
void allocate_on_device(Memory& memory);

// Writes `source`, broadcast and cast, into `destination`.
void move(const at::Tensor& destination, const at::Tensor& source);

}  // namespace npuemu::aten
