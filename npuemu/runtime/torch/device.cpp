// Tensors in the emulator's global memory. A byte's mark moves with it.
#include "torch/device.h"

#include <cstring>

#include "acl/acl.h"
#include "machine/marks.h"
#include "machine/memory.h"
#include "machine/report.h"
#include "observers/recording.h"
#include "torch/provenance.h"

namespace npuemu::aten {
namespace {

using at::Tensor;

struct Side {
    const View& view;
    int64_t width;
    bool has_marks;

    explicit Side(const Tensor& tensor)
        : view(tensor.npuemu_view()), width(tensor.element_size()), has_marks(is_on_device(tensor)) {}
};

void move_run(const Side& to, uint8_t* target, const Side& from, const uint8_t* source, int64_t count) {
    if (to.view.type == from.view.type) {
        std::memmove(target, source, count * to.width);
        if (to.has_marks && from.has_marks) std::memmove(marks_of(target), marks_of(source), count * to.width);
        if (to.has_marks && !from.has_marks) std::memset(marks_of(target), kDefined, count * to.width);
        return;
    }
    for (; count > 0; --count, target += to.width, source += from.width) {
        store(to.view.type, target, load(from.view.type, source));
        const Mark mark = from.has_marks ? range_of(marks_of(source), from.width).lowest : kDefined;
        if (to.has_marks) std::memset(marks_of(target), mark, to.width);
    }
}

void move_from(size_t dim, const Side& to, uint8_t* target, const Side& from, const uint8_t* source) {
    if (dim == to.view.sizes.size()) return move_run(to, target, from, source, 1);
    const int64_t count = to.view.sizes[dim], step = to.view.strides[dim], source_step = from.view.strides[dim];
    if (dim + 1 == to.view.sizes.size() && step == 1 && source_step == 1)
        return move_run(to, target, from, source, count);
    for (int64_t index = 0; index < count; ++index)
        move_from(dim + 1, to, target + index * step * to.width, from, source + index * source_step * from.width);
}

Elements elements_of(const Tensor& tensor) {
    return {tensor.data_ptr(), tensor.strides().vec(), toString(tensor.scalar_type()), tensor.element_size()};
}

}  // namespace

void lacks(const char* name) { give_up(name, format("the emulator does not model %s", name), unwound_site()); }

// By address, since bindings wrap device memory with from_blob and the CPU's options.
bool is_on_device(const Tensor& tensor) { return in_arena(tensor.data_ptr()); }

void allocate_on_device(Memory& memory) {
    if (!(memory.data = allocate(memory.bytes))) return;
    memory.release = aclrtFree;
    note_allocation(memory.data);
    GlobalAccess open;
    std::memset(memory.data, kPoison, memory.bytes);
}

void move(const Tensor& destination, const Tensor& source) {
    const Tensor expanded = source.expand(destination.sizes());
    record_move(destination.sizes().vec(), elements_of(destination), elements_of(expanded));
    GlobalAccess open;
    move_from(0, Side(destination), static_cast<uint8_t*>(destination.data_ptr()), Side(expanded),
              static_cast<const uint8_t*>(expanded.data_ptr()));
}

}  // namespace npuemu::aten
