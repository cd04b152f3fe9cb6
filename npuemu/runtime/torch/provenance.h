// Tells the observers what ATen's own copies mean. On a card these are the library's kernels, and not the operator's.
//
// A tensor that a binding allocates has no name until it is returned, so what happens to it is remembered until then.
#pragma once

#include <cstdint>

namespace npuemu::aten {

struct Span {
    const void* data;
    uint64_t count;
};

void note_allocation(const void* data);

// `integers` counts the elements if they are integers of 32 or 64 bits, and is otherwise 0.
void note_download(const char* call, Span from, uint64_t integers);
void note_upload(const char* call, Span to);
void note_fill(Span to);
void note_device_copy(const char* call, Span to, Span from, bool transposes);

}  // namespace npuemu::aten
