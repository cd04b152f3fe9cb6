// Reductions along an axis, running sums, and orders.
#include <algorithm>

#include "parts/advanced/frame.h"

namespace npuemu::advanced {
namespace {

constexpr Support kBoth = {kFloats, kFloats};

// In the order of Reduction.
constexpr Support kReduced[] = {{kF32 | kInt32s | kInt64s, kF32},
                                {kF32, kF32},
                                {kF32, kF32},
                                {kNumbers, kFloats},
                                {kNumbers, kFloats},
                                {kF32 | kU8, kF32 | kU8},
                                {kF32 | kU8, kF32 | kU8}};

// Neighbours are added in pairs, and each sum is rounded.
Value sum_as_tree(DType type, Value* terms, int64_t count) {
    for (int64_t step = 1; step < count; step *= 2) {
        for (int64_t at = 0; at + step < count; at += 2 * step) terms[at] = rounded(type, terms[at] + terms[at + step]);
    }
    return terms[0];
}

Cell fold(Reduction kind, DType type, Cell a, Cell b) {
    const uint8_t mark = lower(a.mark, b.mark);
    if (kind == Reduction::Sum) return {a.bits + b.bits, mark};
    if (is_nan(type, a) || is_nan(type, b)) return {is_nan(type, a) ? a.bits : b.bits, mark};
    const bool keeps_greater = kind == Reduction::Max || kind == Reduction::Any;
    return {(rank_of(type, b) > rank_of(type, a)) == keeps_greater ? b.bits : a.bits, mark};
}

// Appends the first `kept` of `count` in order. Equal ones keep theirs, and one unwritten makes all of it unknown.
void rank(const Ranking& ranking, bool nan_first, const Cell* values, const Cell* indices, int64_t count, int64_t kept,
          Cells& ranked, Cells& ranked_indices) {
    struct Place {
        uint64_t key;
        int64_t at;
        bool operator<(const Place& other) const { return key != other.key ? key < other.key : at < other.at; }
    };
    std::vector<Place> order(count);
    uint8_t mark = kWritten;
    for (int64_t at = 0; at < count; ++at) {
        const uint64_t key = rank_of(ranking.src.type, values[at]);
        order[at] = {nan_first && is_nan(ranking.src.type, values[at]) ? 0 : ranking.descending ? ~key : key, at};
        mark = lower(mark, values[at].mark);
    }
    std::sort(order.begin(), order.end());
    for (int64_t place = 0; place < kept; ++place) {
        const int64_t at = order[place].at;
        ranked.push_back({values[at].bits, mark});
        ranked_indices.push_back(
            {is_given(ranking.src_indices) ? indices[at].bits : at, lower(mark, indices[at].mark)});
    }
}

}  // namespace

void reduce_axis(const char* call, Reduction kind, const Room& room, const Vector& dst, const Vector& src,
                 const uint32_t* shape, bool along_rows, bool is_padded) {
    Frame frame(call, Sharing::Nothing);
    if (on_cube()) return;
    const DType type = src.type;
    require_type("src", type, kReduced[static_cast<int>(kind)]);
    const int64_t rows = shape[0], length = shape[1];
    require_range("srcShape[0]", rows, 1, INT32_MAX);
    require_range("srcShape[1]", length, 1, INT32_MAX);
    if (!is_padded && !on_a5())
        fatal(Rule::UnsupportedOnTarget, "on A3 srcInnerPad must be true. Pad each row to whole blocks");
    // A5 takes its rows densely, whatever srcInnerPad says.
    const Grid grid = trimmed({rows, on_a5() ? length : round_up(length, in_block(type)), length});
    const int64_t results = along_rows ? rows : length, terms = along_rows ? length : rows;
    const int64_t apart = along_rows ? length : 1, step = along_rows ? 1 : length;
    const auto make_room = [&] {
        Need need = reduction_need(kind, rows, length, size_of(type), along_rows, room.and_source);
        // The host takes any type but these to be one byte wide.
        if (!(types(type) & (kFloats | kI32)) && kind != Reduction::Sum) need.least = 0;
        if (size_of(type) == 8) need.least = 0;
        frame.take(room, need);
        if (room.and_source) frame.consume(src);
    };

    if (type == DType::F32 && kind <= Reduction::Prod) {
        const Values x = frame.read("src", src, grid);
        Values totals(results, kind == Reduction::Prod);
        for (int64_t result = 0; result < results; ++result) {
            Value& total = totals[result];
            for (int64_t term = 0; term < terms; ++term) {
                const Value next = x[result * apart + term * step];
                total = kind == Reduction::Prod ? total * next : total + next;
            }
            if (kind == Reduction::Mean) total = total / terms;
        }
        make_room();
        return frame.write("dst", dst, line(results), totals);
    }
    const Cells x = frame.load("src", src, grid);
    for (const Cell& cell : x) {
        if (kind < Reduction::Any || cell.mark < kWritten - 1) continue;
        const double truth = decode(type, cell.bits);
        if (truth != 0 && truth != 1) fatal(Rule::OutOfBounds, "src holds %g, and may hold only 0 and 1", truth);
    }
    Cells totals(results);
    for (int64_t result = 0; result < results; ++result) {
        totals[result] = x[result * apart];
        for (int64_t term = 1; term < terms; ++term)
            totals[result] = fold(kind, type, totals[result], x[result * apart + term * step]);
    }
    make_room();
    frame.store("dst", dst, line(results), totals);
}

void sum_rows(bool averages, const Room& room, const Vector& dst, const Vector& src, const Rows& shape, DType sums_in) {
    Frame frame(averages ? "Mean" : "Sum", Sharing::Nothing);
    if (on_cube()) return;
    require_type("src", src.type, kBoth);
    require_type("accType", sums_in, {kF32 | types(src.type), kF32 | types(src.type)});
    require_rows(shape, src.type);
    Values x = frame.read("src", src, trimmed(shape)), totals(shape.rows);
    for (int64_t row = 0; row < shape.rows; ++row) {
        totals[row] = sum_as_tree(sums_in, &x[row * shape.length], shape.length) / (averages ? shape.length : 1);
    }
    Need need = row_sum_need(averages, shape.length, size_of(src.type), size_of(sums_in));
    if (sums_in == src.type && shape.length * size_of(src.type) <= kVectorBytes) need.least = 0;
    frame.take(room, need);
    frame.write("dst", dst, line(shape.rows), totals);
}

void sum_differing_bits(const Room& room, const Vector& dst, const Vector& a, const Vector& b, int64_t count) {
    Frame frame("ReduceXorSum", Sharing::Nothing);
    if (on_cube()) return;
    require_type("src0", a.type, {kI16, kI16});
    const Cells left = frame.load("src0", a, line(count)), right = frame.load("src1", b, line(count));
    Value total;
    for (int64_t at = 0; at < count; ++at) {
        total += Value(static_cast<int16_t>(left[at].bits ^ right[at].bits), lower(left[at].mark, right[at].mark));
    }
    frame.take(room, unless_on_a5(differing_bits_need(count, room.and_source)));
    if (room.and_source) frame.consume(a), frame.consume(b);
    frame.write("dst", dst, line(1), {total});
}

void accumulate(const Room& room, const Vector& dst, const Vector& last_row, const Vector& src, int64_t rows,
                int64_t length, bool along_rows) {
    Frame frame("CumSum", Sharing::SameStart);
    if (on_cube()) return;
    require_type("src", src.type, kBoth);
    require_rows({rows, length, length}, src.type);
    Values x = frame.read("src", src, line(rows * length));
    const int64_t step = along_rows ? 1 : length;
    for (int64_t at = step; at < rows * length; ++at) {
        if (!along_rows || at % length) x[at] = single(x[at] + x[at - step]);
    }
    frame.take(room, running_sum_need(rows, length, size_of(src.type), along_rows));
    frame.write("dst", dst, line(rows * length), x);
    frame.write("lastRow", last_row, line(length), Values(x.end() - length, x.end()));
}

void sort(const Room& room, const Ranking& ranking, int64_t count) {
    Frame frame("Sort", Sharing::Nothing);
    if (on_cube()) return;
    const DType type = ranking.src.type;
    require_type("src", type, {ranking.by_radix ? kNumbers : kFloats, 0});
    if (is_given(ranking.indices))
        require_type("dstIndex", ranking.indices.type, {ranking.by_radix ? kInt32s | kInt64s : kU32, 0});
    if (!ranking.by_radix) require_multiple("calCount, for MERGE_SORT,", count, kSortedAtOnce);
    const Cells values = frame.load("src", ranking.src, line(count)),
                indices = frame.load("srcIndex", ranking.src_indices, line(count));
    Cells ranked, ranked_indices;
    rank(ranking, false, values.data(), indices.data(), count, count, ranked, ranked_indices);
    const int64_t index_width = is_given(ranking.src_indices) ? size_of(ranking.src_indices.type) : 0;
    frame.take(room, sort_need(count, size_of(type), index_width, is_given(ranking.indices), ranking.by_radix,
                               room.and_source));
    if (room.and_source) frame.consume(ranking.src), frame.consume(ranking.src_indices);
    // A merge builds its records in dst.
    const int64_t written = ranking.by_radix ? count : count * kRecordBytes / size_of(type);
    if (written > count) ranked.resize(written, Frame::unspecified());
    frame.store("dst", ranking.values, padded({1, written, count}), ranked);
    frame.store("dstIndex", ranking.indices, line(count), ranked_indices);
}

void top_k(const Room& room, const Ranking& ranking, const Rows& shape, int64_t k, bool small, const Vector& finished) {
    Frame frame("TopK", Sharing::Nothing);
    if (on_cube()) return;
    const auto [rows, pitch, length] = shape;
    const DType type = ranking.src.type;
    require_type("src", type, {ranking.by_radix ? kNumbers : kFloats, kFloats});
    require_rows(shape, type);
    require_multiple("inner", pitch, kSortedAtOnce);
    require_range("inner", pitch, kSortedAtOnce, small ? kSortedAtOnce : ranking.by_radix ? INT32_MAX : 4096);
    require_range("k", k, 1, length);
    if (small && is_given(finished)) fatal(Rule::OutOfBounds, "TOPK_NSMALL does not take isHasfinish");
    const Cells values = frame.load("src", ranking.src, trimmed(shape));
    const Cells indices = frame.load("srcIndex", ranking.src_indices, trimmed({small ? rows : 1, pitch, length}));
    const Cells skipped = frame.load("finish", ranking.by_radix ? Vector{} : finished, line(rows));
    Cells ranked, ranked_indices;
    for (int64_t row = 0; row < rows; ++row) {
        rank(ranking, true, &values[row * length], &indices[small ? row * length : 0], length, k, ranked,
             ranked_indices);
        for (int64_t at = row * k; at < row * k + k; ++at) {
            Cell& index = ranked_indices[at];
            index = skipped[row].bits ? Cell{static_cast<uint64_t>(length), skipped[row].mark}
                                      : Cell{index.bits, lower(index.mark, skipped[row].mark)};
        }
    }
    const bool has_indices = is_given(ranking.src_indices);
    // Sorting the results is optional with a radix, so its room is not demanded.
    frame.take(room, ranking.by_radix ? radix_select_need(rows, pitch, 0, size_of(type), small, has_indices, false)
                                      : top_k_need(rows, pitch, small, has_indices, ranking.descending));
    if (room.and_source && on_a5() && type == DType::F32) frame.consume(ranking.src);
    frame.store("dstValue", ranking.values, trimmed({rows, small ? k : round_up(k, in_block(type)), k}), ranked);
    frame.store("dstIndex", ranking.indices, trimmed({rows, small ? k : round_up(k, in_block(DType::I32)), k}),
                ranked_indices);
}

}  // namespace npuemu::advanced
