#include "machine/core.h"

#include "machine/chip.h"
#include "machine/report.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

// Elsewhere, instructions start in order and may finish in any.
bool completes_in_order(Pipe pipe) { return pipe == Pipe::S || (pipe == Pipe::V && chip().is_a5()); }

void advance(Queue& queue) {
    queue.issued += queue.shared;
    queue.shared = false;
}

// The scalar pipe issues for all the others, so they start after whatever it has waited for.
void follow_scalar(Core& core, Pipe pipe) {
    if (pipe == Pipe::S) return;
    core.queue(pipe).clock.join(core.queue(Pipe::S).clock);
    core.queue(Pipe::S).shared = true;
}

}  // namespace

Core* current_core = nullptr;
Time launch_floor = 0;

bool Core::has(Pipe pipe) const {
    if (pipe == Pipe::S || pipe == Pipe::MTE2) return true;
    if (pipe == Pipe::MTE3) return !identity.is_cube || !chip().is_a5();
    return identity.is_cube != (pipe == Pipe::V);
}

Epoch Core::issue(Pipe pipe) {
    Queue& own = queue(pipe);
    const Agent self = agent(static_cast<int>(pipe));
    if (own.call_serial != call_serial || own.shared) {
        own.call_serial = call_serial;
        follow_scalar(*this, pipe);
        const bool in_order = completes_in_order(pipe);
        own.shared |= !in_order;
        advance(own);
        if (in_order) own.clock.near(self) = own.issued;
    }
    return {self, own.issued};
}

Epoch Core::issue_scalar_store() {
    advance(queues[kScalarStores]);
    return {agent(kScalarStores), queues[kScalarStores].issued};
}

Clock Core::release(Pipe pipe) {
    Clock released = complete(pipe);
    if (timing::is_on) released.stamp = timing::stamp_of(*this, pipe);
    return released;
}

void Core::acquire(Pipe pipe, const Clock& clock, bool by_fractal) {
    if (timing::is_on) timing::await(*this, pipe, clock.stamp, by_fractal);
    if (!timing::is_dry) queue(pipe).clock.join(clock);
}

Clock Core::complete(Pipe pipe) {
    if (timing::is_dry) return {};
    follow_scalar(*this, pipe);
    Clock known = queue(pipe).clock;
    const auto include = [&](int index) {
        known.near(agent(index)) = queues[index].issued;
        queues[index].shared = true;
    };
    include(static_cast<int>(pipe));
    if (pipe == Pipe::S) include(kScalarStores);
    return known;
}

void Core::drain(Pipe pipe) {
    if (timing::is_dry) return;
    if (pipe != Pipe::All) return queue(pipe).clock.join(complete(pipe));
    for (int each = 0; each < kPipes; ++each) queue(Pipe::S).clock.join(complete(static_cast<Pipe>(each)));
}

bool Core::follows(Pipe pipe, Epoch earlier) const {
    const Queue& own = queues[static_cast<int>(pipe)];
    if (earlier.time <= launch_floor || earlier.time <= own.clock.at(earlier.agent, cluster())) return true;
    if (pipe == Pipe::S) return earlier.agent == agent(kScalarStores);
    return earlier.agent == agent(static_cast<int>(pipe)) && earlier.time == own.issued;
}

void stop_outside_kernel() {
    report(Rule::UnsupportedOnTarget, Severity::Error, unwound_site(), "host code makes a call that only a kernel can");
    stop();
}

const Identity& identity() { return running_core().identity; }
Settings& settings() { return running_core().settings; }

void* core_storage(const void* key, size_t bytes, bool is_register, bool& fresh) {
    std::vector<Stored>& stored = running_core().stored;
    for (const Stored& each : stored) {
        if (each.key == key) return each.bytes.get();
    }
    fresh = true;
    return stored.emplace_back(Stored{key, is_register, std::make_unique<uint8_t[]>(bytes)}).bytes.get();
}

void reset_special_registers() {
    Core& core = running_core();
    core.settings.control = Settings().control | (core.settings.control & Settings::kKeepInfNan);
    core.stored.erase(
        std::remove_if(core.stored.begin(), core.stored.end(), [](const Stored& each) { return each.is_register; }),
        core.stored.end());
}

const char* name_of(Pipe pipe) {
    static const char* const kNames[] = {"S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX", "ALL"};
    return kNames[static_cast<int>(pipe)];
}

std::string name_of(const Core& core) {
    const Identity& id = core.identity;
    if (id.is_cube) return format("the cube core of block %u", id.block);
    if (id.sub_blocks == 1) return format("the vector core of block %u", id.block);
    return format("vector core %u of block %u", id.sub_block, id.block);
}

}  // namespace npuemu
