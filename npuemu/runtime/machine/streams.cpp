#include "machine/streams.h"

#include <utility>

namespace npuemu {
namespace {

void announce_stream(Stream& stream) {
    const bool joined = stream.step == stream.piece.bytes;
    const int64_t bytes = stream.piece.bytes * (joined ? int64_t{stream.count} : 1);
    const int64_t count = joined || stream.step == 0 ? 1 : stream.count;
    ++current_core->call_serial;
    for (int32_t row = 0; row < stream.piece.rows; ++row) {
        const uint8_t* first = stream.first + row * stream.piece.stride;
        announce_at(stream.site, Pipe::V, stream.touch, at_address(first, 1), first, bytes, count, stream.step);
    }
    stream.instruction = nullptr;
}

}  // namespace

Stream streams[kStreams];
uint64_t open_streams = 0;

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
