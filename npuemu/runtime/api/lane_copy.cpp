// Copy. In counter mode it differs from the other vector calls: the count is for each repeat, and repeats still apply.
#include "api/vector_walk.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {

void copy_lanes(const Sweep& sweep, const Vector& dst, const Vector& src) {
    const Call call("Copy");
    if (on_cube()) return;
    require_in_ub("dst", dst.operand);
    require_in_ub("src", src.operand);
    require_range("dstRepeatSize", dst.repeat_stride, 0, 4095);
    require_range("srcRepeatSize", src.repeat_stride, 0, 4095);
    const int64_t width = size_of(dst.type), in_block = kBlockBytes / width;
    const Walk walk(sweep, width);
    const Axis repeats{sweep.repeats, dst.repeat_stride * kBlockBytes, src.repeat_stride * kBlockBytes};
    if (timing::is_on) {
        const Walk all(walk.lanes, sweep.repeats * (walk.count < 0 ? 1 : walk.repeats),
                       walk.whole ? walk.body : walk.tail);
        if (timing::time_lanes({0, 0}, all, dst, {&src}, {})) return;
    }

    // Copies `lanes` lanes from `lane` on, in each of `blocks` blocks.
    const auto copy = [&](int64_t lane, int64_t lanes, int64_t blocks) {
        const auto at = [&](const Vector& vector) {
            const int64_t within = lane % in_block * width;
            const Operand start = vector.operand + (lane / in_block * vector.block_stride * kBlockBytes + within);
            return start.aligned_to(within ? 1 : kBlockBytes);
        };
        move(Pipe::V, at(dst), at(src), lanes * width,
             {{blocks, dst.block_stride * kBlockBytes, src.block_stride * kBlockBytes}, repeats});
    };
    const auto active = [&](int64_t lane) { return lane < walk.lanes && walk.body.bits[lane / 64] >> lane % 64 & 1; };

    int64_t leading = std::max<int64_t>(walk.count, 0);
    while (walk.count < 0 && active(leading)) ++leading;
    copy(0, in_block, leading / in_block);
    copy(leading - leading % in_block, leading % in_block, 1);
    for (int64_t lane = leading; walk.count < 0 && lane < walk.lanes; ++lane) {
        if (!active(lane)) continue;
        const int64_t first = lane;
        while ((lane + 1) % in_block != 0 && active(lane + 1)) ++lane;
        copy(first, lane + 1 - first, 1);
    }
}

}  // namespace npuemu::vec
