#include "machine/streams.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace npuemu {
namespace {

// All but the highest load, and of that the first block.
void announce_wanted(const Stream& stream) {
    const uint8_t *lowest = std::min(stream.first, stream.last), *highest = std::max(stream.first, stream.last);
    const int64_t step = std::abs(stream.step);
    const auto read = [&](const uint8_t* first, int64_t bytes, int64_t rows) {
        announce_at(stream.site, Pipe::V, Touch::Read, at_address(first, 1), first, bytes, rows, step);
    };
    if (step <= stream.piece.bytes) return read(lowest, highest - lowest + kBlockBytes, 1);
    read(lowest, stream.piece.bytes, stream.count - 1);
    read(highest, kBlockBytes, 1);
}

void announce_stream(Stream& stream) {
    ++current_core->call_serial;
    stream.instruction = nullptr;
    if (has_idle_lanes && stream.touch == Touch::Read && stream.piece.bytes > int32_t{kBlockBytes}) {
        return announce_wanted(stream);
    }
    const bool joined = stream.step == stream.piece.bytes;
    const int64_t bytes = stream.piece.bytes * (joined ? int64_t{stream.count} : 1);
    const int64_t count = joined || stream.step == 0 ? 1 : stream.count;
    for (int32_t row = 0; row < stream.piece.rows; ++row) {
        const uint8_t* first = stream.first + row * stream.piece.stride;
        announce_at(stream.site, Pipe::V, stream.touch, at_address(first, 1), first, bytes, count, stream.step);
    }
}

}  // namespace

Stream streams[kStreams];
uint64_t open_streams = 0;
bool has_idle_lanes = false;

void open_stream(Stream& stream, const Stream& start, const char* call) {
    if (stream.instruction) announce_stream(stream);
    stream = start;
    stream.site = current_core->call_depth ? current_site() : site_of_caller(call);
    open_streams |= 1ULL << (&stream - streams);
}

void announce_streams() {
    for (uint64_t open = std::exchange(open_streams, 0); open; open &= open - 1)
        announce_stream(streams[__builtin_ctzll(open)]);
}

}  // namespace npuemu
