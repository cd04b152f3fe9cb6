// Instructions are dispatched in order, while the queue has room and a register is free to rename. Each then takes the
// first cycle at which its sources and its port are ready, so the older ones choose first.
#include "timing/vector_listing.h"

#include <algorithm>

namespace npuemu::timing {
namespace {

// Beyond this many turns, a bare `#pragma unroll` is taken to leave a loop.
constexpr size_t kMostUnrolled = 16;

// What an instruction can hold for a cycle. Those of an execution unit come in pairs, and UB's banks follow them all.
enum Claim : uint32_t {
    kIssue = 1,
    kPlain = 4,
    kSpecial = 16,
    kResult = 64,
    kUbPort = 256,  // Two reads, or a read and a write.
    kStorePort = 1024,
    kSoleLoad = 2048
};
constexpr int kBankShift = 16;

bool is_access(Port port) { return port == Port::Load || port == Port::SoleLoad || port == Port::Store; }

class Schedule {
public:
    // Returns the cycle at which it starts.
    uint32_t place(const Instruction& instruction, uint32_t ready) {
        const Port port = instruction.port;
        const uint32_t cycles = instruction.cycles, latency = figures.latency[static_cast<int>(instruction.latency)];
        const uint32_t shared = !is_access(port)
                                    ? 0
                                    : instruction.detail << kBankShift | (port == Port::Store ? kStorePort : 0U) |
                                          (port == Port::SoleLoad ? kSoleLoad : 0U);
        const uint32_t own = is_access(port) ? kUbPort : port == Port::Special ? kSpecial : kPlain;
        const uint32_t flight = is_access(port) ? 0 : latency + figures.write_back;
        for (uint32_t start = ready;; ++start) {
            reach(start + cycles + latency + figures.write_back);
            for (int turn = 0; turn < (port == Port::First ? 1 : 2); ++turn) {
                // The second unit comes first, which leaves the other to what only it can run.
                const int side = port == Port::First ? 0 : 1 - turn;
                const uint32_t held = own << side | shared, issue = is_access(port) ? 0 : kIssue << side;
                const uint32_t result = own == kPlain ? kResult << side : 0;
                bool is_free = !(cycles_[start].claims & issue) && !(cycles_[start + latency].claims & result);
                for (uint32_t at = start; is_free && at < start + cycles; ++at) is_free = !(cycles_[at].claims & held);
                for (uint32_t at = start; is_free && at < start + flight; ++at)
                    is_free = cycles_[at].flying[side] < figures.in_flight;
                if (!is_free) continue;
                for (uint32_t at = start; at < start + flight; ++at) ++cycles_[at].flying[side];
                for (uint32_t at = start; at < start + cycles; ++at) cycles_[at].claims |= held;
                cycles_[start].claims |= issue;
                cycles_[start + latency].claims |= result;
                return start;
            }
        }
    }

    // The cycle at which the next instruction enters, no sooner than `earliest`.
    uint32_t dispatch(uint32_t earliest, bool queues, bool renames) {
        const auto is_full = [&] {
            return (queues && queued_ >= figures.queue) || (renames && renamed_ >= figures.renamed_registers && due_);
        };
        while (now_ < earliest || dispatched_ == figures.dispatch_width || is_full()) {
            reach(++now_);
            dispatched_ = 0;
            queued_ -= cycles_[now_].dequeued;
            renamed_ -= cycles_[now_].released;
            due_ -= cycles_[now_].released;
        }
        ++dispatched_, queued_ += queues, renamed_ += renames;
        return now_;
    }

    uint32_t now() const { return now_; }
    void dequeue(uint32_t at) { ++cycle(at).dequeued; }
    void release(uint32_t at) { ++cycle(at).released, ++due_; }

    const VectorFigures& figures = vector_figures();

private:
    struct Cycle {
        uint32_t claims;
        uint16_t dequeued, released;
        uint8_t flying[2];
    };

    void reach(uint32_t at) {
        if (at >= cycles_.size()) cycles_.resize(2 * at + 256);
    }
    Cycle& cycle(uint32_t at) {
        at = std::max(at, now_ + 1);
        return reach(at), cycles_[at];
    }

    std::vector<Cycle> cycles_;
    uint32_t now_ = 0, dispatched_ = 0, queued_ = 0, renamed_ = 0, due_ = 0;
};

struct Life {
    uint32_t ready = 0, last_read = 0, readers = 0;
};

}  // namespace

Value Listing::push(Instruction instruction, std::initializer_list<Value> sources) {
    std::copy_n(sources.begin(), std::min(sources.size(), std::size(instruction.sources)), instruction.sources);
    instructions_.push_back(instruction);
    order_.push_back(size());
    return size();
}

Value Listing::add(Work work, std::initializer_list<Value> sources, bool fills_register) {
    const Instruction first{work.port, work.cycles, work.latency, fills_register, 0, {}};
    Value last = push(first, sources), before = last;
    for (int repeat = 1; repeat < work.repeats; ++repeat) last = push(first, {last});
    // An emulated call has about two chains of its own.
    for (int step = 1; step <= work.extra; ++step) {
        const Value next = push({Port::Either, 1, Latency::Add, true, 0, {}}, {before, step == work.extra ? last : 0});
        before = last, last = next;
    }
    return last;
}

Value Listing::add(Reach reach, std::initializer_list<Value> sources, bool fills_register) {
    const bool fills = fills_register && reach.port != Port::Store;
    return push({reach.port, reach.cycles, Latency::Load, fills, reach.banks, {}}, sources);
}

void Listing::add_barrier(uint32_t ordered) { push({Port::Barrier, 0, {}, false, ordered, {}}, {}); }

void Listing::begin_loop(uint32_t factor) {
    loops_.push_back({factor, push({Port::Loop, 0, {}, false, 0, {}}, {}), {}});
}

void Listing::begin_turn() {
    if (!loops_.empty() && loops_.back().factor != 1) loops_.back().turns.push_back(size() + 1);
}

void Listing::end_loop() {
    if (loops_.empty()) return;
    Loop loop = std::move(loops_.back());
    loops_.pop_back();
    const size_t turns = loop.turns.size();
    if (loop.factor == 0 && turns <= kMostUnrolled) instructions_[loop.start].port = Port::Staged;
    const auto is_fence = [](const Instruction& each) { return each.port == Port::Loop || each.port == Port::Barrier; };
    if (loop.factor < 2 || std::any_of(instructions_.begin() + loop.start + 1, instructions_.end(), is_fence)) return;
    loop.turns.push_back(size() + 1);
    for (size_t first = 0; first + loop.factor <= turns; first += loop.factor)
        interleave(&loop.turns[first], loop.factor);
}

// Takes an instruction of each turn in rotation, where its sources have been taken.
void Listing::interleave(const Value* turns, size_t count) {
    std::vector<Value> next(turns, turns + count);
    std::vector<bool> is_taken(turns[count] - turns[0]);
    const auto is_there = [&](Value source) { return source < turns[0] || is_taken[source - turns[0]]; };
    const std::vector<Value> before(order_.begin() + turns[0], order_.begin() + turns[count]);
    for (Value place = turns[0]; place < turns[count];) {
        for (size_t turn = 0; turn < count; ++turn) {
            if (next[turn] == turns[turn + 1]) continue;
            const Value value = before[next[turn] - turns[0]];
            if (!std::all_of(instructions_[value].sources, std::end(instructions_[value].sources), is_there)) continue;
            is_taken[value - turns[0]] = true;
            order_[place++] = value, ++next[turn];
        }
    }
}

void Listing::clear() {
    instructions_.resize(1);
    order_.resize(1);
    loops_.clear();
}

uint64_t Listing::fingerprint() const {
    static_assert(sizeof(Instruction) == 24);
    const auto* words = reinterpret_cast<const uint64_t*>(instructions_.data());
    uint64_t hash = 0;
    for (Value at = 1; at <= size(); ++at) {
        hash = mixed(mixed(mixed(hash + order_[at], words[3 * at]), words[3 * at + 1]), words[3 * at + 2]);
    }
    return hash;
}

// How often a value must come back from UB, if the compiler always gives up the one that it needs last.
uint32_t Listing::count_reloads() const {
    constexpr Value kNever = ~0U;
    std::vector<Value> next_use(size() + 1, kNever), use_after(4 * (size() + 1));
    for (Value at = size(); at > 0; --at) {
        const Value* sources = instructions_[at].sources;
        for (int slot = 0; slot < 4; ++slot) use_after[4 * at + slot] = next_use[sources[slot]];
        for (int slot = 0; slot < 4; ++slot) next_use[sources[slot]] = at;
    }
    std::vector<Value> held;
    uint32_t reloads = 0;
    const auto hold = [&](Value value) {
        if (!instructions_[value].fills_register || next_use[value] == kNever) return;
        held.push_back(value);
        if (held.size() <= vector_figures().registers) return;
        held.erase(
            std::max_element(held.begin(), held.end(), [&](Value a, Value b) { return next_use[a] < next_use[b]; }));
        ++reloads;
    };
    for (Value at = 1; at <= size(); ++at) {
        for (int slot = 0; slot < 4; ++slot) {
            const Value source = instructions_[at].sources[slot];
            if (!instructions_[source].fills_register) continue;
            held.erase(std::remove(held.begin(), held.end(), source), held.end());
            next_use[source] = use_after[4 * at + slot];
            hold(source);
        }
        hold(at);
    }
    return reloads;
}

double Listing::cycles() const {
    Schedule schedule;
    const VectorFigures& figures = schedule.figures;
    std::vector<Life> lives(size() + 1);
    for (const Instruction& instruction : instructions_) {
        for (Value source : instruction.sources) ++lives[source].readers;
    }
    uint32_t end = 0, done[2] = {}, allowed[2] = {};  // Of loads, then of stores.
    uint32_t live = 0, most_live = 0;
    double loop_started = -figures.loop_gap, realigned = -figures.unaligned_gap;
    for (Value place = 1; place <= size(); ++place) {
        const Instruction& instruction = instructions_[order_[place]];
        const Port port = instruction.port;
        Life& life = lives[order_[place]];
        if (port == Port::Loop) {
            loop_started = std::max<double>(loop_started + figures.loop_gap, schedule.now());
            continue;
        }
        if (port == Port::Realign) {
            realigned = std::max<double>(realigned + figures.unaligned_gap, schedule.now());
            continue;
        }
        if (port == Port::Barrier) {
            const uint32_t after = std::max(instruction.detail & kAfterLoads ? done[0] : 0,
                                            instruction.detail & kAfterStores ? done[1] : 0);
            if (instruction.detail & kBeforeLoads) allowed[0] = std::max(allowed[0], after + figures.barrier);
            if (instruction.detail & kBeforeStores) allowed[1] = std::max(allowed[1], after + figures.barrier);
            continue;
        }
        const bool stores = port == Port::Store, queues = port != Port::Staged && (stores || !is_access(port));
        uint32_t start = schedule.now();
        if (port != Port::Staged) {
            start = schedule.dispatch(std::max({loop_started, realigned, 0.0}), queues, instruction.fills_register) +
                    figures.entry;
        }
        for (Value source : instruction.sources) {
            if (source) start = std::max(start, lives[source].ready + (stores ? figures.to_store : 0));
        }
        if (is_access(port)) start = std::max(start, allowed[stores]);
        if (port != Port::Staged && port != Port::Masks) start = schedule.place(instruction, start);
        const uint32_t latency = stores ? figures.store : figures.latency[static_cast<int>(instruction.latency)];
        // A latency is that of a float, for which the special pipeline is held already.
        const uint32_t usual = port == Port::Special ? kVectorBytes / 4 / figures.special_lanes : 1;
        life.ready = port == Port::Staged ? start : start + latency + instruction.cycles - usual;
        end = std::max(end, life.ready);
        if (is_access(port)) done[stores] = std::max(done[stores], life.ready);
        if (queues) schedule.dequeue(start);
        for (Value source : instruction.sources) {
            if (!instructions_[source].fills_register) continue;
            Life& read = lives[source];
            read.last_read = std::max(read.last_read, start);
            if (--read.readers == 0) schedule.release(read.last_read + figures.register_release), --live;
        }
        if (!instruction.fills_register) continue;
        life.readers ? void(most_live = std::max(most_live, ++live)) : schedule.release(life.ready);
    }
    const uint32_t reloads = most_live > figures.registers ? count_reloads() : 0;
    return figures.launch + std::max<double>(end, loop_started) + figures.spill * reloads;
}

}  // namespace npuemu::timing
