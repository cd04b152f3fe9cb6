// A vector function's loop touches UB in small, evenly spaced pieces. Announcing each would cost more than the
// arithmetic does, so one instruction's accesses are gathered into a stream, and announced together.
//
// That changes nothing that an observer sees: A5's vector pipe is in order, and every other call first ends the
// streams.
#pragma once

#include <cstdint>

#include "machine/chip.h"
#include "machine/events.h"

namespace npuemu {

// `rows` runs of `bytes` bytes, `stride` apart.
struct Piece {
    int32_t bytes, rows, stride;
};

struct Stream {
    const void* instruction = nullptr;
    const uint8_t *first, *last;
    int64_t step;
    uint32_t count = 0;
    Piece piece;
    Touch touch;
    Site site;
};

constexpr uint32_t kStreams = 64;
extern Stream streams[kStreams];
extern uint64_t open_streams;  // A bit for each.

// A load has no mask, so a kernel that wants part of a register also reads past its data, perhaps into a buffer that
// another pipe is filling. That does no harm. So once the running vector function has made a mask that leaves lanes
// out, the far end of its loads is not announced.
extern bool has_idle_lanes;

void open_stream(Stream& stream, const Stream& start, const char* call);
void announce_streams();

inline void end_streams() {
    if (open_streams) announce_streams();
}

// Takes an access that is plainly inside the running core's UB. For any other it returns null, and does nothing.
inline const Stream* add_to_stream(const void* instruction, const char* call, Touch touch, const void* address,
                                   Piece piece, uint32_t alignment) {
    if (!current_core) return nullptr;
    const auto* data = static_cast<const uint8_t*>(address);
    const uint64_t offset = data - base_of(current_core->index, Space::UB);
    const uint64_t extent = int64_t{piece.rows - 1} * piece.stride + piece.bytes;
    if (piece.stride < 0 || offset >= current_core->streamable_bytes ||
        offset + extent > current_core->streamable_bytes || (offset & (alignment - 1))) {
        return nullptr;
    }
    Stream& stream = streams[reinterpret_cast<uintptr_t>(instruction) * 0x9E3779B97F4A7C15ULL >> 58];
    const bool same = stream.instruction == instruction && stream.piece.bytes == piece.bytes &&
                      stream.piece.rows == piece.rows && stream.piece.stride == piece.stride;
    if (same && (stream.count == 1 || data - stream.last == stream.step)) {
        stream.step = data - stream.last;
        stream.last = data;
        ++stream.count;
    } else {
        open_stream(stream, {instruction, data, data, 0, 1, piece, touch, kNoSite}, call);
    }
    return &stream;
}

}  // namespace npuemu
