// Two accesses to the same bytes, one of them a write, must be ordered by a flag, a barrier or a mutex.
//
// Each 32 bytes of memory has a history: the accesses that a later one could still race with. Neighbouring blocks
// nearly always have the same history, so they share it, and one access works out each change only once.
#include <vector>

#include "machine/chip.h"
#include "machine/events.h"
#include "machine/hazards.h"
#include "machine/report.h"
#include "machine/simd.h"
#include "observers/rewrites.h"
#include "observers/scalar_cache.h"

namespace npuemu {
namespace {

struct Past {
    Epoch epoch;
    Site site;
    uint32_t bytes;  // A bit for each byte of the block.
    Touch touch;

    bool same_access(const Past& other) const {
        return epoch.time == other.epoch.time && epoch.agent == other.epoch.agent && site == other.site &&
               touch == other.touch;
    }
};

struct History {
    std::vector<Past> accesses;
    uint64_t blocks = 0;
    uint64_t serial = 0;  // Changes when this slot is reused.
};

using HistoryId = uint32_t;
constexpr HistoryId kUntouched = 0;

// A change that was worked out before. A vector function makes the same one on each turn of its loop.
struct Change {
    uint64_t from_serial = ~0ULL, to_serial = 0;
    HistoryId to = kUntouched;
    Past cause = {};
};

std::string remedy(const Core& earlier_core, Pipe earlier, const Core& core, Pipe pipe) {
    if (earlier_core.cluster() != core.cluster() || (&earlier_core != &core && !running_kernel().cubes)) {
        return "Give each block its own bytes, or put a SyncAll between the two";
    }
    if (&earlier_core != &core) {
        return format("Set a cross-core flag on PIPE_%s after the first, and wait for it on PIPE_%s before this",
                      name_of(earlier), name_of(pipe));
    }
    if (earlier == pipe) return format("Put PipeBarrier<PIPE_%s> between them", name_of(pipe));
    return format("Put SetFlag and WaitFlag<HardEvent::%s_%s> between them", name_of(earlier), name_of(pipe));
}

class Races : public Observer {
    void on_access(const Access& access) override {
        if (running_kernel().simt || is_poll(access)) return;
        Step step;
        for (int64_t row = 0; row < access.rows; ++row) {
            uint64_t at = arena_offset(access.data + row * access.stride);
            const uint64_t end = at + access.bytes;
            while (at < end) {
                const uint64_t inside = at % kBlockBytes, length = std::min(end - at, kBlockBytes - inside);
                const uint64_t blocks = length == kBlockBytes ? (end - at) / kBlockBytes : 1;
                record(access, step, at / kBlockBytes, blocks, ((1ULL << length) - 1) << inside);
                at += blocks * length;
            }
        }
        settle(step);
    }

    void on_free(Allocation& allocation) override {
        HistoryId* first = shadow_ + arena_offset(allocation.data) / kBlockBytes;
        const uint64_t blocks = ceil_div(allocation.bytes, kBlockBytes);
        for (uint64_t block = 0; block < blocks; ++block) leave(first[block], 1);
        discard(first, blocks * sizeof(HistoryId));
    }

    // The change that one access is making now, and to how many blocks it has made it.
    struct Step {
        HistoryId before = kUntouched, after = kUntouched;
        uint32_t bytes = 0;
        uint64_t blocks = 0;
    };

    void record(const Access& access, Step& step, uint64_t first, uint64_t blocks, uint32_t bytes) {
        constexpr int64_t kAtOnce = kHostBytes / sizeof(HistoryId);
        for (HistoryId *run = shadow_ + first, *end = run + blocks; run < end;) {
            const HistoryId before = *run, *start = run;
            if (before != step.before || bytes != step.bytes) {
                settle(step);
                step = {before,
                        changed(access, before, {access.epoch, access.site, bytes, access.touch}, run - shadow_),
                        bytes};
            }
            const HistoryId after = step.after;
            const Bytes old_ids = splat(before, sizeof(HistoryId)), new_ids = splat(after, sizeof(HistoryId));
            for (; end - run >= kAtOnce && !any(load_bytes(run) ^ old_ids); run += kAtOnce) store_bytes(run, new_ids);
            while (run < end && *run == before) *run++ = after;
            step.blocks += run - start;
        }
    }

    void settle(const Step& step) {
        histories_[step.after].blocks += step.blocks;
        leave(step.before, step.blocks);
    }

    void leave(HistoryId id, uint64_t blocks) {
        if (id == kUntouched || (histories_[id].blocks -= blocks) > 0) return;
        histories_[id].serial = ++serials_;
        unused_.push_back(id);
    }

    HistoryId changed(const Access& access, HistoryId before, const Past& now, uint64_t block) {
        Change& known = changes_[(before * 31 + now.site * 7 + now.bytes % 61) % kRememberedChanges];
        if (known.from_serial == histories_[before].serial && known.to_serial == histories_[known.to].serial &&
            known.cause.same_access(now) && known.cause.bytes == now.bytes) {
            return known.to;
        }
        if (unused_.empty()) {
            unused_.push_back(histories_.size());
            histories_.push_back({{}, 0, ++serials_});
        }
        const HistoryId after = unused_.back();
        unused_.pop_back();
        extend(access, histories_[before].accesses, now, block, histories_[after].accesses);
        known = {histories_[before].serial, histories_[after].serial, after, now};
        return after;
    }

    // Checks `now` against a history, and keeps of that only what `now` does not stand in for.
    static void extend(const Access& access, const std::vector<Past>& before, Past now, uint64_t block,
                       std::vector<Past>& after) {
        after.clear();
        uint32_t repeated = 0;
        Past rival{};  // Only the latest is reported: ordering it nearly always orders those before it.
        for (Past past : before) {
            if (past.epoch.time <= launch_floor) continue;
            if (past.same_access(now)) {
                repeated = past.bytes;
                continue;
            }
            if (past.bytes & now.bytes) {
                const bool ordered = access.core.follows(access.pipe, past.epoch) ||
                                     (waits_with_vector(access, past) && access.core.follows(Pipe::V, past.epoch));
                const bool compatible = past.touch == now.touch && now.touch != Touch::Write;
                if (!ordered && !compatible && !among_threads(access, past) && !synchronised_by_compiler(access, past))
                    rival = past;
                const bool replaced =
                    compatible ? ordered || past.epoch.agent == now.epoch.agent : now.touch == Touch::Write;
                if (replaced) past.bytes &= ~now.bytes;
            }
            if (past.bytes) after.push_back(past);
        }
        if (rival.bytes)
            report_race(access, rival, arena + block * kBlockBytes + __builtin_ctz(rival.bytes & now.bytes));
        now.bytes |= repeated;
        after.push_back(now);
    }

    // A vector function's scalar code runs in the vector unit, so it waits for a copy only if that pipe does.
    static bool waits_with_vector(const Access& access, const Past& past) {
        const Pipe earlier = pipe_of(past.epoch.agent);
        return access.pipe == Pipe::S && earlier != Pipe::S && earlier != Pipe::V && hazards.in_function();
    }

    // Only SIMT threads reach global memory from the vector pipe. simt/accesses.cpp judges those, with their fences.
    static bool among_threads(const Access& access, const Past& past) {
        return access.space == Space::GM && access.pipe == Pipe::V && pipe_of(past.epoch.agent) == Pipe::V;
    }

    // With --cce-auto-sync the compiler orders, on a vector core, V with V and the scalar pipe with any other.
    static bool synchronised_by_compiler(const Access& access, const Past& past) {
        Core& core = access.core;
        const Pipe earlier = pipe_of(past.epoch.agent);
        if (!running_kernel().auto_sync || core.identity.is_cube || past.epoch.agent / kAgentsInCore != core.index)
            return false;
        if (waits_with_vector(access, past)) return false;
        if (earlier != Pipe::S && access.pipe != Pipe::S && (earlier != Pipe::V || access.pipe != Pipe::V))
            return false;
        if (earlier == access.pipe) {
            core.queue(earlier).clock.near(past.epoch.agent) = access.epoch.time - 1;
        } else {
            core.queue(access.pipe).clock.join(core.complete(earlier));
        }
        return true;
    }

    static void report_race(const Access& access, const Past& past, const uint8_t* address) {
        const Core& other = core_at(past.epoch.agent / kAgentsInCore);
        const Pipe earlier = pipe_of(past.epoch.agent);
        const bool same_core = &other == &access.core;
        const auto copies_out = [](Pipe pipe) { return pipe == Pipe::MTE3 || pipe == Pipe::FIX; };
        const bool may_agree = !same_core && copies_out(access.pipe) && access.pipe == earlier &&
                               access.touch == Touch::Write && past.touch == Touch::Write;
        if (!may_agree && !is_new(Rule::Race, access.site, past.site)) return;
        const std::string first = format("%s on pipe %s%s", call_at(past.site), name_of(earlier),
                                         same_core ? "" : (" of " + name_of(other)).c_str());
        const char* doing = past.touch == Touch::Read ? "reading" : "writing";
        const std::string message = format(
            "%s on pipe %s%s %s %s, while %s may still be %s it. %s", call_at(access.site), name_of(access.pipe),
            same_core ? "" : (" of " + name_of(access.core)).c_str(), access.verb(), describe(address).c_str(),
            first.c_str(), doing,
            remedy(other, earlier, access.core, waits_with_vector(access, past) ? Pipe::V : access.pipe).c_str());
        const Related related{past.site, first + " is " + doing + " here"};
        if (may_agree) return report_once_written(access, message, related);
        report(Rule::Race, Severity::Error, access.site, message, {related});
    }

    static constexpr uint32_t kRememberedChanges = 512;

    HistoryId* shadow_ = static_cast<HistoryId*>(map_lazily(kArenaBytes / kBlockBytes * sizeof(HistoryId)));
    std::vector<History> histories_{1};
    std::vector<HistoryId> unused_;
    uint64_t serials_ = 0;
    Change changes_[kRememberedChanges];
};

const Enrolment enrolment(new Races);

}  // namespace
}  // namespace npuemu
