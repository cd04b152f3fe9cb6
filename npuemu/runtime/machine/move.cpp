// Strided copies and fills: every data movement of the API is made of these.
#include <cstring>

#include "machine/events.h"
#include "machine/footprint.h"
#include "machine/fractal.h"
#include "machine/marks.h"
#include "npuemu/transfers.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

template <int64_t Bytes>
void copy_plane(uint8_t* dst, const uint8_t* src, int64_t bytes, Axis inner, Axis outer) {
    for (int64_t row = 0; row < outer.count; ++row, dst += outer.dst_stride, src += outer.src_stride) {
        for (int64_t step = 0; step < inner.count; ++step) {
            std::memmove(dst + step * inner.dst_stride, src + step * inner.src_stride, Bytes ? Bytes : bytes);
        }
    }
}

bool transposes_fractal(int64_t bytes, const Axis& inner, const Axis& outer) {
    return bytes == 2 && inner.count == kFractalRows && outer.count == kFractalRows && inner.dst_stride == 2 &&
           inner.src_stride == kBlockBytes && outer.dst_stride == kBlockBytes && outer.src_stride == 2;
}

void copy(uint8_t* dst, const uint8_t* src, int64_t bytes, const Axis* axes, int depth) {
    if (depth > 2) {
        const Axis& axis = axes[depth - 1];
        for (int64_t step = 0; step < axis.count; ++step) {
            copy(dst + step * axis.dst_stride, src + step * axis.src_stride, bytes, axes, depth - 1);
        }
        return;
    }
    const Axis once{1, 0, 0}, inner = depth > 0 ? axes[0] : once, outer = depth > 1 ? axes[1] : once;
    if (transposes_fractal(bytes, inner, outer)) return transpose_fractal<uint16_t>(dst, src);
    switch (bytes) {
        case 1: return copy_plane<1>(dst, src, bytes, inner, outer);
        case 2: return copy_plane<2>(dst, src, bytes, inner, outer);
        case 4: return copy_plane<4>(dst, src, bytes, inner, outer);
        case 32: return copy_plane<32>(dst, src, bytes, inner, outer);
        case 64: return copy_plane<64>(dst, src, bytes, inner, outer);
        default: return copy_plane<0>(dst, src, bytes, inner, outer);
    }
}

template <typename T, typename Combine>
void combine_each(uint8_t* dst, const uint8_t* src, int64_t bytes, Combine combine) {
    for (int64_t at = 0; at + int64_t{sizeof(T)} <= bytes; at += sizeof(T)) {
        T held, given;
        std::memcpy(&held, dst + at, sizeof(T));
        std::memcpy(&given, src + at, sizeof(T));
        held = combine(held, given);
        std::memcpy(dst + at, &held, sizeof(T));
    }
}

// NaN wins a comparison, and integers wrap.
template <typename T>
T combined(DmaAtomic::Op op, T held, T given) {
    if (op == DmaAtomic::Op::Add) return static_cast<T>(std::common_type_t<T, int64_t>{held} + given);
    return given != given || (op == DmaAtomic::Op::Max ? given > held : given < held) ? given : held;
}

void combine(const DmaAtomic& atomic, uint8_t* dst, const uint8_t* src, int64_t bytes) {
    const auto plainly = [op = atomic.op](auto held, auto given) { return combined(op, held, given); };
    switch (atomic.type) {
        case DType::I8: return combine_each<int8_t>(dst, src, bytes, plainly);
        case DType::I16: return combine_each<int16_t>(dst, src, bytes, plainly);
        case DType::I32: return combine_each<int32_t>(dst, src, bytes, plainly);
        case DType::F32: return combine_each<float>(dst, src, bytes, plainly);
        default:
            return combine_each<uint16_t>(dst, src, bytes, [&](uint16_t held, uint16_t given) {
                return encode(atomic.type, plainly(decode(atomic.type, held), decode(atomic.type, given)));
            });
    }
}

void update(const DmaAtomic& atomic, uint8_t* dst, const uint8_t* src, int64_t bytes, const Axis* axes, int depth) {
    if (depth > 0) {
        const Axis& axis = axes[depth - 1];
        for (int64_t step = 0; step < axis.count; ++step) {
            update(atomic, dst + step * axis.dst_stride, src + step * axis.src_stride, bytes, axes, depth - 1);
        }
        return;
    }
    combine(atomic, dst, src, bytes);
    if (timing::is_dry) return;
    Mark* held = marks_of(dst);
    const Mark* given = marks_of(src);
    for (int64_t byte = 0; byte < bytes; ++byte) held[byte] = std::min(held[byte], given[byte]);
    note_use(held, bytes, Use::Compute);
}

bool is_empty(int64_t bytes, std::initializer_list<Axis> axes) {
    if (axes.size() > kMostAxes) not_modelled("more than six dimensions");
    return bytes <= 0 || std::any_of(axes.begin(), axes.end(), [](const Axis& axis) { return axis.count <= 0; });
}

// Times a move or a fill, and says whether that is all there is to do.
bool is_only_timed(Pipe pipe, const Footprint& to, const Footprint* from, int64_t bytes, const Axes& axes) {
    timing::time_move(pipe, to, from, bytes, axes);
    return timing::is_dry && timing::skips_move(to, from, bytes, axes);
}

}  // namespace

void copy_values(uint8_t* dst, const uint8_t* src, int64_t bytes, const Axes& axes) {
    copy(dst, src, bytes, axes.each, axes.count);
}

void move(Pipe pipe, const Operand& dst, const Operand& src, int64_t bytes, std::initializer_list<Axis> axes) {
    if (is_empty(bytes, axes)) return;
    const Axes loops(axes);
    const Footprint from(src, bytes, loops, &Axis::src_stride), to(dst, bytes, loops, &Axis::dst_stride);
    if (timing::is_on && is_only_timed(pipe, to, &from, bytes, loops)) return;
    from.announce_as(pipe, Touch::Read);
    if (locate(dst.data) == Space::GM) {
        if (const DmaAtomic& atomic = special_registers<DmaAtomic>(); atomic.op != DmaAtomic::Op::None) {
            to.announce_as(pipe, Touch::Atomic);
            return update(atomic, dst.data, src.data, bytes, axes.begin(), axes.size());
        }
    }
    to.announce_as(pipe, Touch::Write);
    copy(dst.data, src.data, bytes, axes.begin(), axes.size());

    if (timing::is_dry) return;
    MarkScan scan;
    from.for_each_run([&](const uint8_t* run, int64_t count) { scan.include(marks_of(run), count); });
    const MarkRange range = scan.range();
    if (range.lowest == range.highest) {
        const Mark mark = after_use(range.lowest, Use::Copy);
        return to.for_each_run([&](uint8_t* run, int64_t count) { std::memset(marks_of(run), mark, count); });
    }
    copy(marks_of(dst.data), marks_of(src.data), bytes, axes.begin(), axes.size());
    if (range.lowest == kNeverWritten) {
        to.for_each_run([&](uint8_t* run, int64_t count) { note_use(marks_of(run), count, Use::Copy); });
    }
}

void fill(Pipe pipe, const Operand& dst, uint64_t bits, uint32_t width, int64_t bytes,
          std::initializer_list<Axis> axes) {
    if (is_empty(bytes, axes)) return;
    const Axes loops(axes);
    const Footprint to(dst, bytes, loops, &Axis::dst_stride);
    if (timing::is_on && is_only_timed(pipe, to, nullptr, bytes, loops)) return;
    to.announce_as(pipe, Touch::Write);
    bits = repeated(bits, width);
    to.for_each_run([&](uint8_t* run, int64_t count) {
        int64_t done = 0;
        for (; done + 8 <= count; done += 8) std::memcpy(run + done, &bits, 8);
        std::memcpy(run + done, &bits, count - done);
        if (!timing::is_dry) std::memset(marks_of(run), kDefined, count);
    });
}

}  // namespace npuemu
