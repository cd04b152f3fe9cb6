#include "machine/launch.h"

#include <optional>
#include <utility>

#include "machine/chip.h"
#include "machine/events.h"
#include "machine/memory.h"
#include "machine/report.h"
#include "machine/streams.h"
#include "machine/variables.h"
#include "observers/readbacks.h"
#include "simt/accesses.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

constexpr uint32_t kMostBlocks = 65535;

// Polling is a deadlock once it has gone on for both of these with no progress.
constexpr uint64_t kMostIdleReads = 1 << 22, kMostIdleRounds = 64;

// In a timed run, how many cycles a core may be ahead of the slowest when it takes bandwidth.
constexpr double kLead = 256;

struct Waiting {
    const std::function<bool()>* ready = nullptr;
    const std::function<std::string()>* awaited = nullptr;
    Site site = kNoSite;
    double cycle = 0;  // Set while it only keeps pace.
};

struct Launch {
    const Kernel& kernel;
    void (*run)(const void*);
    const void* body;
    Configuration configuration;
    uint32_t blocks;
    uint64_t idle_reads = 0;
    uint32_t next_block = 0;
    std::vector<Team> teams = {};
    std::vector<Waiting> waiting = {};  // By core.
    double horizon = kLead;
    std::vector<bool> left_behind = {};  // By core, if any is.
};

Launch* active = nullptr;
std::optional<Configuration> configured;

std::vector<Team> form_teams(const Kernel& kernel, uint32_t blocks) {
    std::vector<Team> teams(std::min(blocks, kernel.cubes ? chip().cube_cores : chip().vector_cores));
    for (uint32_t team = 0; team < teams.size(); ++team) {
        if (kernel.cubes == 0) teams[team] = {&core_at(team / 2 * kCoresInCluster + 1 + team % 2)};
        for (uint32_t slot = 0; kernel.cubes && slot <= kernel.vectors; ++slot) {
            teams[team].push_back(&core_at(team * kCoresInCluster + slot));
        }
    }
    return teams;
}

void run_core() {
    active->kernel.simt ? simt::run_block(active->run, active->body) : active->run(active->body);
    end_streams();
    for (Observer* observer : observers()) observer->on_core_end(*current_core);
    retire_flags(*current_core);
    if (timing::is_on) timing::end_core();
}

void start_block(const Team& team) {
    const uint32_t block = active->next_block;
    active->next_block += timing::weight + 0.5;
    if (timing::is_on) timing::begin_block(team, block);
    const bool used = std::any_of(team.begin(), team.end(), [](const Core* core) { return core->memories_used; });
    Clock before;
    for (Core* core : team) {
        core->drain(Pipe::All);
        before.join(core->complete(Pipe::S));
    }
    for (Core* core : team) {
        const bool is_cube = core->index % kCoresInCluster == 0;
        const bool paired = !is_cube && active->kernel.cubes;
        core->identity = {is_cube, block, active->blocks, paired ? core->index % kCoresInCluster - 1 : 0,
                          paired ? active->kernel.vectors : 1};
        core->settings = {};
        core->stored.clear();
        core->claimed_ub = 0;
        core->streamable_bytes = is_cube || !chip().is_a5() ? 0 : capacity_of(Space::UB);
        core->queue(Pipe::S).clock.join(before);
        if (used) forget_contents(core->index);
        core->memories_used = false;
        core->fiber.start(run_core);
    }
}

bool finished(const Team& team) {
    return std::all_of(team.begin(), team.end(), [](const Core* core) { return core->fiber.finished(); });
}

// A team runs for as long as it can before the next has its turn, which keeps its memories in the CPU's cache.
bool advance(const Team& team) {
    bool moved = false;
    for (bool again = true; again;) {
        again = false;
        for (Core* core : team) {
            const Waiting& waiting = active->waiting[core->index];
            if (waiting.cycle > active->horizon) continue;
            if (core->fiber.finished() || (waiting.ready && !(*waiting.ready)())) continue;
            current_core = core;
            swap_block_locals(*core);
            core->fiber.resume();
            swap_block_locals(*core);
            current_core = nullptr;
            const bool polls = waiting.awaited && !waiting.ready;
            progress += !polls && !waiting.cycle;
            again |= !polls;
            moved = true;
        }
    }
    return moved;
}

[[noreturn]] void report_deadlock() {
    std::vector<const Core*> stuck;
    for (const Team& team : active->teams) {
        for (const Core* core : team) {
            if (active->waiting[core->index].cycle) continue;
            const auto same_site = [&](const Core* other) {
                return active->waiting[other->index].site == active->waiting[core->index].site;
            };
            if (!core->fiber.finished() && std::none_of(stuck.begin(), stuck.end(), same_site)) stuck.push_back(core);
        }
    }
    std::stable_partition(stuck.begin(), stuck.end(),
                          [](const Core* core) { return !active->waiting[core->index].ready; });
    std::vector<Related> waits;
    for (const Core* core : stuck) {
        const Waiting& waiting = active->waiting[core->index];
        waits.push_back({waiting.site, name_of(*core) + " waits for " + (*waiting.awaited)()});
    }
    if (waits.empty()) waits.push_back({active->configuration.site, "each polls memory that no core writes"});
    std::string message = "no core can go on";
    for (const Related& wait : waits) message += (&wait == &waits.front() ? ": " : "; ") + wait.note;
    report(Rule::Deadlock, Severity::Error, waits.front().site, message, {waits.begin() + 1, waits.end()});
    stop();
}

// Whether any core waited only for the others to catch up.
bool raise_horizon() {
    double slowest = 0;
    for (uint32_t core = 0; core < active->waiting.size(); ++core) {
        const double cycle = active->waiting[core].cycle;
        if (cycle && !is_left_behind(core) && (!slowest || cycle < slowest)) slowest = cycle;
    }
    if (slowest) active->horizon = slowest + kLead;
    return slowest;
}

// Of the teams still at work, seldom has neither the first, the middle nor the last the most left to do.
void leave_teams_behind() {
    std::vector<const Team*> working;
    for (const Team& team : active->teams) {
        if (!finished(team)) working.push_back(&team);
    }
    if (working.size() <= 3) return;
    active->left_behind.resize(active->waiting.size());
    for (size_t index = 1; index + 1 < working.size(); ++index) {
        for (const Core* core : *working[index]) active->left_behind[core->index] = index != working.size() / 2;
    }
    timing::follow_only(3, working.size());
}

void abandon(Core& core) {
    forget_flags(core);
    core.call_depth = core.scratch_used = 0;
}

// A timed run starts each round at another team, so that none is always the first to take bandwidth.
size_t team_in_turn(size_t turn, uint64_t round) {
    const size_t teams = active->teams.size();
    if (timing::is_on) return (turn + (round * 0x9E3779B97F4A7C15ULL >> 40)) % teams;
    return chip().reverses_blocks ? teams - 1 - turn : turn;
}

void run_blocks() {
    for (const Team& team : active->teams) start_block(team);
    uint64_t idle_rounds = 0, round = 0;
    for (bool busy = true; busy; ++round) {
        const uint64_t progress_before = progress;
        bool moved = busy = false;
        for (size_t turn = 0, teams = active->teams.size(); turn < teams; ++turn) {
            const Team& team = active->teams[team_in_turn(turn, round)];
            if (is_left_behind(team[0]->index)) continue;
            moved |= advance(team);
            if (finished(team) && active->next_block < active->blocks) start_block(team);
            busy |= !finished(team);
        }
        if (progress != progress_before) idle_rounds = active->idle_reads = 0;
        const bool only_polls = ++idle_rounds > kMostIdleRounds && active->idle_reads > kMostIdleReads;
        if (timing::is_on) moved |= raise_horizon();
        if (timing::is_on && timing::is_too_long()) leave_teams_behind();
        if (!busy || (moved && !only_polls)) continue;
        if (active->left_behind.empty()) report_deadlock();
        // The teams that go on wait, through memory, for one that was left behind.
        active->left_behind.clear();
        idle_rounds = active->idle_reads = 0;
        timing::follow_only(1, 1);
        timing::note_blind("some blocks ran apart from the others for a while, as if they had L2 to themselves");
    }
    for (uint32_t core = 0; core < active->left_behind.size(); ++core) {
        if (is_left_behind(core)) abandon(core_at(core));
    }
}

// Everything in a launch is complete before anything in the next one starts.
void raise_floor(const std::vector<Team>& teams) {
    launch_floor += timing::is_dry;  // Which counts no instructions, though the floor also tells launches apart.
    for (const Team& team : teams) {
        for (const Core* core : team) {
            for (const Queue& queue : core->queues) launch_floor = std::max(launch_floor, queue.issued);
        }
    }
}

void reset_queues(const std::vector<Team>& teams) {
    for (const Team& team : teams) {
        for (Core* core : team) {
            for (Queue& queue : core->queues) queue = {Clock(), launch_floor};
        }
    }
}

[[noreturn]] void refuse_launch(Rule rule, Site site, const std::string& message) {
    report(rule, Severity::Error, site, message);
    stop();
}

}  // namespace

Core& core_at(uint32_t index) {
    static auto& cores = *new std::vector<Core*>(chip().cube_cores * kCoresInCluster);
    if (!cores[index]) cores[index] = new Core(index);
    return *cores[index];
}

const Kernel& running_kernel() { return active->kernel; }
const std::vector<Team>& running_teams() { return active->teams; }

void wait_until(const std::function<bool()>& ready, const std::function<std::string()>& awaited) {
    if (ready()) return;
    Core& core = running_core();
    active->waiting[core.index] = {&ready, &awaited, current_site()};
    core.fiber.yield();
    active->waiting[core.index] = {};
}

// A SIMT thread's fiber cannot yield for its core.
void keep_pace(double cycle) {
    Core& core = running_core();
    if (cycle <= active->horizon || current_fiber != &core.fiber) return;
    end_streams();
    active->waiting[core.index].cycle = cycle;
    core.fiber.yield();
    active->waiting[core.index] = {};
}

bool is_left_behind(uint32_t core) { return !active->left_behind.empty() && active->left_behind[core]; }

uint64_t progress = 0;

void yield_core(Site site, const std::function<std::string()>& awaited, uint64_t reads) {
    Core& core = running_core();
    end_streams();
    active->idle_reads += reads;
    active->waiting[core.index] = {nullptr, &awaited, site};
    core.fiber.yield();
    active->waiting[core.index] = {};
}

void yield_core() {
    yield_core(
        current_site(), [] { return "a change in memory that it polls, and that no core writes"; }, kReadsInTurn);
}

const Configuration& running_configuration() { return active->configuration; }

void configure(const Configuration& configuration) { configured = configuration; }
void configure(uint32_t blocks, uint32_t dynamic_ub, void*) {
    configure({{blocks, 1, 1}, {}, dynamic_ub, unwound_site()});
}

void launch(const Kernel& kernel, void (*run)(const void*), const void* body) {
    const Site site = configured ? configured->site : unwound_site();
    if (active || !configured) {
        refuse_launch(Rule::UnsupportedOnTarget, site,
                      format("%s is a kernel, and only host code can start one, with <<<>>>", kernel.name));
    }
    const Configuration configuration = *std::exchange(configured, std::nullopt);
    const auto [x, y, z] = configuration.grid;
    const uint32_t blocks = std::min(1.0 * x * y * z, 1.0 * UINT32_MAX);
    if (kernel.unmodelled) give_up(kernel.name, format("the emulator does not model %s", kernel.unmodelled), site);
    if (kernel.arch != chip().arch) {
        refuse_launch(
            Rule::UnsupportedOnTarget, site,
            format("%s was built for dav-%u, and the target is dav-%u", kernel.name, kernel.arch, chip().arch));
    }
    if (kernel.simt && !chip().is_a5()) {
        refuse_launch(Rule::UnsupportedOnTarget, site,
                      format("%s is a SIMT kernel, and only A5 has SIMT", kernel.name));
    }
    if (blocks == 0 || blocks > kMostBlocks) {
        refuse_launch(Rule::OutOfBounds, site,
                      format("%s is launched on %u blocks, and takes from 1 to %u", kernel.name, blocks, kMostBlocks));
    }
    if (is_past_results()) return;
    Launch state{kernel, run, body, configuration, blocks};
    state.teams = form_teams(kernel, blocks);
    state.waiting.resize(chip().cube_cores * kCoresInCluster);
    active = &state;
    announce_launch(kernel, site);
    forget_variables();
    reset_queues(state.teams);
    GlobalAccess open;
    if (timing::is_on) timing::begin_launch();
    run_blocks();
    simt::retire_accesses();
    retire_counters();
    raise_floor(state.teams);
    if (timing::is_on) timing::end_launch(kernel, site, blocks);
    active = nullptr;
}

}  // namespace npuemu
