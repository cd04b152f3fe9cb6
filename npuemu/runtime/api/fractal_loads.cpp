// Loads of whole fractals into L1, L0A and L0B.
#include <cstdlib>
#include <cstring>

#include "machine/chip.h"
#include "machine/core.h"
#include "machine/cube.h"
#include "machine/marks.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

constexpr int64_t kFractal = kFractalBytes, kLine = kBlockBytes;

// The hardware asks for the alignment of the address that it is given, and these steps keep it.
Operand advanced(Operand operand, int64_t bytes) {
    operand.data += bytes;
    return operand;
}

bool is_global(const Operand& operand) { return operand.space() >= Space::GM; }

void transpose_nibbles(uint8_t* square) {
    constexpr int kSide = 2 * kBlockBytes, kBytes = kSide * kBlockBytes;
    uint8_t values[kBytes];
    Mark marks[kBytes];
    Mark* own_marks = marks_of(square);
    std::memcpy(values, square, kBytes);
    std::memcpy(marks, own_marks, kBytes);
    for (int line = 0; line < kSide; ++line) {
        for (int pair = 0; pair < kLine; ++pair) {
            const int low = 2 * pair * kLine + line / 2, high = low + kLine, shift = line % 2 * 4;
            square[line * kLine + pair] = (values[low] >> shift & 0xF) | (values[high] >> shift & 0xF) << 4;
            own_marks[line * kLine + pair] = std::min(marks[low], marks[high]);
        }
    }
}

// Whether the load happens at all.
bool check_path(const Operand& dst, const Operand& src, DType type, bool transposed) {
    if (!src.data || !is_global(src)) {
        begin_load(dst, src, type);
        return true;
    }
    const bool into_l0 = dst.data && (dst.space() == Space::L0A || dst.space() == Space::L0B);
    if (!into_l0) require_in("dst", dst, Space::L1);
    if (into_l0 && chip().is_a5()) {
        fault(Rule::UnsupportedOnTarget,
              "A5 has no path from global memory to %s, and drops this load. Copy to L1, wait with MTE2_MTE1, and "
              "load from there",
              name_of(dst.space()));
        return false;
    }
    if (transposed)
        fault(Rule::UnsupportedOnTarget, "a load from global memory ignores ifTranspose. Transpose on the way from L1");
    return true;
}

Pipe pipe_from(const Operand& src) { return is_global(src) ? Pipe::MTE2 : Pipe::MTE1; }

void refuse_backwards() {
    fault(Rule::UnsupportedOnTarget,
          "addrMode is ignored on this path, and addresses rise. Load each fractal by itself");
}

void move_grid(const Operand& dst, const Operand& src, DType type, const FractalGrid& grid) {
    const int64_t src_pitch = grid.src_pitch * kFractal, dst_pitch = grid.dst_pitch * kFractal;
    const Operand first = advanced(src, grid.first_column * std::abs(src_pitch) + grid.first_row * kFractal);
    if (!grid.transposed || is_global(src))
        return move(pipe_from(src), dst, first, grid.rows * kFractal, {{grid.columns, dst_pitch, src_pitch}});
    const int64_t side = line_length(type), square = side * kLine;
    if (square > kFractal) require_multiple("mStep", grid.rows, square / kFractal);
    if (square < kFractal) require_multiple("kStep", grid.columns, kFractal / square);
    transpose_squares(dst, first, type, {grid.rows * kFractalRows / side, dst_pitch, square},
                      {grid.columns, square, src_pitch});
}

// A5 has no such instruction. Its headers issue grids instead, which do not always move the same fractals.
void move_run_as_grid(const Operand& dst, const Operand& src, DType type, const FractalRun& run) {
    FractalGrid grid{0,
                     run.first,
                     is_global(src) ? run.src_stride % 256 : 1,
                     run.count,
                     run.src_stride,
                     run.dst_gap + 1,
                     run.transposed};
    if (!run.transposed || dst.space() != Space::L0B) return move_grid(dst, src, type, grid);
    transpose_squares(dst, src, type, {run.count, grid.dst_pitch * kFractal, run.src_stride * kFractal});
}

// Fill's page puts a fill of L1 on MTE2. The page of asc_fill_l1, and the A5 samples, put it on MTE1. So it follows
// what either pipe has waited for, and both pipes follow it.
void fill_on_either_pipe(const Operand& dst, uint64_t bits, uint32_t width, int64_t bytes, const Axis& runs) {
    Core& core = running_core();
    core.drain(Pipe::MTE1);
    Queue &loads = core.queue(Pipe::MTE1), &copies = core.queue(Pipe::MTE2);
    const Clock known = loads.clock;
    loads.clock.join(copies.clock);
    fill(Pipe::MTE1, dst, bits, width, bytes, {runs});
    loads.clock = known;
    core.drain(Pipe::MTE1);
    copies.clock.near(core.agent(static_cast<int>(Pipe::MTE1))) = loads.issued;
}

// Copies values and marks to a buffer that accompanies `operand`.
void store_companion(const Operand& operand, int64_t ratio, int64_t offset, const uint8_t* values, int64_t bytes) {
    const int64_t end = offset_of(operand.data) / ratio + offset + bytes,
                  capacity = capacity_of(operand.space()) / ratio;
    if (end > capacity) {
        fatal(Rule::OutOfBounds, "it writes up to byte %ld of the buffer beside %s, which holds %ld", end,
              name_of(operand.space()), capacity);
    }
    if (timing::is_dry) return;
    uint8_t* first = companion_of(operand, ratio) + offset;
    std::memcpy(first, values, bytes);
    std::memcpy(marks_of(first), marks_of(values), bytes);
}

}  // namespace

void require_in(const char* parameter, const Operand& operand, Space space) {
    if (!operand.data) fatal(Rule::Uninitialized, "%s is a tensor that was never given memory", parameter);
    if (operand.space() == space) return;
    fatal(Rule::UnsupportedOnTarget, "%s must be in %s, and is in %s", parameter, name_of(space),
          name_of(operand.space()));
}

void begin_load(const Operand& dst, const Operand& src, DType type) {
    require_in("src", src, Space::L1);
    if (!dst.data || dst.space() != Space::L0B) require_in("dst", dst, Space::L0A);
    if (type == DType::I4 && chip().is_a5())
        fatal(Rule::UnsupportedOnTarget, "A5's cube has no int4. Widen through half to int8 on a vector core first");
    // The vendor's samples let one load overwrite the padding of the last, with no barrier between them.
    running_core().drain(Pipe::MTE1);
}

void transpose_squares(const Operand& dst, const Operand& src, DType type, Axis first, Axis second, Axis third) {
    const int64_t side = line_length(type), width = size_of(type), square = side * kLine;
    if (!is_nibble(type))
        return move(Pipe::MTE1, dst, src, width, {{side, width, kLine}, {side, kLine, width}, first, second, third});
    const int64_t row = first.count * square, plane = second.count * row;
    const Scratch staged(third.count * plane);
    move(Pipe::MTE1, staged.operand(), src, square,
         {{first.count, square, first.src_stride},
          {second.count, row, second.src_stride},
          {third.count, plane, third.src_stride}});
    for (int64_t at = 0; at < third.count * plane && !timing::is_dry; at += square)
        transpose_nibbles(staged.operand().data + at);
    move(Pipe::MTE1, dst, staged.operand(), square,
         {{first.count, first.dst_stride, square},
          {second.count, second.dst_stride, row},
          {third.count, third.dst_stride, plane}});
}

void load_run(const Operand& dst, const Operand& src, DType type, const FractalRun& run) {
    if (!on_cube() || !check_path(dst, src, type, run.transposed)) return;
    const bool transposed = run.transposed && !is_global(src);
    if (transposed && bits_in(type) != 16) {
        fatal(Rule::UnsupportedOnTarget, "LoadData2DParams transposes only 16-bit types, and this is %s. Use %s",
              name_of(type), chip().is_a5() ? "LoadData2DParamsV2" : "LoadDataWithTranspose");
    }
    const bool backwards = run.backwards && !chip().is_a5() && dst.space() == Space::L1;
    if (run.backwards && !backwards) refuse_backwards();
    if (chip().is_a5()) return move_run_as_grid(dst, src, type, run);
    const Operand first = advanced(src, run.first * kFractal);
    const Axis fractals{run.count, (run.dst_gap + 1) * kFractal, run.src_stride * (backwards ? -kFractal : kFractal)};
    if (transposed) return transpose_squares(dst, first, type, fractals);
    move(pipe_from(src), dst, first, kFractal, {fractals});
}

void load_grid(const Operand& dst, const Operand& src, DType type, const FractalGrid& grid) {
    if (!on_cube()) return;
    if (!chip().is_a5())
        return fault(Rule::UnsupportedOnTarget, "A3 drops a load with LoadData2DParamsV2. Use LoadData2DParams");
    if (!check_path(dst, src, type, grid.transposed)) return;
    require_range("mStep", grid.rows, 0, 255);
    require_range("kStep", grid.columns, 0, 255);
    move_grid(dst, src, type, grid);
}

void load_squares(const Operand& dst, const Operand& src, DType type, const SquareRun& run) {
    if (!on_cube()) return;
    begin_load(dst, src, type);
    if (dst.space() == Space::L0A && chip().is_a5()) {
        return fault(Rule::UnsupportedOnTarget,
                     "A5 drops this call when dst is in L0A. Use LoadData with LoadData2DParamsV2 and ifTranspose");
    }
    if (dst.space() == Space::L0A && type == DType::I4)
        return fault(Rule::UnsupportedOnTarget, "the card transposes int4 only into L0B, and drops this call");
    if (run.in_fractals && !chip().is_a5()) {
        return fault(Rule::UnsupportedOnTarget,
                     "A3 drops a load with LoadData2dTransposeParamsV2. Use LoadData2dTransposeParams");
    }
    if (run.backwards) refuse_backwards();

    const int64_t bits = bits_in(type), parts = bits == 16 ? 1 : bits == 4 ? 4 : 2;
    const int64_t unit = run.in_fractals ? kFractal : parts * kFractal;
    const int64_t src_part = (run.src_fractal_gap + 1) * kFractal, dst_part = (run.dst_fractal_gap + 1) * kFractal;
    const Operand first = advanced(src, run.first * unit);
    const Axis repeats{run.count, (run.dst_gap + 1) * kFractal, run.src_stride * unit};
    if (bits == 16) return transpose_squares(dst, first, type, repeats);
    // Two fractals side by side, each of two squares of 8 by 8.
    if (bits == 32)
        return transpose_squares(dst, first, type, {2, kFractal / 2, src_part}, {2, dst_part, kFractal / 2}, repeats);

    const int64_t square = parts * kFractal;
    const Scratch before(run.count * square), after(run.count * square);
    move(Pipe::MTE1, before.operand(), first, kFractal,
         {{parts, kFractal, src_part}, {run.count, square, repeats.src_stride}});
    transpose_squares(after.operand(), before.operand(), type, {run.count, square, square});
    move(Pipe::MTE1, dst, after.operand(), kFractal,
         {{parts, dst_part, kFractal}, {run.count, repeats.dst_stride, square}});
}

void load_scales(const Operand& dst, const Operand& scales, const ScaleGrid& grid) {
    if (!on_cube()) return;
    require_in("srcMx", scales, Space::L1);
    const int64_t bytes = grid.columns * kLine;
    const Scratch staged(grid.rows * bytes);
    move(Pipe::MTE1, staged.operand(), advanced(scales, (grid.first_row * grid.src_pitch + grid.first_column) * kLine),
         bytes, {{grid.rows, bytes, grid.src_pitch * kLine}});
    if (timing::is_on) timing::time_scales(grid.rows * bytes);
    for (int64_t row = 0; bytes > 0 && row < grid.rows; ++row)
        store_companion(dst, kBytesPerScale, row * grid.dst_pitch * kLine, staged.operand().data + row * bytes, bytes);
}

void load_sparse(const Operand& dst, const Operand& src, const Operand& index, int64_t first, int64_t count) {
    if (!on_cube()) return;
    if (chip().is_a5())
        fatal(Rule::UnsupportedOnTarget, "A5 has no 4:2 sparse load. Expand the weights, and use LoadData and Mmad");
    require_in("dst", dst, Space::L0B);
    require_in("src", src, Space::L1);
    require_in("idx", index, Space::L1);
    move(Pipe::MTE1, dst, advanced(src, first * kFractal), count * kFractal);
    const int64_t bytes = count * kFractal / kBytesPerIndex;
    const Scratch staged(bytes);
    move(Pipe::MTE1, staged.operand(), advanced(index, first * kFractal / kBytesPerIndex), bytes);
    store_companion(dst, kBytesPerIndex, 0, staged.operand().data, bytes);
}

void fill_matrix(const Operand& dst, uint64_t bits, uint32_t width, int64_t repeats, int64_t blocks, int64_t gap) {
    if (!on_cube()) return;
    const bool in_l0 = dst.data && (dst.space() == Space::L0A || dst.space() == Space::L0B);
    if (!in_l0) require_in("dst", dst, Space::L1);
    if (in_l0 && chip().is_a5()) {
        return fault(Rule::UnsupportedOnTarget, "A5 cannot fill %s, and drops this call. Fill L1, and load from there",
                     name_of(dst.space()));
    }
    if (width != 2 && width != 4) {
        return fault(Rule::UnsupportedOnTarget,
                     "the card fills only 16- and 32-bit types, and drops this call. ReinterpretCast to uint16_t");
    }
    require_range("repeatTimes", repeats, 0, 32767);
    require_range("blockNum", blocks, 0, 32767);
    require_range("dstGap", gap, 0, 32767);
    const int64_t unit = in_l0 ? kFractal : kLine;
    const Axis runs{repeats, (blocks + gap) * unit, 0};
    if (in_l0) running_core().drain(Pipe::MTE1);
    if (in_l0 || !chip().is_a5()) return fill(in_l0 ? Pipe::MTE1 : Pipe::MTE2, dst, bits, width, blocks * unit, {runs});
    if (repeats > 0 && blocks > 0) fill_on_either_pipe(dst, bits, width, blocks * unit, runs);
}

}  // namespace npuemu
