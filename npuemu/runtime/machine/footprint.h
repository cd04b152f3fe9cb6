// The bytes that one side of a move touches, as few and as long runs as its strides allow.
#pragma once

#include <algorithm>

#include "machine/events.h"

namespace npuemu {

constexpr int kMostAxes = 6;

struct Axes {
    Axes(std::initializer_list<Axis> given) : count(given.size()) { std::copy(given.begin(), given.end(), each); }

    Axis each[kMostAxes];
    int count;
};

class Footprint {
public:
    Footprint(const Operand& operand, int64_t bytes, const Axes& axes, int64_t Axis::* stride)
        : operand_(operand), bytes_(bytes) {
        for (int index = 0; index < axes.count; ++index) {
            const Axis& axis = axes.each[index];
            if (axis.count > 1 && axis.*stride != 0) loops_[depth_++] = {axis.count, axis.*stride};
        }
        for (int loop = 0; loop < depth_; ++loop) {
            if (loops_[loop].stride != bytes_) continue;
            bytes_ *= loops_[loop].count;
            loops_[loop] = loops_[--depth_];
            loop = -1;
        }
    }

    void announce_as(Pipe pipe, Touch touch) const {
        const Loop rows = depth_ ? loops_[0] : Loop{1, 0};
        walk(operand_.data, depth_, 1,
             [&](uint8_t* first) { announce(pipe, touch, operand_, first, bytes_, rows.count, rows.stride); });
    }

    template <typename Visit>
    void for_each_run(Visit visit) const {
        walk(operand_.data, depth_, 0, [&](uint8_t* run) { visit(run, bytes_); });
    }

    const Operand& operand() const { return operand_; }
    int64_t run_bytes() const { return bytes_; }

    int64_t runs() const {
        int64_t count = 1;
        for (int loop = 0; loop < depth_; ++loop) count *= loops_[loop].count;
        return count;
    }

    // The lowest byte, and the one past the highest.
    std::pair<uint8_t*, uint8_t*> extent() const {
        std::pair ends{operand_.data, operand_.data + bytes_};
        for (int loop = 0; loop < depth_; ++loop)
            (loops_[loop].stride < 0 ? ends.first : ends.second) += (loops_[loop].count - 1) * loops_[loop].stride;
        return ends;
    }

    bool is_in_whole_blocks() const {
        uint64_t bits = reinterpret_cast<uintptr_t>(operand_.data) | bytes_;
        for (int loop = 0; loop < depth_; ++loop) bits |= loops_[loop].stride;
        return bits % kBlockBytes == 0;
    }

private:
    struct Loop {
        int64_t count, stride;
    };

    template <typename Visit>
    void walk(uint8_t* first, int depth, int innermost, const Visit& visit) const {
        if (depth <= innermost) return visit(first);
        const Loop& loop = loops_[depth - 1];
        for (int64_t step = 0; step < loop.count; ++step) walk(first + step * loop.stride, depth - 1, innermost, visit);
    }

    const Operand& operand_;
    int64_t bytes_;
    Loop loops_[kMostAxes];
    int depth_ = 0;
};

// A move's values alone, unannounced and without their marks.
void copy_values(uint8_t* dst, const uint8_t* src, int64_t bytes, const Axes& axes);

}  // namespace npuemu
