// The books behind TPipe, its pools and its queues. They live in the kernel's own objects, and the runtime keeps them.
#pragma once

#include "npuemu/machine.h"

namespace npuemu {

// The pipe that hands a buffer over, and the pipe that takes it.
struct Handover {
    Pipe from, to;

    constexpr Handover reversed() const { return {to, from}; }
};

enum class BufferState : uint8_t { FREE, OCCUPIED, ENQUE, DEQUE };

struct Buffer {
    struct Flag {
        Handover pipes = {};
        int8_t id = -1;  // Negative unless the flag is set.
    };

    uint8_t* data = nullptr;
    uint32_t bytes = 0;
    int32_t tag = -1;
    uint32_t mutex = 0;
    BufferState state = BufferState::FREE;
    Flag filled, freed;
};

// What a queue's template arguments say.
struct QueueKind {
    Space space;
    Handover handover;
    int32_t depth;
    Pipe second_consumer;  // Pipe::All if there is none.
    bool static_ids;
};

constexpr uint32_t kMostBuffers = 64;

struct BufferQueue {
    Buffer* buffers = nullptr;
    uint8_t count = 0, cursor = 0, head = 0, waiting = 0;
};

// A stretch of one memory from which buffers are cut, in order.
struct Pool {
    Space space = Space::UB;
    uint32_t start = 0, next = 0, end = 0;
    uint32_t first_mutex = 0;
    uint8_t used = 0;  // Buffers.
};

// Like `reserve`, for a tensor that the kernel places itself. On A5 that may reach into the compiler's part of UB.
uint8_t* place_tensor(Space space, uint64_t offset, uint64_t bytes);

// ---- TPipe ----

void open_pipe(void* owner);
void reset_pipe();
void close_pipe(bool drain);
void* current_pipe();

Buffer* cut_buffers(Space space, uint32_t count, uint32_t bytes);
Buffer* place_buffer(Space space, uint32_t offset, uint32_t bytes);
Buffer* cut_shared_l1(uint32_t count, uint32_t bytes, bool per_block);
Pool cut_pool(Space space, uint32_t bytes, uint32_t buffers);
Buffer rest_of_ub();

int8_t next_event(Handover pipes);
int8_t take_event(Handover pipes);
void release_event(Handover pipes, int64_t id);

// ---- TBufPool ----

Buffer* cut_buffers(Pool& pool, Buffer* slots, uint32_t most, Space space, uint32_t count, uint32_t bytes);
Pool cut_pool(Pool& parent, Space space, uint32_t bytes, uint32_t buffers);
Pool share_pool(const Pool& other, Space space, uint32_t bytes);
void place_in_pool(const Pool& pool, Buffer* slots, Buffer& buffer, uint32_t offset, uint32_t bytes);
void reset_pool(Pool& pool, Buffer* slots);
void await_flags(Buffer* buffers, uint32_t count);

// ---- Queues ----

// `order` has a place for each of the queue's `depth` entries.
void attach(BufferQueue& queue, const QueueKind& kind, Buffer* buffers, uint32_t count);
Buffer& allocate_from(BufferQueue& queue, const QueueKind& kind);
void enqueue(BufferQueue& queue, const QueueKind& kind, Buffer** order, Buffer* buffer, Handover pipes);
Buffer& dequeue(BufferQueue& queue, const QueueKind& kind, Buffer** order, Handover pipes);
void dequeue_in_place(const QueueKind& kind, Buffer* buffer);
void give_back(BufferQueue& queue, const QueueKind& kind, Buffer* buffer);
bool has_idle(const BufferQueue& queue);

// ---- Shapes ----

// Tensors are copied all the time and seldom have a shape, so they carry only its number. Zero stands for none.
uint32_t remember_shape(const void* shape, size_t bytes);
void recall_shape(uint32_t number, void* shape);

}  // namespace npuemu
