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

// An element is as large as all accesses so far allow, so the shadow of floats is a quarter of that of bytes.
// Writes and reads lie apart, so that an input or an output touches the pages of only one.
class Shadow {
public:
    Shadow(const uint8_t* data, uint64_t bytes) : data_(data), bytes_(bytes) {}
    Shadow(const Shadow&) = delete;
    ~Shadow() { forget(); }

    struct Span {
        Stamp *writes, *reads;
        uint64_t count;
    };

    Span covering(const uint8_t* address, uint64_t bytes) {
        const uint64_t offset = address - data_;
        const uint32_t shift = __builtin_ctzll(offset | bytes | kLargestElement);
        if (shift < shift_) divide(shift);
        return {stamps_ + (offset >> shift_), stamps_ + elements_ + (offset >> shift_), bytes >> shift_};
    }

    void forget() {
        if (stamps_) munmap(stamps_, 2 * elements_ * sizeof(Stamp));
        stamps_ = nullptr;
        shift_ = kUndivided;
    }

private:
    static constexpr uint32_t kLargestElement = 16, kUndivided = 63, kMostDenseBytes = 512 << 20;

    __attribute__((noinline)) void divide(uint32_t shift) {
        // The surplus keeps the two apart in the CPU's cache too.
        const uint64_t elements = (bytes_ >> shift) + 40;
        auto* fine = static_cast<Stamp*>(map_lazily(2 * elements * sizeof(Stamp)));
        // A very large table is often read only here and there.
        if (bytes_ <= kMostDenseBytes) madvise(fine, 2 * elements * sizeof(Stamp), MADV_HUGEPAGE);
        for (uint64_t plane = 0; stamps_ && plane < 2; ++plane) {
            for (uint64_t element = 0; element <= bytes_ >> shift; ++element) {
                const Stamp& whole = stamps_[plane * elements_ + (element >> (shift_ - shift))];
                if (whole.order != Order::None) fine[plane * elements + element] = whole;
            }
        }
        forget();
        stamps_ = fine;
        elements_ = elements;
        shift_ = shift;
    }

    const uint8_t* data_;
    uint64_t bytes_, elements_ = 0;
    uint32_t shift_ = kUndivided;
    Stamp* stamps_ = nullptr;
};

}  // namespace npuemu::simt
