// The last write and one read of each element of an allocation or a UB, for finding races among threads.
#pragma once

#include <sys/mman.h>

#include <cstdint>

#include "machine/memory.h"

namespace npuemu::simt {

// A flag is a plain store after a fence, which the card's own samples pair with volatile and atomic reads.
enum class Order : uint8_t { None, Plain, Flag, Synchronising };

constexpr uint32_t kLastTime = (1 << 22) - 1, kMostInstructions = 1 << 12;

struct Stamp {
    uint64_t time : 22, block : 17, thread : 11, instruction : 12;
    Order order : 2;
};

struct Cell {
    Stamp write, read;
};

// An element is as large as all accesses so far allow, so the shadow of floats is a quarter of that of bytes.
class Shadow {
public:
    Shadow(const uint8_t* data, uint64_t bytes) : data_(data), bytes_(bytes) {}
    Shadow(const Shadow&) = delete;
    ~Shadow() {
        if (cells_) munmap(cells_, cells() * sizeof(Cell));
    }

    struct Span {
        Cell *first, *end;
    };

    Span covering(const uint8_t* address, uint64_t bytes) {
        const uint64_t offset = address - data_;
        const uint32_t shift = __builtin_ctzll(offset | bytes | kLargestElement);
        if (shift < shift_) divide(shift);
        return {cells_ + (offset >> shift_), cells_ + ((offset + bytes) >> shift_)};
    }

private:
    static constexpr uint32_t kLargestElement = 16;

    uint64_t cells() const { return (bytes_ >> shift_) + 1; }

    void divide(uint32_t shift) {
        Cell* const coarse = cells_;
        const uint64_t count = cells(), parts = 1ULL << (shift_ - shift);
        shift_ = shift;
        cells_ = static_cast<Cell*>(map_lazily(cells() * sizeof(Cell)));
        madvise(cells_, cells() * sizeof(Cell), MADV_HUGEPAGE);
        if (!coarse) return;
        for (uint64_t cell = 0; cell < cells(); ++cell) {
            const Cell& whole = coarse[cell / parts];
            if (whole.write.order != Order::None || whole.read.order != Order::None) cells_[cell] = whole;
        }
        munmap(coarse, count * sizeof(Cell));
    }

    const uint8_t* data_;
    uint64_t bytes_;
    uint32_t shift_ = 63;
    Cell* cells_ = nullptr;
};

}  // namespace npuemu::simt
