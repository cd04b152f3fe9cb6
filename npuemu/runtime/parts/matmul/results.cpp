// Where the base blocks of C go, one product at a time or in batches.
#include <utility>

#include "machine/cube.h"
#include "machine/quantise.h"
#include "machine/relay.h"
#include "npuemu/transfers.h"
#include "parts/matmul/engine.h"

namespace npuemu::matmul {
namespace {

struct Conversion {
    DType from, to;
    QuantMode_t by_one, by_column;
};

constexpr Conversion kConversions[] = {
    {DType::I32, DType::F16, DEQF16, VDEQF16},
    {DType::I32, DType::BF16, QS322BF16_PRE, VQS322BF16_PRE},
    {DType::I32, DType::I8, REQ8, VREQ8},
    {DType::F32, DType::I8, QF322B8_PRE, VQF322B8_PRE},
    {DType::F32, DType::E4M3, QF322FP8_PRE, VQF322FP8_PRE},
    {DType::F32, DType::HiF8, QF322HIF8_PRE, VQF322HIF8_PRE},
    {DType::F32, DType::F16, QF322F16_PRE, VQF322F16_PRE},
    {DType::F32, DType::BF16, QF322BF16_PRE, VQF322BF16_PRE},
    {DType::F32, DType::F32, QF322F32_PRE, VQF322F32_PRE},
};

// Wide floats become floats without factors, whatever has been set. Those of 8 bits may take them.
QuantMode_t conversion_of(const Performer& object) {
    const Input& factors = object.job.inputs[kFactors];
    const DType a = object.kind.inputs[kA].type, from = object.sum_type();
    const DType to = object.kind.c.type == DType::U8 ? DType::I8 : object.kind.c.type;
    if (to == DType::I32) return NoQuant;
    if (from == DType::F32 && size_of(to) > 1 && (!factors.is_set || bits_in(a) != 8 || object.kind.scaled))
        return to == DType::F32 ? NoQuant : to == DType::F16 ? F322F16 : F322BF16;
    if (!factors.is_set) {
        fatal(Rule::Uninitialized, "a product of %s becomes %s only with SetQuantScalar or SetQuantVector", name_of(a),
              name_of(object.kind.c.type));
    }
    const Conversion* found = kConversions;
    while (found->from != from || found->to != to) ++found;
    return factors.operand.data ? found->by_column : found->by_one;
}

bool interleaves(LayoutMode layout) { return layout == LayoutMode::BSNGD || layout == LayoutMode::SBNGD; }

// The axes of one matrix of a batch. `row` is D, or S2 for C.
struct Axes {
    int64_t b, s, n, g, row;

    int64_t pitch(LayoutMode layout) const { return row * n * g * (layout == LayoutMode::SBNGD ? b : 1); }
};

int64_t aligned_row(const MatrixKind& c, int64_t elements) {
    return c.format == CubeFormat::ND_ALIGN ? round_up(elements, line_length(c.type)) : elements;
}

// `kRoles` stands for C.
Axes axes_of(const Performer& object, Role role) {
    const TCubeTiling& t = object.tiling;
    if (role == kA) return {t.ALayoutInfoB, t.ALayoutInfoS, t.ALayoutInfoN, t.ALayoutInfoG, t.ALayoutInfoD};
    if (role == kB) return {t.BLayoutInfoB, t.BLayoutInfoS, t.BLayoutInfoN, t.BLayoutInfoG, t.BLayoutInfoD};
    return {t.CLayoutInfoB, t.CLayoutInfoS1, t.CLayoutInfoN, t.CLayoutInfoG,
            aligned_row(object.kind.c, t.CLayoutInfoS2)};
}

// The matrix of one side that product number `index` takes. An axis of length one is broadcast.
int64_t matrix_for(const Performer& object, Role side, int64_t index, int64_t own, int64_t all) {
    if (object.kind.inputs[side].layout == LayoutMode::NORMAL) return index / (all / own);
    const Axes mine = axes_of(object, side), other = axes_of(object, side == kA ? kB : kA);
    if (mine.g == 1 && other.g > 1) return index / other.g;
    if (mine.n == 1 && other.n > 1) return index % other.g + index / (other.g * other.n);
    if (mine.b == 1 && other.b > 1) return index % (other.g * other.n) + index / (other.g * other.n * other.b);
    return index;
}

// How many products are summed into one result, when C has no G axis.
int64_t reduced_by(const TCubeTiling& tiling) {
    return tiling.CLayoutInfoG == 1 ? std::max({tiling.ALayoutInfoG, tiling.BLayoutInfoG, 1}) : 1;
}

// A vector core's UB, at the address by which Fixpipe names it.
Operand as_seen_from_cube(const Operand& operand) {
    const int64_t shift = base_of(running_core().index, Space::UB) - base_of(core_holding(operand.data), Space::UB);
    const auto moved = [&](uint8_t* address) { return address ? address + shift : nullptr; };
    return {moved(operand.data), moved(operand.begin), moved(operand.end), operand.alignment};
}

}  // namespace

int64_t results_in_batch(const TCubeTiling& tiling, int64_t a, int64_t b) {
    return std::max(a, b) / reduced_by(tiling);
}

int64_t result_row(const Performer& object) {
    const MatrixKind& c = object.kind.c;
    if (interleaves(c.layout)) return axes_of(object, kRoles).pitch(c.layout);
    return aligned_row(c, object.job.whole_c ? object.job.whole_c : object.job.whole_n);
}

int64_t batch_offset(const Performer& object, Role role, int64_t first_matrix) {
    const MatrixKind& matrix = role == kRoles ? object.kind.c : object.kind.inputs[role];
    const Axes axes = axes_of(object, role);
    const int64_t heads = std::max<int64_t>(axes.n * axes.g, 1);
    const int64_t rows = matrix.layout == LayoutMode::SBNGD ? first_matrix
                         : matrix.layout == LayoutMode::BSNGD
                             ? first_matrix / heads * axes.s * heads + first_matrix % heads
                             : first_matrix * axes.s;
    return bytes_of(matrix.type, rows * axes.row);
}

void Engine::drain(const Target& target) {
    require_range("enAtomic", target.atomic, 0, 3);
    const MatrixKind& c = kind.c;
    const Result& block = result_;
    const bool in_ub = target.operand.data && target.operand.space() == Space::UB;
    const bool is_staged = target.operand.end && target.operand.space() == Space::GM;
    const int64_t row = block.row * tiling.baseM, column = block.column * tiling.baseN;

    Drain out{};
    out.to = c.type, out.from = sum_type();
    out.rows = block.rows, out.columns = block.columns, out.src_pitch = round_up(block.rows, kFractalRows);
    out.quantisation = conversion_of(*this);
    out.relu = config.enableRelu;
    out.sub_block = job.sub_block;
    out.halving = !in_ub || !is_joint() ? 0 : kind.policy == Policy::SplitN ? 2 : 1;
    if (out.halving == 1 || config.isEnableChannelSplit) out.rows = block.padded_rows;
    int64_t offset = 0, extent = 0;
    if (c.format == CubeFormat::NZ) {
        out.layout = ResultLayout::Fractals;
        out.split_channels = config.isEnableChannelSplit;
        const int64_t run = out.split_channels || size_of(c.type) == 1 ? line_length(c.type) : kFractalRows;
        const int64_t all_rows = out.split_channels ? round_up(job.whole_m, kFractalRows) : job.whole_m;
        out.columns = round_up(block.columns, std::min<int64_t>(run, kFractalRows));
        out.dst_pitch = (target.sequential ? out.src_pitch : all_rows) * run;
        offset = (column * all_rows + row * run) / (out.halving ? 2 : 1);
        extent = (ceil_div(out.columns, run) - 1) * out.dst_pitch + out.rows * run;
    } else if (c.format == CubeFormat::COLUMN_MAJOR) {
        out.layout = ResultLayout::Columns;
        out.dst_pitch = target.sequential ? block.rows : job.whole_m;
        offset = column * job.whole_m + row;
    } else {
        out.layout = ResultLayout::Rows;
        // In sequence, A3 packs the rows of ND_ALIGN, and its client pads them on their way into UB.
        if (!target.sequential || chip().is_a5() || is_staged) out.columns = aligned_row(c, block.columns);
        if (out.columns > block.padded_columns)
            not_modelled("ND_ALIGN rows of bytes that end in the first half of a block");
        out.dst_pitch = (target.sequential ? out.columns : result_row(*this)) / (out.halving == 2 ? 2 : 1);
        offset = out.halving == 2 ? row * out.dst_pitch + column / 2 : row / (out.halving + 1) * out.dst_pitch + column;
        extent = (out.rows - 1) * out.dst_pitch + out.columns;
        if (in_ub)
            require_multiple("with C in UB as ND, a row's length in bytes", out.columns * size_of(c.type), kBlockBytes);
    }
    Operand to = advanced(target.operand, target.sequential ? 0 : offset * size_of(c.type));
    if (is_staged && to.data + extent * size_of(c.type) > to.end) {
        fatal(Rule::OutOfBounds, "this block of C ends at byte %ld of a tensor of %ld bytes%s",
              to.data + extent * size_of(c.type) - to.begin, to.end - to.begin,
              target.sequential ? "" : ". Pass enSequentialWrite to have the block alone");
    }
    if (in_ub) to = as_seen_from_cube(to);

    const bool by_column = quantisation_of(out.quantisation).factors == Factors::EachColumn;
    const Operand factors = by_column ? load_factors() : Operand();
    running_core().acquire(Pipe::FIX, running_core().release(Pipe::M), config.enUnitFlag);
    if (target.atomic) special_registers<DmaAtomic>() = {static_cast<DmaAtomic::Op>(target.atomic), c.type};
    if (kind.copy_out && to.space() == Space::GM) {
        const bool in_fractals = c.format == CubeFormat::NZ;
        const CopyOut shape{uint16_t(ceil_div(block.columns, kFractalRows)),
                            uint16_t(block.rows * kFractalRows * sizeof(float) / kBlockBytes),
                            uint32_t(in_fractals ? bytes_of(c.type, out.dst_pitch) / kBlockBytes : out.dst_pitch),
                            uint16_t(in_fractals ? 0 : block.columns),
                            false,
                            int32_t(block.row),
                            int32_t(block.column),
                            uint8_t(out.quantisation),
                            job.inputs[kFactors].scalar,
                            reinterpret_cast<uintptr_t>(factors.data)};
        const OutsideCall outside;
        kind.copy_out(to.data, {block.l0c.data, block.l0c.data, block.l0c.data + l0c_bytes_}, shape, job.user_info,
                      job.user_data);
    } else {
        fixpipe(to, block.l0c, out, job.inputs[kFactors].scalar, by_column ? &factors : nullptr);
    }
    if (target.atomic) special_registers<DmaAtomic>().op = DmaAtomic::Op::None;
    l0c_freed_[l0c_turn_] = running_core().release(Pipe::FIX);
    if (by_column) factors_freed_ = l0c_freed_[l0c_turn_];
    has_result_ = false;
}

void Engine::iterate_batch(const Target& target, const Batches& given, Completion) {
    require_tiling();
    if (!on_cube()) return;
    Batches batches = given;
    if (!batches.a && !batches.b) batches.a = job.batch_a, batches.b = job.batch_b;
    check_batches(*this, target, batches);
    if (batches.accumulate) not_modelled("enPartialSum in a batch");
    const bool is_normal = kind.inputs[kA].layout == LayoutMode::NORMAL;
    const int64_t count = std::max(batches.a, batches.b), group = is_normal ? 1 : reduced_by(tiling);

    int64_t strides[2], in_l1 = 0;
    for (Role side : {kA, kB}) {
        const MatrixKind& matrix = kind.inputs[side];
        Input& input = job.inputs[side];
        const bool k_inner = feeds_[side].is_k_inner(input);
        const int64_t rows = k_inner ? job.lines(side) : job.k, row = k_inner ? job.k : job.lines(side);
        const int64_t bytes = feeds_[side].bytes_in_l1(job.lines(side), job.k, k_inner);
        const int64_t stride = side == kA ? batches.a_stride : batches.b_stride;
        const int64_t padded =
            bytes_of(matrix.type, round_up(rows, kFractalRows) * round_up(row, line_length(matrix.type)));
        const bool in_fractals = matrix.format == CubeFormat::NZ;
        if (matrix.space == Space::UB && (reaches_ub_ || padded != bytes_of(matrix.type, rows * row)))
            not_modelled("a batch in UB, unless it is of whole fractals and goes through the workspace");
        input.pitch = in_fractals ? rows : interleaves(matrix.layout) ? axes_of(*this, side).pitch(matrix.layout) : row;
        strides[side] = matrix.space == Space::L1 ? bytes
                        : in_fractals             ? padded
                                                  : bytes_of(matrix.type, stride                       ? stride
                                                                          : interleaves(matrix.layout) ? row
                                                                                                       : rows * row);
        const bool all_at_once = !is_normal || config.batchMode == BatchMode::BATCH_LESS_THAN_L1;
        if (matrix.space != Space::L1) in_l1 += bytes * (!all_at_once ? 1 : side == kA ? batches.a : batches.b);
    }
    if (l1_begin_ + in_l1 > room_in(Space::L1) && (!is_normal || config.batchMode != BatchMode::SINGLE_LARGE_THAN_L1)) {
        fatal(Rule::Capacity,
              "with this batchMode and layout, L1 must hold %ld bytes of A and B at once, and has room for %ld", in_l1,
              room_in(Space::L1) - l1_begin_);
    }

    const MatrixKind& c = kind.c;
    const int64_t unit = c.format == CubeFormat::NZ && size_of(c.type) == 4 ? kFractalRows
                         : c.space == Space::GM                             ? 1
                                                                            : line_length(c.type);
    const int64_t row = aligned_row(c, tiling.singleCoreN);
    const int64_t c_stride = bytes_of(c.type, interleaves(c.layout) ? row : tiling.singleCoreM * round_up(row, unit));
    const Job first = job;
    for (int64_t index = 0; index < count; ++index) {
        job = first;
        job.is_fresh = true;
        job.inputs[kA].operand.data += matrix_for(*this, kA, index, batches.a, count) * strides[kA];
        job.inputs[kB].operand.data += matrix_for(*this, kB, index, batches.b, count) * strides[kB];
        Input& bias = job.inputs[kBias];
        bias.is_set &= index % group == 0;
        if (config.isBiasBatch)
            bias.operand.data += bytes_of(kind.inputs[kBias].type, index / group * tiling.singleCoreN);
        // The card sums over G by adding to what is in C.
        Target to{advanced(target.operand, index / group * c_stride), 0,
                  group > 1 && !target.atomic ? uint8_t{1} : target.atomic, target.sequential};
        if (target.sequential && (job.m > tiling.baseM || job.n > tiling.baseN))
            not_modelled("enSequentialWrite in a batch whose matrices have several base blocks");
        while (advance(false, {})) drain(to);
    }
    job = first;
    job.is_fresh = false;
}

}  // namespace npuemu::matmul
