#include <cmath>
#include <utility>

#include "timing/figures.h"
#include "timing/hooks.h"
#include "timing/pipes.h"

namespace npuemu::timing {
namespace {

constexpr size_t kSpansInWindow = 250, kVisitsWatched = 256;

void keep_span(const Core& core, const Span& span) {
    std::vector<std::vector<Span>>& windows = time_of(core).spans;
    const size_t window = windows[0].size() < kSpansInWindow ? 0 : std::ilogb(span.start + 2);
    if (window >= windows.size()) windows.resize(window + 1);
    if (windows[window].size() < kSpansInWindow) windows[window].push_back(span);
}

void spend(CoreTime& time, double cycles) {
    time.scalar() += cycles;
    time.of(Pipe::S).busy += cycles;
}

// A launch starts with no code in the core's cache. Later on, such misses are too small a share to look for.
void fetch_code(const Core& core, CoreTime& time) {
    if (time.visits == kVisitsWatched) return;
    ++time.visits;
    if (time.visited.insert(cheap_site(core)).second) spend(time, figures.first_visit);
}

// The scalar pipe stands still while the queue is full. Returns the instruction's place, which takes its start.
double& enqueue(CoreTime& time, PipeTime& pipe, double cycles) {
    const double oldest = pipe.starts[(pipe.issued - static_cast<uint32_t>(figures.queue_depth)) % kDeepestQueue];
    time.scalar() = std::max(time.scalar(), oldest);
    spend(time, cycles);
    pipe.free = std::max(pipe.free, time.scalar());
    return pipe.starts[pipe.issued++ % kDeepestQueue];
}

}  // namespace

std::vector<CoreTime>& core_times = *new std::vector<CoreTime>;
Totals totals;
uint32_t launches = 0;

double CoreTime::end() const {
    double last = 0;
    for (const PipeTime& pipe : pipes) last = std::max({last, pipe.free, pipe.done});
    return last;
}

double perform(Core& core, Pipe pipe, const Operation& operation) {
    CoreTime& time = time_of(core);
    PipeTime& own = time.of(pipe);
    ++totals.steps;
    fetch_code(core, time);
    const bool is_new = !operation.continues || own.open_call != core.call_serial;
    if (is_new && pipe != Pipe::S) {
        double& place = enqueue(time, own, figures.issue);
        place = own.free;
    }
    own.open_call = operation.continues ? core.call_serial : 0;
    const double start = own.free, cycles = operation.cycles + (is_new ? operation.setup : 0);
    double end = start + cycles;
    if (time.traffic.port_bytes) end = serve(std::exchange(time.traffic, {}), start, cycles);
    if (is_new) own.began = start;
    own.free = end = std::max(end, own.trails);
    const double done = std::max(own.done, end + operation.latency);
    own.busy += done - std::max(start, own.done);
    own.done = done;
    if (!time.spans.empty()) {
        const char* name = operation.name ? operation.name : core.call_depth ? core.trace.call : name_of(pipe);
        keep_span(core, {pipe, name, cheap_site(core), start, done - start, false});
    }
    return done;
}

void charge(Pipe pipe, double cycles, const char* name) { perform(running_core(), pipe, {0, cycles, 0, false, name}); }

void spend_scalar(double cycles) { spend(time_of(running_core()), cycles); }

const char* name_of_cause(uint8_t cause) {
    static const char* const kNames[] = {"the cube core", "a vector core", "all cores", "global memory"};
    return cause < kPipes ? name_of(static_cast<Pipe>(cause)) : kNames[cause - kPipes];
}

void stall(Core& core, Pipe pipe, double until, uint8_t cause) {
    CoreTime& time = time_of(core);
    PipeTime& own = time.of(pipe);
    // While its own operations are in flight, a pipe is busy. Only a barrier counts that as a stall.
    const double from = cause == static_cast<uint8_t>(pipe) ? own.free : std::max(own.free, own.done);
    own.free = std::max(own.free, until);
    if (until <= from) return;
    const Site site = cheap_site(core);
    Stall& sum = time.stalls[uint64_t{site} << 16 | static_cast<int>(pipe) << 8 | cause];
    sum.cycles += until - from;
    ++sum.turns;
    if (!time.spans.empty()) keep_span(core, {pipe, name_of_cause(cause), site, from, until - from, true});
}

Stamp stamp_of(Core& core, Pipe pipe) {
    CoreTime& time = time_of(core);
    PipeTime& own = time.of(pipe);
    if (&core == current_core) spend(time, figures.flag_issue);
    own.open_call = 0;
    const double ended = std::max(own.free, time.scalar());
    return {std::max(ended, own.done), own.began, ended, static_cast<uint16_t>(core.index), pipe, launches};
}

void await(Core& core, Pipe pipe, const Stamp& stamp, bool by_fractal) {
    CoreTime& time = time_of(core);
    PipeTime& own = time.of(pipe);
    ++totals.steps;
    own.open_call = 0;
    fetch_code(core, time);
    double unqueued;
    double& place = pipe == Pipe::S || by_fractal ? unqueued : enqueue(time, own, figures.flag_issue);
    if (stamp.launch != launches) {
        // Nothing was signalled: this is a buffer's first use.
    } else if (by_fractal) {
        stall(core, pipe, stamp.began + figures.flag_latency, static_cast<uint8_t>(stamp.pipe));
        own.trails = std::max(own.trails, stamp.ended + figures.flag_latency);
    } else if (stamp.pipe == Pipe::All) {
        stall(core, pipe, stamp.done + figures.all_cores_latency, kAllCores);
    } else if (stamp.core != core.index) {
        stall(core, pipe, stamp.done + figures.cross_core_latency,
              stamp.core % kCoresInCluster ? kVectorCore : kCubeCore);
    } else {
        stall(core, pipe, stamp.done + figures.flag_latency, static_cast<uint8_t>(stamp.pipe));
    }
    place = own.free;
}

void drain(Core& core, Pipe pipe) {
    CoreTime& time = time_of(core);
    if (pipe != Pipe::All) {
        if (pipe == Pipe::V || pipe == Pipe::S) return;  // Both are in order already.
        spend(time, figures.flag_issue);
        return stall(core, pipe, time.of(pipe).done, static_cast<uint8_t>(pipe));
    }
    const auto end = [](const PipeTime& each) { return std::max(each.free, each.done); };
    const PipeTime* last = std::max_element(time.pipes, time.pipes + kPipes,
                                            [&](const PipeTime& a, const PipeTime& b) { return end(a) < end(b); });
    stall(core, Pipe::S, end(*last), last - time.pipes);
    spend(time, figures.flag_latency);
}

}  // namespace npuemu::timing
