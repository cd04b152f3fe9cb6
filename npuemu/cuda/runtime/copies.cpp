// Copies and fills.
#include "buffers.h"
#include "margins.h"
#include "queue.h"
#include "report.h"

namespace cuda_oracle {

struct Rows {
    size_t width, height;

    size_t span(size_t pitch) const { return (height - 1) * pitch + width; }
    void copy(char* to, size_t to_pitch, const char* from, size_t from_pitch) const {
        for (size_t row = 0; row < height; ++row) memmove(to + row * to_pitch, from + row * from_pitch, width);
    }
    std::string packed(const char* from, size_t pitch) const {
        std::string bytes(width * height, 0);
        copy(bytes.data(), width, from, pitch);
        return bytes;
    }
};

// Null for the host's memory, which pinned memory is.
static Buffer* device_buffer(const void* address) {
    Buffer* buffer = find_buffer(address, true);
    if (buffer && !buffer->is_mapped && address == buffer->address + buffer->size) return nullptr;
    return buffer && buffer->type != cudaMemoryTypeHost ? buffer : nullptr;
}

static void note_readback(const Buffer& source, const char* from, size_t pitch, Rows rows) {
    std::string fields = format("\"buffer\":%d,\"offset\":%td,", source.number, from - source.address);
    if (rows.height == 1 || pitch == rows.width) {
        fields += format("\"data\":%d", save(from, rows.width * rows.height));
    } else {
        const std::string bytes = rows.packed(from, pitch);
        fields +=
            format("\"data\":%d,\"width\":%zu,\"pitch\":%zu", save(bytes.data(), bytes.size()), rows.width, pitch);
    }
    record("readback", fields);
}

}  // namespace cuda_oracle

using namespace cuda_oracle;

cudaError_t cudaMemcpy2D(void* destination, size_t to_pitch, const void* origin, size_t from_pitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
    const auto lock = lock_device();
    if (unsigned(kind) > cudaMemcpyDefault) return failed(cudaErrorInvalidMemcpyDirection);
    if (width == 0 || height == 0) return cudaSuccess;
    if (width > to_pitch || width > from_pitch) return failed(cudaErrorInvalidPitchValue);
    char* to = static_cast<char*>(destination);
    const char* from = static_cast<const char*>(origin);
    const Rows rows{width, height};
    Buffer *target = device_buffer(to), *source = device_buffer(from);
    const bool wants_target = kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice;
    const bool wants_source = kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice;
    if (!to || !from || (wants_target && !find_buffer(to)) || (wants_source && !find_buffer(from)) ||
        (target && !target->holds(to, rows.span(to_pitch))) ||
        (source && !source->holds(from, rows.span(from_pitch)))) {
        return failed(cudaErrorInvalidValue);
    }
    if (!target) {
        if (source) {
            before_readback();
            note_readback(*source, from, from_pitch, rows);
        }
        rows.copy(to, to_pitch, from, from_pitch);
    } else if (source) {
        submit([=] { target->settle(), rows.copy(to, to_pitch, from, from_pitch); }, {},
               target->is_on_host() || source->is_on_host());
    } else {
        submit([=, bytes = rows.packed(from,
                                       from_pitch)] { target->settle(), rows.copy(to, to_pitch, bytes.data(), width); },
               {false, width * height}, target->is_on_host());
    }
    return cudaSuccess;
}

cudaError_t cudaMemset2D(void* to, size_t pitch, int value, size_t width, size_t height) {
    const auto lock = lock_device();
    if (width == 0 || height == 0) return cudaSuccess;
    Buffer* target = find_buffer(to);
    if (!target || width > pitch || !target->holds(to, Rows{width, height}.span(pitch)))
        return failed(cudaErrorInvalidValue);
    const auto fill = [=] {
        target->settle();
        for (size_t row = 0; row < height; ++row) {
            char* start = static_cast<char*>(to) + row * pitch;
            target->is_mapped ? fill_guarded(start, value, width) : void(memset(start, value, width));
        }
    };
    submit(fill, {}, target->is_on_host());
    return cudaSuccess;
}
