// Follows a block's threads from barrier to barrier, and charges the vector pipe with the block when it ends.
#include "timing/simt.h"

#include <algorithm>
#include <memory>
#include <set>

#include "machine/launch.h"
#include "machine/variables.h"
#include "simt/threads.h"
#include "timing/simt_core.h"

// Kernels know this as the constant `is_counted`.
bool npuemu_counts_operations = false;

namespace npuemu::timing {
namespace {

// Of all threads between two barriers. What comes later is taken to go at the same rate.
constexpr uint64_t kMostStepsKept = 1 << 21;

// Each time that a function's blocks have taken this many steps, a dry run follows half as many of them.
constexpr uint64_t kStepsInSample = 1 << 22, kStepsToStartThread = 4;
constexpr uint64_t kRoomsBeforeParking = 8;
constexpr size_t kBlocksRemembered = 16;

constexpr uint64_t kPageBytes = 4096, kWidestAccess = 8;

struct Range {
    const uint8_t *begin = nullptr, *end = nullptr;
};

struct Outcome {
    double cycles = 0;
    Traffic traffic;
    Range ub_written;  // On the core that it ran on.
};

// The blocks of one function and size.
struct Sample {
    std::vector<Outcome> latest;
    Outcome mean;
    uint64_t steps = 0, to_skip = 0;
};

// A block that is under way.
struct Followed {
    Sample* sample;
    double began;
    Outcome outcome;
    std::vector<Trail> trails;
    const Trail* scout;  // The first lane of the warp that is never parked.
    bool may_park, was_cut;
    std::array<uint64_t, 64> pages_needed;
    Range given;  // Stores that the dry run has not been told of yet.
};

struct Launch {
    SharedMemory memory;
    std::map<uint32_t, SimtUnit> units;
    std::map<std::pair<const void*, uint32_t>, Sample> samples;
    std::vector<std::unique_ptr<Followed>> running, spare;  // The first is by core.
    std::vector<Warp> warps;
    std::set<const uint8_t*> incomplete;  // Allocations that lack the stores of blocks that were not followed.
    std::set<uint32_t> warm_cores;        // Whose threads have reached global memory.
    bool follows_all = false, has_split = false;
};

Launch* launch = nullptr;

SimtUnit& own_unit() { return launch->units.try_emplace(current_core->index, launch->memory).first->second; }
Followed& own_block() { return *launch->running[current_core->index]; }

// Loads take longer well before HBM is full. Once it is, the timeline's own bound applies.
double slowing_by_load(double fetched, double cycles) {
    static const double rate = figure("hbm_gb_per_s") * 1e3 / figure("clock_mhz"), most = figure("simt.loaded_slowing");
    const double load = std::min(1.0, fetched / (rate * cycles));
    return most * load * load;
}

void charge_block(const Outcome& outcome, double began) {
    SimtUnit& unit = own_unit();
    const double cores = running_teams().size() * running_kernel().vectors;
    unit.wait(outcome.cycles * slowing_by_load(launch->memory.serve(outcome.traffic, cores), outcome.cycles));
    static const double first_access = figure("simt.first_access");
    if (!outcome.traffic.flows.empty() && launch->warm_cores.insert(current_core->index).second)
        unit.wait(first_access);
    unit.wait(std::max(0.0, launch->memory.queue_atomics(outcome.traffic) - unit.now()));
    const Call call(running_kernel().simt ? "a SIMT block" : "asc_vf_call");
    charge(Pipe::V, unit.now() - began);
}

void remember(Sample& sample, const Outcome& outcome) {
    if (sample.latest.size() == kBlocksRemembered) sample.latest.erase(sample.latest.begin());
    sample.latest.push_back(outcome);
    // An even number, so that the blocks that are followed do not keep step with a pattern of two or four.
    sample.to_skip = ((1ULL << std::min<uint64_t>(sample.steps / kStepsInSample, 20)) - 1) * 2;
    if (!sample.to_skip) return;
    sample.mean = {0, {}, outcome.ub_written};
    for (const Outcome& each : sample.latest) {
        sample.mean.cycles += each.cycles / sample.latest.size();
        sample.mean.traffic.add(each.traffic, 1.0 / sample.latest.size());
    }
}

void give_stores(Followed& block) {
    const Range given = std::exchange(block.given, {});
    if (given.begin) give_values(given.begin, given.end - given.begin);
}

// A page's values are fetched before it is written too, so that a copy that was put off cannot undo a store.
void keep_values(Followed& block, Touch touch, const uint8_t* data, uint64_t bytes) {
    const uint64_t offset = arena_offset(data);
    for (uint64_t page = offset / kPageBytes; page * kPageBytes < offset + bytes; ++page) {
        uint64_t& needed = block.pages_needed[page * 0x9E3779B97F4A7C15ULL >> 58];
        if (std::exchange(needed, page) != page) need_values(arena + page * kPageBytes, kPageBytes);
    }
    if (touch == Touch::Read) return;
    if (locate(data) == Space::UB) {
        Range& written = block.outcome.ub_written;
        written = {written.begin ? std::min(written.begin, data) : data, std::max(written.end, data + bytes)};
    }
    if (data != block.given.end) give_stores(block), block.given.begin = data;
    block.given.end = data + bytes;
}

void skip_stores(const Outcome& outcome) {
    for (const Flow& flow : outcome.traffic.flows) {
        if (flow.writes && launch->incomplete.insert(flow.data).second) skip_values(flow.data, flow.bytes);
    }
    const auto [begin, end] = outcome.ub_written;
    if (!begin) return;
    const int64_t offset = begin - base_of(core_holding(begin), Space::UB);
    skip_values(base_of(current_core->index, Space::UB) + offset, end - begin);
}

}  // namespace

bool extrapolate_block(const void* function, uint32_t threads) {
    if (!launch) launch = new Launch;
    Sample& sample = launch->samples[{function, threads}];
    if (!is_dry || launch->follows_all || !sample.to_skip) return false;
    --sample.to_skip;
    note_extrapolated("a sample of the SIMT blocks was followed, and the rest are taken to be like them");
    skip_stores(sample.mean);
    const double began = own_unit().now();
    own_unit().wait(sample.mean.cycles);
    charge_block(sample.mean, began);
    return true;
}

void begin_block(simt::Block& block, const void* function) {
    npuemu_counts_operations = true;
    if (launch->spare.empty()) launch->spare.push_back(std::make_unique<Followed>());
    launch->running.resize(std::max<size_t>(launch->running.size(), current_core->index + 1));
    launch->running[current_core->index] = std::move(launch->spare.back());
    launch->spare.pop_back();
    Followed& own = own_block();
    const uint32_t threads = block.threads.size();
    own.sample = &launch->samples[{function, threads}];
    own.sample->steps += threads * kStepsToStartThread;
    own.began = own_unit().now();
    own.outcome = {};
    own.scout = nullptr;
    own.may_park = true;
    own.was_cut = false;
    own.pages_needed.fill(UINT64_MAX);
    own.trails.resize(threads);
    for (uint32_t rank = 0; rank < threads; ++rank) {
        own.trails[rank].room = kMostStepsKept / threads;
        block.threads[rank].trail = &own.trails[rank];
    }
    if (threads > simt::kMostThreads / 2)
        note_blind("SIMT blocks of over 1,024 threads leave each 16 registers, and spills are not timed");
}

void time_access(Touch touch, bool synchronises, const void* address, uint64_t bytes, bool is_packed) {
    if (is_dry) keep_values(own_block(), touch, static_cast<const uint8_t*>(address), bytes);
    const Step::Kind load = synchronises ? Step::UncachedLoad : Step::Load;
    const Step::Kind kind = touch == Touch::Read ? load : touch == Touch::Write ? Step::Store : Step::Atomic;
    // The host's compiler says that a structure is less aligned than it is long, and not by how much.
    const uint64_t whole = std::min(bytes & -bytes, kWidestAccess);
    const bool is_split = is_packed && whole == bytes && whole > 1;
    if (is_split && !std::exchange(launch->has_split, true))
        note_blind("SIMT code moves a structure that is not aligned to its size, which is taken to go in two halves");
    const uint8_t width = is_split ? whole / 2 : whole;
    const uint16_t kept = std::min<uint64_t>(bytes, UINT16_MAX);
    simt::current_thread->trail->add({reinterpret_cast<uintptr_t>(address), 0, kept, width, kind});
}

bool park() {
    const simt::Thread& thread = *simt::current_thread;
    if (thread.trail->count < kRoomsBeforeParking * thread.trail->room) return false;
    Followed& own = own_block();
    Trail* first = thread.trail - thread.rank % simt::kLanes;
    if (!own.scout) own.scout = first;
    return first->is_parked = first != own.scout && own.may_park && !launch->follows_all;
}

void end_parking(bool resumes) {
    Followed& own = own_block();
    const Trail* end = std::min<const Trail*>(own.scout + simt::kLanes, &own.trails.back() + 1);
    uint64_t longest = 0;
    for (const Trail* lane = own.scout; lane < end; ++lane) longest = std::max(longest, lane->count);
    for (Trail& trail : own.trails) {
        if (std::exchange(trail.is_parked, false) && !resumes) trail.count = longest;
    }
    own.may_park = false;
    own.was_cut = !resumes;
}

void time_barrier() {
    Followed& own = own_block();
    const uint32_t threads = own.trails.size();
    launch->warps.resize((threads + simt::kLanes - 1) / simt::kLanes);
    double taken = 0, kept = 0;  // By the warps that had no room for all their steps.
    for (uint32_t first = 0; first < threads; first += simt::kLanes) {
        const uint32_t count = std::min(simt::kLanes, threads - first);
        join_lanes(&own.trails[first], count, launch->warps[first / simt::kLanes]);
        uint64_t longest = 0;
        for (uint32_t rank = first; rank < first + count; ++rank) {
            Trail& trail = own.trails[rank];
            longest = std::max(longest, trail.count);
            own.sample->steps += std::exchange(trail.count, 0);
            trail.steps.clear();
        }
        if (longest > own.trails[first].room) taken += longest, kept += own.trails[first].room;
    }
    if (kept) note_extrapolated("long SIMT threads are taken to go on at the rate at which they began");
    uint64_t ub_in_use = running_configuration().dynamic_ub;
    for (const Variable& each : static_variables()) ub_in_use += each.space == Space::UB ? each.bytes : 0;
    SimtUnit& unit = own_unit();
    if (unit.now() == own.began) unit.start(ub_in_use);
    unit.run(launch->warps, kept ? taken / kept : 1, own.outcome.traffic);
}

void end_block() {
    time_barrier();
    Followed& own = own_block();
    give_stores(own);
    if (own.was_cut) skip_stores(own.outcome);
    own.outcome.cycles = own_unit().now() - own.began;
    if (is_dry) remember(*own.sample, own.outcome);
    // Other cores may run during the charge, and must find this block's sample and its room.
    const Outcome outcome = std::move(own.outcome);
    launch->spare.push_back(std::move(launch->running[current_core->index]));
    charge_block(outcome, own.began);
}

void follow_every_block() {
    launch->follows_all = true;
    note_blind("the time for which SIMT blocks wait for each other is not modelled");
}

void retire_blocks() { delete std::exchange(launch, nullptr); }

}  // namespace npuemu::timing

// Host code may call a function that threads call too.
uint32_t npuemu::simt::record_statement(uint32_t position, uint64_t statement, uint32_t) {
    if (current_thread) current_thread->trail->add({statement, position, 0, 0, timing::Step::Statement});
    return 0;
}
