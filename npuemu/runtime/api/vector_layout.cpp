// The basic vector calls that rearrange elements by a fixed pattern.
#include <cstring>

#include "api/vector_walk.h"
#include "machine/chip.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {
namespace {

constexpr int64_t kBlock = kBlockBytes, kSquareBytes = kListedBlocks * kBlock;

void transpose_one(uint32_t width, uint8_t* const* dst, uint32_t dst_at, const uint8_t (*src)[kBlock]) {
    for (uint32_t column = 0; column < (width == 4 ? 8 : 16); ++column) {
        for (uint32_t row = 0; row < kListedBlocks; ++row) {
            if (width == 1) dst[column][dst_at + row] = src[row][column];
            if (width == 2) std::memcpy(dst[column] + 2 * row, src[row] + 2 * column, 2);
            if (width == 4) std::memcpy(dst[2 * column + row / 8] + row % 8 * 4, src[row] + 4 * column, 4);
        }
    }
}

}  // namespace

void spread_to_blocks(const Vector& dst, const Vector& src, int64_t repeats) {
    const Call scope("Brcb");
    if (on_cube() || repeats == 0) return;
    require_type("dst", dst.type, {kNumbers, kInt16s | kInt32s | kFloats | kBF16});
    require_in_ub("dst", dst.operand);
    require_in_ub("src", src.operand);
    const int64_t width = size_of(dst.type), step = std::max<int64_t>(dst.block_stride, 1) * kBlock;
    const int64_t read = repeats * kVectorBlocks * width;
    require_apart("dst", dst.operand, step == kBlock ? kVectorBytes : kBlock, "src", src.operand, read);
    if (timing::is_on && timing::time_pass(repeats * timing::strided_reach(true, 0, step / kBlock).cycles, dst,
                                           (repeats - 1) * dst.repeat_stride * kBlock + kVectorBytes))
        return;
    move(Pipe::V, dst.operand, src.operand, width,
         {{kBlock / width, width, 0},
          {kVectorBlocks, step, width},
          {repeats, dst.repeat_stride * kBlock, kVectorBlocks * width}});
}

void transpose_square(const Vector& dst, const Vector& src) {
    const Call scope("Transpose");
    if (on_cube()) return;
    require_type("dst", dst.type, {kInt16s | kF16, kInt16s | kF16});
    require_in_ub("dst", dst.operand);
    require_in_ub("src", src.operand);
    if (timing::is_on && timing::time_pass(kSquareBytes / kVectorBytes, dst, kSquareBytes)) return;
    const Scratch staged(kSquareBytes);
    move(Pipe::V, staged.operand(), src.operand, kSquareBytes);
    move(Pipe::V, dst.operand, staged.operand(), 2, {{kListedBlocks, 2, kBlock}, {kListedBlocks, kBlock, 2}});
}

void transpose_channels(const Vector& dst, const Vector& src, const Vector& work, int64_t batch, int64_t channels,
                        int64_t pixels, bool channels_last) {
    const Call scope("Transpose");
    if (on_cube() || batch * channels * pixels == 0) return;
    const Types too_wide = kInt64s | types(DType::F64, DType::C64);
    require_type("dst", dst.type, {~too_wide, kInt8s | kInt16s | kInt32s | kFloats});
    const int64_t width = size_of(dst.type), image = channels * pixels * width;
    require_range("cSize", channels, 0, 4095);
    require_range("hSize * wSize", pixels, 0, 4095);
    require_multiple("hSize * wSize * sizeof(T)", pixels * width, kBlock);
    require_in_ub("dst", dst.operand);
    require_in_ub("src", src.operand);
    require_apart("dst", dst.operand, batch * image, "src", src.operand, batch * image);
    if (!chip().is_a5()) {
        const int64_t needed = (channels_last ? channels + 2 : 2 * channels + 1) * kSquareBytes * (width == 1 ? 2 : 1);
        spoil("sharedTmpBuffer", work.operand, needed);
    }
    if (timing::is_on && timing::time_pass(4 * ceil_div(batch * image, kVectorBytes), dst, batch * image)) return;
    const int64_t rows = channels_last ? channels : pixels, columns = channels_last ? pixels : channels;
    move(Pipe::V, dst.operand, src.operand, width,
         {{rows, width, columns * width}, {columns, rows * width, width}, {batch, image, image}});
}

void list_addresses(BlockList& list, const uint64_t* addresses) {
    for (int block = 0; block < kListedBlocks; ++block) list.blocks[block] = operand_at(addresses[block]);
}

void list_addresses(BlockList& list, const Vector& addresses) {
    if (on_cube()) return;
    const uint8_t* words = reach("an address list", Touch::Read, addresses.operand, 8 * kListedBlocks);
    if (any_undefined(marks_of(words), 8 * kListedBlocks)) {
        fatal(Rule::Uninitialized, "an address list must hold %d addresses, and part of it was never written",
              kListedBlocks);
    }
    list_addresses(list, reinterpret_cast<const uint64_t*>(words));
}

void transpose_blocks(DType type, const BlockList& dst, const BlockList& src, int64_t repeats) {
    const Call scope("TransDataTo5HD");
    if (on_cube() || repeats == 0) return;
    const Types on_a3 = kInt8s | kInt16s | kInt32s | kFloats;
    require_type("dstList", type, {on_a3 | kBF16, on_a3});
    const uint32_t width = size_of(type), bytes = width == 1 ? kBlock / 2 : kBlock;
    const auto half_of = [&](const BlockList& list) { return width == 1 && list.upper_half ? bytes : 0; };
    // A single repeat starts one stride in.
    const auto block_of = [&](const BlockList& list, int block, int64_t repeat) {
        return list.blocks[block].data + (repeat + (repeats == 1)) * list.stride * kBlock;
    };
    if (timing::is_on) timing::time_transposition(dst, src, repeats);
    for (int block = 0; timing::is_dry && block < kListedBlocks; ++block) {
        timing::skip_values(block_of(dst, block, 0), (repeats - 1) * dst.stride * kBlock + kBlock);
    }
    if (timing::is_dry) return;
    for (const BlockList* list : {&src, &dst}) {
        for (int block = 0; block < kListedBlocks; ++block) {
            require_in_ub(list == &src ? "srcList" : "dstList", list->blocks[block]);
            announce(Pipe::V, list == &src ? Touch::Read : Touch::Write, list->blocks[block],
                     block_of(*list, block, 0) + half_of(*list), bytes, repeats, list->stride * kBlock);
        }
    }
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
        for (const bool of_marks : {false, true}) {
            uint8_t square[kListedBlocks][kBlock], *to[kListedBlocks];
            for (int block = 0; block < kListedBlocks; ++block) {
                const uint8_t* from = block_of(src, block, repeat) + half_of(src);
                std::memcpy(square[block], of_marks ? marks_of(from) : from, bytes);
                if (of_marks) note_use(square[block], bytes, Use::Copy);
                to[block] = of_marks ? marks_of(block_of(dst, block, repeat)) : block_of(dst, block, repeat);
            }
            transpose_one(width, to, half_of(dst), square);
        }
    }
}

void weave(const char* call, bool apart, const Vector& dst0, const Vector& dst1, const Vector& src0, const Vector& src1,
           int64_t count) {
    const Call scope(call);
    if (on_cube() || count == 0) return;
    require_type("dst0", dst0.type, {kNumbers, 0});
    require_range("count", count, 0, INT32_MAX);
    require_multiple("count", count, 2);
    const int64_t width = size_of(dst0.type), bytes = count * width, pairs = count / 2;
    const Vector *dsts[] = {&dst0, &dst1}, *srcs[] = {&src0, &src1};
    const int sources = src1.kind == Vector::Kind::Absent ? 1 : 2;
    if (timing::is_on) timing::time_pass(sources * ceil_div(bytes, kVectorBytes));
    for (int to = 0; to < 2; ++to) {
        for (int from = 0; from < sources; ++from) {
            const Operand &dst = dsts[to]->operand, &src = srcs[from]->operand;
            require_in_ub("a destination", dst);
            require_in_ub("a source", src);
            require_apart("a destination", dst, bytes * sources / 2, "a source", src, bytes);
            const Operand later_dst = apart ? dst + from * bytes / 2 : dst + from * width;
            const Operand later_src = apart ? src + to * width : src + to * bytes / 2;
            move(Pipe::V, from ? later_dst : dst, to ? later_src : src, width,
                 {{pairs, apart ? width : 2 * width, apart ? 2 * width : width}});
        }
    }
}

}  // namespace npuemu::vec
