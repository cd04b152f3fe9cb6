#include "simt/threads.h"

#include <ctime>
#include <map>
#include <tuple>

#include "machine/chip.h"
#include "machine/launch.h"
#include "machine/report.h"
#include "machine/streams.h"
#include "machine/variables.h"
#include "simt/accesses.h"

// Kernels know these as the constants in `builtins`.
dim3 npuemu_thread_index, npuemu_block_index, npuemu_block_shape, npuemu_grid_shape;

namespace npuemu::simt {
namespace {

constexpr size_t kStackBytes = 256 << 10, kMostGuardedStacks = 4096;
constexpr uint32_t kPollsInTurn = 64, kMeetingsInTurn = 1024, kIdleTurns = 32, kBusyTurns = 256;

auto& spare_fibers = *new std::vector<Fiber*>;
size_t fibers_made = 0;

Fiber* take_fiber() {
    if (spare_fibers.empty()) {
        // Stacks of one size would all have their tops in the same few sets of the CPU's cache.
        const size_t made = fibers_made++;
        return new Fiber(kStackBytes + made * 320 % 4096, made < kMostGuardedStacks);
    }
    Fiber* fiber = spare_fibers.back();
    spare_fibers.pop_back();
    return fiber;
}

void switch_to(Thread& thread) {
    npuemu_thread_index = thread.index;
    thread.state = State::Ready;
    current_thread = &thread;
}

// A thread that ends hands its stack to the next lane if that has not begun, which saves two switches.
void run_lanes() {
    for (Block& block = *current_block;;) {
        block.run(block.body);
        Thread *done = current_thread, *next = done + 1;
        done->state = State::Done;
        ++progress;
        if (done == &block.threads.back() || next->rank % kLanes == 0 || next->fiber) return;
        settle_store();
        next->fiber = done->fiber;
        switch_to(*next);
    }
}

// Gives the lane that ran last.
Thread* resume(Thread& thread) {
    if (!thread.fiber) {
        thread.fiber = take_fiber();
        thread.fiber->start(run_lanes);
    }
    switch_to(thread);
    thread.fiber->resume();
    Thread* last = std::exchange(current_thread, nullptr);
    settle_store();
    if (last->state == State::Done) spare_fibers.push_back(last->fiber);
    return last;
}

__attribute__((noinline)) void suspend(Thread& thread, State state, const char* call) {
    thread.state = state;
    thread.call = call;
    thread.frame = __builtin_frame_address(0);
    thread.fiber->yield();
    thread.frame = nullptr;
}

Site waiting_site(const Thread& thread) {
    Trace trace{thread.call};
    auto* frame = static_cast<uintptr_t*>(thread.frame);
    for (size_t depth = 0; depth < trace.returns.size() && thread.fiber->holds(frame); ++depth) {
        trace.returns[depth] = frame[1];
        frame = reinterpret_cast<uintptr_t*>(frame[0]);
    }
    return intern(trace);
}

// The lanes that are furthest behind go first, and so catch up with those that skipped a branch or left a loop.
const Thread* next_to_meet(const Thread* lanes, uint32_t count) {
    const Thread* first = nullptr;
    for (const Thread* lane = lanes; lane < lanes + count; ++lane) {
        if (lane->state != State::InWarp) continue;
        if (!first || (lane->place == first->place ? lane->meeting < first->meeting : lane->place < first->place))
            first = lane;
    }
    for (const Thread* lane = lanes; first && lane < lanes + count; ++lane) {
        if (lane->state != State::Polling) continue;
        if (lane->place == first->place ? first->meeting == Meeting::Exchange : lane->place < first->place)
            return nullptr;
    }
    return first;
}

void hold_meeting(Block& block, Thread* lanes, uint32_t count, const Thread& first) {
    Offers& offers = block.offers;
    offers.active = offers.nonzero = 0;
    offers.is_reduced = false;
    bool has_seen_flag = false;
    for (uint32_t lane = 0; lane < count; ++lane) {
        const Thread& each = lanes[lane];
        if (each.state != State::InWarp || each.call != first.call || each.place != first.place) continue;
        offers.active |= 1U << lane;
        offers.nonzero |= uint32_t{each.offered != 0} << lane;
        offers.values[lane] = each.offered;
        has_seen_flag |= each.has_seen_flag;
    }
    ++block.time;
    for (uint32_t left = offers.active; left; left &= left - 1) {
        Thread& each = lanes[__builtin_ctz(left)];
        each.met_at = block.time;
        each.has_seen_flag = has_seen_flag;
        resume(each);
    }
}

void run_warp(Block& block, Thread* lanes, uint32_t count) {
    for (Thread* lane = lanes; lane < lanes + count; ++lane) {
        if (lane->state == State::Ready || lane->state == State::Polling) lane = resume(*lane);
    }
    for (uint32_t meetings = 0; meetings < kMeetingsInTurn; ++meetings) {
        const Thread* first = next_to_meet(lanes, count);
        if (!first) return;
        hold_meeting(block, lanes, count, *first);
    }
}

// "threads 0 to 15, 32", with only the first few runs.
std::string name_of(const std::vector<uint32_t>& ranks) {
    std::string text = ranks.size() == 1 ? "thread" : "threads";
    for (size_t at = 0, runs = 0; at < ranks.size(); ++at, ++runs) {
        if (runs == 4) return text + format(" and %zu more", ranks.size() - at);
        text += format("%s %u", runs ? "," : "", ranks[at]);
        const size_t start = at;
        while (at + 1 < ranks.size() && ranks[at + 1] == ranks[at] + 1) ++at;
        if (at > start) text += format(" to %u", ranks[at]);
    }
    return text;
}

uint32_t innermost(const Thread& thread) { return thread.place.empty() ? 0 : thread.place.back(); }

// Places decide, since the compiler may merge or duplicate calls. The stack settles a caller that has no marks.
void require_one_barrier(const Block& block) {
    std::vector<const Thread*> leaders;
    std::vector<std::vector<uint32_t>> groups;
    std::vector<uint32_t> returned;
    for (const Thread& thread : block.threads) {
        if (thread.state == State::Done) {
            returned.push_back(thread.rank);
            continue;
        }
        const auto same = [&](const Thread* leader) {
            if (leader->place == thread.place) return true;
            return innermost(*leader) == innermost(thread) && waiting_site(*leader) == waiting_site(thread);
        };
        const size_t group = std::find_if(leaders.begin(), leaders.end(), same) - leaders.begin();
        if (group == leaders.size()) {
            leaders.push_back(&thread);
            groups.emplace_back();
        }
        groups[group].push_back(thread.rank);
    }
    if (groups.size() == 1 && returned.empty()) return;
    std::string message = format("%s is not reached by all of block %u. Waiting here: %s", leaders[0]->call,
                                 block.number, name_of(groups[0]).c_str());
    std::vector<Related> others;
    for (size_t group = 1; group < groups.size(); ++group) {
        message += ". At another barrier: " + name_of(groups[group]);
        others.push_back({waiting_site(*leaders[group]), "the barrier of " + name_of(groups[group])});
    }
    if (!returned.empty()) message += ". Returned already: " + name_of(returned);
    report(Rule::Deadlock, Severity::Error, waiting_site(*leaders[0]),
           message + ". Keep the barrier outside any branch, loop or return that differs among threads", others);
    stop();
}

void pass_barrier(Block& block) {
    require_one_barrier(block);
    if (timing::is_on) timing::time_barrier();
    block.barrier_time = ++block.time;
    const bool has_seen_flag = std::any_of(block.threads.begin(), block.threads.end(),
                                           [](const Thread& thread) { return thread.has_seen_flag; });
    for (Thread& thread : block.threads) {
        thread.state = State::Ready;
        thread.has_seen_flag = has_seen_flag;
    }
}

void enter(Block& block) {
    current_block = &block;
    npuemu_block_index = block.index;
    npuemu_block_shape = block.shape;
    npuemu_grid_shape = block.grid;
}

void let_other_cores_run(Block& block, const Thread& waiting, uint32_t idle_turns) {
    const Site site = waiting_site(waiting);
    // Once no core gets anywhere, only this core's own scalar code could change what is polled.
    const bool is_stuck = idle_turns > kIdleTurns || (idle_turns > 2 && block.progress_at_yield == progress);
    block.progress_at_yield = progress;
    if (std::exchange(block.polls_ub, false) && !running_kernel().simt && is_stuck) {
        give_up("asc_vf_call",
                "the emulator does not model a SIMT function that polls UB while its core's scalar code goes on", site);
    }
    const auto awaited = [&] {
        return format(
            "its thread %u, which polls memory that no thread changes. The lanes of a warp cannot wait for each "
            "other, nor a block for one that has no core yet",
            waiting.rank);
    };
    announce_runs();
    if (timing::is_on && idle_turns) timing::follow_every_block();
    yield_core(site, awaited, std::exchange(block.polls, 0));
    enter(block);
}

bool is_parked(const Thread& thread) { return thread.trail && (thread.trail - thread.rank % kLanes)->is_parked; }

// If the warps that ran on have ended, no barrier can come, and nothing waits for the parked ones. True if so.
bool drop_parked(Block& block, bool is_idle) {
    bool has_parked = false, has_running = false, has_barrier = false;
    for (const Thread& thread : block.threads) {
        has_parked |= is_parked(thread);
        has_barrier |= thread.state == State::AtBarrier;
        has_running |= !is_parked(thread) && thread.state != State::Done;
    }
    if (!has_parked || (has_running && !has_barrier && !is_idle)) return false;
    timing::end_parking(has_running || has_barrier);
    if (has_running || has_barrier) return false;
    for (Thread& thread : block.threads) {
        if (thread.state != State::Done) spare_fibers.push_back(thread.fiber);
        thread.place.clear();
    }
    return true;
}

void run_threads(Block& block) {
    enter(block);
    const uint32_t count = block.threads.size();
    for (uint32_t turn = 1, idle_turns = 0;; ++turn) {
        const uint64_t progress_before = progress;
        for (uint32_t first = 0; first < count; first += kLanes) {
            if (!is_parked(block.threads[first]))
                run_warp(block, &block.threads[first], std::min(kLanes, count - first));
        }
        if (block.has_parked && drop_parked(block, progress == progress_before)) return;
        idle_turns = progress == progress_before ? idle_turns + 1 : 0;
        const auto find = [&](State state) -> const Thread* {
            const auto found = std::find_if(block.threads.begin(), block.threads.end(),
                                            [=](const Thread& thread) { return thread.state == state; });
            return found == block.threads.end() ? nullptr : &*found;
        };
        if (const Thread* waiting = find(State::Polling); waiting || (waiting = find(State::InWarp))) {
            // A busy block keeps its core, since every block that is under way holds stacks.
            if (idle_turns || (block.polls && turn % kBusyTurns == 0)) let_other_cores_run(block, *waiting, idle_turns);
        } else if (find(State::AtBarrier)) {
            pass_barrier(block);
        } else {
            return;
        }
    }
}

dim3 index_of(uint32_t rank, dim3 shape) {
    return {rank % shape.x, rank / shape.x % shape.y, rank / shape.x / shape.y};
}

dim3 as_dim3(const std::array<uint32_t, 3>& extents) { return {extents[0], extents[1], extents[2]}; }

void start(dim3 shape, void (*run)(const void*), const void* body, Site site) {
    const double threads = 1.0 * shape.x * shape.y * shape.z;
    if (threads < 1 || threads > kMostThreads) {
        report(Rule::OutOfBounds, Severity::Error, site,
               format("a block is started with %.0f threads, and takes from 1 to %u", threads, kMostThreads));
        stop();
    }
    const auto* function = reinterpret_cast<const void*>(run);
    if (timing::is_on && timing::extrapolate_block(function, threads)) return;
    static auto& blocks = *new std::map<uint32_t, Block>;
    const Identity& id = identity();
    Block& block = blocks[running_core().index];
    block.number = id.block * id.sub_blocks + id.sub_block;
    block.grid = as_dim3(running_configuration().grid);
    block.index = index_of(id.block, block.grid);
    block.shape = shape;
    block.run = run;
    block.body = body;
    block.started_at = site;
    block.polls = 0;
    block.has_parked = block.polls_ub = block.has_polled_global = false;
    block.published = {};
    block.threads.resize(threads);
    for (uint32_t rank = 0; rank < threads; ++rank) {
        Thread& thread = block.threads[rank];
        thread.rank = rank;
        thread.index = shape.x == threads ? dim3(rank, 0, 0) : index_of(rank, shape);
        thread.state = State::Ready;
        thread.has_fenced = thread.has_seen_flag = false;
        thread.met_at = thread.polls = thread.leaps = 0;
        thread.fiber = nullptr;
        thread.flags = {};
    }
    begin_accesses(block);
    if (timing::is_on) timing::begin_block(block, function);
    run_threads(block);
    end_accesses(block);
    if (timing::is_on) timing::end_block();
}

}  // namespace

Thread* current_thread = nullptr;
Block* current_block = nullptr;

std::string name_of(uint32_t rank, uint32_t block) { return format("thread %u of block %u", rank, block); }

Thread& running_thread(const char* call) {
    if (current_thread) return *current_thread;
    Call outside(call);
    not_modelled("no SIMT thread running it");
}

void configure(dim3 grid, dim3 threads, uint64_t dynamic_ub, void*) {
    npuemu::configure({{grid.x, grid.y, grid.z}, {threads.x, threads.y, threads.z}, dynamic_ub, unwound_site()});
}

void run_block(void (*run)(const void*), const void* body) {
    const Configuration& configuration = running_configuration();
    require_room_for_simt_cache(configuration.site);
    start(as_dim3(configuration.threads), run, body, configuration.site);
}

void call(dim3 threads, void (*run)(const void*), const void* body) {
    if (on_cube()) return;
    Site site;
    {
        Call call("asc_vf_call");
        if (current_thread) fatal(Rule::UnsupportedOnTarget, "a SIMT thread cannot start a vector function");
        site = current_site();
    }
    require_room_for_simt_cache(site);
    start(threads, run, body, site);
}

void require_at_most(uint32_t threads, const char* origin) {
    if (current_thread && current_block->threads.size() <= threads) return;
    const Site site = site_of_caller("a SIMT function");
    if (!current_thread) {
        report(Rule::UnsupportedOnTarget, Severity::Error, site,
               "a __simt_vf__ function must be started by asc_vf_call, with a dim3 as its first argument");
        stop();
    }
    report(Rule::Capacity, Severity::Error, current_block->started_at,
           format("a block is started with %zu threads, and %s allows %u. Start fewer, or raise __launch_bounds__",
                  current_block->threads.size(), origin, threads),
           {{site, "the function that is started"}});
    stop();
}

Level::Level() {
    if (current_thread) current_thread->place.push_back(0);
}

Level::~Level() {
    if (current_thread) current_thread->place.pop_back();
}

Turn::~Turn() {
    if (current_thread) ++current_thread->place.end()[-2];
}

void at_statement(uint32_t number) {
    if (current_thread) current_thread->place.back() = number;
}

Offers& meet(const char* call, Meeting meeting, uint64_t offered) {
    Thread& thread = running_thread(call);
    thread.meeting = meeting;
    thread.offered = offered;
    if (thread.trail && meeting >= Meeting::Fence)
        thread.trail->add({0, 0, 0, 0, meeting == Meeting::Fence ? timing::Step::Fence : timing::Step::Exchange});
    suspend(thread, State::InWarp, call);
    return current_block->offers;
}

void barrier(const char* call) { suspend(running_thread(call), State::AtBarrier, call); }

void give_way(const char* call) { suspend(*current_thread, State::Polling, call); }

void poll(const char* call, const void* address) {
    Thread& thread = running_thread(call);
    thread.has_seen_flag = true;
    const Space space = locate(address);
    current_block->polls_ub |= space == Space::UB;
    current_block->has_polled_global |= space == Space::GM;
    ++current_block->polls;
    if (++thread.polls % kPollsInTurn == 0) give_way(call);
}

void pause(const char* call) { poll(call, nullptr); }

}  // namespace npuemu::simt

// The card's cycle counter has the C library's name. Kernels get a count that only rises, and costs no system call.
extern "C" clock_t clock() noexcept {
    static clock_t cycles = 0;
    if (npuemu::current_core) return ++cycles;
    timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * CLOCKS_PER_SEC + used.tv_nsec / (1'000'000'000 / CLOCKS_PER_SEC);
}
