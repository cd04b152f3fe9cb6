// The start and the end of a timed launch, and its records, which npuemu/timing/running.py reads.
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <set>

#include "machine/chip.h"
#include "machine/report.h"
#include "timing/figures.h"
#include "timing/hooks.h"
#include "timing/pipes.h"

namespace npuemu::timing {
namespace {

auto& extrapolated = *new std::string;
bool has_asked = false;

bool is_cube(size_t core) { return core % kCoresInCluster == 0; }
const char* unit_of(size_t core) { return is_cube(core) ? "cube" : "vector"; }

// Tensors have these names in the profile.
std::string dtype_name(DType type) {
    switch (type) {
        case DType::F16: return "float16";
        case DType::BF16: return "bfloat16";
        case DType::F32: return "float32";
        case DType::I8: return "int8";
        default: return name_of(type);
    }
}

void append(std::string& object, const std::string& key, const std::string& value) {
    object += (object.empty() ? "\"" : ",\"") + key + "\":" + value;
}

std::string decimal(double value) { return format("%.9g", value); }

void record_stalls(size_t core) {
    for (const auto& [key, stall] : core_times[core].stalls) {
        Record("stall")
            .text("unit", unit_of(core))
            .text("pipe", name_of(static_cast<Pipe>(key >> 8 & 0xFF)))
            .text("cause", name_of_cause(key & 0xFF))
            .json("cycles", decimal(stall.cycles))
            .number("turns", stall.turns)
            .site("site", key >> 16);
    }
}

void record_spans(size_t core, double end) {
    const std::vector<std::vector<Span>>& windows = core_times[core].spans;
    for (const size_t window : {0, std::max(std::ilogb(end * 2 / 3 + 2), 1)}) {
        if (window >= windows.size()) continue;
        for (const Span& span : windows[window]) {
            const size_t cluster = core / kCoresInCluster;
            Record("span")
                .text("unit", unit_of(core))
                .number("core", is_cube(core) ? cluster : core - cluster - 1)
                .text("pipe", name_of(span.pipe))
                .text("name", span.name)
                .json("start", decimal(figures.launch + span.start))
                .json("cycles", decimal(span.cycles))
                .json("is_wait", span.is_wait ? "true" : "false")
                .site("site", span.site);
        }
    }
}

// The core of a unit that ends last, if it has any.
const CoreTime* last_of(bool cubes) {
    const CoreTime* last = nullptr;
    for (size_t core = 0; core < core_times.size(); ++core) {
        const CoreTime& time = core_times[core];
        if (time.has_ended && is_cube(core) == cubes && (!last || time.end() > last->end())) last = &time;
    }
    return last;
}

}  // namespace

double weight = 1;

void note_blind(const char* what) {
    static auto& told = *new std::set<std::string, std::less<>>;
    if (!told.count(what)) Record("blind").text("what", *told.emplace(what).first);
}

void note_extrapolated(const char* what) {
    if (extrapolated.find(what) == extrapolated.npos)
        extrapolated += (extrapolated.empty() ? "" : "; ") + std::string(what);
}

void begin_launch() {
    core_times.assign(chip().cube_cores * kCoresInCluster, {});
    ++launches;
    totals = {};
    weight = 1;
    has_asked = false;
    extrapolated.clear();
    reset_traffic();
    if (!figures.spans) return;
    for (const Core* core : running_teams().front()) time_of(*core).spans.resize(1);
}

// One dispatcher starts every block, so short blocks wait for it however many cores are free.
void begin_block(const Team& team, uint32_t block) {
    double start = block * figures.dispatch;
    for (const Core* core : team) {
        if (time_of(*core).is_used) start = std::max(start, time_of(*core).end() + figures.block);
    }
    for (const Core* core : team) {
        CoreTime& time = time_of(*core);
        time.scalar() = start;
        time.is_used = true;
        time.has_ended = false;
        time.landings.clear();
    }
}

// The next block goes to the team that is free first.
void end_core() {
    CoreTime& time = time_of(running_core());
    keep_pace(time.end());
    time.has_ended = true;
}

bool is_too_long() {
    if (!is_dry || has_asked || totals.steps < figures.followed_steps) return false;
    return has_asked = true;
}

void follow_only(size_t followed, size_t teams) {
    weight = 1.0 * teams / followed;
    double now = 0;
    for (CoreTime& time : core_times) now = std::max(now, time.scalar());
    const char* pattern = "after %.0f us, %zu of the %zu blocks that are running stand for all";
    if (followed < teams) note_extrapolated(format(pattern, now / figures.clock_mhz, followed, teams).c_str());
}

void end_launch(const Kernel& kernel, Site site, uint32_t blocks) {
    double end = 0;
    for (const CoreTime& time : core_times) end = std::max(end, time.end());
    std::string busy, macs;
    for (const bool cubes : {true, false}) {
        const CoreTime* last = last_of(cubes);
        if (!last) continue;
        const size_t core = last - core_times.data();
        std::string shares;
        for (int pipe = 0; pipe < kPipes; ++pipe) {
            if (core_at(core).has(Pipe(pipe)))
                append(shares, name_of(Pipe(pipe)), decimal(last->pipes[pipe].busy / (end + figures.launch)));
        }
        append(busy, unit_of(core), "{" + shares + "}");
        record_stalls(core);
    }
    for (size_t core = 0; core < core_times.size(); ++core) record_spans(core, end);
    for (size_t type = 0; type < std::size(totals.macs); ++type) {
        if (totals.macs[type]) append(macs, dtype_name(DType(type)), format("%.0f", totals.macs[type]));
    }
    Record("timed")
        .text("name", kernel.name)
        .number("blocks", blocks)
        .json("cycles", decimal(end + figures.launch))
        .json("clock_mhz", decimal(figures.clock_mhz))
        .json("busy", "{" + busy + "}")
        .number("gm_bytes", totals.gm_bytes)
        .number("hbm_bytes", totals.hbm_bytes)
        .number("touched_bytes", totals.touched_bytes)
        .json("cube_macs", "{" + macs + "}")
        .text("extrapolated", extrapolated)
        .site("site", site);
    if (is_dry) retire_values(weight != 1);
    if (launches != figures.launches) return;
    std::fflush(nullptr);
    _exit(0);
}

}  // namespace npuemu::timing
