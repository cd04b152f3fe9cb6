// What the cube's loads and its product share.
#pragma once

#include "machine/memory.h"
#include "npuemu/matrix.h"

namespace npuemu {

// The elements in one 32-byte line of a fractal.
constexpr int64_t line_length(DType type) { return 8 * kBlockBytes / bits_in(type); }

// MX scales and sparse indices go to buffers that no kernel can name, at a fixed fraction of their operand's offset.
// Such a buffer lies far past the end of L0A or L0B. It is written and read with the operand, so it is not announced.
constexpr int64_t kBytesPerScale = 16, kBytesPerIndex = 4;

inline uint8_t* companion_of(const Operand& operand, int64_t ratio) {
    const int64_t offset = offset_of(operand.data);
    return operand.data - offset + kSlotMargin + offset / ratio;
}

// Transposes squares of `line_length` contiguous lines, one at each point of the three axes.
void transpose_squares(const Operand& dst, const Operand& src, DType type, Axis first, Axis second = {1, 0, 0},
                       Axis third = {1, 0, 0});

// Every load from L1 into L0A or L0B starts with this. It checks the path, and orders the load after earlier ones.
void begin_load(const Operand& dst, const Operand& src, DType type);

void require_in(const char* parameter, const Operand& operand, Space space);

}  // namespace npuemu
