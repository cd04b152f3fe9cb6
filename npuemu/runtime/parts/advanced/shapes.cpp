// The calls that only move elements: broadcasts, padding and transpositions.
#include "parts/advanced/frame.h"

namespace npuemu::advanced {
namespace {

constexpr Types kWords = kInt16s | kInt32s | kFloats;

// The values of AscendC::TransposeType.
enum Transposition {
    SwapToNd = 1,
    SwapToNz,
    SplitToNz,
    SplitToNd,
    JoinToNd,
    JoinToNz,
    Matrix,
    Last2 = 13,
    First2,
    Outer2,
    Interleaved
};

// One of the loops of a rearrangement, with its steps in elements.
struct Loop {
    int64_t count, dst_step, src_step;
};

void rearrange(Cell* dst, const Cell* src, const Loop* loop, const Loop* end) {
    if (loop == end) {
        *dst = *src;
        return;
    }
    for (int64_t at = 0; at < loop->count; ++at)
        rearrange(dst + at * loop->dst_step, src + at * loop->src_step, loop + 1, end);
}

void rearrange(Cell* dst, const Cell* src, std::initializer_list<Loop> loops) {
    rearrange(dst, src, loops.begin(), loops.end());
}

// Between [batch, heads, sequence, size] in NZ, and either [batch, sequence, heads, size] or [batch, sequence, hidden].
void move_heads(Frame& frame, const Room& room, const Vector& dst, const Vector& src, int type,
                const uint32_t* tiling) {
    const bool swaps = type <= SwapToNz, splits = type == SplitToNz || type == SplitToNd;
    const int64_t batch = tiling[1], heads = tiling[2], size = tiling[3];
    const int64_t sequence = swaps ? tiling[4] : kFractalRows * tiling[type == SplitToNz ? 7 : 6];
    const int64_t wide = round_up(size, kFractalRows), hidden = round_up(heads * size, kFractalRows);
    require_rows({batch * heads * sequence, wide, size}, src.type);
    const int64_t apart = heads * sequence * wide, joined = sequence * hidden;
    const Cells from = frame.load("src", src, line(batch * (splits ? joined : apart)));
    Cells to(batch * (splits ? apart : joined));
    const auto nz = [&](int64_t row, int64_t column) { return (column / 16 * sequence + row) * 16 + column % 16; };
    for (int64_t at = 0; at < batch * heads * sequence * size; ++at) {
        const int64_t column = at % size, row = at / size % sequence, head = at / size / sequence % heads;
        const int64_t sample = at / size / sequence / heads, across = head * size + column;
        const int64_t own = sample * apart + head * sequence * wide, shared = sample * joined;
        const Cell cell = from[splits ? shared + nz(row, across) : own + nz(row, column)];
        switch (type) {
            case SwapToNz: to[shared + row * hidden + (column / 16 * heads + head) * 16 + column % 16] = cell; break;
            case SplitToNz: to[own + nz(row, column)] = cell; break;
            case SplitToNd: to[own + row * wide + column] = cell; break;
            case JoinToNz: to[shared + nz(row, across)] = cell; break;
            default: to[shared + row * hidden + across] = cell;
        }
    }
    frame.take(room, transpose_need(type, sequence, size_of(src.type)));
    frame.store("dst", dst, copied(to.size()), to);
}

}  // namespace

void broadcast_to(const char* call, const Room& room, const Vector& dst, const Vector& src, int64_t rank,
                  const uint32_t* dst_shape, const uint32_t* src_shape, int axis) {
    constexpr int kMostAxes = 9;
    Frame frame(call, Sharing::Nothing);
    if (on_cube()) return;
    require_type("src", src.type, {kEveryType, kInt8s | kFloats});
    require_range(axis < 0 ? "rank" : "dim", rank, 1, axis < 0 ? kMostAxes : 2);
    if (axis >= 0) require_range("axis", axis, 0, 1);
    Loop loops[kMostAxes];
    int64_t src_count = 1, dst_count = 1;
    for (int64_t at = rank - 1; at >= 0; --at) {
        const bool grows = src_shape[at] != dst_shape[at];
        if (grows && src_shape[at] != 1) {
            fatal(Rule::OutOfBounds, "axis %ld is %u in srcShape and %u in dstShape, and only an axis of 1 can grow",
                  at, src_shape[at], dst_shape[at]);
        }
        loops[at] = {dst_shape[at], dst_count, grows ? 0 : src_count};
        src_count *= src_shape[at];
        dst_count *= dst_shape[at];
        require_range("the number of elements", dst_count, 0, capacity_of(Space::UB));
    }
    if (dst_count == 0) return;
    if (axis >= 0 && rank == 2 && src_count != 1 && src_count != dst_count) {
        constexpr char kOtherAxis[] = "axis is %d, and the shapes differ in the other";
        if (src_shape[1 - axis] != dst_shape[1 - axis]) {
            if (!on_a5()) fatal(Rule::OutOfBounds, kOtherAxis, axis);
            advise(kOtherAxis, axis);  // A5's library goes by the shapes alone.
        }
        if (axis == 0 && !on_a5()) require_multiple("srcShape[1]", src_shape[1], in_block(src.type));
    }
    const Cells from = frame.load("src", src, line(src_count));
    Cells to(dst_count);
    rearrange(to.data(), from.data(), loops, loops + rank);
    const int64_t length = dst_shape[rank - 1];
    Need need = unless_on_a5(broadcast_need(src_count, dst_count / length, length, size_of(src.type), axis == 1));
    if (axis == 0 && size_of(src.type) > 1) need.least = 0;
    frame.take(room, need);
    frame.store("dst", dst, copied(dst_count), to);
}

void pad_rows(const Room& room, const Vector& dst, const Vector& src, const Rows& shape, int64_t left, int64_t right,
              const Vector& value) {
    Frame frame("Pad", Sharing::SameStart);
    if (on_cube()) return;
    require_type("src", src.type, {kWords, kWords});
    const int64_t block = in_block(src.type), wide = round_up(shape.pitch, block);
    require_rows({shape.rows, wide, shape.length}, src.type);
    require_multiple("the number of elements in src", shape.rows * shape.pitch, block);
    // Rows of whole blocks keep their places, and get the value after their elements that count.
    const bool in_place = wide == shape.pitch;
    const int64_t kept = in_place ? shape.length : shape.pitch, pitch = in_place ? wide : left + kept + right;
    if (in_place) require_range("leftPad, for rows of whole blocks,", left, 0, 0);
    require_range("leftPad + rightPad", left + right, 0, wide - kept);
    const Cells from = frame.load("src", src, line(shape.rows * shape.pitch));
    Cells to = in_place ? from : Cells(shape.rows * pitch);
    const Cell filler{value.scalar};
    rearrange(to.data(), &filler, {{shape.rows, pitch, 0}, {left + kept + right, 1, 0}});
    rearrange(to.data() + left, from.data(), {{shape.rows, pitch, shape.pitch}, {kept, 1, 1}});
    frame.take(room, in_place ? Need{} : unless_on_a5(pad_need(shape.rows * shape.pitch)));
    frame.store("dst", dst, copied(to.size()), to);
}

void trim_rows(const Vector& dst, const Vector& src, int64_t rows, int64_t length, int64_t right) {
    Frame frame("UnPad", Sharing::SameStart);
    if (on_cube()) return;
    require_type("src", src.type, {kWords, kWords});
    require_rows({rows, length, length}, src.type);
    require_range("rightPad", right, 1, in_block(src.type) - 1);
    frame.store("dst", dst, copied(rows * (length - right)),
                frame.load("src", src, trimmed({rows, length, length - right})));
}

void transpose(const char* call, const Room& room, const Vector& dst, const Vector& src, int type,
               std::initializer_list<uint32_t> given) {
    Frame frame(call, type >= Last2 ? Sharing::Nothing : Sharing::SameStart);
    if (on_cube()) return;
    if (type == Interleaved) not_modelled("TRANSPOSE_ND2NZ_WITH_INTLV");
    if (type < SwapToNd || (type > Matrix && type < Last2)) {
        fatal(Rule::UnsupportedOnTarget, "the form with a tiling does not take transposeType %d", type);
    }
    require_type("src", src.type, type < Last2 ? Support{kWords, kWords} : Support{kNumbers & ~kInt64s, 0});
    const uint32_t* tiling = given.begin();
    if (type < Matrix) return move_heads(frame, room, dst, src, type, tiling);
    const int64_t a = type == Matrix ? 1 : tiling[0], b = tiling[1], c = tiling[2];
    require_range("the number of elements in the tiling", a * b * c, 1, INT32_MAX);
    if (type == Matrix) {
        require_multiple("the height", b, kFractalRows);
        require_multiple("the width", c, kFractalRows);
    }
    const Cells from = frame.load("src", src, line(a * b * c));
    Cells to(from.size());
    const bool first2 = type == First2, outer2 = type == Outer2;
    rearrange(to.data(), from.data(),
              {{a,
                first2   ? c
                : outer2 ? 1
                         : b * c,
                b * c},
               {b,
                first2   ? a * c
                : outer2 ? a
                         : 1,
                c},
               {c,
                first2   ? 1
                : outer2 ? a * b
                         : b,
                1}});
    frame.store("dst", dst, copied(to.size()), to);
}

void tile_channels(const Room& room, const Vector& dst, const Vector& src, const Volumes& shape, bool fractal,
                   bool back) {
    Frame frame("TransData", Sharing::Nothing);
    if (on_cube()) return;
    require_type("src", src.type, {kInt16s | kF16 | kBF16, kInt16s | kF16 | kBF16});
    const auto [batch, channels, depth, pixels] = shape;
    const int64_t plane = round_up(pixels, 16), tiles = ceil_div(channels, 16),
                  samples = fractal ? round_up(batch, 16) : batch;
    require_rows({batch * channels * depth, plane, pixels}, src.type);
    const int64_t plain_count = batch * channels * depth * plane, tiled_count = samples * depth * tiles * pixels * 16;
    const int64_t pixel = fractal ? 16 * samples : 16, sample = fractal ? 16 : tiled_count / batch;
    const Cells from = frame.load("src", src, line(back ? tiled_count : plain_count));
    Cells to(back ? plain_count : tiled_count, back ? Frame::unspecified() : Cell{});
    const auto loop = [&](int64_t count, int64_t tiled, int64_t plain) {
        return back ? Loop{count, plain, tiled} : Loop{count, tiled, plain};
    };
    for (int64_t channel = 0; channel < channels; ++channel) {
        const int64_t tiled = channel / 16 * pixels * pixel + channel % 16, plain = channel * depth * plane;
        rearrange(&to[back ? plain : tiled], &from[back ? tiled : plain],
                  {loop(batch, sample, plain_count / batch), loop(depth, tiles * pixels * pixel, plane),
                   loop(pixels, pixel, 1)});
    }
    frame.take(room, channel_tiles_need(shape, fractal, back));
    frame.store("dst", dst, copied(to.size()), to);
}

}  // namespace npuemu::advanced
