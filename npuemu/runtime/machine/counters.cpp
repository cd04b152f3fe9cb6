// Flags between cores. Each is a counter: it gains a credit once all of its senders have set it, and a wait spends one.
#include <deque>
#include <map>
#include <tuple>

#include "machine/chip.h"
#include "machine/launch.h"
#include "machine/relay.h"
#include "machine/report.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

constexpr uint32_t kCounterLimit = 15, kIds = 16;
constexpr uint32_t kAllCores = 0, kSiblings = 1, kCubeAndVectors = 2, kOnePeer = 4;

struct Credit {
    size_t arrived = 0, spent = 0;
    Site site = kNoSite;
    Clock near;
    std::shared_ptr<ChipClock> far;
};

struct Receiver {
    uint64_t taken = 0;
    Epoch waits[kCounterLimit] = {};  // The latest, by turn.
};

struct Counter {
    uint32_t mode, id;
    std::map<uint32_t, uint64_t> sent;  // By core.
    std::map<uint32_t, Receiver> receivers;
    std::deque<Credit> credits;
    uint64_t retired = 0;

    bool has_credit_for(uint32_t core) const {
        if (credits.empty()) return false;
        const uint64_t turn = receivers.at(core).taken - retired;
        if (turn >= credits.size()) return false;
        if (credits[turn].arrived == sent.size() || timing::weight == 1) return credits[turn].arrived == sent.size();
        return std::all_of(sent.begin(), sent.end(), [&](const auto& each) {
            return each.second > turn + retired || is_left_behind(each.first);
        });
    }
};

// The mode, the id, and the first of the senders and of the receivers.
auto& counters = *new std::map<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t>, Counter>;

// The cores that a flag joins `core` to, and the cores that act with it.
struct Sides {
    std::vector<uint32_t> own, other;
};

Sides sides_of(const Core& core, uint32_t mode, uint32_t id) {
    const uint32_t cube = core.cluster() * kCoresInCluster;
    const bool is_cube = core.identity.is_cube;
    std::vector<uint32_t> group;
    if (mode == kAllCores) {
        for (const Team& team : running_teams()) {
            for (const Core* each : team) {
                if (each->identity.is_cube == is_cube) group.push_back(each->index);
            }
        }
        return {group, group};
    }
    if (!running_kernel().cubes) return {};
    if (mode == kOnePeer) return {{core.index}, {is_cube ? cube + 1 + id / kIds : cube}};
    for (uint32_t vector = 0; vector < running_kernel().vectors; ++vector) group.push_back(cube + 1 + vector);
    if (mode == kSiblings) return is_cube ? Sides{} : Sides{group, group};
    return is_cube ? Sides{{cube}, group} : Sides{group, {cube}};
}

Counter* counter_between(uint32_t mode, uint32_t id, const std::vector<uint32_t>& senders,
                         const std::vector<uint32_t>& receivers) {
    if (senders.empty() || receivers.empty()) return nullptr;
    auto [place, created] = counters.try_emplace({mode, id % kIds, senders[0], receivers[0]});
    Counter& counter = place->second;
    if (created) {
        counter.mode = mode;
        counter.id = id % kIds;
        for (uint32_t sender : senders) counter.sent[sender];
        for (uint32_t receiver : receivers) counter.receivers[receiver];
    }
    return &counter;
}

struct Reserved {
    uint32_t ids = 0;
    bool in_mode_4 = false;
};

// Mode 4 has counters of its own, so an id does harm only in the kind of mode that Matmul uses.
void check_reserved(uint32_t mode, uint32_t id) {
    const Reserved& reserved = core_state<Reserved>();
    if (!(reserved.ids >> id % kIds & 1) || !is_new(Rule::Race, current_site())) return;
    report(Rule::Race, reserved.in_mode_4 == (mode == kOnePeer) ? Severity::Error : Severity::Warning, current_site(),
           format("%s: flag %u is one that Matmul uses between the cores, so either can take the other's signal. N "
                  "Matmul objects occupy ids 0 to 2N-1: use a higher one",
                  call_at(current_site()), id));
}

void check_call(const Core& core, uint32_t mode, Pipe pipe, uint32_t id) {
    if (mode != kAllCores && mode != kSiblings && mode != kCubeAndVectors && !(mode == kOnePeer && chip().is_a5())) {
        fatal(Rule::UnsupportedOnTarget, "this target has no mode %u", mode);
    }
    if (mode == kOnePeer && running_kernel().vectors != 2)
        fatal(Rule::UnsupportedOnTarget, "mode 4 needs __mix__(1, 2)");
    check_reserved(mode, id);
    if (mode == kOnePeer) require_range("flagId", id, 0, (core.identity.is_cube ? 2 : 1) * kIds - 1);
    if (pipe == Pipe::All || !core.has(pipe)) {
        fatal(Rule::UnsupportedOnTarget, "%s cannot put a flag on PIPE_%s", name_of(core).c_str(), name_of(pipe));
    }
}

// A set is safe only if the wait that made room for it is certain to have come first, whatever order cores run in.
void check_overflow(const Counter& counter, uint64_t turn, const Core& core, Pipe pipe) {
    if (turn < kCounterLimit || timing::is_dry) return;
    for (const auto& [index, receiver] : counter.receivers) {
        const uint64_t needed = turn - kCounterLimit;
        if (receiver.taken > needed && core.follows(pipe, receiver.waits[needed % kCounterLimit])) continue;
        return fault(Rule::Deadlock, "flag %u can be set %u times before %s waits for it, and its counter holds %u",
                     counter.id, kCounterLimit + 1, name_of(core_at(index)).c_str(), kCounterLimit);
    }
}

std::string describe_wait(const Counter& counter, uint32_t receiver) {
    const uint64_t turn = counter.receivers.at(receiver).taken;
    std::string text = format("flag %u in mode %u, which ", counter.id, counter.mode);
    size_t missing = 0;
    for (const auto& [sender, sent] : counter.sent) {
        if (sent > turn || missing++ > 0) continue;
        text +=
            name_of(core_at(sender)) + (core_at(sender).fiber.finished() ? " ended without setting" : " has not set");
    }
    return missing > 1 ? text + format(" (nor have %zu more)", missing - 1) : text;
}

void spend(Counter& counter, Core& core, Pipe pipe) {
    Receiver& receiver = counter.receivers.at(core.index);
    Credit& credit = counter.credits[receiver.taken - counter.retired];
    if (credit.far) core.queue(pipe).clock.join(credit.far, core.cluster());
    core.acquire(pipe, credit.near);
    core.queue(pipe).shared = true;
    receiver.waits[receiver.taken++ % kCounterLimit] = core.issue(pipe);
    ++credit.spent;
    while (!counter.credits.empty() && counter.credits.front().spent == counter.receivers.size()) {
        counter.credits.pop_front();
        ++counter.retired;
    }
}

}  // namespace

void reserve_flags(uint32_t ids, bool in_mode_4) { core_state<Reserved>() = {ids, in_mode_4}; }

static void signal(uint32_t mode, Pipe pipe, uint32_t id) {
    Core& core = running_core();
    check_call(core, mode, pipe, id);
    if (pipe == Pipe::S && mode != kOnePeer) fatal(Rule::UnsupportedOnTarget, "only mode 4 can be set on PIPE_S");
    if (mode == kAllCores && core.identity.blocks > running_teams().size()) {
        fatal(Rule::Deadlock, "all %u blocks must meet here, and only %zu can run at once", core.identity.blocks,
              running_teams().size());
    }
    const Sides sides = sides_of(core, mode, id);
    Counter* counter = counter_between(mode, id, sides.own, sides.other);
    if (!counter) fatal(Rule::Deadlock, "in this kernel, mode %u joins %s to no other", mode, name_of(core).c_str());
    const Clock complete = core.release(pipe);
    const uint64_t turn = counter->sent.at(core.index)++;
    check_overflow(*counter, turn, core, pipe);
    if (turn - counter->retired == counter->credits.size()) counter->credits.emplace_back();
    Credit& credit = counter->credits[turn - counter->retired];
    ++credit.arrived;
    credit.site = current_site();
    if (mode != kAllCores) return credit.near.join(complete);
    if (complete.stamp.is_after(credit.near.stamp)) credit.near.stamp = complete.stamp;
    credit.near.stamp.pipe = Pipe::All;
    if (timing::is_dry) return;
    if (!credit.far) credit.far = std::make_shared<ChipClock>(chip().cube_cores * kAgentsInCluster);
    complete.add_to(*credit.far, core.cluster());
}

void signal_cores(uint32_t mode, Pipe pipe, uint32_t id) {
    if (!running_kernel().mixed && mode == kAllCores && is_new(Rule::Deadlock, current_site())) {
        report(Rule::Deadlock, Severity::Warning, current_site(),
               "the API reference says that flags between cores work only in a MIX kernel. Use __mix__(0, 1) or "
               "__mix__(1, 0)");
    }
    signal(mode, pipe, id);
}

// It is made of flags 11 to 14, as on the card, so a kernel that also uses those clashes with it here too.
void meet_all(bool vectors_only, Pipe trigger, Pipe stalled) {
    constexpr uint32_t kCubesMeet = 11, kVectorsArrive = 12, kVectorsLeave = 13, kVectorsMeet = 14;
    Core& core = running_core();
    if (vectors_only && core.identity.is_cube) return;
    barrier(trigger);
    if (vectors_only) {
        signal(kAllCores, trigger == Pipe::All ? Pipe::MTE3 : trigger, kVectorsMeet);
        return await_cores(kAllCores, stalled == Pipe::All ? Pipe::S : stalled, kVectorsMeet);
    }
    if (!running_kernel().cubes || !running_kernel().vectors) {
        fatal(Rule::Deadlock,
              "it waits for both kinds of core, and this kernel has only one. Use SyncAll<true> among vector cores");
    }
    if (core.identity.is_cube) {
        await_cores(kCubeAndVectors, Pipe::S, kVectorsArrive);
        signal(kAllCores, Pipe::FIX, kCubesMeet);
        await_cores(kAllCores, Pipe::S, kCubesMeet);
        signal(kCubeAndVectors, Pipe::FIX, kVectorsLeave);
    } else {
        signal(kCubeAndVectors, Pipe::MTE3, kVectorsArrive);
        await_cores(kCubeAndVectors, Pipe::S, kVectorsLeave);
    }
}

void await_cores(uint32_t mode, Pipe pipe, uint32_t id) {
    Core& core = running_core();
    // A3 ignores both template arguments, and stops every pipe.
    if (!chip().is_a5()) mode = kAllCores, pipe = Pipe::S;
    check_call(core, mode, pipe, id);
    // Modes 0 to 2 share their counters, so a wait in one of them takes a credit from any.
    std::vector<Counter*> sources;
    for (uint32_t each = mode == kOnePeer ? mode : 0; each <= std::max(mode, kCubeAndVectors); ++each) {
        const Sides sides = sides_of(core, each, id);
        if (Counter* counter = counter_between(each, id, sides.other, sides.own)) sources.push_back(counter);
    }
    const auto with_credit = [&] {
        return std::find_if(sources.begin(), sources.end(),
                            [&](Counter* each) { return each->has_credit_for(core.index); });
    };
    const auto awaited = [&] {
        const auto rank = [&](const Counter* each) {
            return std::pair(each->retired + each->credits.size() > 0, each->mode == mode);
        };
        const auto likeliest =
            std::max_element(sources.begin(), sources.end(), [&](auto* a, auto* b) { return rank(a) < rank(b); });
        return describe_wait(**likeliest, core.index);
    };
    wait_until([&] { return with_credit() != sources.end(); }, awaited);
    spend(**with_credit(), core, pipe);
}

void retire_counters() {
    for (const auto& [key, counter] : counters) {
        if (counter.credits.empty() || timing::weight != 1 || !is_new(Rule::Deadlock, counter.credits.front().site))
            continue;
        report(Rule::Deadlock, Severity::Warning, counter.credits.front().site,
               format("flag %u in mode %u is set more often than it is waited for, which can disturb the next kernel",
                      counter.id, counter.mode));
    }
    counters.clear();
}

}  // namespace npuemu
