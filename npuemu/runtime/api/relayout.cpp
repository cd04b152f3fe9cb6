// Copies that change the layout: to and from NZ, slices, and NDDMA.
#include <algorithm>
#include <vector>

#include "api/route.h"
#include "machine/core.h"
#include "npuemu/transfers.h"

namespace npuemu {
namespace {

// Four columns make a row, and the rows lie end to end.
void to_small_c0(const Operand& dst, const Operand& src, int64_t width, const ToFractals& shape) {
    require_range("dValue with enableSmallC0", shape.columns, 0, 4);
    const int64_t line = shape.src_line * width, row = 4 * width;
    const Axis matrices{shape.matrices, shape.dst_matrix * width, shape.src_matrix * width};
    fill(Pipe::MTE2, dst, 0, 1, round_up(shape.rows * row, kBlockBytes), {matrices});
    move(Pipe::MTE2, dst, src, width,
         {{shape.columns, width, shape.transposed ? line : width},
          {shape.rows, row, shape.transposed ? width : line},
          matrices});
}

void to_fractals(Pipe pipe, const Operand& dst, const Operand& src, int64_t width, const ToFractals& shape) {
    const int64_t whole = shape.columns * width / kBlockBytes, rest = shape.columns * width % kBlockBytes;
    const int64_t line = shape.src_line * width, step = shape.transposed ? line : width;
    const Axis columns{whole, shape.dst_column * kBlockBytes, kBlockBytes / width * step};
    const Axis rows{shape.rows, shape.dst_row * kBlockBytes, shape.transposed ? width : line};
    const Axis matrices{shape.matrices, shape.dst_matrix * width, shape.src_matrix * width};
    const auto copy = [&](const Operand& to, const Operand& from, int64_t bytes, const Axis& across) {
        if (!shape.transposed) return move(pipe, to, from, bytes, {across, rows, matrices});
        move(pipe, to, from, width, {rows, {bytes / width, width, line}, across, matrices});
    };
    copy(dst, src, kBlockBytes, columns);
    if (rest == 0) return;
    const Operand last = whole ? dst + whole * columns.dst_stride : dst;
    copy(last, src + whole * columns.src_stride, rest, {1, 0, 0});
    fill(pipe, last + rest, 0, 1, kBlockBytes - rest, {rows, matrices});
}

// The element offset at which each line of the slices starts.
std::vector<int64_t> line_starts(const Slice* slices, uint32_t dims) {
    std::vector<int64_t> starts{slices[0].first};
    int64_t pitch = 1;
    for (uint32_t dim = 1; dim < dims; ++dim) {
        const Slice& slice = slices[dim];
        require_range("burstLen beyond the first dimension", slice.blocks, 1, 1);
        require_range("endIndex", slice.last, slice.first, slice.extent);
        pitch *= slices[dim - 1].extent;
        std::vector<int64_t> wider;
        for (int64_t index = slice.first; index <= std::min(slice.last, slice.extent); index += 1 + slice.gap) {
            for (int64_t start : starts) wider.push_back(start + index * pitch);
        }
        starts = std::move(wider);
    }
    return starts;
}

Operand advanced(const Operand& operand, int64_t bytes) { return (operand + bytes).aligned_to(operand.alignment); }

}  // namespace

void copy_to_nz(const Operand& dst, const Operand& src, int64_t width, const ToFractals& shape) {
    const std::optional<Pipe> pipe = route(dst, src);
    if (!pipe) return;
    const bool from_ub = src.space() == Space::UB;
    if (from_ub) require_path(dst, src, Space::L1, Space::UB);
    if (shape.transposed || shape.small_c0 || src.space() == Space::L1) require_path(dst, src, Space::L1, Space::GM);
    require_range("the number of matrices", shape.matrices, from_ub, from_ub ? 1 : 4095);
    require_range("nValue", shape.rows, 0, 16384);
    require_range("dstNzC0Stride", shape.dst_column, 0, 16384);
    require_range("dstNzNStride", shape.dst_row, 0, 16384);
    if (shape.matrices == 0 || shape.rows == 0 || shape.columns == 0) return;
    if (shape.small_c0) return to_small_c0(dst, src, width, shape);
    if (!from_ub) return to_fractals(*pipe, dst, src, width, shape);

    // The vector pipe rearranges the data, and MTE3 waits for it.
    const int64_t bytes = shape.columns * width;
    const Scratch staged(shape.rows * bytes);
    move(Pipe::V, staged.operand(), src, bytes, {{shape.rows, bytes, shape.src_line * width}});
    running_core().acquire(Pipe::MTE3, running_core().release(Pipe::V));
    ToFractals packed = shape;
    packed.src_line = shape.columns;
    to_fractals(Pipe::MTE3, dst, staged.operand(), width, packed);
}

// A fractal is 16 elements wide here, whatever their type.
void copy_from_nz(const Operand& dst, const Operand& src, int64_t width, const FromFractals& shape) {
    if (!route(dst, src)) return;
    require_path(dst, src, Space::GM, Space::UB);
    require_range("ndNum", shape.matrices, 0, 4095);
    require_range("nValue", shape.rows, 1, 8192);
    require_range("dValue", shape.columns, 1, 8192);
    require_range("srcNStride", shape.src_column, 0, 4096);
    if (shape.matrices > 1) require_range("srcNdMatrixStride", shape.src_matrix, 1, 512);
    const int64_t row = kFractalRows * width, whole = shape.columns / kFractalRows;
    const Axis columns{whole, row, shape.src_column * row};
    const Axis rows{shape.rows, shape.dst_row * width, round_up(row, kBlockBytes)};
    const Axis matrices{shape.matrices, shape.dst_matrix * width, shape.src_matrix * kFractalRows * row};
    move(Pipe::MTE3, dst, src, row, {columns, rows, matrices});
    move(Pipe::MTE3, dst + whole * row, advanced(src, whole * columns.src_stride), shape.columns % kFractalRows * width,
         {rows, matrices});
}

void copy_slices(const Operand& dst, const Operand& src, int64_t width, const Slice* to, const Slice* from,
                 uint32_t dims) {
    const std::optional<Pipe> pipe = route(dst, src);
    if (!pipe) return;
    const bool inbound = *pipe == Pipe::MTE2;
    require_path(dst, src, inbound ? Space::UB : Space::GM, inbound ? Space::GM : Space::UB);
    require_range("burstLen", from[0].blocks, 1, 65535);
    require_range("the destination's burstLen", to[0].blocks, from[0].blocks, from[0].blocks);
    require_multiple("the stride in UB, in bytes", (inbound ? to : from)[0].gap * width, kBlockBytes);
    const int64_t bytes = from[0].blocks * kBlockBytes, pitch = bytes + from[0].gap * width;
    const int64_t bursts = (from[0].last - from[0].first + 1 + from[0].gap) * width / std::max<int64_t>(pitch, 1);
    const std::vector<int64_t> sources = line_starts(from, dims), destinations = line_starts(to, dims);
    if (destinations.size() < sources.size()) {
        fatal(Rule::OutOfBounds, "the source slices have %zu lines, and the destination's have %zu", sources.size(),
              destinations.size());
    }
    for (size_t line = 0; line < sources.size(); ++line) {
        move(*pipe, advanced(dst, destinations[line] * width), advanced(src, sources[line] * width), bytes,
             {{bursts, bytes + to[0].gap * width, pitch}});
    }
}

// Each dimension has a left margin, a body and a right margin, and each choice among them is one strided box.
void copy_dimensions(const Operand& dst, const Operand& src, int64_t width, const PaddedAxis (&axes)[kMostDmaDims],
                     bool nearest, uint64_t bits) {
    if (!route(dst, src)) return;
    require_path(dst, src, Space::UB, Space::GM);
    int boxes = 1;
    for (int dim = 0; dim < kMostDmaDims; ++dim) {
        require_range("loopSize", axes[dim].count, 0, (1 << 20) - 1);
        require_range("loopDstStride", axes[dim].dst_stride, 0, (1 << 20) - 1);
        if (axes[dim].count == 0) return;
        if (axes[dim].left || axes[dim].right) boxes *= 3;
    }
    for (int box = 0; box < boxes; ++box) {
        Axis loops[kMostDmaDims];
        int64_t to = 0, from = 0;
        for (int dim = 0, choices = box; dim < kMostDmaDims; ++dim) {
            const PaddedAxis& axis = axes[dim];
            enum { Body, Left, Right } part = Body;
            if (axis.left || axis.right) {
                part = static_cast<decltype(part)>(choices % 3);
                choices /= 3;
            }
            const int64_t count = part == Body ? axis.count : part == Left ? axis.left : axis.right;
            loops[dim] = {count, axis.dst_stride * width, part == Body ? axis.src_stride * width : 0};
            if (part != Left) to += (axis.left + (part == Right ? axis.count : 0)) * axis.dst_stride * width;
            if (part == Right) from += (axis.count - 1) * axis.src_stride * width;
        }
        const Operand corner = to ? dst + to : dst;
        const std::initializer_list<Axis> all{loops[0], loops[1], loops[2], loops[3], loops[4]};
        if (box == 0 || nearest) {
            move(Pipe::MTE2, corner, src + from, width, all);
        } else {
            fill(Pipe::MTE2, corner, bits, width, width, all);
        }
    }
}

}  // namespace npuemu
