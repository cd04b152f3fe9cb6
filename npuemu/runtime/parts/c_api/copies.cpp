// Copies whose strides run from start to start, and the registers that add loops and padding to them.
#include "api/vector_walk.h"
#include "machine/chip.h"
#include "machine/core.h"
#include "machine/report.h"
#include "npuemu/c_api/instructions.h"

namespace npuemu::c_api {
namespace {

constexpr int64_t kLongest = (1 << 21) - 1, kFarthest = (1LL << 40) - 1;

struct Loops {
    LoopMode of[3];
};

struct Pad {
    bool is_set = false;
    uint64_t bits = 0;
};

struct Dimensions {
    PaddedAxis axes[kMostDmaDims];
    uint64_t padding = 0;
};

struct FractalStrides {
    bool is_set = false;
    uint64_t config = 0;
};

LoopMode& loops_of(Looped copies) { return special_registers<Loops>().of[static_cast<int>(copies)]; }

// The machine keeps the loops of a vector core's copies, and those into L1 are run here.
void pass_on(Looped copies) {
    if (copies != Looped::IntoL1) set_loop_mode(copies == Looped::IntoUb, loops_of(copies));
}

Operand advanced(Operand operand, int64_t bytes) {
    operand.data += bytes;
    return operand;
}

// Calls `copy(dst, src, count, gap on chip, packed)`. `span` is what a line takes on chip, with its padding.
template <typename Copy>
void by_gaps(const Operand& dst, const Operand& src, const Lines& lines, int64_t span, bool inbound, Copy copy) {
    const int64_t stride = inbound ? lines.dst_stride : lines.src_stride, whole = round_up(span, kBlockBytes);
    if (lines.count <= 1) return copy(dst, src, lines.count, 0, false);
    if (stride == lines.bytes && span == lines.bytes) return copy(dst, src, lines.count, 0, true);
    if (stride % kBlockBytes) {
        fatal(Rule::Misaligned, "the stride on chip is %ld bytes, and must be a multiple of 32, or the length of %ld",
              stride, lines.bytes);
    }
    if (stride >= whole) return copy(dst, src, lines.count, (stride - whole) / kBlockBytes, false);
    if (inbound) {
        vec::warn(Rule::OutOfBounds,
                  format("dst_stride is %ld bytes, so bursts of %ld overwrite each other. It runs from start to start",
                         stride, span));
    }
    for (int64_t line = 0; line < lines.count; ++line) {
        if (inbound && line > 0) running_core().drain(Pipe::MTE2);  // The bursts of one call do not race.
        copy(advanced(dst, line * lines.dst_stride), advanced(src, line * lines.src_stride), 1, 0, false);
    }
}

}  // namespace

void require_bursts(int64_t count, int64_t length) {
    require_range("n_burst", count, 1, 4095);
    require_range("len_burst", length, 1, kLongest);
}

int64_t whole_blocks(int64_t size, bool drops_rest) {
    if (size % kBlockBytes && drops_rest) {
        fault(Rule::Misaligned, "size is %ld bytes, not a multiple of 32, and the card drops the last %ld", size,
              size % kBlockBytes);
    } else if (size % kBlockBytes) {
        vec::warn(Rule::Misaligned,
                  format("size is %ld bytes, and the reference asks for a multiple of 32. The form with "
                         "n_burst takes any length",
                         size));
    }
    if (drops_rest) require_range("size in blocks", size / kBlockBytes, 0, UINT16_MAX);
    return size / kBlockBytes;
}

void load_lines(const Operand& dst, const Operand& src, int64_t width, Lines lines, int64_t left, int64_t right,
                bool constant) {
    if ((left || right) && !constant) not_modelled("padding on the left or the right with a burst's first element");
    const Pad& pad = core_state<Pad>();
    const Padding padding{constant && pad.is_set, left, right, pad.bits};
    const auto load = [&](const Operand& to, const Operand& from, int64_t count, int64_t gap, bool packed) {
        load_padded(to, from, width, {count, lines.bytes, lines.src_stride - lines.bytes, gap}, padding, packed);
    };
    const auto [inner, outer] = on_cube() ? loops_of(Looped::IntoL1) : LoopMode{};
    for (int64_t turn = 0; turn < inner.count * outer.count; ++turn) {
        const int64_t near = turn % inner.count, far = turn / inner.count;
        by_gaps(advanced(dst, near * inner.dst_stride + far * outer.dst_stride),
                advanced(src, near * inner.src_stride + far * outer.src_stride), lines,
                lines.bytes + (left + right) * width, true, load);
    }
}

void store_lines(const Operand& dst, const Operand& src, int64_t width, Lines lines) {
    if (lines.count > 1 && lines.dst_stride < lines.bytes) {
        fatal(Rule::OutOfBounds, "dst_stride is %ld bytes, so bursts of %ld overlap. It runs from start to start",
              lines.dst_stride, lines.bytes);
    }
    by_gaps(dst, src, lines, lines.bytes, false,
            [&](const Operand& to, const Operand& from, int64_t count, int64_t gap, bool packed) {
                store_unpadded(to, from, width, {count, lines.bytes, gap, lines.dst_stride - lines.bytes}, packed);
            });
}

void set_pad(uint64_t bits) {
    core_state<Pad>() = {true, bits};
    set_pad_value(bits);
}

void set_loop_counts(Looped copies, int64_t inner, int64_t outer) {
    require_range("loop1_size", inner, 0, kLongest);
    require_range("loop2_size", outer, 0, kLongest);
    loops_of(copies).inner.count = inner & kLongest;
    loops_of(copies).outer.count = outer & kLongest;
    pass_on(copies);
}

void set_loop_strides(Looped copies, bool outer, int64_t src_stride, int64_t dst_stride) {
    const bool outbound = copies == Looped::OutOfUb;
    require_range("the stride in global memory", outbound ? dst_stride : src_stride, 0, kFarthest);
    require_range("the stride on chip", outbound ? src_stride : dst_stride, 0, kLongest);
    require_multiple("the stride on chip", outbound ? src_stride : dst_stride, kBlockBytes);
    Axis& axis = outer ? loops_of(copies).outer : loops_of(copies).inner;
    axis = {axis.count, dst_stride, src_stride};
    pass_on(copies);
}

void set_dimension_strides(int dimension, int64_t dst_stride, int64_t src_stride) {
    require_range("dst_stride", dst_stride, 0, (1 << 20) - 1);
    require_range("src_stride", src_stride, 0, kFarthest);
    PaddedAxis& axis = special_registers<Dimensions>().axes[dimension];
    axis.dst_stride = dst_stride;
    axis.src_stride = src_stride;
}

void set_dimension_margins(uint64_t margins) {
    for (int dimension = 1; dimension < kMostDmaDims; ++dimension, margins >>= 16) {
        PaddedAxis& axis = special_registers<Dimensions>().axes[dimension];
        axis.left = margins & 0xFF;
        axis.right = margins >> 8 & 0xFF;
    }
}

void set_dimension_pad(uint64_t bits) { special_registers<Dimensions>().padding = bits; }

void load_dimensions(const Operand& dst, const Operand& src, int64_t width, const int64_t (&counts)[kMostDmaDims],
                     int64_t left, int64_t right, bool constant) {
    Dimensions shape = special_registers<Dimensions>();
    for (int dimension = 0; dimension < kMostDmaDims; ++dimension) {
        require_range("a loop's size", counts[dimension], 1, (1 << 20) - 1);
        shape.axes[dimension].count = counts[dimension];
    }
    shape.axes[0].left = left;
    shape.axes[0].right = right;
    copy_dimensions(dst, src, width, shape.axes, !constant, shape.padding);
}

void set_fractal_strides(uint64_t config) { special_registers<FractalStrides>() = {true, config}; }

void load_fractals(const Operand& dst, const Operand& src, int64_t width, int64_t rows, int64_t columns, int64_t line,
                   int64_t matrix, bool transposed, bool small_c0) {
    const FractalStrides& strides = special_registers<FractalStrides>();
    if (!strides.is_set) fatal(Rule::Uninitialized, "its strides in L1 are unknown. Call asc_set_gm2l1_nz_para first");
    const auto field = [&](int index) -> int64_t { return strides.config >> 16 * index & 0xFFFF; };
    require_multiple("loop1_src_stride, which counts bytes,", line, width);
    if (field(0) > 1) require_multiple("loop4_src_stride, which counts bytes,", matrix, width);
    copy_to_nz(dst, src, width,
               {field(0), rows, columns, matrix / width, line / width, field(2), field(1),
                field(3) * kBlockBytes / width, transposed, small_c0 && columns <= 4});
}

void load_factors(const Operand& dst, const Operand& src, const Bursts& bursts) {
    const int64_t unit = chip().is_a5() ? 64 : 128, bytes = bursts.length * unit;
    move(Pipe::FIX, dst, src, bytes,
         {{bursts.count, bytes + bursts.dst_gap * unit, bytes + bursts.src_gap * kBlockBytes}});
}

}  // namespace npuemu::c_api
