// Every byte of memory and of a register carries a mark that says where its value came from.
//
// Marks move with the data, and a result takes the lowest mark of its operands. So a kernel may load, move and compute
// on memory that it never wrote, as kernels do with padding, and is accused only if such a value is used in the end.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "machine/simd.h"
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

inline bool any_undefined(const Mark* marks, size_t count) {
    Bytes lowest = ~Bytes{};
    size_t index = 0;
    for (; index + kHostBytes <= count; index += kHostBytes) lowest = lesser(lowest, load_bytes(marks + index));
    bool found = any(reinterpret_cast<Bytes>(lowest <= kLastComputed));
    for (; index < count; ++index) found |= is_undefined(marks[index]);
    return found;
}

void note_undefined_use(Mark* marks, size_t count, Use use);

inline void note_use(Mark* marks, size_t count, Use use) {
    if (any_undefined(marks, count)) note_undefined_use(marks, count, use);
}

// The call that read unwritten memory, and the call that computed with it, as far as a mark tells.
struct Origin {
    Site read = kNoSite, computed = kNoSite;
    bool left_over = false;  // `read` is then the call that used the memory as its scratch.
};

Origin origin_of(Mark mark);

// The mark of what the current API call leaves in its scratch.
Mark left_over_mark();

struct MarkRange {
    Mark lowest, highest;
};

// The range of several runs of marks.
class MarkScan {
public:
    void include(const Mark* marks, size_t count) {
        Bytes low = lowest_, high = highest_;
        size_t index = 0;
        for (; index + kHostBytes <= count; index += kHostBytes) {
            low = lesser(low, load_bytes(marks + index));
            high = greater(high, load_bytes(marks + index));
        }
        for (; index < count; ++index) {
            low = lesser(low, Bytes{} + marks[index]);
            high = greater(high, Bytes{} + marks[index]);
        }
        lowest_ = low;
        highest_ = high;
    }

    MarkRange range() const {
        Mark low[kHostBytes], high[kHostBytes];
        store_bytes(low, lowest_);
        store_bytes(high, highest_);
        MarkRange found{kDefined, kNeverWritten};
        for (Mark mark : low) found.lowest = mark < found.lowest ? mark : found.lowest;
        for (Mark mark : high) found.highest = mark > found.highest ? mark : found.highest;
        return found;
    }

private:
    Bytes lowest_ = ~Bytes{}, highest_ = {};
};

inline MarkRange range_of(const Mark* marks, size_t count) {
    if (count <= 8) {
        const auto [low, high] = std::minmax_element(marks, marks + count);
        return count ? MarkRange{*low, *high} : MarkRange{kDefined, kNeverWritten};
    }
    MarkScan scan;
    scan.include(marks, count);
    return scan.range();
}

}  // namespace npuemu
