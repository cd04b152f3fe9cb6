// The advanced API without its types: scratch, and the calls that work element by element. Each function that takes a
// `call` is one API call of that name, and one instruction on pipe V; it does nothing on a cube core.
#pragma once

#include "npuemu/vector_unit.h"

namespace npuemu::advanced {

using vec::Vector;

// What a call may overwrite besides its results.
struct Room {
    static constexpr int64_t kStack = -1;  // No buffer was given, so it takes what the TPipe has left of UB.

    Operand buffer = {};
    int64_t bytes = kStack;
    bool and_source = false;
};

// `precise` stands for the call's slower algorithm, where it has two.
void map_elements(const char* call, const Room& room, int64_t count, const Vector& dst, const Vector& a,
                  const Vector& b = {}, const Vector& c = {}, bool precise = false);

}  // namespace npuemu::advanced
