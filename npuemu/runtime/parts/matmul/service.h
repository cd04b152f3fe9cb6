// Matmul in a MIX kernel. A vector core posts messages, and the cube core works through them when it gets its turn.
#pragma once

#include <functional>
#include <list>
#include <memory>

#include "parts/matmul/engine.h"

namespace npuemu::matmul {

constexpr uint32_t kMostObjects = 4, kMostVectors = 2;

// Signals from one core to another, each with what was complete when it was sent.
class Line {
public:
    void signal(Pipe after) { signals_.push_back(running_core().release(after)); }
    void await(Pipe stalled, const char* what);

private:
    std::list<Clock> signals_;
};

// What joins one vector core to the cube core, for one object.
struct Link {
    Engine* engine = nullptr;
    Line done, ub_freed, l1_freed, l1_filled;
};

struct Message {
    // Both vector cores send a `Joint` one, and it is done once. They send one that `Alternates` by turns.
    enum Manner { Plain, Joint, Alternates, Quit };

    Manner manner;
    uint32_t object;
    std::function<void(Engine&)> work;
    Clock sent = {}, written = {};  // The first holds up the whole cube core, and the second its copies into L1.
    Site site = kNoSite;
};

struct Mailbox {
    std::list<Message> messages;
    Link links[kMostObjects];
    bool is_open = false, is_relaying = false;
    Clock last_sent;
    Operand ring;  // The part of the system's workspace that tensors in UB pass through.
    int64_t ring_head = 0;
};

// All that Matmul keeps for one block.
struct Block {
    uint64_t generation = 0;
    std::vector<std::unique_ptr<Performer>> performers;
    CubeShare share;
    Mailbox mailboxes[kMostVectors];
    bool has_ssbuf = false, has_dual_masters = false;
    Clock relayed;
};

Block& running_block();
inline Mailbox& own_mailbox() { return running_block().mailboxes[identity().sub_block]; }

// `with_writes` is for a message whose inputs this core's MTE3 writes. Through the workspace every message waits for
// those.
void post(Message message, bool with_writes);

// Waits until the cube core has done all that this core has asked, and orders MTE3 after its `pipe`.
void await_server(Pipe pipe);

// Notes that this core has registered object number `index`, which takes flags.
void count_object(uint32_t index, bool has_dual_masters);

// For a Matmul that is no MatmulImpl: a vector core's, and the cube core's.
std::unique_ptr<Performer> make_client(const Kind& kind);
std::unique_ptr<Performer> make_server(const Kind& kind);

}  // namespace npuemu::matmul
