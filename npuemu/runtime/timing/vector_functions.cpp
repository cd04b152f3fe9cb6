// Lists a vector function as it runs.
#include <algorithm>
#include <cstring>

#include "machine/predicate.h"
#include "machine/register_memory.h"
#include "timing/pipes.h"
#include "timing/vector.h"
#include "timing/vector_calls.h"
#include "timing/vector_recall.h"

namespace npuemu::timing {
namespace {

// A function that is run counts towards how much of a launch is followed.
constexpr uint32_t kInstructionsInStep = 8;

struct Running {
    const Known* recalled = nullptr;
    bool is_timed = false, is_to_remember = false, has_floats = false, has_integers = false;
};

Running running;
Listing listing;
uint32_t makers_before = 0;  // So that a value from an earlier function is known as one.
std::vector<bool> is_nonsense;
std::vector<Run> written;

// An operation has at most two.
struct Result {
    uint32_t* maker;
    Value value;
} results[2];

uint8_t* own_ub() { return base_of(current_core->index, Space::UB); }
Value value_of(uint32_t maker) { return maker - makers_before <= listing.size() ? maker - makers_before : 0; }
uint32_t maker_of(Active active) { return active.is_mask ? static_cast<const Mask*>(active.lanes)->maker : 0; }

template <typename What>
Value list(What what, RegisterStep::Sources makers, bool fills_register, bool reads_nonsense = false) {
    Value from[4] = {};
    std::transform(makers.begin(), makers.end(), from, value_of);
    const Value value = Staging::depth ? listing.add(Work{Port::Staged}, {from[0], from[1], from[2], from[3]}, false)
                                       : listing.add(what, {from[0], from[1], from[2], from[3]}, fills_register);
    if (!is_dry) return value;
    if (value >= is_nonsense.size()) is_nonsense.resize(2 * value);
    is_nonsense[value] = reads_nonsense || std::any_of(from, from + 4, [](Value each) { return is_nonsense[each]; });
    return value;
}

// What is left of `bytes` bytes at `address` inside the core's UB.
int64_t clipped(const void* address, int64_t bytes) {
    const uint64_t offset = static_cast<const uint8_t*>(address) - own_ub(), capacity = capacity_of(Space::UB);
    return offset < capacity ? std::min<int64_t>(bytes, capacity - offset) : 0;
}

bool reads_nonsense(const void* src, int64_t bytes) {
    return is_dry && (bytes = clipped(src, bytes)) > 0 && !read_values(src, bytes);
}

void note_written(void* dst, int64_t bytes, Value store) {
    if (!is_dry || (bytes = clipped(dst, bytes)) <= 0) return;
    give_values(dst, bytes);
    if (is_nonsense[store]) skip_values(dst, bytes);
    const Run run{ub_offset(dst), static_cast<uint32_t>(ub_offset(dst) + bytes)};
    !written.empty() && written.back().end == run.begin ? void(written.back().end = run.end) : written.push_back(run);
}

}  // namespace

bool is_listing = false;

bool begin_function() {
    running = {};
    if (!current_core || on_cube()) return false;
    makers_before += listing.size();
    listing.clear();
    written.clear();
    if (is_nonsense.empty()) is_nonsense.resize(1);
    running.is_timed = is_listing = true;
    return is_dry;
}

void end_function() {
    if (!running.is_timed) return;
    is_listing = false;
    const Call call("vector function");
    if (running.recalled) {
        for (const Run run : running.recalled->written) skip_values(own_ub() + run.begin, run.end - run.begin);
        return charge(Pipe::V, running.recalled->cycles);
    }
    totals.steps += listing.size() / kInstructionsInStep;
    const uint64_t fingerprint = listing.fingerprint();
    double& cycles = cycles_known_as(fingerprint);
    if (cycles == 0) cycles = listing.cycles();
    if (running.is_to_remember)
        remember({cycles, fingerprint, written, running.has_integers && !running.has_floats, {}});
    charge(Pipe::V, cycles);
}

void list_barrier(npuemu::Traffic earlier, npuemu::Traffic later) {
    using Kind = npuemu::Traffic;
    const auto has = [](Kind given, Kind kind) { return given == kind || given == Kind::Vector; };
    listing.add_barrier(has(earlier, Kind::VectorLoads) * kAfterLoads |
                        has(earlier, Kind::VectorStores) * kAfterStores | has(later, Kind::VectorLoads) * kBeforeLoads |
                        has(later, Kind::VectorStores) * kBeforeStores);
}

void list_scalar(bool writes, const void* address) {
    running.is_to_remember = false;
    list(dense_reach(writes, ub_offset(address), 1), {}, false);
}

void RegisterStep::result(uint32_t& maker, Value value) {
    is_open_ = true, is_listing = false;
    results[results_++] = {&maker, value};
}

void RegisterStep::close() {
    for (uint32_t at = 0; at < results_; ++at) *results[at].maker = makers_before + results[at].value;
    is_listing = true;
}

void RegisterStep::compute(Work work, Register& dst, Sources sources) { result(dst.maker, list(work, sources, true)); }
void RegisterStep::compute(Work work, Mask& dst, Sources sources) { result(dst.maker, list(work, sources, false)); }

void RegisterStep::compute_two(Work work, Register& first, Register& second, Sources sources) {
    for (Register* dst : {&first, &second}) compute(work, *dst, sources);
}

void RegisterStep::compute_two(Work work, Mask& first, Mask& second, Sources sources) {
    compute(work, first, sources);
    result(second.maker, results[0].value);
}

void RegisterStep::carry(Register& dst, Mask& carry, Sources sources) {
    compute(work_of(Op::Add, DType::U32), dst, sources);
    compute(Work{Port::Staged}, carry, {makers_before + results[0].value});
}

void RegisterStep::lanewise(Op op, DType type, Active active, Register& dst, const Register& a, const Register* b,
                            const Register* c) {
    if (op != Op::Copy) (is_float(type) ? running.has_floats : running.has_integers) = true;
    const uint32_t mask = maker_of(active);
    Value value;
    if (op == Op::Copy) {
        // A staged source with a maker is one lane, sent to all.
        const bool spreads = !active.merge && listing.is_staged_from_register(value_of(a.maker));
        value = list(spreads ? kShuffle : kMove, {a.maker, mask, active.merge ? dst.maker : 0}, true);
    } else {
        const Work work = work_of(op, type, active.subnormals, active.refined);
        value = list(work, {a.maker, b ? b->maker : 0, c ? c->maker : 0, mask}, true);
        // The instructions only zero, so merging takes a move too.
        if (active.merge) value = list(kMove, {makers_before + value, dst.maker, mask}, true);
    }
    result(dst.maker, value);
}

void RegisterStep::convert(const Conversion& conversion, Active active, Register& dst, const Register& src) {
    compute(work_of_cast(conversion.to, conversion.from), dst, {src.maker, maker_of(active)});
}

void RegisterStep::count(DType type, Register& dst) {
    running.has_integers = true;
    compute(work_of(Op::Add, type), dst, {});
}

void RegisterStep::squeeze(bool counted, Register& dst, Sources sources) {
    compute(kSqueeze, dst, sources);
    if (!counted) return;
    // Scalar code reads the count.
    running.is_to_remember = false;
    if (is_dry && is_nonsense[results[0].value]) note_blind("a Squeeze whose count comes from skipped arithmetic");
}

void RegisterStep::load(Register& dst, const void* src, uint32_t bytes, Register* second) {
    const bool nonsense = reads_nonsense(src, bytes);
    Reach reach = dense_reach(false, ub_offset(src), bytes);
    if (bytes > kVectorBytes) reach.port = Port::SoleLoad;
    result(dst.maker, list(reach, {}, true, nonsense));
    if (second) result(second->maker, list(Reach{Port::Load, 1, 0}, {}, true, nonsense));
}

void RegisterStep::load(Mask& dst, const void* src, uint32_t bytes) {
    result(dst.maker, list(dense_reach(false, ub_offset(src), bytes), {}, false, reads_nonsense(src, bytes)));
}

void RegisterStep::load_unaligned(Register* dst, const void* src, bool alone) {
    if (alone) list(Work{Port::Realign}, {}, false), list(dense_reach(false, ub_offset(src), 1), {}, false);
    if (dst) load(*dst, src, kVectorBytes);
}

void RegisterStep::store_unaligned(void* dst, uint32_t bytes, const Register* src, bool alone) {
    if (src) store(dst, bytes, {src->maker});
    if (alone) list(Work{Port::Realign}, {}, false), store(dst, 0, {src ? src->maker : 0});
}

void RegisterStep::load_blocks(Register& dst, const void* src, int32_t stride, const Mask& lanes) {
    uint32_t offsets[kVectorBlocks], count = 0;
    bool nonsense = false;
    for (int32_t block = 0; block < static_cast<int32_t>(kVectorBlocks); ++block) {
        if (!reinterpret_cast<const uint32_t*>(lanes.bits)[block]) continue;
        const uint8_t* address = static_cast<const uint8_t*>(src) + int64_t{block} * stride * kBlockBytes;
        offsets[count++] = ub_offset(address);
        nonsense |= reads_nonsense(address, kBlockBytes);
    }
    result(dst.maker, list(block_reach(false, offsets, count), {lanes.maker}, true, nonsense));
}

void RegisterStep::store(void* dst, uint32_t bytes, Sources sources) {
    is_open_ = true, is_listing = false;
    for (uint32_t done = 0; done == 0 || done < bytes; done += kVectorBytes) {
        const uint32_t part = std::min(bytes - done, kVectorBytes);
        const Value value = list(dense_reach(true, ub_offset(dst) + done, part), sources, false);
        note_written(static_cast<uint8_t*>(dst) + done, part, value);
    }
}

void RegisterStep::store_lanes(void* dst, const Register& src, uint32_t width, uint32_t kept, const Mask& lanes,
                               int32_t stride) {
    uint32_t end = kVectorBytes;
    const Predicate bytes = active_bytes(lanes, width);
    for (uint32_t word = kPredicateWords; word-- > 0 && end == 64 * (word + 1);) {
        end -= bytes.bits[word] ? __builtin_clzll(bytes.bits[word]) : 64;
    }
    if (stride == 1) return store(dst, end / width * kept, {src.maker, lanes.maker});
    is_open_ = true, is_listing = false;
    uint32_t offsets[kVectorBlocks], count = 0;
    for (int32_t block = 0; block < static_cast<int32_t>(kVectorBlocks); ++block) {
        if (reinterpret_cast<const uint32_t*>(bytes.bits)[block])
            offsets[count++] = ub_offset(dst) + block * stride * kBlockBytes;
    }
    const Value value = list(block_reach(true, offsets, count), {src.maker, lanes.maker}, false);
    for (uint32_t at = 0; at < count; ++at) note_written(own_ub() + offsets[at], kBlockBytes, value);
}

bool RegisterStep::index(Register* loaded, const Register& values, const void* base, const Register& index,
                         const Indexing& indexing, const Mask& lanes) {
    const bool is_true = !is_dry || !is_nonsense[value_of(index.maker)], by_block = indexing.lane_bytes == kBlockBytes;
    if (!is_true) note_blind("the bank conflicts of a gather or scatter whose indices come from skipped arithmetic");
    uint32_t offsets[kVectorBytes], count = 0;
    for (uint32_t lane = 0; lane < kVectorBytes / indexing.lane_bytes; ++lane) {
        if (by_block ? !reinterpret_cast<const uint32_t*>(lanes.bits)[lane] : !test(lanes, lane * indexing.lane_bytes))
            continue;
        uint32_t position = 0;
        std::memcpy(&position, index.data + lane * indexing.index_bytes, std::min(indexing.index_bytes, 4U));
        offsets[count++] = ub_offset(base) + (is_true ? position * indexing.scale : lane * indexing.bytes);
    }
    const auto [lowest, highest] = std::minmax_element(offsets, offsets + count);
    const bool nonsense =
        !is_true || (loaded && count && reads_nonsense(own_ub() + *lowest, *highest - *lowest + indexing.bytes));
    const Reach reach =
        by_block ? block_reach(!loaded, offsets, count) : lane_reach(!loaded, offsets, count, indexing.lane_bytes);
    const Value value = list(reach, {index.maker, lanes.maker, loaded ? 0 : values.maker}, true, nonsense);
    is_open_ = true, is_listing = false;
    if (loaded) result(loaded->maker, value);
    for (uint32_t at = 0; !loaded && at < count; ++at) note_written(own_ub() + offsets[at], indexing.bytes, value);
    return is_true;
}

}  // namespace npuemu::timing

namespace npuemu {

bool VectorFunction::recall(const void* site, std::initializer_list<VectorArgument> arguments) {
    using timing::running;
    running.is_to_remember = timing::take_arguments(arguments);
    if (running.is_to_remember) running.recalled = timing::look_up(site);
    return running.recalled;
}

VectorLoop::VectorLoop(uint32_t factor) {
    if (timing::is_listing) timing::listing.begin_loop(factor);
}

VectorLoop::~VectorLoop() {
    if (timing::is_listing) timing::listing.end_loop();
}

void VectorLoop::turn() const {
    if (timing::is_listing) timing::listing.begin_turn();
}

}  // namespace npuemu
