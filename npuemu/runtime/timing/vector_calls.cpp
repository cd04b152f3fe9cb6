#include "timing/vector_calls.h"

#include <algorithm>
#include <cstring>

#include "machine/register_memory.h"
#include "timing/pipes.h"
#include "timing/vector_recall.h"

namespace npuemu::timing {
namespace {

using vec::Vector;
using vec::Walk;

constexpr size_t kMostJoined = 16, kMostSources = 3, kMostWorks = 4;

// Beyond this many lanes, a dry run takes integers for data that steer nothing.
constexpr int64_t kMostRealLanes = 32 << 20;

// An operand in UB. It is absent with no bytes, and stays where it is with no step.
struct Stride {
    uint32_t offset, bytes;
    int32_t step, block_stride;

    bool operator==(const Stride& other) const { return !std::memcmp(this, &other, sizeof(Stride)); }
};

// The body of one call's loop.
struct Stage {
    Stride dst, sources[kMostSources];
    Work works[kMostWorks];
    uint32_t by_blocks;
};

// Calls that the compiler makes into one loop: those with an element count, of one length, with nothing between them.
struct Chain {
    std::vector<Stage> stages;
    std::vector<uint64_t> sites;
    const Core* core = nullptr;
    uint64_t key = 0, call = 0, steps = 0;
    int64_t repeats = 0;
    double cycles = 0;
} chain;

struct Fusion {
    bool is_forbidden = false;
};

int64_t real_lanes = 0;
bool has_floats_from_integers = false;

Stride stride_of(const Vector* vector, const Walk& walk, uint32_t bits = 0) {
    if (!vector || vector->kind == Vector::Kind::Absent || vector->kind == Vector::Kind::Scalar) return {};
    const uint32_t offset = ub_offset(vector->operand.data);
    if (vector->kind == Vector::Kind::Element) return {offset, size_of(vector->type), 0, 0};
    const uint32_t bytes = walk.lanes * (bits ? bits : bits_in(vector->type)) / 8;
    const int64_t step = vector->repeat_stride == Vector::kDense || bits ? bytes : vector->repeat_stride * kBlockBytes;
    return {offset, bytes, static_cast<int32_t>(step), static_cast<int32_t>(vector->block_stride)};
}

int64_t extent_of(const Stride& stride, const Walk& walk) {
    if (stride.block_stride == 1 && stride.step == static_cast<int32_t>(stride.bytes) && walk.count >= 0) {
        return walk.count * stride.bytes / walk.lanes;
    }
    const int64_t blocks = ceil_div(stride.bytes, kBlockBytes);
    return (walk.repeats - 1) * stride.step + (blocks - 1) * stride.block_stride * kBlockBytes +
           std::min(stride.bytes, kBlockBytes);
}

bool holds_indices(DType type) { return !is_float(type) && !is_complex(type) && size_of(type) >= 4; }

// A dry run computes with what may be indices or counts, and with floats once it has made some of those.
bool skips(const Walk& walk, const Vector& dst, int64_t bytes, std::initializer_list<const Vector*> sources) {
    if (!is_dry) return false;
    const auto is_given = [](const Vector* each) { return each && each->operand.data; };
    const auto has_indices = [&](const Vector* each) { return is_given(each) && holds_indices(each->type); };
    const auto is_known = [&](const Vector* each) {
        return !is_given(each) || need_values(each->operand.data, extent_of(stride_of(each, walk), walk));
    };
    const bool reads_indices = std::any_of(sources.begin(), sources.end(), has_indices);
    if ((reads_indices || holds_indices(dst.type) || has_floats_from_integers) && real_lanes < kMostRealLanes &&
        std::all_of(sources.begin(), sources.end(), is_known)) {
        has_floats_from_integers |= reads_indices && is_float(dst.type);
        real_lanes += walk.repeats * walk.lanes + kVectorBytes;
        return false;
    }
    skip_values(dst.operand.data, bytes);
    return true;
}

Reach reach_of(bool stores, const Stride& stride, int64_t repeat, bool by_blocks) {
    const uint32_t offset = stride.offset + repeat * stride.step;
    if (!by_blocks || stride.bytes <= kBlockBytes) return dense_reach(stores, offset, stride.bytes);
    return strided_reach(stores, offset, stride.block_stride, stride.bytes / kBlockBytes);
}

// What one stage stores or loads, a later one takes from its register. Only the last store to a place is kept.
void list_repeat(Listing& listing, const std::vector<Stage>& stages, int64_t repeat) {
    std::pair<Stride, Value> held[kMostJoined * (kMostSources + 1)];
    size_t count = 0;
    const Value mask = stages[0].by_blocks ? 0 : listing.add(kMakeMask, {}, false);
    for (auto stage = stages.begin(); stage != stages.end(); ++stage) {
        Value values[kMostSources] = {};
        for (size_t at = 0; at < kMostSources; ++at) {
            const Stride& source = stage->sources[at];
            if (!source.bytes || (repeat > 0 && !source.step && !source.block_stride)) continue;
            for (size_t each = 0; each < count; ++each)
                values[at] = held[each].first == source ? held[each].second : values[at];
            if (!values[at])
                held[count++] = {source, values[at] = listing.add(reach_of(false, source, repeat, stage->by_blocks))};
        }
        Value result = values[0];
        for (const Work& work : stage->works) {
            if (work.port != Port::Staged) result = listing.add(work, {result, values[1], values[2], mask});
        }
        held[count++] = {stage->dst, result};
        if (std::any_of(stage + 1, stages.end(), [&](const Stage& later) { return later.dst == stage->dst; })) continue;
        listing.add(reach_of(true, stage->dst, repeat, stage->by_blocks), {result, mask});
    }
}

void charge_stage(const Stage& stage, int64_t repeats, bool may_join) {
    Core& core = running_core();
    uint64_t site = 0, words[sizeof(Stage) / sizeof(uint64_t)];
    for (uintptr_t address : core.trace.returns) site = site * 31 + address;
    const bool joins = may_join && chain.core == &core && chain.steps == totals.steps && chain.repeats == repeats &&
                       chain.call == time_of(core).of(Pipe::V).open_call && chain.stages.size() < kMostJoined &&
                       std::find(chain.sites.begin(), chain.sites.end(), site) == chain.sites.end();
    if (!joins) chain.stages.clear(), chain.sites.clear(), chain.cycles = 0, chain.key = chain.repeats = repeats;
    chain.stages.push_back(stage);
    chain.sites.push_back(site);
    static_assert(sizeof words == sizeof stage);
    std::memcpy(words, &stage, sizeof stage);
    for (uint64_t word : words) chain.key = mixed(chain.key + 1, word);
    double& cycles = cycles_known_as(chain.key);
    if (cycles == 0) {
        Listing listing;
        for (int64_t repeat = 0; repeat < repeats; ++repeat) list_repeat(listing, chain.stages, repeat);
        cycles = listing.cycles();
    }
    // It continues, so that the pipe remembers the call until a flag comes between.
    perform(core, Pipe::V, {0, std::max(cycles - chain.cycles, 0.0), 0, true});
    chain.cycles = std::max(cycles, chain.cycles);
    chain.core = may_join ? &core : nullptr, chain.call = core.call_serial, chain.steps = totals.steps;
}

Stage stage_of(Stride dst, std::initializer_list<Work> works) {
    Stage stage{dst, {}, {}, false};
    std::fill_n(stage.works, kMostWorks, Work{Port::Staged});
    std::copy(works.begin(), works.end(), stage.works);
    return stage;
}

}  // namespace

bool time_lanes(const vec::Sweep& sweep, const Walk& walk, const Vector& dst,
                std::initializer_list<const Vector*> sources, std::initializer_list<Work> works, uint32_t result_bits) {
    Stage stage = stage_of(stride_of(&dst, walk, result_bits), works);
    std::transform(sources.begin(), sources.end(), stage.sources,
                   [&](const Vector* each) { return stride_of(each, walk); });
    // The C API gives its counts through the mask register.
    stage.by_blocks = !sweep.by_count && (walk.count < 0 || dst.repeat_stride != Vector::kDense);
    // Nothing joins across an element that is read from UB, which the call before may have written.
    const auto is_element = [](const Vector* each) { return each && each->kind == Vector::Kind::Element; };
    if (std::any_of(sources.begin(), sources.end(), is_element)) chain.core = nullptr;
    charge_stage(stage, walk.repeats, !stage.by_blocks && !core_state<Fusion>().is_forbidden);
    return walk.repeats > 0 && skips(walk, dst, extent_of(stage.dst, walk), sources);
}

bool time_folds(const Walk& walk, const Vector& dst, const Vector& src, Work work, uint32_t result_bytes,
                int64_t dst_stride) {
    Stage stage = stage_of(
        {ub_offset(dst.operand.data), result_bytes, static_cast<int32_t>(dst_stride * result_bytes), 1}, {work});
    stage.sources[0] = stride_of(&src, walk);
    stage.by_blocks = true;
    charge_stage(stage, walk.repeats, false);
    return walk.repeats > 0 && skips(walk, dst, (walk.repeats - 1) * stage.dst.step + result_bytes, {&src});
}

// A long sum folds each repeat into scratch, and then those. The rest keep a running value, and fold it once.
bool time_reduction(const Walk& walk, const Vector& dst, const Vector& src, bool sums, bool with_index) {
    double& cycles =
        cycles_known_as(mixed(mixed(~0ULL, walk.repeats), static_cast<int>(src.type) << 2 | sums << 1 | with_index));
    if (cycles == 0) {
        Listing listing;
        const Op op = sums ? Op::Add : Op::Max;
        const Work fold = work_of_fold(op, src.type, kVectorBytes);
        const auto load = [&](int64_t repeat) {
            return listing.add(dense_reach(false, repeat * kVectorBytes, kVectorBytes));
        };
        const auto store = [&](Value value) { listing.add(dense_reach(true, 0, 1), {listing.add(fold, {value})}); };
        int64_t repeats = walk.repeats;
        for (; (sums || with_index) && repeats > 4; repeats = ceil_div(repeats, walk.lanes)) {
            for (int64_t repeat = 0; repeat < repeats; ++repeat) store(load(repeat));
            listing.add_barrier(kAfterStores | kBeforeLoads);
        }
        Value total = load(0);
        for (int64_t repeat = 1; repeat < repeats; ++repeat) {
            total = listing.add(kMove, {listing.add(work_of(op, src.type), {total, load(repeat)}), total});
        }
        store(total);
        cycles = listing.cycles();
    }
    charge(Pipe::V, cycles);
    return skips(walk, dst, size_of(dst.type) << with_index, {&src});
}

// The first and the last whole repeat stand for all.
bool time_indexed(const Walk& walk, const Vector& dst, const Vector& offsets, uint32_t width, bool scatters) {
    if (walk.repeats == 0) return false;
    vec::require_in_ub("the offset tensor", offsets.operand);
    const int64_t used = walk.count < 0 ? walk.repeats * walk.lanes : walk.count;
    const bool is_true = !is_dry || need_values(offsets.operand.data, 4 * used);
    if (!is_true) note_blind("the bank conflicts of a gather or scatter whose indices come from skipped arithmetic");
    double cycles = 0;
    for (int64_t repeat : {int64_t{0}, std::max<int64_t>(walk.whole - 1, 0)}) {
        const uint32_t* first = reinterpret_cast<const uint32_t*>(offsets.operand.data) + repeat * walk.lanes;
        const uint32_t count = is_true ? std::min<int64_t>(walk.lanes, used) : 0;
        const Reach reach = width == kBlockBytes ? block_reach(false, first, count)
                                                 : lane_reach(scatters, first, count, std::max(width, 2U));
        cycles += (std::max<double>(reach.cycles, walk.lanes / 32) + 1) * walk.repeats / 2;
    }
    time_pass(cycles);
    if (!is_dry || (is_true && holds_indices(dst.type))) return false;
    skip_values(dst.operand.data, scatters && dst.operand.end ? dst.operand.end - dst.operand.data : used * width);
    return true;
}

void time_pass(double cycles) {
    const VectorFigures& figures = vector_figures();
    charge(Pipe::V, figures.launch + figures.latency[static_cast<int>(Latency::Load)] + figures.to_store +
                        figures.store + cycles);
}

bool time_pass(double cycles, const Vector& dst, int64_t bytes) {
    time_pass(cycles);
    if (!is_dry || holds_indices(dst.type)) return false;
    return skip_values(dst.operand.data, bytes), true;
}

void time_sort(int64_t records, int64_t runs) {
    time_pass(records / vector_figures().sorted_lanes);
    if (runs > 1) time_sort(records, ceil_div(runs, vec::kMergedLists));
}

// Each half of a list is one access, with whatever conflicts its addresses have.
void time_transposition(const vec::BlockList& dst, const vec::BlockList& src, int64_t repeats) {
    uint32_t cycles[2] = {};
    for (const bool stores : {false, true}) {
        uint32_t offsets[vec::kListedBlocks];
        for (int at = 0; at < vec::kListedBlocks; ++at) offsets[at] = ub_offset((stores ? dst : src).blocks[at].data);
        for (uint32_t first : {0U, kVectorBlocks})
            cycles[stores] += block_reach(stores, offsets + first, kVectorBlocks).cycles;
    }
    time_pass(std::max(cycles[0], cycles[1]) * repeats);
}

// A dry run keeps no marks, and the calls that it runs must not take their operands for unwritten.
bool read_values(const void* address, int64_t bytes) {
    if (bytes <= 0 || locate(address) != Space::UB || bytes > capacity_of(Space::UB)) return true;
    std::memset(marks_of(address), kDefined, bytes);
    return need_values(address, bytes);
}

void touch_values(bool writes, const void* address, int64_t bytes) {
    static const Core* core;
    static uint64_t spoilt_call;
    if (!writes) {
        if (!read_values(address, bytes)) core = current_core, spoilt_call = current_core->call_serial;
        return;
    }
    give_values(address, bytes);
    if (core == current_core && spoilt_call == core->call_serial) skip_values(address, bytes);
}

}  // namespace npuemu::timing

void npuemu::forbid_fusion() {
    if (timing::is_on) core_state<timing::Fusion>().is_forbidden = true;
}
