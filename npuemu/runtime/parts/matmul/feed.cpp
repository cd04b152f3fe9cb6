#include "parts/matmul/feed.h"

#include <cstring>

#include "machine/cube.h"

namespace npuemu::matmul {
namespace {

constexpr int64_t kLine = kBlockBytes, kRows = kFractalRows, kFractal = kFractalBytes;
constexpr int64_t kPair = 2, kIndexLine = kLine / kBytesPerIndex;

int64_t scale_bytes(int64_t lines, int64_t depth) {
    return round_up(lines, kRows) * ceil_div(depth, kScaledDepth) * kPair;
}

}  // namespace

// Whether they fit is the engine's to judge, once it knows the sum.
int64_t Shelf::place(int64_t offset, int64_t count, int64_t bytes) {
    slots.assign(std::min<int64_t>(count, capacity_of(Space::L1) / kFractal), {});
    for (size_t index = 0; index < slots.size(); ++index) {
        uint8_t* data = reserve(Space::L1, 0, 0) + offset + index * round_up(bytes, kLine);
        slots[index].bytes = {data, data, data + round_up(bytes, kLine)};
    }
    return offset + count * round_up(bytes, kLine);
}

void Shelf::forget() {
    for (Slot& slot : slots) slot.patch.line = -1;
}

Shelf::Slot& Shelf::find(const Patch& patch, int64_t place_in_band, int64_t band, bool& is_stale) {
    is_stale = false;
    for (Slot& slot : slots) {
        if (slot.patch.line == patch.line && slot.patch.k == patch.k) return slot;
    }
    const int64_t count = slots.size(), kept = band > count ? std::max<int64_t>(count - 2, 0) : 0;
    Slot& slot = slots[place_in_band < kept ? place_in_band : kept + turn_++ % (count - kept)];
    running_core().acquire(Pipe::MTE2, slot.freed);
    slot.patch = patch;
    is_stale = true;
    return slot;
}

bool Feed::is_k_inner(const Input& input) const {
    const bool flipped = matrix_.format == CubeFormat::COLUMN_MAJOR && !owner_.kind.copy_in[side_];
    return (input.transposed == (side_ == kB)) != flipped;
}

int64_t Feed::padded_depth(int64_t depth, bool k_inner) const {
    const int64_t run = line_length(matrix_.type);
    return round_up(depth / halving(), owner_.kind.scaled ? kScaledDepth : k_inner ? run : std::max(run, kRows));
}

int64_t Feed::slab_rows(int64_t lines, int64_t depth, bool k_inner) const {
    return k_inner ? round_up(lines, kRows) : padded_depth(depth, false);
}

int64_t Feed::bytes_in_l1(int64_t lines, int64_t depth, bool k_inner) const {
    const int64_t unit = k_inner ? kRows : std::max(line_length(matrix_.type), kRows);
    return bytes_of(matrix_.type, round_up(lines, unit) * padded_depth(depth, k_inner));
}

int64_t Feed::place(int64_t offset, bool reaches_ub) {
    const TCubeTiling& tiling = owner_.tiling;
    const bool is_a = side_ == kA, k_inner = is_k_inner({{}, true, matrix_.may_transpose});
    const int64_t lines = is_a ? tiling.singleCoreM : tiling.singleCoreN, base = owner_.base(side_);
    const int64_t across = owner_.is_mdl() ? (is_a ? tiling.stepM : tiling.stepN) : 1;
    const int64_t along = owner_.is_mdl() ? (is_a ? tiling.stepKa : tiling.stepKb) : 1;
    int64_t count = std::max<int64_t>((is_a ? tiling.depthA1 : tiling.depthB1) / (across * along), 1);
    if (owner_.is_batched())
        count = std::clamp<int64_t>(ceil_div(lines, base) * ceil_div(tiling.singleCoreK, tiling.baseK), 1, count);
    chunk_lines_ = across * base;
    chunk_depth_ = along * tiling.baseK;

    resident_ = matrix_.space == Space::L1 || (matrix_.space == Space::UB && reaches_ub);
    if (!resident_) offset = values_.place(offset, count, across * along * bytes_in_l1(base, tiling.baseK, k_inner));
    if (resident_ && matrix_.space == Space::UB)
        offset = values_.place(offset, 1, bytes_in_l1(lines, tiling.singleCoreK, k_inner));
    if (halving() == 2)
        return extras_.place(offset, count, bytes_in_l1(chunk_lines_, chunk_depth_, true) / kBytesPerIndex);
    if (!owner_.kind.scaled) return offset;

    const Space space = owner_.kind.inputs[scale_role()].space;
    scales_resident_ = space != Space::GM;
    if (space == Space::L1) return offset;
    if (space == Space::UB) return extras_.place(offset, 1, scale_bytes(lines, tiling.singleCoreK));
    // mxTypePara asks for several chunks' scales in one copy. Those along k come together, and the rest only take room.
    const auto factor = [&](int shift) { return std::max(tiling.mxTypePara >> (shift + 8 * side_) & 0x7F, 1); };
    const int64_t more = owner_.is_mdl() ? factor(0) * factor(16) : 1;
    scaled_chunks_ = owner_.is_mdl() && chunk_depth_ % kScaledDepth == 0 ? factor(0) : 1;
    return extras_.place(offset, count, more * scale_bytes(chunk_lines_, chunk_depth_));
}

void Feed::forget() {
    values_.forget();
    extras_.forget();
}

void Feed::copy_in(Pipe pipe, const Operand& l1, const Job& job, const Patch& patch) const {
    const Input& input = job.inputs[side_];
    const DType type = matrix_.type;
    const bool k_inner = is_k_inner(input);
    const int64_t depth = patch.depth / halving(), first_k = patch.k / halving();
    const int64_t rows = k_inner ? patch.lines : depth, row_bytes = bytes_of(type, k_inner ? depth : patch.lines);
    const int64_t row = k_inner ? patch.line : first_k, column = bytes_of(type, k_inner ? first_k : patch.line);
    const int64_t slab = slab_rows(patch.lines, patch.depth, k_inner) * kLine;
    const int64_t bytes = bytes_in_l1(patch.lines, patch.depth, k_inner);
    if (l1.data + bytes > l1.end) {
        fatal(Rule::Capacity, "%s needs %ld bytes of L1 at a time, and its MatmulType and tiling set aside %ld",
              side_ == kA ? "A" : "B", bytes, l1.end - l1.data);
    }
    if (!input.operand.data) return fill(pipe, l1, input.scalar, size_of(type), bytes);
    if (rows * row_bytes != bytes) fill(pipe, l1, 0, 1, bytes);

    const int64_t all_lines = input.staged ? job.lines(side_) : whole_lines();
    const int64_t all_depth = (input.staged ? job.k : whole_depth()) / halving();
    if (matrix_.format == CubeFormat::NZ) {
        if (column % kLine) not_modelled("an NZ input whose base blocks start inside a fractal");
        const int64_t pitch = round_up(input.pitch ? input.pitch : k_inner ? all_lines : all_depth, kRows) * kLine;
        return move(pipe, l1, advanced(input.operand, column / kLine * pitch + row * kLine), rows * kLine,
                    {{ceil_div(row_bytes, kLine), slab, pitch}});
    }
    int64_t pitch = bytes_of(type, input.pitch ? input.pitch : k_inner ? all_depth : all_lines);
    if (pipe == Pipe::MTE3) pitch = round_up(pitch, kLine);
    const Operand first = advanced(input.operand, row * pitch + column);
    const int64_t whole = row_bytes / kLine;
    move(pipe, l1, first, kLine, {{whole, slab, kLine}, {rows, kLine, pitch}});
    move(pipe, l1 + whole * slab, first + whole * kLine, row_bytes % kLine, {{rows, kLine, pitch}});
}

void Feed::call_back(const Operand& l1, const Patch& patch) const {
    const int line = patch.line / owner_.base(side_), k = patch.k / owner_.tiling.baseK;
    const int lines = patch.lines, depth = patch.depth;
    const int of_a[4] = {line, k, lines, depth}, of_b[4] = {k, line, depth, lines};
    const Job& job = owner_.job;
    const OutsideCall outside;
    owner_.kind.copy_in[side_](l1, job.inputs[side_].operand.data, side_ == kA ? of_a : of_b, job.user_info,
                               job.user_data);
}

// Scales come in pairs along k. In L1 a block has a pair for each of 16 lines, and those lines' blocks lie together.
void Feed::copy_scales(Pipe pipe, const Operand& l1, const Job& job, const Patch& patch) const {
    const Input& input = job.inputs[scale_role()];
    const CubeFormat format = owner_.kind.inputs[scale_role()].format;
    const int64_t pairs = ceil_div(patch.depth, kScaledDepth);
    const int64_t all_pairs = ceil_div(input.staged ? job.k : whole_depth(), kScaledDepth);
    int64_t per_line = kPair, per_pair = kLine, per_group = all_pairs * kLine;
    if (format != CubeFormat::NZ) {
        const bool k_inner = input.transposed == (side_ == kB);
        const int64_t row = kPair * (k_inner ? all_pairs : input.staged ? job.lines(side_) : whole_lines());
        (k_inner ? per_line : per_pair) = input.staged ? round_up(row, kLine) : row;
        (k_inner ? per_pair : per_line) = kPair;
        per_group = kRows * per_line;
    }
    const Operand first = input.operand + (patch.line / kRows * per_group + patch.k / kScaledDepth * per_pair);
    const int64_t groups = patch.lines / kRows, rest = patch.lines % kRows;
    const Axis along{pairs, kLine, per_pair};
    if (rest) fill(pipe, l1 + groups * pairs * kLine, 0, 1, pairs * kLine);
    move(pipe, l1, first, kPair, {{kRows, kPair, per_line}, along, {groups, pairs * kLine, per_group}});
    move(pipe, l1 + groups * pairs * kLine, first + groups * per_group, kPair, {{rest, kPair, per_line}, along});
}

void Feed::bring_from_ub(const Job& job) {
    const Patch all{0, job.lines(side_), 0, job.k};
    if (matrix_.space == Space::UB) copy_in(Pipe::MTE3, values_.slots[0].bytes, job, all);
    if (owner_.kind.scaled && owner_.kind.inputs[scale_role()].space == Space::UB)
        copy_scales(Pipe::MTE3, extras_.slots[0].bytes, job, all);
}

Shelf::Slot& Feed::slot_for(Shelf& shelf, const Patch& patch, bool& is_stale) {
    const Job& job = owner_.job;
    const int64_t depth = chunk_depth_ * (&shelf == &extras_ ? scaled_chunks_ : 1);
    const int64_t across = patch.line / chunk_lines_, along = patch.k / depth;
    const int64_t line = across * chunk_lines_, k = along * depth, chunks = ceil_div(job.k, depth);
    const int64_t step = owner_.is_mdl() ? 1 : side_ == kA ? owner_.tiling.stepM : owner_.tiling.stepN;
    const Patch chunk{line, std::min(chunk_lines_, job.lines(side_) - line), k, std::min(depth, job.k - k)};
    return shelf.find(chunk, across % step * chunks + along, step * chunks, is_stale);
}

// L0B and A5's L0A hold one slab after another. A3's L0A holds each 16 lines together.
void Feed::load_values(const Operand& l0, const View& view, const Patch& patch, bool k_inner) const {
    const DType type = matrix_.type;
    const int64_t run = line_length(type), depth = patch.depth / halving();
    const int64_t line = patch.line - view.origin.line, k = (patch.k - view.origin.k) / halving();
    const int64_t groups = ceil_div(patch.lines, kRows), slabs = ceil_div(depth, run), pitch = view.pitch * kLine;
    const bool by_groups = side_ == kA && !chip().is_a5();
    const int64_t to_group = by_groups ? round_up(slabs, 1 + owner_.kind.sparse) * kFractal : kFractal;
    const int64_t to_slab = by_groups ? kFractal : groups * kFractal;
    const auto copy_fractals = [&](const Operand& first, int64_t slab_bytes) {
        move(Pipe::MTE1, l0, first, kFractal, {{groups, to_group, kFractal}, {slabs, to_slab, slab_bytes}});
    };
    if (k_inner) {
        if (k % run) not_modelled("a baseK that ends inside a fractal");
        return copy_fractals(advanced(view.data, k / run * pitch + line * kLine), pitch);
    }
    const Operand first = advanced(view.data, line / run * pitch + k * kLine);
    if (run == kRows) return transpose_squares(l0, first, type, {slabs, to_slab, kFractal}, {groups, to_group, pitch});

    // The squares of other types are no fractals, so they are turned on the way.
    const int64_t columns = ceil_div(line % run + patch.lines, run), square = run * kLine;
    const int64_t turned_pitch = round_up(columns * run, kRows) * kLine;
    const Scratch taken(columns * slabs * square), turned(slabs * turned_pitch);
    if (depth % run) fill(Pipe::MTE1, taken.operand(), 0, 1, columns * slabs * square);
    move(Pipe::MTE1, taken.operand(), first, depth * kLine, {{columns, slabs * square, pitch}});
    transpose_squares(turned.operand(), taken.operand(), type, {slabs, turned_pitch, square},
                      {columns, square, slabs * square});
    copy_fractals(turned.operand() + line % run * kLine, turned_pitch);
}

void Feed::load_scales(const Operand& l0, const Patch& patch) {
    const Job& job = owner_.job;
    Shelf::Slot* slot = nullptr;
    bool is_stale = false;
    if (!scales_resident_) slot = &slot_for(extras_, patch, is_stale);
    if (is_stale) copy_scales(Pipe::MTE2, slot->bytes, job, slot->patch), order(Pipe::MTE2, Pipe::MTE1);
    const Patch held = slot ? slot->patch : Patch{0, job.lines(side_), 0, job.k};
    const Operand& l1 = slot                    ? slot->bytes
                        : extras_.slots.empty() ? job.inputs[scale_role()].operand
                                                : extras_.slots[0].bytes;
    const int64_t pairs = patch.depth / kScaledDepth;
    npuemu::load_scales(l0, l1,
                        {(patch.line - held.line) / kRows, (patch.k - held.k) / kScaledDepth,
                         ceil_div(patch.lines, kRows), pairs, ceil_div(held.depth, kScaledDepth), pairs});
    if (slot) slot->freed = running_core().release(Pipe::MTE1);
}

// The index is NZ like B itself, with two bits for each of B's bytes.
void Feed::load_index(const Operand& l0, const Patch& patch) {
    bool is_stale = false;
    Shelf::Slot& slot = slot_for(extras_, patch, is_stale);
    const Patch& held = slot.patch;
    const int64_t held_slab = round_up(held.lines, kRows) * kIndexLine, per_slab = 2 * kLine;
    if (is_stale) {
        const int64_t pitch = round_up(whole_lines(), kRows) * kIndexLine;
        const Operand first = owner_.job.inputs[kIndex].operand + (held.k / per_slab * pitch + held.line * kIndexLine);
        move(Pipe::MTE2, slot.bytes, first, held_slab, {{ceil_div(held.depth, per_slab), held_slab, pitch}});
        order(Pipe::MTE2, Pipe::MTE1);
    }
    const int64_t slabs = ceil_div(patch.depth, per_slab), slab = round_up(patch.lines, kRows) * kIndexLine;
    const Scratch staged(slabs * slab);
    move(Pipe::MTE1, staged.operand(),
         slot.bytes + ((patch.k - held.k) / per_slab * held_slab + (patch.line - held.line) * kIndexLine), slab,
         {{slabs, slab, held_slab}});
    std::memcpy(companion_of(l0, kBytesPerIndex), staged.operand().data, slabs * slab);
    slot.freed = running_core().release(Pipe::MTE1);
}

void Feed::load(const Operand& l0, const Patch& patch, const Patch& padded) {
    const Job& job = owner_.job;
    const Input& input = job.inputs[side_];
    const bool k_inner = is_k_inner(input);
    if (resident_) {
        // Only A5's MDL takes the whole shape for that of a matrix that the kernel has put in L1.
        const bool is_own = matrix_.space == Space::UB, is_whole = !is_own && chip().is_a5() && owner_.is_mdl();
        const int64_t pitch =
            slab_rows(is_whole ? whole_lines() : job.lines(side_), is_whole ? whole_depth() : job.k, k_inner);
        if (!is_own && matrix_.format == CubeFormat::VECTOR) not_modelled("a VECTOR in L1");
        load_values(l0, {is_own ? values_.slots[0].bytes : input.operand, pitch, {}}, padded, k_inner);
    } else {
        bool is_stale = false;
        Shelf::Slot& slot = slot_for(values_, patch, is_stale);
        if (is_stale) {
            owner_.kind.copy_in[side_] ? call_back(slot.bytes, slot.patch)
                                       : copy_in(Pipe::MTE2, slot.bytes, job, slot.patch);
            order(Pipe::MTE2, Pipe::MTE1);
        }
        load_values(l0, {slot.bytes, slab_rows(slot.patch.lines, slot.patch.depth, k_inner), slot.patch}, padded,
                    k_inner);
        slot.freed = running_core().release(Pipe::MTE1);
    }
    if (owner_.kind.scaled) load_scales(l0, padded);
    if (halving() == 2) load_index(l0, patch);
}

}  // namespace npuemu::matmul
