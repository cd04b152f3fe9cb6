// Which pipe carries a copy between two memories, and which kind of core issues it.
#pragma once

#include <optional>

#include "npuemu/machine.h"

namespace npuemu {

// Empty if the running core skips the copy. A path that the chip lacks is a finding.
std::optional<Pipe> route(const Operand& dst, const Operand& src);

// For an instruction that serves one path only.
void require_path(const Operand& dst, const Operand& src, Space to, Space from);

}  // namespace npuemu
