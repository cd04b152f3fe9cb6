// The figures are those that the vendor's host library gives at asc-devkit 0da921b91.
#include "parts/advanced/scratch.h"

#include "npuemu/advanced/softmax_sizes.h"

namespace npuemu::advanced {
namespace {

constexpr int64_t kRepeat = kVectorBytes, kFloat = 4;

constexpr int64_t larger(int64_t a, int64_t b) { return a > b ? a : b; }
constexpr int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }
constexpr int64_t blocks(int64_t bytes) { return round_up(bytes, kBlockBytes); }
constexpr int64_t floats(int64_t count) { return blocks(kFloat * count); }
constexpr Need exactly(int64_t bytes) { return {bytes, bytes}; }

// The largest power of two that is not above `count`.
int64_t power_within(int64_t count) { return count > 1 ? 1LL << (63 - __builtin_clzll(count)) : 1; }

// How many tensors of the source's size are alive at once: for half, for float, and for float if it may be reused.
constexpr struct {
    const char* call;
    int half, single, reusing = single;
} kTensorsAlive[] = {
    {"Acos", 6, 2},  {"Acosh", 2, 1},  {"Asin", 6, 2},   {"Asinh", 3, 3},   {"Atan", 12, 5},       {"Atanh", 4, 1},
    {"Axpy", 4, 1},  {"Ceil", 2, 1},   {"Cos", 8, 3, 2}, {"Cosh", 6, 2},    {"Digamma", 16, 7, 6}, {"Erf", 8, 3},
    {"Erfc", 16, 7}, {"Exp", 8, 3, 2}, {"Floor", 2, 0},  {"Fmod", 8, 1},    {"Frac", 4, 0},        {"Lgamma", 26, 8, 7},
    {"Log2", 2, 0},  {"Round", 1, 0},  {"Sign", 3, 3},   {"Sin", 8, 3, 2},  {"Sinh", 4, 1},        {"Tan", 10, 4},
    {"Tanh", 4, 1},  {"Trunc", 2, 1},  {"Xor", 1, 1},    {"Sigmoid", 1, 1}, {"GeGLU", 4, 0},       {"SwiGLU", 6, 0},
    {"ReGlu", 6, 0}, {"Clamp", 1, 1},
};

bool is(const char* call, const char* name) { return __builtin_strcmp(call, name) == 0; }

}  // namespace

Need unless_on_a5(Need need) { return {on_a5() ? 0 : need.least, need.most}; }

int64_t tensors_alive(const char* call, int64_t width, bool reuses) {
    if (on_a5() && is(call, "Digamma")) return width == kFloat ? 0 : 4;
    if (on_a5() && is(call, "Round")) return 0;
    for (const auto& row : kTensorsAlive) {
        if (is(call, row.call)) return width != kFloat ? row.half : reuses ? row.reusing : row.single;
    }
    return 0;
}

Need elementwise_need(const char* call, int64_t count, int64_t width, bool reuses) {
    const int64_t alive = tensors_alive(call, width, reuses), most = alive * larger(count * width, kRepeat);
    if (__builtin_strstr(call, "Gelu")) return {3 * kRepeat, 3 * larger(count * kFloat, kRepeat)};
    if (__builtin_strstr(call, "Clamp")) return {kRepeat / width, larger(count, kRepeat / width)};
    if (is(call, "Axpy") && width == kFloat) return {};
    if (is(call, "Acosh")) return {alive * kRepeat, larger(most, kRepeat * width)};
    if (is(call, "ReGlu") && width == kFloat) return exactly(kRepeat);
    if ((is(call, "Exp") || is(call, "Log2")) && width != kFloat) {
        return {alive / 2 * kRepeat, alive / 2 * larger(count * kFloat, kRepeat)};
    }
    if (on_a5() && is(call, "Lgamma")) return exactly(count * kFloat);
    if (on_a5() && is(call, "Digamma")) return exactly(most);
    return {alive * kRepeat, most};
}

Need range_reduction_need(int64_t count) { return exactly(2 * kFloat * round_up(count, 32) + kBlockBytes); }

int64_t power_tensors(int64_t width, bool whole_numbers, bool two_tensors) {
    if (on_a5()) return whole_numbers ? 0 : 3 * kFloat / width;
    return whole_numbers ? 7 - two_tensors : width == kFloat ? 5 - two_tensors : 14;
}

Need power_need(int64_t count, int64_t width, bool whole_numbers, bool two_tensors) {
    const int64_t alive = power_tensors(width, whole_numbers, two_tensors), extra = whole_numbers ? 0 : kRepeat;
    if (on_a5()) return exactly(alive * count * width);
    return {alive * 64 * width + extra, alive * larger(count, 64) * width + extra};
}

int64_t row_floats(const SoftmaxCase& given) {
    const int64_t block = kBlockBytes / given.statistic_width, length = given.length;
    switch (given.kind) {
        case Softmax::FlashV2:
            return flash_row_floats(length, given.width, given.statistic_width, given.basic_block && length % 64 == 0);
        case Softmax::FlashV3: return 5 * block + 2 * length + 64;
        case Softmax::Grad:
        case Softmax::GradFront:
            if (given.width != kFloat) return 2 * block + 3 * length + 64;
            return (given.kind == Softmax::Grad ? 2 : 1) * block + length + 64;
        default: return given.updates ? 4 * block + 2 * length : block + length + 64;
    }
}

Need softmax_need(const SoftmaxCase& given) {
    const auto [kind, rows, length, width, statistic_width, updates, basic_block, narrow_statistics] = given;
    const int64_t block = kBlockBytes / statistic_width, row = row_floats(given);
    int64_t least = row, most = rows * row;
    if (kind == Softmax::FlashV2 && basic_block && length % 64 == 0) {
        int64_t at_once = rows;
        while (!on_a5() && rows % 8 == 0 && at_once * length >= 64 * 256) at_once /= 2;
        most = at_once * flash_row_floats(length, width, statistic_width, rows % 8 == 0);
    }
    if (!on_a5()) {
        if (kind == Softmax::FlashV2 && basic_block && length % 64 == 0) least = 8 * row;
        if (kind == Softmax::FlashV2 && narrow_statistics) least = row * smaller(kBlockBytes / width, rows);
    } else if (kind == Softmax::Grad || kind == Softmax::GradFront) {
        least = round_up(rows, 64) * (kind == Softmax::Grad ? 2 : 1);
    } else if (kind == Softmax::FlashV3) {
        least = most = rows * (64 + length + (updates ? block : 0));
    } else if (kind == Softmax::FlashV2 && updates) {
        least = round_up(rows, 64) + 2 * rows * block;
        if (width != kFloat) least += round_up(rows, 64) + rows * (length + (statistic_width == kFloat ? block : 0));
    } else {
        const int64_t sums = kind == Softmax::FlashV2 && basic_block ? 4 : 8, spare = 256 + round_up(rows, 8);
        least = larger(rows * (block + length), updates ? 0 : rows * (sums + length) + spare);
        most = larger(rows * (block + length + 64), updates ? 0 : rows * (8 + length) + spare);
    }
    return {kFloat * least, kFloat * larger(least, most)};
}

Need norm_need(Norm kind, int64_t rows, int64_t pitch, int64_t width, bool reuses, bool basic_block) {
    const int64_t row = floats(pitch), all = floats(rows * pitch), each = floats(rows);
    switch (kind) {
        case Norm::Rms:
            return {row * kFloat / width + kBlockBytes,
                    all * kFloat / width + kFloat * round_up(rows, kBlockBytes / width)};
        case Norm::Batch:
            return {3 * rows * kFloat * (basic_block ? 64 : kBlockBytes / width) + 2 * row, 3 * all + 2 * row};
        case Norm::Given:
            if (on_a5()) return {};
            return {larger(each, 2 * row * kFloat / width), 2 * row * (1 + round_up(rows, 8))};
        case Norm::LayerRstd: {
            if (on_a5()) return exactly(kFloat * (round_up(ceil_div(pitch, 64), 128) + rows));
            const Need rest = norm_need(Norm::Given, rows, pitch, width, false);
            return {each + rest.least, each + rest.most};
        }
        default: {
            const int64_t alive = reuses && width == kFloat ? 2 : 3;
            return {alive * row + 2 * each, alive * all + 2 * each};
        }
    }
}

Need norm_gradient_need(int64_t rows, int64_t pitch, int64_t width, bool reuses) {
    if (on_a5()) return exactly(reuses && width == kFloat ? 0 : 2 * floats(pitch));
    const int64_t bytes = pitch * width * (width != kFloat ? 9 : reuses ? 4 : 6);
    return {bytes * smaller(rows, pitch), bytes * larger(rows, pitch)};
}

Need weight_gradients_need(int64_t rows, int64_t pitch, int64_t width) {
    const int64_t row = 2 * kFloat * pitch * kFloat / width;
    return {row, rows * row};
}

Need moments_need(int64_t count, int64_t width, bool reuses) {
    const int64_t least = on_a5() ? 0 : kRepeat * (width != kFloat ? 3 : reuses ? 1 : 2);
    return {least, least * ceil_div(count, 64)};
}

Need merged_moments_need(int64_t count) {
    if (on_a5()) return exactly(kFloat * (count + round_up(power_within(count) / 64, 128)));
    return {4 * kRepeat, 2 * kRepeat + 2 * larger(count * kFloat, kRepeat)};
}

// The rows, or the elements of a row, are folded in halves: so the scratch holds the first fold.
Need reduction_need(Reduction kind, int64_t rows, int64_t length, int64_t width, bool along_rows, bool reuses) {
    if (!along_rows) return exactly(reuses ? 0 : power_within(rows - 1) * blocks(length * width));
    if (kind >= Reduction::Any && width == 1) return exactly(2 * blocks(length) + rows * kBlockBytes);
    const int64_t fold = kFloat * power_within(length - (rows > 1));
    if (kind == Reduction::Prod) return exactly(kRepeat + (reuses ? 0 : blocks(fold) + rows * kBlockBytes));
    if (reuses) return {};
    if (kind <= Reduction::Mean) return exactly(length <= 64 ? 0 : rows * fold);
    const int64_t bytes = length * width;
    return exactly(bytes <= kBlockBytes ? 0 : rows * (bytes < kRepeat ? kBlockBytes : kRepeat));
}

Need row_sum_need(bool averages, int64_t length, int64_t width, int64_t sum_width) {
    const int64_t partial_sums = ceil_div(length * sum_width, kRepeat);
    if (!averages) return exactly(blocks(partial_sums * width));
    return exactly(blocks(partial_sums) + (sum_width > width ? 2 * blocks(length * width) : 0));
}

Need differing_bits_need(int64_t count, bool reuses) { return exactly((3 - reuses) * larger(2 * count, kRepeat)); }

Need running_sum_need(int64_t rows, int64_t length, int64_t width, bool along_rows) {
    if (!along_rows) return exactly(width == kFloat ? 0 : rows * length * kFloat);
    const int64_t row = length * (width == kFloat ? 8 : 6);
    return {16 * row, round_up(rows, 16) * row};
}

Need sort_need(int64_t count, int64_t width, int64_t index_width, bool gives_indices, bool by_radix, bool reuses) {
    if (!by_radix) return exactly(8 * count);
    const bool numbers_itself = gives_indices && !index_width;
    const int64_t copies = reuses ? 0 : width + index_width;
    const int64_t each = width == 1 ? 7 - 2 * numbers_itself : 7 + copies + 4 * numbers_itself;
    return exactly(each * round_up(count, 32) + 512);
}

Need top_k_need(int64_t rows, int64_t pitch, bool small, bool has_indices, bool largest) {
    const int64_t indices = has_indices ? 0 : 4;
    if (!small) return exactly((16 + indices) * pitch);
    return exactly(rows * pitch * (8 + indices) + (on_a5() ? 0 : 64 + (largest ? 0 : rows * pitch * kFloat)));
}

Need radix_select_need(int64_t rows, int64_t pitch, int64_t sorted, int64_t width, bool small, bool has_indices,
                       bool recodes) {
    const int64_t keys = width * larger(pitch, width == 8 ? 256 : 0) + (recodes ? width * pitch : 0);
    const int64_t indices = larger(4 * pitch, 512) + (has_indices ? 0 : 4 * pitch * (small ? rows : 1));
    return exactly(keys + indices + (sorted ? sort_need(sorted, width, 4, true, true, false).most : 0));
}

Need quantise_need(int64_t count) { return {2 * kRepeat, blocks(2 * larger(count, kRepeat))}; }

Need dequantise_need(int64_t rows, int64_t length) {
    return {kFloat * (72 + 2 * length), kFloat * (72 + (rows + 1) * length)};
}

Need antiquantise_need(int64_t count, int64_t rows, int64_t scales, bool transposed, bool from_fp4, bool to_half) {
    if (from_fp4) return exactly(transposed ? 2 * blocks(scales) : 0);
    if (to_half) return {};
    if (scales == 1) return {4 * kRepeat, larger(4 * kRepeat, count * kFloat)};
    return exactly(kFloat * (transposed ? 80 * scales : 2 * scales + 64 * rows));
}

Need select_need(int64_t count, int64_t copied_mask_bytes) {
    const auto bytes = [&](int64_t at_once) {
        return 2 * (larger(blocks(at_once), kRepeat) + kRepeat) + blocks(copied_mask_bytes);
    };
    return {bytes(smaller(count, 4096)), bytes(count)};
}

Need drop_out_need(int64_t count) { return {2 * kRepeat, 2 * larger(count * kFloat, kRepeat)}; }

Need broadcast_need(int64_t src_count, int64_t rows, int64_t length, int64_t width, bool along_rows) {
    // A3 moves bytes as halves.
    const int64_t widened = width == 1 ? blocks(2 * src_count) + blocks(2 * rows * length) : 0;
    if (src_count == 1 || src_count == rows * length) return exactly(widened ? widened + kBlockBytes : 0);
    if (on_a5()) return {};
    if (!along_rows) return exactly(widened + kBlockBytes);
    const int64_t moved = larger(width, 2), at_once = kBlockBytes / moved;
    const int64_t staged = length % at_once ? blocks(length * moved) : 0;
    const int64_t least = widened + at_once * (kBlockBytes + staged);
    return {least, larger(least, widened + round_up(rows, 8) * kBlockBytes + rows * staged)};
}

Need pad_need(int64_t count) { return {2 * kFractalBytes, 2 * kFractalBytes * ceil_div(count, 16)}; }

Need transpose_need(int type, int64_t sequence, int64_t width) {
    if (type == 1 || type == 2) return {256 * width, round_up(sequence, 16) * 16 * width};
    return exactly(type >= 3 && type <= 6 ? 512 * width : 0);
}

Need channel_tiles_need(const Volumes& shape, bool fractal, bool back) {
    const int64_t batch = round_up(shape.batch, 16), channels = round_up(shape.channels, 16);
    const int64_t volume = 2 * shape.depth * round_up(shape.pixels, 16), sample = channels * volume;
    if (!fractal) return exactly(sample + (back ? 512 : volume));
    if (back) return exactly(batch * sample * (batch == shape.batch && channels == shape.channels ? 1 : 2));
    return exactly(batch * sample + larger(shape.channels * volume, 2 * shape.depth * shape.pixels * batch));
}

}  // namespace npuemu::advanced
