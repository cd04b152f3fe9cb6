// Barriers, and the meetings of a warp's lanes. A thread that has returned is not waited for.
#include "grid.h"
#include "report.h"
#include "shared.h"

namespace cuda_oracle {

template <class Visit>
static CUDA_ORACLE_INLINE void each_lane(unsigned lanes, Visit visit) {
    for (; lanes; lanes &= lanes - 1) visit(__builtin_ctz(lanes));
}

static Thread& this_thread() {
    if (!running.in_thread) not_modelled("a barrier or a warp's function on the host");
    return this_warp->threads[lane];
}

static int64_t combine(Meeting kind, int64_t a, int64_t b) {
    switch (kind) {
        case Meeting::kAdd: return a + b;
        case Meeting::kMin: return min(a, b);
        case Meeting::kMax: return max(a, b);
        case Meeting::kAnd: return a & b;
        case Meeting::kXor: return a ^ b;
        default: return a | b;
    }
}

static void end_meeting(Warp& warp, const Thread& member) {
    const unsigned lanes = member.mask & warp.live;
    if (lanes & ~warp.meeting) return;
    const Meeting kind = member.kind;
    // What a shuffle reads from a lane that takes no part is not defined. Here it is zero.
    uint64_t brought[32] = {};
    bool is_same_call = true;
    each_lane(lanes, [&](int at) {
        const Thread& thread = warp.threads[at];
        is_same_call &= (thread.mask & warp.live) == lanes && thread.kind == kind;
        brought[at] = thread.value;
    });
    if (!is_same_call) return;
    if (kind == Meeting::kShuffle) {
        each_lane(lanes, [&](int at) { warp.threads[at].value = brought[warp.threads[at].source % 32]; });
    } else if (kind == Meeting::kMatch) {
        each_lane(lanes, [&](int at) {
            warp.threads[at].value = 0;
            each_lane(lanes,
                      [&](int other) { warp.threads[at].value |= uint64_t(brought[other] == brought[at]) << other; });
        });
    } else {
        if (kind == Meeting::kBallot) each_lane(lanes, [&](int at) { brought[at] <<= at; });
        int64_t result = brought[__builtin_ctz(lanes)];
        each_lane(lanes & (lanes - 1), [&](int at) { result = combine(kind, result, brought[at]); });
        each_lane(lanes, [&](int at) { warp.threads[at].value = result; });
    }
    warp.meeting &= ~lanes;
    // On a GPU a block's warps keep roughly abreast, and kernels that reuse shared memory count on it.
    (uses_shared() ? warp.released : warp.ready) |= lanes;
}

void end_meetings(Warp& warp) {
    each_lane(warp.meeting, [&](int at) {
        if (warp.meeting >> at & 1) end_meeting(warp, warp.threads[at]);
    });
}

uint64_t meet(Meeting kind, unsigned mask, uint64_t value, unsigned source) {
    Thread& self = this_thread();
    if (!(mask >> lane & 1)) {
        static bool has_warned = false;
        if (!std::exchange(has_warned, true))
            warn("RACE", format("a lane is not in its own mask 0x%08x, so its result is not defined", mask));
        mask = 1u << lane;
    }
    self.kind = kind, self.mask = mask, self.value = value, self.source = source;
    this_warp->meeting |= 1u << lane;
    if (!(mask & this_warp->live & ~this_warp->meeting)) end_meeting(*this_warp, self);
    wait(self);
    return self.value;
}

void end_convergence(Warp& warp) {
    // The lanes that are furthest back go first, unless they keep coming back: they may be waiting for the others.
    constexpr unsigned kMostPassedOver = 4096;
    const bool is_fair_turn = warp.passed_over >= kMostPassedOver;
    uint64_t step = warp.threads[__builtin_ctz(warp.converging)].value;
    each_lane(warp.converging, [&](int at) {
        step = is_fair_turn ? max(step, warp.threads[at].value) : min(step, warp.threads[at].value);
    });
    unsigned lanes = 0;
    each_lane(warp.converging, [&](int at) { lanes |= unsigned(warp.threads[at].value == step) << at; });
    each_lane(lanes, [&](int at) { warp.threads[at].value = lanes; });
    warp.converging &= ~lanes;
    warp.ready |= lanes;
    warp.passed_over = warp.converging && !is_fair_turn ? warp.passed_over + 1 : 0;
}

unsigned converge(unsigned step) {
    if (!running.in_thread) return 1;
    Thread& self = this_thread();
    self.value = step;
    this_warp->converging |= 1u << lane;
    wait(self);
    return self.value;
}

void end_barrier(Block& block) {
    if (block.arrived < block.live) return;
    block.arrived = 0;

    block.tally = std::exchange(block.votes, 0);
    for (Warp& warp : block.warps) warp.ready |= std::exchange(warp.at_barrier, 0);
    block.at_grid_barrier = std::exchange(block.wants_grid, false);
    this_warp = nullptr;  // The first warp goes on first, not the one that came last.
}

int barrier(bool vote) {
    Thread& self = this_thread();
    Block& block = *this_block;
    this_warp->at_barrier |= 1u << lane;
    block.votes += vote;
    ++block.arrived;
    end_barrier(block);
    wait(self);
    return block.tally;
}

void grid_barrier() {
    this_thread();
    this_block->wants_grid = true;
    barrier(false);
}

void yield() {
    turns = 0;
    if (!running.in_thread) return;
    this_warp->yielded |= 1u << lane;
    wait(this_thread());
}

}  // namespace cuda_oracle
