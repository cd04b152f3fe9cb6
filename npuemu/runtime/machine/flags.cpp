// Flags, barriers and mutexes among the pipes of one core.
#include <utility>
#include <vector>

#include "machine/chip.h"
#include "machine/launch.h"
#include "machine/report.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

constexpr int kFlagIds = 8, kMutexIds = 32;

struct Flag {
    Site set_at = kNoSite;
    Clock clock;
};

struct Mutex {
    Site locked_at = kNoSite;
    Pipe holder = Pipe::All;
    Clock clock;
};

struct Signals {
    Flag flags[kPipes][kPipes][kFlagIds];
    Mutex mutexes[kMutexIds];
    int raised = 0;  // Flags that are set, and mutexes that are held.
};

Signals& signals_of(const Core& core) {
    static auto& by_core = *new std::vector<Signals*>(chip().cube_cores * kCoresInCluster);
    if (!by_core[core.index]) by_core[core.index] = new Signals;
    return *by_core[core.index];
}

// The vendor's headers drop a flag whose pipes this kind of core lacks.
Flag* flag_of(Core& core, Pipe from, Pipe to, int64_t id) {
    require_range("eventID", id, 0, kFlagIds - 1);
    if (!core.has(from) || !core.has(to)) return nullptr;
    return &signals_of(core).flags[static_cast<int>(from)][static_cast<int>(to)][id];
}

Mutex* mutex_of(Core& core, Pipe pipe, uint32_t id) {
    require_range("the mutex id", id, 0, kMutexIds - 1);
    return core.has(pipe) ? &signals_of(core).mutexes[id] : nullptr;
}

[[noreturn]] void hang(const std::string& message, const Related& earlier) {
    report(Rule::Deadlock, Severity::Error, current_site(), message, {earlier});
    stop();
}

void report_left(Site& site, const std::string& what) {
    if (site != kNoSite && is_new(Rule::Deadlock, site)) {
        report(Rule::Deadlock, Severity::Error, site,
               what + " when the kernel ends, which can hang the next kernel on this core");
    }
    site = kNoSite;
}

}  // namespace

void set_flag(Pipe from, Pipe to, int64_t id) {
    Core& core = running_core();
    Flag* flag = flag_of(core, from, to, id);
    if (!flag) return;
    if (flag->set_at != kNoSite) {
        hang(format("flag %s_%s %ld is set again before anything waited for it. A flag is one bit, so a wait goes "
                    "unanswered",
                    name_of(from), name_of(to), id),
             {flag->set_at, "it was set here"});
    }
    *flag = {current_site(), core.release(from)};
    ++signals_of(core).raised;
}

void wait_flag(Pipe from, Pipe to, int64_t id) {
    Core& core = running_core();
    Flag* flag = flag_of(core, from, to, id);
    if (!flag) return;
    if (flag->set_at == kNoSite) {
        fatal(Rule::Deadlock, "%s waits for flag %s_%s %ld, which is not set", name_of(core).c_str(), name_of(from),
              name_of(to), id);
    }
    core.acquire(to, flag->clock);
    flag->set_at = kNoSite;
    --signals_of(core).raised;
}

void barrier(Pipe pipe) {
    running_core().drain(pipe);
    if (timing::is_on) timing::drain(running_core(), pipe);
}

void lock(Pipe pipe, uint32_t id) {
    Core& core = running_core();
    Mutex* mutex = mutex_of(core, pipe, id);
    if (!mutex) return;
    if (mutex->locked_at != kNoSite) {
        hang(
            format("pipe %s locks mutex %u, which pipe %s has not unlocked", name_of(pipe), id, name_of(mutex->holder)),
            {mutex->locked_at, "it was locked here"});
    }
    // A mutex does not order two turns of one pipe.
    if (mutex->holder != pipe) core.acquire(pipe, mutex->clock);
    mutex->holder = pipe;
    mutex->locked_at = current_site();
    ++signals_of(core).raised;
}

void unlock(Pipe pipe, uint32_t id) {
    Core& core = running_core();
    Mutex* mutex = mutex_of(core, pipe, id);
    if (!mutex) return;
    if (mutex->locked_at == kNoSite || mutex->holder != pipe) {
        fatal(Rule::Deadlock, "pipe %s unlocks mutex %u, which it has not locked", name_of(pipe), id);
    }
    mutex->clock = core.release(pipe);
    mutex->locked_at = kNoSite;
    --signals_of(core).raised;
}

void forget_flags(Core& core) { signals_of(core) = {}; }

void retire_flags(Core& core) {
    Signals& signals = signals_of(core);
    if (std::exchange(signals.raised, 0) == 0) return;
    for (int from = 0; from < kPipes; ++from) {
        for (int to = 0; to < kPipes; ++to) {
            for (int id = 0; id < kFlagIds; ++id) {
                report_left(signals.flags[from][to][id].set_at,
                            format("flag %s_%s %d is still set", name_of(Pipe(from)), name_of(Pipe(to)), id));
            }
        }
    }
    for (int id = 0; id < kMutexIds; ++id)
        report_left(signals.mutexes[id].locked_at, format("mutex %d is still locked", id));
}

}  // namespace npuemu
