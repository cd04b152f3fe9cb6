// Words of global memory through which cores signal to each other.
#include <cstring>
#include <map>

#include "machine/events.h"
#include "machine/handoff.h"
#include "machine/launch.h"
#include "machine/marks.h"
#include "machine/report.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

// Announced as atomic, since a flag is meant to be read while another core writes it.
uint64_t touch_word(const Operand& word, uint32_t bytes, bool reads) {
    announce(Pipe::S, Touch::Atomic, word.aligned_to(bytes), word.data, bytes);
    if (timing::is_on) timing::time_scalar(Touch::Atomic, word.data, bytes);
    if (reads && !timing::is_dry && any_undefined(marks_of(word.data), bytes)) {
        fault(Rule::Uninitialized, "it reads %s, which nothing has written. Zero it first",
              describe(word.data).c_str());
    }
    uint64_t bits = 0;
    std::memcpy(&bits, word.data, bytes);
    return bits;
}

void put_word(uint8_t* address, uint64_t bits, uint32_t bytes) {
    std::memcpy(address, &bits, bytes);
    std::memset(marks_of(address), kDefined, bytes);
    publish(running_core(), address);
}

// Each core's word is a block apart.
Operand word_of(const Operand& workspace, int64_t index) { return workspace + index * kBlockBytes; }

int32_t value_of(const Operand& word) { return *reinterpret_cast<const volatile int32_t*>(word.data); }

// The card polls through this buffer, between two barriers on every pipe.
void stage(const Operand& staging, int64_t blocks) {
    barrier(Pipe::All);
    fill(Pipe::MTE2, staging, 0, 1, blocks * kBlockBytes);
    barrier(Pipe::All);
}

uint64_t& turn_of(const Operand& workspace) {
    static auto& turns = *new std::map<const uint8_t*, uint64_t>;
    static Time floor = 0;
    if (floor != launch_floor) turns.clear();
    floor = launch_floor;
    return turns[workspace.data];
}

}  // namespace

uint64_t read_shared(const void* address, uint32_t bytes) {
    const Operand word = at_address(address);
    const uint64_t bits = touch_word(word, bytes, true);
    subscribe(running_core(), address);
    return bits;
}

void write_shared(void* address, uint64_t bits, uint32_t bytes) {
    touch_word(at_address(address), bytes, false);
    put_word(static_cast<uint8_t*>(address), bits, bytes);
}

uint64_t update_shared(void* address, uint32_t bytes, uint64_t (*updated)(uint64_t, uint64_t, uint64_t), uint64_t a,
                       uint64_t b) {
    const uint64_t old = read_shared(address, bytes);
    put_word(static_cast<uint8_t*>(address), updated(old, a, b), bytes);
    return old;
}

void pass_word(const Operand& workspace, const Operand& staging, int64_t index, int32_t awaited, int32_t next) {
    if (on_cube()) return;
    const Operand word = word_of(workspace, index);
    stage(staging, 1);
    touch_word(word, sizeof(int32_t), true);
    wait_until([&] { return value_of(word) == awaited; },
               [&] { return format("%s on slot %ld of the workspace", awaited ? "an IBSet" : "an IBWait", index); });
    subscribe(running_core(), word.data);
    put_word(word.data, next, sizeof(int32_t));
}

void meet_in_memory(const Operand& workspace, const Operand& staging, int64_t own, int64_t cores) {
    if (on_cube()) return;
    stage(staging, cores);
    const int32_t round = touch_word(word_of(workspace, own), sizeof(int32_t), true) + 1;
    put_word(word_of(workspace, own).data, round, sizeof(int32_t));
    for (int64_t other = 0; other < cores; ++other) {
        const Operand word = word_of(workspace, other);
        touch_word(word, sizeof(int32_t), true);
        wait_until([&] { return value_of(word) >= round; }, [&] { return format("core %ld to reach SyncAll", other); });
        subscribe(running_core(), word.data);
    }
}

void await_turn(const Operand& workspace, const Operand& staging) {
    if (on_cube()) return;
    const Identity& own = identity();
    stage(staging, own.blocks + 1);
    touch_word(word_of(workspace, own.blocks - 1), sizeof(int32_t), false);
    const uint64_t& turn = turn_of(workspace);
    wait_until([&] { return turn % own.blocks == own.block; },
               [&] { return format("block %lu to call NotifyNextBlock", turn % own.blocks); });
    subscribe(running_core(), workspace.data);
}

void end_turn(const Operand& workspace) {
    if (on_cube()) return;
    barrier(Pipe::All);
    publish(running_core(), workspace.data);
    ++turn_of(workspace);
}

}  // namespace npuemu
