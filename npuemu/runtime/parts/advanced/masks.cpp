// Choices under a mask, and sequences.
#include "parts/advanced/frame.h"

namespace npuemu::advanced {
namespace {

// Philox4x32, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3" (2011).
void philox(uint32_t (&words)[4], uint32_t key0, uint32_t key1, int rounds) {
    for (; rounds > 0; --rounds, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
        const uint64_t first = uint64_t{0xD2511F53} * words[0], second = uint64_t{0xCD9E8D57} * words[2];
        words[0] = second >> 32 ^ words[1] ^ key0;
        words[1] = second;
        words[2] = first >> 32 ^ words[3] ^ key1;
        words[3] = first;
    }
}

}  // namespace

void select_by_bytes(const char* call, const Room& room, const Masking& masking, const Vector& if_zero,
                     const Vector& otherwise) {
    Frame frame(call, Sharing::SameStart);
    if (on_cube()) return;
    const auto& [dst, mask, rows, length, mask_pitch] = masking;
    require_type("dst", dst.type, {kFloats, kFloats});
    require_type("mask", mask.type, {kIntegers & ~kInt64s, kIntegers & ~kInt64s});
    require_rows({rows, length, length}, dst.type);
    require_range("maskLastAxis", mask_pitch, length, INT32_MAX);
    require_multiple("maskLastAxis", mask_pitch, size_of(mask.type) == 1 ? 32 : 16);
    const Grid all = copied(rows * length);
    Cells cells = frame.load("mask", mask, trimmed({rows, mask_pitch, length}));
    const Cells first = frame.load("src0", if_zero, all), second = frame.load("src1", otherwise, all);
    for (size_t at = 0; at < cells.size(); ++at) {
        const Cell chosen = cells[at].bits ? second[at] : first[at];
        cells[at] = {chosen.bits, lower(chosen.mark, cells[at].mark)};
    }
    const bool packs = mask_pitch != length;
    frame.take(
        room, unless_on_a5(select_need(all.columns, packs && !room.and_source ? all.columns * size_of(mask.type) : 0)));
    if (packs && room.and_source) frame.consume(mask);
    frame.store("dst", dst, all, cells);
}

void drop_out(const Room& room, const Masking& masking, const Vector& src, float kept, uint32_t mode) {
    enum Mode : uint32_t { ByShape, PaddedBytes, Bytes, Bits, PaddedBits };
    Frame frame("DropOut", Sharing::SameStart);
    if (on_cube()) return;
    const auto& [dst, mask, rows, length, mask_pitch] = masking;
    require_type("src", src.type, {kFloats | kBF16, kFloats});
    require_range("dropOutMode", mode, ByShape, PaddedBits);
    require_range("firstAxis", rows, 1, INT32_MAX);
    require_range("srcLastAxis", length, 1, INT32_MAX);
    require_range("maskLastAxis", mask_pitch, 1, INT32_MAX);
    if (!(kept > 0 && kept < 1)) fault(Rule::OutOfBounds, "keepProb is %g, and must lie between 0 and 1", kept);
    if (mode == ByShape)
        mode = length < mask_pitch        ? PaddedBytes
               : length == mask_pitch     ? Bytes
               : length == 8 * mask_pitch ? Bits
                                          : PaddedBits;
    const bool is_padded = mode == PaddedBytes || mode == PaddedBits;
    const int64_t count = rows * length, in_byte = mode >= Bits ? 8 : 1;
    if (is_padded) {
        require_multiple("srcLastAxis, with a padded mask,", length, in_block(src.type));
        require_range("maskLastAxis", mask_pitch, ceil_div(length, in_byte), INT32_MAX);
    }
    const int64_t run = is_padded ? length : count, run_bytes = ceil_div(run, in_byte);
    const Cells choices =
        frame.load("mask", mask, is_padded ? trimmed({rows, mask_pitch, run_bytes}) : line(run_bytes));
    Values x = frame.read("src", src, line(count));
    const Value gain = rounded(src.type, 1 / kept);
    for (int64_t at = 0; at < count; ++at) {
        const Cell choice = choices[at / run * run_bytes + at % run / in_byte];
        const bool stays = in_byte == 1 ? choice.bits : choice.bits >> at % run % 8 & 1;
        x[at] = stays ? x[at] * Value(gain.number, choice.mark) : Value(0, choice.mark);
    }
    frame.take(room, mode >= Bits ? Need{0, drop_out_need(count).most} : unless_on_a5(drop_out_need(count)));
    if (is_padded) frame.consume(mask);
    frame.write("dst", dst, line(count), x);
}

void count_up(const char* call, const Vector& dst, const Vector& first, const Vector& step, int64_t count) {
    Frame frame(call, Sharing::Nothing);
    if (on_cube()) return;
    require_type("dst", dst.type, {kI16 | kI32 | kI64 | kFloats, kI16 | kI32 | kFloats});
    const double start = frame.read("firstValue", first, line(1))[0].number,
                 rise = frame.read("diffValue", step, line(1))[0].number;
    if (rise < 0) fault(Rule::OutOfBounds, "diffValue is %g, and must not be negative", rise);
    require_range("count", count, 0, capacity_of(Space::UB));
    if (is_float(dst.type)) {
        Values terms(count);
        for (int64_t at = 0; at < count; ++at) terms[at] = start + rise * at;
        return frame.write("dst", dst, line(count), terms);
    }
    Cells terms(count);
    for (int64_t at = 0; at < count; ++at) terms[at].bits = first.scalar + step.scalar * at;
    frame.store("dst", dst, line(count), terms);
}

void draw_philox(const Vector& dst, const uint32_t* key, const uint32_t* counter, int rounds, const Rows& shape,
                 bool strided) {
    __extension__ typedef unsigned __int128 Counter;
    Frame frame("PhiloxRandom", Sharing::Nothing);
    if (on_cube()) return;
    require_type("dst", dst.type, {kInt32s | kF32, 0});
    if (rounds != 7 && rounds != 10) fatal(Rule::OutOfBounds, "Rounds is %d, and must be 7 or 10", rounds);
    const int64_t count = shape.rows * shape.length;
    require_range("the number of elements", count, 1, capacity_of(Space::UB));
    if (strided) {
        require_multiple("column", shape.length, 4);
        require_multiple("stride", shape.pitch, 4);
        require_range("stride", shape.pitch, shape.length, UINT32_MAX);
    }
    Counter start = 0;
    for (int word = 3; word >= 0; --word) start = start << 32 | counter[word];
    Cells cells(count);
    for (int64_t at = 0; at < count; at += 4) {
        const Counter own = start + (at / shape.length * shape.pitch + at % shape.length) / 4;
        uint32_t words[4];
        for (int word = 0; word < 4; ++word) words[word] = own >> 32 * word;
        philox(words, key[0], key[1], rounds);
        for (int word = 0; word < 4 && at + word < count; ++word) {
            cells[at + word].bits = dst.type == DType::F32 ? bits_of((words[word] & 0x7FFFFF) * 0x1p-23f) : words[word];
        }
    }
    frame.store("dst", dst, line(count), cells);
}

}  // namespace npuemu::advanced
