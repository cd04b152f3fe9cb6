// Results out of L0C, where they lie in panels of 16 columns.
#include <algorithm>

#include "machine/chip.h"
#include "machine/core.h"
#include "machine/cube.h"
#include "machine/marks.h"
#include "machine/quantise.h"
#include "machine/unit_flags.h"
#include "timing/hooks.h"

namespace npuemu {
namespace {

constexpr int64_t kPanel = kFractalRows, kResultBytes = 4, kRowBytes = kPanel * kResultBytes, kFactorBytes = 8;

// One matrix, in L0C or converted in scratch memory. Strides are in bytes.
struct Panels {
    Operand first;
    int64_t row_stride, pitch;

    Panels from(int64_t row, int64_t column) const {
        Panels rest = *this;
        rest.first.data += row * row_stride + column / kPanel * pitch;
        return rest;
    }
};

// The parts of a matrix after the first need no alignment of their own.
Operand part_of(const Operand& operand, int64_t bytes) { return bytes ? operand + bytes : operand; }

void store_fractals(const Operand& dst, const Panels& src, const Drain& drain, int64_t rows, int64_t columns) {
    const int64_t width = size_of(drain.to), run = kPanel * width, pitch = drain.dst_pitch * width;
    const int64_t panels = columns / kPanel;
    const Axis down{rows, kBlockBytes, src.row_stride};
    if (drain.split_channels) {
        move(Pipe::FIX, dst, src.first, kBlockBytes, {down, {ceil_div(columns, kPanel), 2 * pitch, src.pitch}});
        move(Pipe::FIX, dst + pitch, src.first + kBlockBytes, kBlockBytes, {down, {panels, 2 * pitch, src.pitch}});
    } else if (width == 1) {
        // Two panels of bytes merge into one. An odd one at the end stays as it is.
        move(Pipe::FIX, dst, src.first, run, {{2, run, src.pitch}, down, {panels / 2, pitch, 2 * src.pitch}});
        move(Pipe::FIX, part_of(dst, panels / 2 * pitch), src.first + (panels - 1) * src.pitch,
             panels % 2 * rows * run);
    } else {
        move(Pipe::FIX, dst, src.first, rows * run, {{ceil_div(columns, kPanel), pitch, src.pitch}});
    }
}

void store(const Operand& dst, const Panels& src, const Drain& drain, int64_t rows, int64_t columns) {
    if (drain.layout == ResultLayout::Fractals) return store_fractals(dst, src, drain, rows, columns);
    const int64_t width = size_of(drain.to), run = kPanel * width, pitch = drain.dst_pitch * width;
    const int64_t whole = columns / kPanel, rest = columns % kPanel;
    const Operand last = part_of(src.first, whole * src.pitch);
    if (drain.layout == ResultLayout::Rows) {
        const Axis down{rows, pitch, src.row_stride};
        move(Pipe::FIX, dst, src.first, run, {{whole, run, src.pitch}, down});
        return move(Pipe::FIX, part_of(dst, whole * run), last, rest * width, {down});
    }
    const Axis down{rows, width, src.row_stride};
    move(Pipe::FIX, dst, src.first, width, {down, {kPanel, pitch, width}, {whole, kPanel * pitch, src.pitch}});
    move(Pipe::FIX, part_of(dst, whole * kPanel * pitch), last, width, {down, {rest, pitch, width}});
}

void distribute(const Operand& dst, const Panels& src, const Drain& drain) {
    if (dst.space() != Space::UB) return store(dst, src, drain, drain.rows, drain.columns);
    if (drain.halving == 0) return store(in_vector_core(dst, drain.sub_block), src, drain, drain.rows, drain.columns);
    const int64_t rows = drain.rows / (drain.halving == 1 ? 2 : 1), columns = drain.columns / drain.halving;
    store(in_vector_core(dst, 0), src, drain, rows, columns);
    store(in_vector_core(dst, 1), src.from(drain.rows - rows, drain.columns - columns), drain, rows, columns);
}

void convert_and_distribute(const Operand& dst, const Panels& src, const Drain& drain, const Operand& factors) {
    const int64_t panels = ceil_div(drain.columns, kPanel), run = kPanel * size_of(drain.to);
    const Scratch raw(drain.rows * kRowBytes), converted(panels * drain.rows * run);
    for (int64_t panel = 0; panel < panels && !timing::is_dry; ++panel) {
        move(Pipe::FIX, raw.operand(), part_of(src.first, panel * src.pitch), kRowBytes,
             {{drain.rows, kRowBytes, src.row_stride}});
        convert_results(converted.operand().data + panel * drain.rows * run, raw.operand().data, drain,
                        factors.data + panel * kPanel * kFactorBytes);
    }
    distribute(dst, {converted.operand(), run, drain.rows * run}, drain);
}

void check_types(const Drain& drain) {
    const Quantisation& mode = quantisation_of(drain.quantisation);
    if (drain.quantisation > VREQ8 && !chip().is_a5())
        fatal(Rule::UnsupportedOnTarget, "quantPre is %s, which only A5 has", mode.name);
    const DType to = drain.to == DType::U8 ? DType::I8 : drain.to;
    const bool integers_kept = drain.quantisation == NoQuant && drain.from == DType::I32 && to == DType::I32;
    if (integers_kept || (drain.from == mode.from && to == mode.to)) return;
    fatal(Rule::UnsupportedOnTarget, "quantPre is %s, which does not turn %s into %s. The types never choose the mode",
          mode.name, name_of(drain.from), name_of(drain.to));
}

void check_shape(Space destination, const Drain& drain) {
    const bool in_fractals = drain.layout == ResultLayout::Fractals, in_rows = drain.layout == ResultLayout::Rows;
    require_range("nSize", drain.columns, 0, 4095);
    require_range("dstStride", drain.dst_pitch, 1, INT64_MAX);
    if (in_rows && !chip().is_a5()) require_range("mSize", drain.rows, 0, 8192);
    if (drain.split_channels && (!in_fractals || drain.to != DType::F32 || destination != Space::GM))
        fatal(Rule::UnsupportedOnTarget, "channel split is only for float results that go to global memory as NZ");
    if (in_fractals) require_multiple("nSize", drain.columns, drain.split_channels ? kPanel / 2 : kPanel);
    if (!in_fractals && destination != Space::GM) {
        require_multiple(in_rows ? "nSize in bytes" : "mSize in bytes",
                         (in_rows ? drain.columns : drain.rows) * size_of(drain.to), kBlockBytes);
    }
    if (drain.layout == ResultLayout::Columns) require_range("srcNzC0Stride", drain.src_row_stride, 1, 65535);
    if (drain.unit_flag != 0 && (drain.src_row_stride != 1 || drain.split_channels))
        fault(Rule::UnsupportedOnTarget, "unitFlag cannot go with channel split, or a srcNzC0Stride other than 1");
    if (destination != Space::UB || drain.halving == 0) return;
    if (drain.halving > 2) fatal(Rule::OutOfBounds, "dualDstCtl is %u, and must be 0, 1 or 2", drain.halving);
    if (drain.quantisation != NoQuant || drain.relu || drain.layout == ResultLayout::Columns)
        fault(Rule::UnsupportedOnTarget, "dualDstCtl cannot go with quantPre, ReLU or NZ2DN. Write each UB by itself");
    if (drain.halving == 1) require_multiple("mSize", drain.rows, 2);
    if (drain.halving == 2) require_multiple("nSize", drain.columns, 2 * kPanel);
}

// A word for each column of every panel.
void gather_factors(const Operand& words, const Drain& drain, const Operand& table) {
    const FixpipeRegisters& registers = special_registers<FixpipeRegisters>();
    const Quantisation& mode = quantisation_of(drain.quantisation);
    if (mode.factors == Factors::None) return;
    if (mode.factors == Factors::One && !registers.has_factor)
        fatal(Rule::Uninitialized, "%s needs a factor. Call SetFixpipePreQuantFlag first", mode.name);
    fill(Pipe::FIX, words, registers.factor, kFactorBytes, round_up(drain.columns, kPanel) * kFactorBytes);
    if (mode.factors == Factors::One) return;
    if (!table.data) {
        fatal(Rule::Uninitialized, "%s needs a factor for each column. Pass cbufWorkspace, or call SetFixPipeConfig",
              mode.name);
    }
    move(Pipe::FIX, words, table, drain.columns * kFactorBytes);
}

void drain_results(const Operand& dst, const Operand& src, const Drain& drain, const Operand& table) {
    require_in("src", src, Space::L0C);
    if (!dst.data || (dst.space() < Space::GM && dst.space() != Space::UB)) require_in("dst", dst, Space::L1);
    check_types(drain);
    if (drain.rows == 0 || drain.columns == 0 || drain.batch.count == 0) return;
    check_shape(dst.space(), drain);

    const int64_t panels = ceil_div(drain.columns, kPanel);
    const Scratch factors(panels * kPanel * kFactorBytes);
    gather_factors(factors.operand(), drain, table);
    for (int64_t index = 0; index < drain.batch.count; ++index) {
        const Operand first = part_of(src, index * drain.batch.src_stride * kRowBytes);
        const Panels matrix{first, drain.src_row_stride * kRowBytes, drain.src_pitch * kRowBytes};
        const Operand to = part_of(dst, index * drain.batch.dst_stride * size_of(drain.to));
        const UnitTurn turn(Pipe::FIX, drain.unit_flag, matrix.first.data, drain.rows * kRowBytes, panels,
                            matrix.pitch);
        if (timing::is_on) timing::begin_results();
        if (drain.quantisation == NoQuant && !drain.relu) {
            distribute(to, matrix, drain);
        } else {
            convert_and_distribute(to, matrix, drain, factors.operand());
        }
        if (timing::is_on) timing::time_results(dst.space(), drain);
    }
}

}  // namespace

// The vendor's samples copy the factors in, call this and use them, with no barrier between.
void set_factors(const Operand& factors) {
    if (!on_cube()) return;
    running_core().drain(Pipe::FIX);
    special_registers<FixpipeRegisters>().factors = factors;
}

void copy_results(const Operand& dst, const Operand& src, Drain drain) {
    if (!on_cube()) return;
    if (dst.data && dst.space() == Space::UB)
        return fault(Rule::UnsupportedOnTarget, "DataCopyCO12DstParams cannot reach UB. On A5, use Fixpipe");
    const FixpipeRegisters& registers = special_registers<FixpipeRegisters>();
    if (drain.layout == ResultLayout::Rows) {
        if (!registers.has_batch) fatal(Rule::Uninitialized, "nz2ndEn needs a call of SetFixpipeNz2ndFlag first");
        drain.batch = registers.batch;
    }
    drain_results(dst, src, drain, registers.factors);
}

void fixpipe(const Operand& dst, const Operand& src, Drain drain, uint64_t factor, const Operand* factors) {
    if (!on_cube()) return;
    const Quantisation& mode = quantisation_of(drain.quantisation);
    const bool a3_on_chip = !chip().is_a5() && dst.data && dst.space() < Space::GM;
    if (a3_on_chip && dst.space() == Space::UB)
        return fault(Rule::UnsupportedOnTarget, "A3 has no path from L0C to UB. Go through global memory");
    if (a3_on_chip && drain.quantisation == NoQuant)
        return fault(Rule::UnsupportedOnTarget, "A3 drops a Fixpipe to L1 that does not convert. Set quantPre");
    if (factors && mode.factors != Factors::EachColumn) {
        return fault(Rule::UnsupportedOnTarget,
                     "with cbufWorkspace the call is dropped unless quantPre takes a tensor, and it is %s", mode.name);
    }
    if (factors) require_in("cbufWorkspace", *factors, Space::L1);

    FixpipeRegisters& registers = special_registers<FixpipeRegisters>();
    if (drain.layout != ResultLayout::Fractals) registers.batch = drain.batch, registers.has_batch = true;
    if (mode.factors == Factors::One) registers.factor = factor, registers.has_factor = true;
    // The vendor's Fixpipe has a PipeBarrier<PIPE_FIX> of its own, on every path but this one.
    if (!a3_on_chip || factors) barrier(Pipe::FIX);
    drain_results(dst, src, drain, factors ? *factors : registers.factors);
}

}  // namespace npuemu
