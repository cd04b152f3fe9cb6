// How a queue hands a buffer from pipe to pipe.
//
// On A3, and on A5's cube core, it sets and waits for flags whose ids come from TPipe. On A5's vector core each buffer
// has a mutex instead, and no flag id is used (impl/basic_api/dav_3510/kernel_tpipe_impl_c310_vec.h).
#include <vector>

#include "machine/chip.h"
#include "machine/core.h"
#include "machine/report.h"
#include "npuemu/buffers.h"
#include "timing/figures.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

// A queue of depth zero also owns its ids for good, so nothing else can meet them.
bool uses_flags(const Core& core, const QueueKind& kind) {
    return (!chip().is_a5() || core.identity.is_cube) && !kind.static_ids && kind.depth != 0;
}

// What is complete when the buffer's last holder lets go. Times only grow, so an old clock does no harm.
Clock& clock_of(const Core& core, const Buffer& buffer) {
    static auto& by_core = *new std::vector<std::vector<Clock>>(chip().cube_cores * kCoresInCluster);
    std::vector<Clock>& clocks = by_core[core.index];
    if (buffer.mutex >= clocks.size()) clocks.resize(buffer.mutex + 1);
    return clocks[buffer.mutex];
}

void await(Buffer::Flag& flag) {
    if (flag.id < 0) return;
    wait_flag(flag.pipes.from, flag.pipes.to, flag.id);
    release_event(flag.pipes, flag.id);
    flag.id = -1;
}

void hand_over(const QueueKind& kind, Buffer& buffer, Buffer::Flag& flag, Handover pipes) {
    Core& core = running_core();
    if (timing::is_on) timing::spend_scalar(timing::figures.queue_call);
    if (!core.has(pipes.from) || !core.has(pipes.to)) return;
    if (!uses_flags(core, kind)) return clock_of(core, buffer).join(core.release(pipes.from));
    await(flag);
    flag = {pipes, take_event(pipes)};
    set_flag(pipes.from, pipes.to, flag.id);
}

void take_over(const QueueKind& kind, Buffer& buffer, Buffer::Flag& flag, Pipe pipe) {
    Core& core = running_core();
    if (timing::is_on) timing::spend_scalar(timing::figures.queue_call);
    if (uses_flags(core, kind)) return await(flag);
    if (core.has(pipe)) core.acquire(pipe, clock_of(core, buffer));
}

Buffer& required(Buffer* buffer) {
    if (!buffer) fatal(Rule::Uninitialized, "this tensor did not come from a queue's AllocTensor");
    return *buffer;
}

// The card lets this pass, with the flags of the queue that was called.
void check_owner(const BufferQueue& queue, const Buffer& buffer) {
    if (&buffer >= queue.buffers && &buffer < queue.buffers + queue.count) return;
    const Site site = current_site();
    if (!is_new(Rule::OutOfBounds, site)) return;
    report(Rule::OutOfBounds, Severity::Warning, site,
           format("%s: this tensor came from another queue or buffer", call_at(site)));
}

}  // namespace

void await_flags(Buffer* buffers, uint32_t count) {
    for (uint32_t index = 0; index < count; ++index) {
        await(buffers[index].filled);
        await(buffers[index].freed);
    }
}

Buffer& allocate_from(BufferQueue& queue, const QueueKind& kind) {
    if (queue.count == 0) fatal(Rule::Uninitialized, "this queue has no buffers. Call InitBuffer first");
    for (int tried = 0; tried < queue.count; ++tried) {
        Buffer& buffer = queue.buffers[queue.cursor];
        if (++queue.cursor == queue.count) queue.cursor = 0;
        if (buffer.state != BufferState::FREE) continue;
        buffer.state = BufferState::OCCUPIED;
        take_over(kind, buffer, buffer.freed, kind.handover.from);
        return buffer;
    }
    fatal(Rule::Deadlock,
          "the queue's %u buffer%s in use, so the core looks for a free one for ever. Call FreeTensor first, or give "
          "InitBuffer more",
          queue.count, queue.count == 1 ? " is" : "s are");
}

void enqueue(BufferQueue& queue, const QueueKind& kind, Buffer** order, Buffer* handle, Handover pipes) {
    Buffer& buffer = required(handle);
    check_owner(queue, buffer);
    if (kind.depth != 0) {
        if (queue.waiting == kind.depth) {
            fatal(Rule::Capacity, "the queue is full at its depth of %d. Call DeQue first, or raise the depth",
                  kind.depth);
        }
        order[(queue.head + queue.waiting++) % kind.depth] = &buffer;
    }
    if (buffer.state != BufferState::FREE) buffer.state = BufferState::ENQUE;
    hand_over(kind, buffer, buffer.filled, pipes);
}

Buffer& dequeue(BufferQueue& queue, const QueueKind& kind, Buffer** order, Handover pipes) {
    if (queue.waiting == 0) fatal(Rule::Deadlock, "the queue is empty. Each DeQue needs an EnQue before it");
    Buffer& buffer = *order[queue.head];
    if (++queue.head == kind.depth) queue.head = 0;
    --queue.waiting;
    if (buffer.state != BufferState::FREE) buffer.state = BufferState::DEQUE;
    take_over(kind, buffer, buffer.filled, pipes.to);
    return buffer;
}

void dequeue_in_place(const QueueKind& kind, Buffer* handle) {
    Buffer& buffer = required(handle);
    if (buffer.state != BufferState::ENQUE) fatal(Rule::Deadlock, "this tensor is not in the queue. Call EnQue first");
    buffer.state = BufferState::DEQUE;
    take_over(kind, buffer, buffer.filled, kind.handover.to);
}

void give_back(BufferQueue& queue, const QueueKind& kind, Buffer* handle) {
    Buffer& buffer = required(handle);
    check_owner(queue, buffer);
    if (buffer.state == BufferState::FREE && buffer.freed.id >= 0) {
        fault(Rule::Deadlock, "this tensor is free already, so flag %s_%s %d is left set and its id is lost",
              name_of(buffer.freed.pipes.from), name_of(buffer.freed.pipes.to), buffer.freed.id);
    }
    buffer.state = BufferState::FREE;
    hand_over(kind, buffer, buffer.freed, kind.handover.reversed());
    if (kind.second_consumer != Pipe::All && !uses_flags(running_core(), kind)) {
        hand_over(kind, buffer, buffer.freed, {kind.second_consumer, kind.handover.from});
    }
}

bool has_idle(const BufferQueue& queue) {
    for (int index = 0; index < queue.count; ++index) {
        if (queue.buffers[index].state == BufferState::FREE) return true;
    }
    return false;
}

}  // namespace npuemu
