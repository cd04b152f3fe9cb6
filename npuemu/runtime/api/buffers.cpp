// Where TPipe and its pools put their buffers, and which flag ids are in use.
#include "npuemu/buffers.h"

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "machine/chip.h"
#include "machine/core.h"
#include "machine/relay.h"
#include "machine/report.h"
#include "machine/tenants.h"
#include "machine/variables.h"

namespace npuemu {
namespace {

constexpr int kEventIds = 8;
constexpr uint32_t kQueueMutexes = 28, kWholeA5Ub = 256 << 10;

struct Ledger {
    void* owner = nullptr;
    uint32_t next[kOnChipSpaces] = {};
    uint32_t shared_l1 = 0;  // Bytes that TSCM queues take from the top of L1.
    uint32_t shared_start[kOnChipSpaces] = {};
    uint32_t shared_spaces = 0;  // A bit for each memory in which Matmul has a start.
    uint32_t used = 0, mutexes = 0;
    uint8_t events[kPipes][kPipes] = {};
    Buffer buffers[kMostBuffers];
};

Ledger& ledger() { return core_state<Ledger>(); }

uint8_t& events_of(Handover pipes) { return ledger().events[static_cast<int>(pipes.from)][static_cast<int>(pipes.to)]; }

void clear(Ledger& books) {
    std::memset(books.next, 0, sizeof books.next);
    std::memset(books.events, 0, sizeof books.events);
    books.shared_l1 = books.shared_spaces = books.used = books.mutexes = 0;
    // TPipe keeps three of these for Matmul.
    if (on_cube()) events_of({Pipe::M, Pipe::MTE1}) = 0b111;
}

uint32_t take(Space space, uint64_t bytes) {
    if (space >= Space::Scratch) not_modelled("a buffer in global memory");
    Ledger& books = ledger();
    uint32_t& next = books.next[static_cast<int>(space)];
    const uint32_t room = room_in(space);
    if (next + bytes > room) {
        fatal(Rule::Capacity, "it asks for %lu bytes of %s, which holds %u, and earlier buffers have taken %u", bytes,
              name_of(space), room, next);
    }
    next += bytes;
    return next - bytes;
}

uint32_t take(Pool& pool, Space space, uint64_t bytes) {
    if (pool.end == 0) fatal(Rule::Uninitialized, "this pool has no memory. Call InitBufPool first");
    if (space != pool.space) {
        fatal(Rule::UnsupportedOnTarget, "a pool in %s cannot give a buffer in %s", name_of(pool.space),
              name_of(space));
    }
    if (pool.next + bytes > pool.end) {
        fault(Rule::Capacity, "it asks for %lu bytes of a pool that holds %u, and earlier buffers have taken %u", bytes,
              pool.end - pool.start, pool.next - pool.start);
    }
    pool.next += bytes;
    return pool.next - bytes;
}

Buffer* take_slots(uint32_t count) {
    Ledger& books = ledger();
    require_range("num", count, 1, kMostBuffers);
    if (books.used + count > kMostBuffers) {
        fatal(Rule::Capacity, "a TPipe keeps %u buffers, and this makes %u", kMostBuffers, books.used + count);
    }
    books.used += count;
    return books.buffers + books.used - count;
}

uint8_t* occupy(Space space, uint64_t offset, uint64_t bytes) {
    uint8_t* data = reserve(space, offset, bytes);
    note_tenant(data, data + bytes);
    return data;
}

Buffer* lay_out(Buffer* buffers, Space space, uint32_t offset, uint32_t count, uint32_t bytes) {
    for (uint32_t index = 0; index < count; ++index) {
        buffers[index] = {};
        buffers[index].data = occupy(space, offset + uint64_t{index} * bytes, bytes);
        buffers[index].bytes = bytes;
    }
    return buffers;
}

Pool pool_at(Space space, uint32_t start, uint32_t bytes, uint32_t buffers) {
    ledger().mutexes += buffers;
    return {space, start, start, start + bytes, ledger().mutexes - buffers, 0};
}

std::vector<const std::string*> shapes;

}  // namespace

uint8_t* place_tensor(Space space, uint64_t offset, uint64_t bytes) {
    // GetPhyAddr gives an offset on a card. Here it gives a pointer, whose low half a kernel may pass back as one.
    const uint32_t from_pointer = offset - reinterpret_cast<uintptr_t>(reserve(space, 0, 0));
    if (from_pointer <= capacity_of(space)) offset = from_pointer;
    // As with a TBuf, only an access beyond the Fixpipe buffer's section for factors is a fault.
    if (space == Space::Fixpipe && offset == 0) bytes = std::min<uint64_t>(bytes, capacity_of(space));
    const uint64_t end = offset + bytes;
    if (space != Space::UB || !chip().is_a5() || end <= capacity_of(space) || end > kWholeA5Ub) {
        return occupy(space, offset, bytes);
    }
    if (is_new(Rule::Capacity, current_site(), current_site())) {
        report(Rule::Capacity, Severity::Warning, current_site(),
               format("this tensor ends at byte %lu of UB, and the bytes from %u on are kept for the vector stack and "
                      "the API. That is safe only while no call uses them",
                      end, capacity_of(space)));
    }
    running_core().claimed_ub = std::max<uint32_t>(running_core().claimed_ub, end);
    return reserve(space, 0, 0) + offset;
}

void open_pipe(void* owner) {
    clear(ledger());
    ledger().owner = owner;
}

void reset_pipe() {
    await_flags(ledger().buffers, ledger().used);
    if (chip().is_a5() && !on_cube()) {
        Core& core = running_core();
        core.acquire(Pipe::MTE3, core.release(Pipe::V));
        barrier(Pipe::MTE2);
        barrier(Pipe::MTE3);
    }
    reset_special_registers();
    clear(ledger());
}

void close_pipe(bool drain) {
    await_flags(ledger().buffers, ledger().used);
    if (drain) barrier(Pipe::All);
}

void* current_pipe() { return ledger().owner; }

Buffer* cut_buffers(Space space, uint32_t count, uint32_t bytes) {
    // Libraries claim the Fixpipe buffer's other sections too. Only an access beyond the factors' one is a fault.
    if (space == Space::Fixpipe && count == 1 && ledger().next[static_cast<int>(space)] == 0)
        bytes = std::min(bytes, capacity_of(space));
    const uint64_t whole = round_up(bytes, kBlockBytes);
    const uint32_t offset = take(space, count * whole);
    return lay_out(take_slots(count), space, offset, count, whole);
}

Buffer* place_buffer(Space space, uint32_t offset, uint32_t bytes) {
    return lay_out(take_slots(1), space, offset, 1, bytes);
}

// Unless the block shares them, each vector core has buffers of its own.
Buffer* cut_shared_l1(uint32_t count, uint32_t bytes, bool per_block) {
    const uint64_t whole = round_up(bytes, kBlockBytes), share = count * whole;
    const uint64_t total = share * (per_block ? 1 : std::max(running_kernel().vectors, 1U));
    Ledger& books = ledger();
    take(Space::L1, total);
    books.next[static_cast<int>(Space::L1)] -= total;
    books.shared_l1 += total;
    const uint32_t offset = capacity_of(Space::L1) - books.shared_l1 + (per_block ? 0 : identity().sub_block * share);
    return lay_out(take_slots(count), Space::L1, offset, count, whole);
}

uint32_t room_in(Space space) { return capacity_of(space) - (space == Space::L1 ? ledger().shared_l1 : 0); }

// L0A, L0B and the bias table are Matmul's from their first byte, whatever the kernel has taken.
uint32_t share_buffers(Space space, uint32_t bytes) {
    Ledger& books = ledger();
    const int index = static_cast<int>(space);
    if (!(books.shared_spaces >> index & 1))
        books.shared_start[index] = space == Space::L1 || space == Space::L0C ? books.next[index] : 0;
    books.shared_spaces |= 1 << index;
    const uint64_t end = books.shared_start[index] + round_up(bytes, kBlockBytes);
    books.next[index] = std::max<uint32_t>(books.next[index], std::min<uint64_t>(end, room_in(space)));
    return books.shared_start[index];
}

Pool cut_pool(Space space, uint32_t bytes, uint32_t buffers) {
    const uint64_t whole = round_up(bytes, kBlockBytes);
    return pool_at(space, take(space, whole), whole, buffers);
}

Buffer rest_of_ub() {
    if (!current_pipe()) fatal(Rule::Uninitialized, "this kernel has no TPipe to take the stack buffer from");
    // A3 keeps one message to the cube core at the top.
    const uint32_t start = ledger().next[static_cast<int>(Space::UB)];
    uint32_t end = capacity_of(Space::UB) - (chip().is_a5() ? 0 : 128);
    for (const Variable& variable : static_variables()) {
        if (variable.space == Space::UB) end = std::min(end, variable.offset / kBlockBytes * kBlockBytes);
    }
    if (start >= end) fatal(Rule::Capacity, "buffers have taken %u bytes of UB, and nothing is left", start);
    Buffer rest;
    return *lay_out(&rest, Space::UB, start, 1, end - start);
}

int8_t next_event(Handover pipes) {
    const int id = __builtin_ctz(~uint32_t{events_of(pipes)});
    if (id >= kEventIds) {
        fatal(Rule::Capacity, "all %d ids of flag %s_%s are in use. Use fewer queue buffers, or call FreeAllEvent",
              kEventIds, name_of(pipes.from), name_of(pipes.to));
    }
    return id;
}

int8_t take_event(Handover pipes) {
    const int8_t id = next_event(pipes);
    events_of(pipes) |= 1 << id;
    return id;
}

void release_event(Handover pipes, int64_t id) {
    require_range("id", id, 0, kEventIds - 1);
    events_of(pipes) &= ~(1 << id);
}

Buffer* cut_buffers(Pool& pool, Buffer* slots, uint32_t most, Space space, uint32_t count, uint32_t bytes) {
    if (pool.used + count > most) {
        fatal(Rule::Capacity, "this pool keeps %u buffers, and this makes %u. Raise its bufIDSize", most,
              pool.used + count);
    }
    const uint64_t whole = round_up(bytes, kBlockBytes);
    const uint32_t offset = take(pool, space, count * whole);
    for (uint32_t index = 0; index < count; ++index) {
        place_in_pool(pool, slots, slots[pool.used++], offset + index * whole, whole);
    }
    return slots + pool.used - count;
}

Pool cut_pool(Pool& parent, Space space, uint32_t bytes, uint32_t buffers) {
    const uint64_t whole = round_up(bytes, kBlockBytes);
    return pool_at(space, take(parent, space, whole), whole, buffers);
}

Pool share_pool(const Pool& other, Space space, uint32_t bytes) {
    Pool same = other;
    same.next = same.start;
    take(same, space, round_up(bytes, kBlockBytes));
    return {space, other.start, other.start, other.end, other.first_mutex, 0};
}

void place_in_pool(const Pool& pool, Buffer* slots, Buffer& buffer, uint32_t offset, uint32_t bytes) {
    lay_out(&buffer, pool.space, offset, 1, round_up(bytes, kBlockBytes));
    buffer.mutex = pool.first_mutex + (&buffer - slots);
}

void reset_pool(Pool& pool, Buffer* slots) {
    await_flags(slots, pool.used);
    // A5's pools hand their buffers' mutexes on. Which buffer gets which is not documented, so assume the best.
    if (chip().is_a5() && pool.used) barrier(Pipe::All);
    pool.next = pool.start;
    pool.used = 0;
}

void attach(BufferQueue& queue, const QueueKind& kind, Buffer* buffers, uint32_t count) {
    queue = {buffers, static_cast<uint8_t>(count)};
    Ledger& books = ledger();
    if (buffers < books.buffers || buffers >= books.buffers + kMostBuffers) return;
    for (uint32_t index = 0; index < count; ++index) buffers[index].mutex = books.mutexes++;
    const bool too_many = chip().is_a5() && !on_cube() && kind.space == Space::UB && books.mutexes > kQueueMutexes;
    if (too_many && is_new(Rule::Capacity, current_site())) {
        report(Rule::Capacity, Severity::Warning, current_site(),
               format("InitBuffer: on A5 each queue buffer takes one of %u mutexes, and this makes %u", kQueueMutexes,
                      books.mutexes));
    }
}

uint32_t remember_shape(const void* shape, size_t bytes) {
    static std::map<std::string, uint32_t> numbers;
    const auto [entry, added] = numbers.emplace(std::string(static_cast<const char*>(shape), bytes), shapes.size() + 1);
    if (added) shapes.push_back(&entry->first);
    return entry->second;
}

void recall_shape(uint32_t number, void* shape) {
    if (number) std::memcpy(shape, shapes[number - 1]->data(), shapes[number - 1]->size());
}

}  // namespace npuemu
