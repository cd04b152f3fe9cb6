#include "timing/simt_core.h"

#include <algorithm>
#include <queue>
#include <utility>

namespace npuemu::timing {
namespace {

// `[timing.simt]` in the platform's profile says what each is.
struct Figures {
#define NPUEMU_FIGURE(name) double name = figure("simt." #name)
    NPUEMU_FIGURE(start);
    NPUEMU_FIGURE(warp_start);
    NPUEMU_FIGURE(issue);
    NPUEMU_FIGURE(dependent_issue);
    NPUEMU_FIGURE(special);
    NPUEMU_FIGURE(quotient);
    NPUEMU_FIGURE(long_quotient);
    NPUEMU_FIGURE(series);
    NPUEMU_FIGURE(far_angle);
    NPUEMU_FIGURE(pass);
    NPUEMU_FIGURE(near_latency);
    NPUEMU_FIGURE(load_latency);
    NPUEMU_FIGURE(store_latency);
    NPUEMU_FIGURE(loaded_line);
    NPUEMU_FIGURE(line);
    NPUEMU_FIGURE(wide_line);
    NPUEMU_FIGURE(least_store);
    NPUEMU_FIGURE(ub_atomic);
    NPUEMU_FIGURE(atomic);
    NPUEMU_FIGURE(posted_atomic);
    NPUEMU_FIGURE(posted_atomic_turn);
    NPUEMU_FIGURE(most_cache_bytes);
#undef NPUEMU_FIGURE
};

const Figures& figures() {
    static const Figures all;
    return all;
}

double instructions_in(const simt::Statement& statement) {
    const Figures& cost = figures();
    return statement.plain + statement.special * cost.special + statement.quotients * cost.quotient +
           statement.long_quotients * cost.long_quotient + statement.series * cost.series +
           statement.far_angles * cost.far_angle;
}

// Queues for a unit that is next free at `free`, and returns when it is done.
double hold(double& free, double from, double cycles) { return free = std::max(free, from) + cycles; }

void raise(double& time, double least) { time = std::max(time, least); }

}  // namespace

void SimtUnit::start(uint64_t ub_in_use) {
    const double bytes = std::min<double>(figures().most_cache_bytes, capacity_of(Space::UB) - ub_in_use);
    const size_t ways = static_cast<size_t>(bytes / (kWays * kSimtLineBytes)) * kWays;
    if (ways != cache_.size()) cache_.assign(ways, {});
    is_starting_ = true;
}

SimtUnit::Way& SimtUnit::way_for(uint64_t line, bool keeps) {
    const uint64_t number = arena_offset(reinterpret_cast<const void*>(line * kSimtLineBytes)) / kSimtLineBytes;
    // The vendor does not say how lines map to sets. Here no stride is worse than another.
    const uint64_t sets = cache_.size() / kWays, round = number / sets * 0x9E3779B97F4A7C15ULL >> 40;
    Way* set = &cache_[(number + round) % sets * kWays];
    Way* way = std::find_if(set, set + kWays - 1, [=](const Way& each) { return each.line == line; });
    if (!keeps) return *way;
    std::rotate(set, way, way + 1);
    return *set;
}

// A warp's instructions mostly depend on each other, so it takes several warps to fill a scheduler.
void SimtUnit::issue(Progress& warp, double instructions) {
    if (instructions == 0) return;
    const double issued = hold(schedulers_[warp.scheduler], warp.ready, instructions * figures().issue);
    warp.ready = std::max(issued, warp.ready + instructions * figures().dependent_issue);
}

void SimtUnit::use_ub(Progress& warp, const WarpInstruction& instruction) {
    const Figures& cost = figures();
    const bool is_atomic = instruction.kind == Step::Atomic;
    warp.ready =
        hold(port_, warp.ready, is_atomic ? instruction.lanes * cost.ub_atomic : instruction.passes * cost.pass);
    if (instruction.kind != Step::Store && !(is_atomic && instruction.statement.discards))
        raise(warp.loaded, warp.ready + cost.near_latency);
}

void SimtUnit::load(Progress& warp, const WarpInstruction& instruction) {
    const Figures& cost = figures();
    const bool is_cached = instruction.kind == Step::Load;
    warp.ready = hold(port_, warp.ready, instruction.lines * cost.pass);
    raise(warp.loaded, warp.ready + cost.near_latency);
    for (const LineUse* use = warp.lines; use < warp.lines + instruction.lines; ++use) {
        Way& way = way_for(use->line, is_cached);
        if (way.line != use->line || (!is_cached && way.arrives < warp.ready)) {
            way = {use->line, hold(inward_, warp.ready, cost.loaded_line) + cost.load_latency};
            memory_.use_line(*traffic_, use->line, false, repeats_);
        }
        raise(warp.loaded, way.arrives);
    }
}

void SimtUnit::store(Progress& warp, const WarpInstruction& instruction) {
    const Figures& cost = figures();
    const double cycles = instruction.lines * (instruction.width > 4 ? cost.wide_line : cost.line);
    warp.ready = hold(outward_, warp.ready, std::max(cycles, cost.least_store));
    warp.stored = warp.ready + cost.store_latency;
    for (const LineUse* use = warp.lines; use < warp.lines + instruction.lines; ++use) {
        way_for(use->line, !instruction.statement.streams).line = use->line;
        memory_.use_line(*traffic_, use->line, true, repeats_);
    }
}

// L2 takes the updates of one line in turn. Those whose result is unused are posted, a warp's at once if they differ.
void SimtUnit::update(Progress& warp, const WarpInstruction& instruction) {
    const Figures& cost = figures();
    const bool is_posted = instruction.statement.discards && instruction.width <= 4;
    uint32_t turns = 0;
    for (const LineUse* use = warp.lines; use < warp.lines + instruction.lines; ++use) {
        const uint32_t count = is_posted ? use->most_on_one_address : use->lanes;
        turns = std::max(turns, count);
        SharedMemory::hold_queue(*traffic_, use->line,
                                 repeats_ * count * (is_posted ? cost.posted_atomic : cost.atomic));
        memory_.use_line(*traffic_, use->line, true, repeats_);
    }
    const double repeated = is_posted ? (turns - 1) * cost.posted_atomic_turn : 0;
    warp.ready = hold(outward_, warp.ready, std::max(instruction.lines * cost.line, cost.least_store) + repeated);
    warp.stored = warp.ready + cost.store_latency;
    if (!instruction.statement.discards) raise(warp.loaded, warp.ready + cost.load_latency + (turns - 1) * cost.atomic);
}

void SimtUnit::execute(Progress& warp) {
    const WarpInstruction& instruction = *warp.at++;
    if (instruction.kind == Step::Statement) return issue(warp, instructions_in(instruction.statement));
    issue(warp, 1);
    if (instruction.kind == Step::Exchange) return raise(warp.loaded, warp.ready + figures().near_latency);
    if (instruction.kind == Step::Fence) return raise(warp.ready, warp.stored);
    if (instruction.in_ub) return use_ub(warp, instruction);
    if (instruction.kind == Step::Store) {
        store(warp, instruction);
    } else if (instruction.kind == Step::Atomic) {
        update(warp, instruction);
    } else {
        load(warp, instruction);
    }
    warp.lines += instruction.lines;
}

void SimtUnit::run(const std::vector<Warp>& warps, double repeats, Traffic& traffic) {
    traffic_ = &traffic;
    repeats_ = repeats;
    const double begin = now_ + is_starting_ * figures().start;
    const double apart = std::exchange(is_starting_, false) * figures().warp_start;
    std::vector<Progress> all;
    using Turn = std::pair<double, uint32_t>;
    std::priority_queue<Turn, std::vector<Turn>, std::greater<>> turns;
    for (uint32_t number = 0; number < warps.size(); ++number) {
        const std::vector<WarpInstruction>& own = warps[number].instructions;
        all.push_back({own.data(), own.data() + own.size(), warps[number].lines.data(), number % kSchedulers,
                       begin + (number + 1) * apart});
        turns.emplace(all.back().ready, number);
    }
    double end = begin;
    while (!turns.empty()) {
        const uint32_t number = turns.top().second;
        turns.pop();
        Progress& warp = all[number];
        if (warp.at == warp.end) {
            issue(warp, 1);
            end = std::max({end, warp.ready, warp.loaded, warp.stored});
            continue;
        }
        execute(warp);
        if (warp.at < warp.end) {
            // A warp goes on past its loads until it needs one of their values.
            const Step::Kind next = warp.at->kind;
            const bool is_load = next == Step::Load || next == Step::UncachedLoad;
            if (next == Step::Statement ? warp.at->statement.waits : !is_load || warp.at->statement.chains)
                raise(warp.ready, warp.loaded);
        }
        turns.emplace(warp.ready, number);
    }
    now_ = begin + (end - begin) * repeats;
}

}  // namespace npuemu::timing
