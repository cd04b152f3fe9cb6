// What the host's functions read from a shape.
#pragma once

#include "npuemu/advanced/tiling.h"
#include "parts/advanced/scratch.h"

namespace npuemu::advanced::host {

inline uint32_t count_of(const ge::Shape& shape) { return shape.GetDimNum() ? shape.GetShapeSize() : 1; }
inline uint32_t last_of(const ge::Shape& shape) { return shape.GetDimNum() ? shape.GetDim(shape.GetDimNum() - 1) : 1; }
inline uint32_t rows_of(const ge::Shape& shape) { return last_of(shape) ? count_of(shape) / last_of(shape) : 0; }

// A shape of [B, S, H], which some functions take with H's length before padding as a fourth.
inline uint32_t tokens_of(const ge::Shape& shape) { return shape.GetDim(0) * shape.GetDim(1); }
inline uint32_t hidden_of(const ge::Shape& shape) { return shape.GetDim(2); }

// The sizes of elements are divided by, so a wrong one ends the run with a finding.
inline uint32_t checked(uint32_t width) {
    if (width == 0 || width > 8)
        fatal(Rule::OutOfBounds, "a host function is told that an element has %u bytes", width);
    return width;
}

inline uint32_t in_blocks(int64_t count, uint32_t width) { return round_up(count, kBlockBytes / checked(width)); }
inline bool is_basic_block(int64_t rows, int64_t length) { return rows % 8 == 0 && length % 64 == 0; }

inline SoftmaxCase softmax_case(Softmax kind, const ge::Shape& shape, uint32_t width, uint32_t statistic_width,
                                bool updates = false, bool basic_block = false, bool narrow_statistics = false) {
    return {kind,    rows_of(shape), last_of(shape),   checked(width), checked(statistic_width),
            updates, basic_block,    narrow_statistics};
}

}  // namespace npuemu::advanced::host
