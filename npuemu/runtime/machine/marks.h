// Every byte of memory and of a register carries a mark that says where its value came from.
//
// Marks move with the data, and a result takes the lowest mark of its operands. So a kernel may load, move and compute
// on memory that it never wrote, as kernels do with padding, and is accused only if such a value is used in the end.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "machine/site.h"

namespace npuemu {

using Mark = uint8_t;

// Zero is never written, so fresh pages need no filling. The marks up to kLastComputed name the site that first read
// it.
constexpr Mark kNeverWritten = 0, kLastCopied = 100, kLastComputed = 250, kFromCube = 254, kDefined = 255;

constexpr bool is_undefined(Mark mark) { return mark <= kLastComputed; }

enum class Use { Copy, Compute };

// The mark that a value has after the current API call has used it.
Mark after_use(Mark mark, Use use);
void note_use(Mark* marks, size_t count, Use use);

// The call that read unwritten memory, and the call that computed with it, as far as a mark tells.
struct Origin {
    Site read = kNoSite, computed = kNoSite;
};

Origin origin_of(Mark mark);

struct MarkRange {
    Mark lowest = kDefined, highest = kNeverWritten;

    void include(const Mark* marks, size_t count) {
        Mark low = lowest, high = highest;
        for (size_t index = 0; index < count; ++index) {
            low = std::min(low, marks[index]);
            high = std::max(high, marks[index]);
        }
        lowest = low;
        highest = high;
    }
};

inline MarkRange range_of(const Mark* marks, size_t count) {
    MarkRange range;
    range.include(marks, count);
    return range;
}

}  // namespace npuemu
