// How long copies, products and scalar accesses take.
#include <utility>

#include "machine/cube.h"
#include "machine/hazards.h"
#include "npuemu/transfers.h"
#include "timing/figures.h"
#include "timing/hooks.h"
#include "timing/pipes.h"
#include "timing/vector.h"

namespace npuemu::timing {
namespace {

constexpr size_t kMostLandings = 32;
constexpr int64_t kScalarLineBytes = 64;

bool in_results = false;

// A copy goes at the pace of the core's port, or of its requests. Fewer of either are in flight while they miss L2.
Operation global_copy(Core& core, bool writes) {
    Demand& traffic = time_of(core).traffic;
    apply_habit(traffic, cheap_site(core));
    const double missed = traffic.miss_share(), port = core.identity.is_cube ? figures.cube_port : figures.vector_port;
    const double streaming = (traffic.port_bytes - traffic.fetched) / port + traffic.fetched / figures.miss_port;
    const double asking = traffic.requests * (figures.request + missed * (figures.missed_request - figures.request));
    const double reading = figures.l2_latency + missed * (figures.hbm_latency - figures.l2_latency);
    return {figures.copy_setup, std::max(streaming, asking), writes ? figures.store_latency : reading, true};
}

void add_traffic(Core& core, const Footprint& side, bool writes, int64_t bytes, int64_t all_bytes) {
    Demand& traffic = time_of(core).traffic;
    const bool past_l2 = writes ? side.operand().writes_past_l2 : side.operand().reads_past_l2;
    const double before = traffic.requests;
    side.for_each_run([&](const uint8_t* run, int64_t count) { touch_l2(traffic, run, count, writes, past_l2); });
    totals.steps += side.runs() / 16;
    // Bursts that lie end to end are still asked for one by one. Anything shorter is a part of one.
    if (bytes > kBlockBytes && !in_results) traffic.requests = std::max(traffic.requests, before + all_bytes / bytes);
}

void note_landing(CoreTime& time, const uint8_t* begin, const uint8_t* end, double at) {
    std::vector<Landing>& all = time.landings;
    if (!all.empty() && at == 0 && all.back().at == 0 && begin >= all.back().begin && begin <= all.back().end)
        return void(all.back().end = std::max(all.back().end, end));
    const auto covered = [&](const Landing& each) { return each.begin >= begin && each.end <= end; };
    all.erase(std::remove_if(all.begin(), all.end(), covered), all.end());
    if (all.size() == kMostLandings) all.erase(all.begin());
    all.push_back({begin, end, at});
}

// With --cce-auto-sync the compiler makes a scalar load wait for the pipe that wrote its place.
void await_writer(Core& core, const uint8_t* address) {
    CoreTime& time = time_of(core);
    for (auto each = time.landings.rbegin(); each != time.landings.rend(); ++each) {
        if (each->begin <= address && address < each->end)
            return stall(core, Pipe::S, each->at, static_cast<uint8_t>(Pipe::MTE2));
    }
    stall(core, Pipe::S, time.of(Pipe::V).done + figures.flag_latency, static_cast<uint8_t>(Pipe::V));
}

// The scalar pipe has a cache of its own, which atomic accesses go past.
void reach_global(Core& core, Touch touch, const void* address, int64_t bytes) {
    CoreTime& time = time_of(core);
    if (time.cached_lines.empty()) time.cached_lines.resize(figures.scalar_cache_bytes / kScalarLineBytes);
    const uint32_t line = arena_offset(address) / kScalarLineBytes;
    // A hash stands for the cache's ways, so that arrays a power of two apart do not always collide.
    uint32_t& held = time.cached_lines[(line + (line >> 9) * 0x9E3779B1U / 65536) % time.cached_lines.size()];
    if (touch != Touch::Atomic && std::exchange(held, line) == line) return;
    keep_pace(time.scalar());
    Demand traffic;
    touch_l2(traffic, address, bytes, false, false);
    apply_habit(traffic, cheap_site(core));
    const double latency = figures.l2_latency + traffic.miss_share() * (figures.hbm_latency - figures.l2_latency);
    stall(core, Pipe::S, serve(traffic, time.scalar(), 1) + latency, kGlobalMemory);
}

// Loads that walk through an array overlap. Any other is taken to wait for the arithmetic that gives its address.
double lookup_cycles(CoreTime& time, const uint8_t* data, int64_t bytes) {
    const auto walk = std::find(time.walks.begin(), time.walks.end() - 1, data);
    const bool goes_on = *walk == data;
    std::rotate(time.walks.begin(), walk, walk + 1);
    time.walks[0] = data + bytes;
    return goes_on ? 0 : figures.scalar_lookup;
}

double macs_in_cycle(DType type) {
    static const double wide = figure("cube_macs.float32"), half = figure("cube_macs.float16"),
                        bytes = figure("cube_macs.int8");
    if (type == DType::F32) return settings().control & kHf32 ? half / 2 : wide;
    return bits_in(type) == 16 ? half : bytes * 8 / bits_in(type);
}

}  // namespace

void time_move(Pipe pipe, const Footprint& to, const Footprint* from, int64_t bytes, const Axes& axes) {
    if (pipe == Pipe::V || pipe == Pipe::S || pipe == Pipe::M) return;
    Core& core = running_core();
    const Space into = to.operand().space(), out_of = from ? from->operand().space() : Space::Scratch;
    int64_t all_bytes = bytes;
    for (int axis = 0; axis < axes.count; ++axis) all_bytes *= axes.each[axis].count;
    // Padding that repeats a burst's first element reads nothing more.
    const bool pads = bytes < kBlockBytes && axes.count && axes.each[0].src_stride == 0 && to.run_bytes() < kBlockBytes;
    const bool reads = out_of == Space::GM && !pads, writes = into == Space::GM;
    if (reads && !in_results) keep_pace(std::max(time_of(core).scalar(), time_of(core).of(pipe).free));
    // An atomic copy reads what it changes.
    if (writes && special_registers<DmaAtomic>().op != DmaAtomic::Op::None) {
        add_traffic(core, to, false, bytes, all_bytes);
        time_of(core).traffic.bytes -= to.run_bytes() * to.runs();
    }
    if (reads || writes) add_traffic(core, writes ? to : *from, writes, bytes, all_bytes);
    if (in_results || into == Space::Scratch) return;

    Operation operation{figures.local_setup, 0, figures.local_latency, true};
    if (reads || writes) {
        operation = global_copy(core, writes);
        // Scattered elements enter UB one at a time.
        if (into == Space::UB && to.run_bytes() < kBlockBytes)
            operation.cycles = std::max<double>(operation.cycles, to.runs());
    } else if (into == Space::Bias || into == Space::Fixpipe) {
        operation.cycles = all_bytes / figures.table_rate;
    } else if (into == Space::UB || out_of == Space::UB) {
        operation.cycles = std::max<double>(all_bytes / figures.ub_l1_rate, from && !pads ? to.runs() : 0);
    } else {
        operation.cycles = all_bytes / figures.l0_rate;
    }
    const double done = perform(core, pipe, operation);
    if (into == Space::UB && pipe == Pipe::MTE2)
        note_landing(time_of(core), to.extent().first, to.extent().second, done);
}

void time_scales(int64_t bytes) {
    perform(running_core(), Pipe::MTE1, {figures.local_setup, bytes / figures.table_rate, figures.local_latency});
}

void time_scalar(Touch touch, const void* address, int64_t bytes) {
    const Space space = locate(address);
    if (space == Space::Scratch || space == Space::Host) return;
    Core& core = running_core();
    // A vector function's own scalars run in the vector unit.
    if (is_listing) list_scalar(touch == Touch::Write, address);
    if (!hazards.in_function()) {
        ++totals.steps;
        const auto* data = static_cast<const uint8_t*>(address);
        if (space == Space::GM) {
            reach_global(core, touch, address, bytes);
        } else if (touch == Touch::Write) {
            note_landing(time_of(core), data, data + bytes, 0);
        } else if (running_kernel().auto_sync) {
            await_writer(core, data);
        }
        spend_scalar(figures.scalar_access + (touch == Touch::Write ? 0 : lookup_cycles(time_of(core), data, bytes)));
    }
    if (!is_dry) return;
    if (touch != Touch::Write && !need_values(address, bytes))
        note_blind("values that a scalar reads, and the dry run did not compute");
    if (touch != Touch::Read) give_values(address, bytes);
}

void time_product(const Product& product, const ProductMode& mode) {
    const double depth =
        round_up(mode.kind == ProductMode::Kind::Sparse ? product.k / 2 : product.k, line_length(product.a_type));
    const double macs = depth * round_up(product.m, kFractalRows) * round_up(product.n, kFractalRows);
    totals.macs[static_cast<int>(product.a_type)] += weight * product.m * product.n * product.k;
    perform(running_core(), Pipe::M, {figures.mmad_setup, macs / macs_in_cycle(product.a_type), figures.mmad_latency});
}

void begin_results() { in_results = true; }

// The rates are those of the API reference's appendix. Each vector core's UB has a path of its own.
void time_results(Space destination, const Drain& drain) {
    in_results = false;
    Core& core = running_core();
    const double results = drain.rows * round_up(drain.columns, kFractalRows);
    double cycles = std::max(results / figures.fixpipe_results, results * size_of(drain.to) / figures.fixpipe_rate);
    if (destination == Space::UB && drain.halving) cycles /= 2;
    if (drain.layout == ResultLayout::Columns && drain.src_row_stride > 1) cycles *= 4;
    Operation operation{figures.local_setup, 0, figures.local_latency, true};
    if (destination == Space::GM) operation = global_copy(core, true);
    operation.cycles = std::max(operation.cycles, cycles);
    perform(core, Pipe::FIX, operation);
}

}  // namespace npuemu::timing
