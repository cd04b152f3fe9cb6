// All that the oracle links with an original extension: the program that runs a case, and ATen on CUDA's memory.
// It is one unit, and is not optimised, since it takes far longer to compile than to run.
#ifdef __clang__
#pragma clang optimize off
#else
#pragma GCC optimize("O0")
#endif

#define NPUEMU_TORCH_CUDA
#include "npuemu/torch/torch.h"
// clang-format off
#include "../main.cpp"
#include "machine/floats.cpp"
#include "machine/hifloat.cpp"
#include "torch/arithmetic.cpp"
#include "torch/copies.cpp"
#include "torch/factories.cpp"
#include "torch/types.cpp"
#include "torch/views.cpp"
// clang-format on

namespace npuemu::aten {
namespace {

void move_from(size_t dim, const View& to, uint8_t* target, const View& from, const uint8_t* source) {
    const size_t width = c10::elementSize(to.type), source_width = c10::elementSize(from.type);
    if (dim == to.sizes.size() && to.type == from.type) {
        std::memmove(target, source, width);
    } else if (dim == to.sizes.size()) {
        store(to.type, target, load(from.type, source));
    } else {
        for (int64_t index = 0; index < to.sizes[dim]; ++index)
            move_from(dim + 1, to, target + index * to.strides[dim] * width, from,
                      source + index * from.strides[dim] * source_width);
    }
}

std::vector<uint8_t> fetched(const at::Tensor& tensor) {
    std::vector<uint8_t> bytes(tensor.numel() ? span_of(tensor).count : 0);
    if (!bytes.empty()) cudaMemcpy(bytes.data(), tensor.data_ptr(), bytes.size(), cudaMemcpyDefault);
    return bytes;
}

}  // namespace

void lacks(const char* name) {
    port_case::require(false, c10::str("go on: the oracle does not model ", name));
    std::abort();
}

// Nothing here asks where data came from, so every copy is a plain one.
bool is_on_device(const at::Tensor&) { return false; }

void allocate_on_device(Memory& memory) {
    if (cudaMalloc(reinterpret_cast<void**>(&memory.data), memory.bytes) != cudaSuccess) return;
    memory.release = [](void* data) { cudaFree(data); };
    cudaMemset(memory.data, kPoison, memory.bytes);
}

void move(const at::Tensor& destination, const at::Tensor& source) {
    const at::Tensor expanded = source.expand(destination.sizes());
    std::vector<uint8_t> target = fetched(destination);
    move_from(0, destination.npuemu_view(), target.data(), expanded.npuemu_view(), fetched(source).data());
    if (!target.empty()) cudaMemcpy(destination.data_ptr(), target.data(), target.size(), cudaMemcpyDefault);
}

void note_download(const char*, Span, uint64_t) {}
void note_upload(const char*, Span) {}
void note_fill(Span) {}
void note_device_copy(const char*, Span, Span, bool) {}
void name_result(const char*, const void*) {}
void drop_result(const void*) {}

}  // namespace npuemu::aten
