#include "parts/matmul/service.h"

#include <cstring>
#include <utility>

#include "machine/launch.h"
#include "machine/marks.h"
#include "machine/memory.h"
#include "machine/relay.h"
#include "machine/report.h"

namespace npuemu::matmul {
namespace {

constexpr int64_t kRingBytes = 256 << 10;
constexpr uint32_t kDualMastersFlag = 9;

Core& cube_core() { return core_at(running_core().cluster() * kCoresInCluster); }

// A relayed copy runs after `prepare_relay` has returned, so its time is known only later.
const Clock& relayed_copies() {
    Block& block = running_block();
    for (uint32_t vector = 0; vector < kMostVectors; ++vector) {
        if (std::exchange(block.mailboxes[vector].is_relaying, false))
            block.relayed.join(core_at(cube_core().index + 1 + vector).release(Pipe::MTE3));
    }
    return block.relayed;
}

// On a card the cube core makes the copy, in the order of the messages.
void prepare_relay(bool from_ub) {
    const bool is_direct = from_ub && running_block().has_ssbuf;
    await_server(Pipe::MTE1);
    if (from_ub && !is_direct) order(Pipe::V, Pipe::MTE3);
    if (!running_block().has_ssbuf) barrier(Pipe::MTE3);
    if (!is_direct) running_core().acquire(Pipe::MTE3, relayed_copies());
    own_mailbox().is_relaying = true;
}

class Server {
public:
    void run() {
        for (uint32_t left = vectors_; left > 0;) {
            wait_until([&] { return choose(); }, [&] { return awaited(); });
            choose();
            Mailbox& mailbox = block_.mailboxes[turn_];
            const Message::Manner manner = mailbox.messages.front().manner;
            if (manner == Message::Joint) receive(block_.mailboxes[1].messages.front());
            work(mailbox);
            if (manner == Message::Joint) block_.mailboxes[1].messages.pop_front();
            if (manner == Message::Alternates) last_alternate_ = turn_;
            if (manner == Message::Quit) has_quit_[turn_] = true, --left;
            mailbox.messages.pop_front();
            if (!is_held_) turn_ = (turn_ + 1) % vectors_;
        }
    }

private:
    const Message* first_of(uint32_t vector) const {
        const std::list<Message>& messages = block_.mailboxes[vector].messages;
        return has_quit_[vector] || messages.empty() ? nullptr : &messages.front();
    }

    bool is_ready(uint32_t vector) const {
        const Message* message = first_of(vector);
        if (message && message->manner == Message::Joint)
            return vector == 0 && first_of(1) && first_of(1)->manner == Message::Joint;
        return message && (message->manner != Message::Alternates || last_alternate_ != vector);
    }

    // A product that is under way has L1 and L0C, so the other vector core must wait for its end.
    bool choose() {
        if (is_ready(turn_)) return true;
        const uint32_t other = (turn_ + 1) % vectors_;
        if (is_held_ || !is_ready(other)) return false;
        turn_ = other;
        return true;
    }

    std::string awaited() const {
        if (is_held_) return format("vector core %u to finish the product that it began, or to call End", turn_);
        if (first_of(0) || (vectors_ > 1 && first_of(1)))
            return "a call of Matmul from the other vector core, since IBSHARE pairs their calls";
        return "its vector cores to call Matmul, or to leave the scope of REGIST_MATMUL_OBJ";
    }

    void receive(const Message& message) {
        core_.acquire(Pipe::S, message.sent);
        core_.acquire(Pipe::MTE2, message.written);
        core_.acquire(Pipe::MTE1, relayed_copies());
    }

    // Findings name the line of the client's call.
    void work(Mailbox& mailbox) {
        const Message& message = mailbox.messages.front();
        is_held_ = false;
        if (message.manner == Message::Quit) return;
        receive(message);
        const Site own = current_site();
        core_.site = message.site;
        ++core_.call_serial;
        Engine* engine = mailbox.links[message.object].engine;
        if (!engine) fatal(Rule::Uninitialized, "the cube core has not registered this Matmul object");
        message.work(*engine);
        is_held_ = engine->is_busy();
        core_.site = own;
    }

    Core& core_ = running_core();
    Block& block_ = running_block();
    const uint32_t vectors_ = running_kernel().vectors;
    uint32_t turn_ = 0, last_alternate_ = 1;
    bool is_held_ = false, has_quit_[kMostVectors] = {};
};

// A client's twin on the cube core. It does nothing but enrol engines, unless the cores are dual masters.
class Counterpart : public Engine {
public:
    explicit Counterpart(const Kind& given) : Engine(given) {}

    void enrol(const TCubeTiling* given, uint32_t index) override {
        count_object(index_ = index, config.enableMixDualMaster);
        if (config.enableMixDualMaster) return Engine::enrol(given, index);
        Block& block = running_block();
        for (uint32_t vector = 0; vector < running_kernel().vectors; ++vector) {
            auto engine = std::make_unique<Engine>(kind, true, block.has_ssbuf);
            engine->job.sub_block = vector;
            engine->enrol(given, index);
            block.mailboxes[vector].links[index].engine = engine.get();
            block.performers.push_back(std::move(engine));
        }
    }
    void init(const TCubeTiling* given) override {
        if (config.enableMixDualMaster) Engine::init(given);
    }
    void iterate_all(const Target& target, Completion completion, bool pretend) override {
        if (!config.enableMixDualMaster) return;
        Block& block = running_block();
        const bool in_ub = target.operand.data && target.operand.space() == Space::UB;
        for (uint32_t vector = 0; vector < running_kernel().vectors; ++vector) {
            Link& link = block.mailboxes[vector].links[index_];
            if (!block.has_ssbuf || kind.inputs[kA].from_ub || kind.inputs[kB].from_ub || kind.inputs[kBias].from_ub)
                link.l1_filled.await(block.has_ssbuf ? Pipe::MTE2 : Pipe::S, "its vector cores to reach IterateAll");
            if (in_ub) link.ub_freed.await(Pipe::FIX, "its vector cores to reach IterateAll");
        }
        Engine::iterate_all(target, completion, pretend);
        for (uint32_t vector = 0; completion != Completion::Unreported && vector < running_kernel().vectors; ++vector)
            block.mailboxes[vector].links[index_].done.signal(Pipe::FIX);
        Engine::end();
    }
    bool iterate(bool, bool, const Operand&) override { return false; }
    void fetch(const Target&, bool) override {}
    void iterate_batch(const Target&, const Batches&, Completion) override {}

private:
    uint32_t index_ = 0;
};

}  // namespace

// The cube core's storage is cleared when a block starts, which tells when to clear this.
Block& running_block() {
    static auto& by_cluster = *new std::vector<Block>(chip().vector_cores);
    static uint64_t generations = 0;
    static char key;
    Core& core = running_core();
    Core& keeper = running_kernel().cubes ? cube_core() : core;
    Block& block = by_cluster[core.cluster() * kMostVectors + (keeper.index % kCoresInCluster == 2)];
    bool is_fresh = false;
    current_core = &keeper;
    core_storage(&key, 1, false, is_fresh);
    current_core = &core;
    if (is_fresh) block = Block(), block.generation = ++generations;
    return block;
}

CubeShare& cube_share() { return running_block().share; }

void Line::await(Pipe stalled, const char* what) {
    wait_until([&] { return !signals_.empty(); }, [&] { return what; });
    Core& core = running_core();
    core.acquire(stalled, signals_.front());
    core.queue(stalled).shared = true;
    signals_.pop_front();
}

// Through the workspace a message is a copy by MTE3, behind a barrier. Through the SSBuffer it is a scalar store.
void post(Message message, bool with_writes) {
    Core& core = running_core();
    Mailbox& mailbox = own_mailbox();
    if (!running_block().has_ssbuf) {
        core.acquire(Pipe::S, mailbox.last_sent);
        barrier(Pipe::MTE3);
        message.sent = mailbox.last_sent = core.release(Pipe::MTE3);
    } else {
        message.sent = core.release(Pipe::S);
        if (with_writes) message.written = core.release(Pipe::MTE3);
    }
    message.site = current_site();
    mailbox.messages.push_back(std::move(message));
}

void await_server(Pipe pipe) {
    const Mailbox& mailbox = own_mailbox();
    wait_until([&] { return mailbox.messages.empty(); }, [] { return "the cube core to finish its calls of Matmul"; });
    running_core().acquire(Pipe::MTE3, cube_core().release(pipe));
}

void count_object(uint32_t index, bool has_dual_masters) {
    if (index >= kMostObjects)
        fatal(Rule::Capacity, "a kernel can register %u Matmul objects, and this has more", kMostObjects);
    Block& block = running_block();
    block.has_dual_masters = has_dual_masters;
    const uint32_t own = has_dual_masters && !block.has_ssbuf ? 1 << kDualMastersFlag : 0;
    reserve_flags(((1 << 2 * (index + 1)) - 1) | own, block.has_ssbuf);
}

std::unique_ptr<Performer> make_server(const Kind& kind) { return std::make_unique<Counterpart>(kind); }

Session::Session(uint8_t* workspace, bool has_ssbuf) {
    const Call call("REGIST_MATMUL_OBJ");
    const Kernel& kernel = running_kernel();
    if (!kernel.cubes || !kernel.vectors) {
        fatal(
            Rule::Deadlock,
            "Matmul works from vector cores by way of the cube core, and this kernel has only one kind. Make it a MIX "
            "kernel, or define ASCENDC_CUBE_ONLY before lib/matmul_intf.h");
    }
    running_block().has_ssbuf = has_ssbuf && kernel.vectors == 2;
    if (on_cube()) return;
    Mailbox& mailbox = own_mailbox();
    const int64_t place = running_core().cluster() * kMostVectors + identity().sub_block;
    mailbox.is_open = true;
    if (workspace) mailbox.ring = {workspace + place * kRingBytes, workspace, workspace + (place + 1) * kRingBytes};
    core_state<Relay>().prepare = prepare_relay;
}

bool Session::serve() {
    const Call call("REGIST_MATMUL_OBJ");
    Block& block = running_block();
    if (block.has_dual_masters) return core_state<Relay>().prepare = nullptr, false;
    if (!on_cube()) {
        if (!block.has_ssbuf && !own_mailbox().ring.data) {
            fatal(Rule::Uninitialized,
                  "Matmul sends its messages through the system's workspace, and this pointer to it is null. Mark the "
                  "kernel's workspace parameter __kfc_workspace__, or call SetSysWorkspace");
        }
        return false;
    }
    Server().run();
    // What passed through the workspace is no result of the kernel's.
    for (Mailbox& mailbox : block.mailboxes) {
        if (mailbox.ring_head) std::memset(marks_of(mailbox.ring.data), kNeverWritten, kRingBytes);
    }
    return true;
}

Session::~Session() {
    const Call call("REGIST_MATMUL_OBJ");
    reserve_flags(0, false);
    if (on_cube()) return;
    own_mailbox().is_open = false;
    core_state<Relay>().prepare = nullptr;
    if (!running_block().has_dual_masters) post({Message::Quit, 0, {}}, false);
}

}  // namespace npuemu::matmul
