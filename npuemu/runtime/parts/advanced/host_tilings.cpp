// The host's tilings. They hold the shape and how it is split to fit the scratch, where the vendor's have those.
// Fields that only place the vendor's own temporaries stay zero.
#include "npuemu/advanced/softmax_sizes.h"
#include "parts/advanced/host_shapes.h"

namespace npuemu::advanced::host {
namespace {

using AscendC::TopKMode;
using Shape = const ge::Shape&;
namespace plain = AscendC::tiling;

#define SET(type, name) to.set_##name(from.name);
#define SET_WORD(name) SET(uint32_t, name)
#define COPIES(Name)                                                   \
    void copy(plain::Name& to, const plain::Name& from) { to = from; } \
    void copy(optiling::Name& to, const plain::Name& from) { NPUEMU_FIELDS_##Name(SET_WORD, SET) }
NPUEMU_ADVANCED_TILINGS(COPIES)

template <typename Tiling = plain::SoftMaxTiling>
Tiling split(const SoftmaxCase& given, uint32_t bytes) {
    const uint32_t fitting = bytes / sizeof(float) / row_floats(given);
    return split_rows<Tiling>(given.rows, given.length, given.statistic_width,
                              basic_block_rows(given.rows, given.length, fitting));
}

bool is_basic(uint32_t length, uint32_t tail_rows, uint32_t width) {
    return tail_rows == 0 && length * width >= kVectorBytes && length < 2048 && length % 64 == 0;
}

// How many of `rows` rows fit, if each takes `row_bytes` beyond the `least` that one needs.
uint32_t fitting_rows(uint32_t rows, uint32_t bytes, int64_t least, int64_t row_bytes) {
    const int64_t fitting = bytes < least || row_bytes <= 0 ? 0 : 1 + (bytes - least) / row_bytes;
    return fitting < rows ? fitting : rows;
}

template <typename Tiling>
Tiling hidden(Shape shape, uint32_t original) {
    Tiling tiling;
    tiling.bLength = shape.GetDim(0);
    tiling.sLength = shape.GetDim(1);
    tiling.hLength = shape.GetDim(2);
    tiling.originalHLength = original;
    return tiling;
}

// If not even one row fits, the tiling is left empty, and the kernel's call says so.
template <typename Tiling>
Tiling in_rounds(Tiling tiling, Norm kind, uint32_t rows, uint32_t pitch, uint32_t bytes, uint32_t width, bool reuses) {
    tiling.numberOfTmpBuf = kind == Norm::LayerRstd || (reuses && width == 4) ? 2 : 3;
    const int64_t row_bytes = int64_t{tiling.numberOfTmpBuf} * pitch * sizeof(float);
    const int64_t statistics = kind == Norm::LayerRstd ? 1 : width == 4 ? 0 : 2;
    const uint32_t part =
        fitting_rows(rows, bytes, row_bytes + statistics * round_up(4 * rows, kBlockBytes), row_bytes);
    if (part == 0) return {};
    tiling.inputXSize = rows * pitch;
    tiling.meanVarSize = rows;
    tiling.tmpBufSize = bytes / sizeof(float);
    tiling.oneTmpSize = tiling.inputRoundSize = part * pitch;
    tiling.meanVarRoundSize = part;
    tiling.loopRound = rows / part;
    tiling.meanVarTailSize = rows % part;
    tiling.meanVarTailPos = rows - rows % part;
    tiling.inputTailSize = tiling.meanVarTailSize * pitch;
    tiling.inputTailPos = tiling.meanVarTailPos * pitch;
    return tiling;
}

template <typename Tiling>
Tiling layer(Shape shape, uint32_t original, uint32_t bytes, uint32_t width, bool reuses) {
    Tiling tiling = in_rounds(hidden<Tiling>(shape, original), Norm::Layer, tokens_of(shape), hidden_of(shape), bytes,
                              width, reuses);
    tiling.bshCurLength = tiling.inputRoundSize;
    tiling.bsCurLength = tiling.meanVarRoundSize;
    tiling.lastDimValueBack = 1.0f / original;
    return tiling;
}

plain::LayerNormSeparateTiling separate(Shape shape, uint32_t bytes, uint32_t width) {
    plain::LayerNormSeparateTiling tiling;
    const uint32_t rows = shape.GetDim(0), length = last_of(shape);
    if (!on_a5()) tiling = in_rounds(tiling, Norm::LayerRstd, rows, in_blocks(length, width), bytes, width, false);
    tiling.aLength = rows;
    tiling.rLength = length;
    tiling.rValueBack = 1.0f / length;
    return tiling;
}

template <typename Tiling>
Tiling gradient(Shape shape, uint32_t bytes) {
    Tiling tiling = hidden<Tiling>(shape, shape.GetDim(3));
    tiling.stackBufferSize = bytes;
    return tiling;
}

bool is_padded(Shape shape, Shape original, uint32_t width) {
    return shape.GetDimNum() == 3 && shape.GetDim(0) == original.GetDim(0) && shape.GetDim(1) == original.GetDim(1) &&
           hidden_of(shape) * width % kBlockBytes == 0 && hidden_of(original) > 0 &&
           hidden_of(original) <= hidden_of(shape);
}

plain::RmsNormTiling rms(Shape shape, Shape original, uint32_t bytes, uint32_t width, bool basic_block) {
    uint32_t most = 0, least = 0;
    if (!is_padded(shape, original, width) || !GetRmsNormMaxMinTmpSize(shape, width, most, least, basic_block))
        return {};
    const uint32_t rows = tokens_of(shape), pitch = hidden_of(shape);
    const uint32_t part = bytes >= most ? rows : fitting_rows(rows, bytes, least, pitch * 16 / width + sizeof(float));
    if (part == 0) return {};
    auto tiling = hidden<plain::RmsNormTiling>(shape, hidden_of(original));
    tiling.reciprocalOfHLength = 1.0f / hidden_of(original);
    tiling.mainBsLength = part;
    tiling.mainBsLengthAlign = round_up(part, 8);
    tiling.mainBshLength = part * pitch;
    tiling.loopRound = rows / part;
    tiling.tailBsLength = rows % part;
    tiling.tailBshLength = rows % part * pitch;
    tiling.inputTailPos = (rows - rows % part) * pitch;
    return tiling;
}

plain::DeepNormTiling deep(Shape shape, Shape original, uint32_t bytes, uint32_t width, bool reuses, bool basic_block) {
    uint32_t most = 0, least = 0;
    if (!is_padded(shape, original, width) || hidden_of(shape) > 2040 ||
        (basic_block && hidden_of(shape) != hidden_of(original)))
        return {};
    if (!GetDeepNormMaxMinTmpSize(shape, width, reuses, basic_block, most, least) || bytes < least) return {};
    return layer<plain::DeepNormTiling>(shape, hidden_of(original), bytes, width, reuses);
}

plain::BatchNormTiling batch(Shape shape, Shape original, uint32_t bytes, uint32_t width, bool basic_block) {
    uint32_t most = 0, least = 0;
    const uint32_t length = shape.GetDim(1) * shape.GetDim(2);
    if (length * width % kBlockBytes ||
        !GetBatchNormMaxMinTmpSize(shape, original, width, false, most, least, basic_block) || bytes < least)
        return {};
    plain::BatchNormTiling tiling;
    tiling.originalBLength = original.GetDim(0);
    tiling.meanVarSize = length;
    tiling.tmpBufSize = bytes / sizeof(float);
    tiling.firstDimValueBack = 1.0f / tiling.originalBLength;
    return tiling;
}

plain::GroupNormTiling grouped(Shape shape, uint32_t bytes, uint32_t width, bool reuses, uint32_t groups) {
    if (groups == 0) return {};
    plain::GroupNormTiling tiling;
    tiling.n = shape.GetDim(0);
    tiling.c = shape.GetDim(1);
    tiling.hw = shape.GetDim(2) * shape.GetDim(3);
    tiling.g = groups;
    tiling.d = tiling.c / groups;
    tiling.hwAlignSize = in_blocks(tiling.hw, width);
    tiling.dhwAlignSize = tiling.d * tiling.hwAlignSize;
    tiling.factor = 1.0f / (tiling.d * tiling.hw);
    return in_rounds(tiling, Norm::Group, tiling.n * groups, tiling.dhwAlignSize, bytes, width, reuses);
}

plain::TopkTiling top(int32_t pitch, int32_t rows, int32_t k, uint32_t width, bool has_indices, bool small,
                      bool largest) {
    plain::TopkTiling tiling;
    if (width == 0) return tiling;
    tiling.tmpLocalSize = top_k_need(rows, pitch, small, has_indices, largest).most / width;
    tiling.allDataSize = rows * pitch;
    tiling.sortRepeat = pitch / vec::kSortedAtOnce;
    tiling.kAlignFourBytes = in_blocks(k, 4);
    tiling.kAlignTwoBytes = in_blocks(k, 2);
    return tiling;
}

// Where each of the vendor's parameters lies depends on the kind of transposition.
plain::ConfusionTransposeTiling transposition(Shape shape, uint32_t width, uint32_t type) {
    const uint32_t block = kBlockBytes / checked(width);
    const uint32_t a = shape.GetDim(0), b = shape.GetDim(1), c = shape.GetDim(2), d = shape.GetDim(3);
    const uint32_t squares = ceil_div(c, kFractalRows), hidden_squares = ceil_div(b * d, kFractalRows);
    switch (type) {
        case 1:
        case 2: return {block, a, b, in_blocks(d, 2), in_blocks(c, 2)};
        case 3: return {block, a, b, d, kFractalRows / block, b * d, hidden_squares, squares};
        case 4:
        case 5:
        case 6: return {block, a, b, d, b * d, hidden_squares, squares};
        case 7: return {block, a, b};
        default:
            return shape.GetDimNum() == 2 ? plain::ConfusionTransposeTiling{1, a, b}
                                          : plain::ConfusionTransposeTiling{a, b, c};
    }
}

// Fills `to`, and says whether there was anything to fill it with.
template <typename To, typename From>
bool fill(To& to, const From& from) {
    const From empty;
    copy(to, from);
    return __builtin_memcmp(&from, &empty, sizeof(uint32_t)) != 0;
}

}  // namespace

#define TILINGS(in)                                                                                                    \
    void SoftMaxTilingFunc(Shape shape, uint32_t width, uint32_t bytes, in::SoftMaxTiling& to) {                       \
        copy(to, split(softmax_case(Softmax::Plain, shape, width, width), bytes));                                     \
    }                                                                                                                  \
    void LogSoftMaxTilingFunc(Shape shape, uint32_t width, uint32_t bytes, in::LogSoftMaxTiling& to) {                 \
        copy(to, split<plain::LogSoftMaxTiling>(softmax_case(Softmax::Log, shape, width, width), bytes));              \
    }                                                                                                                  \
    void SoftMaxFlashTilingFunc(Shape shape, uint32_t width, uint32_t bytes, in::SoftMaxTiling& to, bool updates) {    \
        copy(to, split(softmax_case(Softmax::Flash, shape, width, width, updates), bytes));                            \
    }                                                                                                                  \
    void SoftMaxGradTilingFunc(Shape shape, uint32_t width, uint32_t bytes, in::SoftMaxTiling& to, bool front) {       \
        copy(to, split(softmax_case(front ? Softmax::GradFront : Softmax::Grad, shape, width, width), bytes));         \
    }                                                                                                                  \
    void SoftMaxFlashV2TilingFunc(Shape shape, uint32_t width, uint32_t statistic_width, uint32_t bytes,               \
                                  in::SoftMaxTiling& to, bool, bool basic_block, bool narrow) {                        \
        copy(to, split_flash_rows(rows_of(shape), last_of(shape), checked(width), checked(statistic_width), bytes,     \
                                  basic_block, narrow));                                                               \
    }                                                                                                                  \
    void SoftMaxFlashV3TilingFunc(Shape shape, uint32_t width, uint32_t statistic_width, uint32_t bytes,               \
                                  in::SoftMaxTiling& to, bool, bool) {                                                 \
        copy(to, split(softmax_case(Softmax::FlashV3, shape, width, statistic_width), bytes));                         \
    }                                                                                                                  \
    void GetLayerNormNDTilingInfo(Shape shape, uint32_t bytes, uint32_t width, bool reuses, in::LayerNormTiling& to) { \
        copy(to, layer<plain::LayerNormTiling>(shape, shape.GetDim(3), bytes, width, reuses));                         \
    }                                                                                                                  \
    void GetLayerNormNDTilingInfo(Shape shape, uint32_t bytes, uint32_t width, bool, bool,                             \
                                  in::LayerNormSeparateTiling& to) {                                                   \
        copy(to, separate(shape, bytes, width));                                                                       \
    }                                                                                                                  \
    void GetLayerNormGradNDTilingInfo(Shape shape, uint32_t bytes, uint32_t, bool, in::LayerNormGradTiling& to) {      \
        copy(to, gradient<plain::LayerNormGradTiling>(shape, bytes));                                                  \
    }                                                                                                                  \
    void GetLayerNormGradBetaNDTilingInfo(Shape shape, uint32_t bytes, uint32_t, bool,                                 \
                                          in::LayerNormGradBetaTiling& to) {                                           \
        copy(to, gradient<plain::LayerNormGradBetaTiling>(shape, bytes / sizeof(float)));                              \
    }                                                                                                                  \
    bool GetRmsNormTilingInfo(Shape shape, Shape original, uint32_t bytes, uint32_t width, in::RmsNormTiling& to,      \
                              bool basic_block) {                                                                      \
        return fill(to, rms(shape, original, bytes, width, basic_block));                                              \
    }                                                                                                                  \
    bool GetDeepNormTilingInfo(Shape shape, Shape original, uint32_t bytes, uint32_t width, bool reuses,               \
                               bool basic_block, in::DeepNormTiling& to) {                                             \
        return fill(to, deep(shape, original, bytes, width, reuses, basic_block));                                     \
    }                                                                                                                  \
    bool GetBatchNormNDTilingInfo(Shape shape, Shape original, uint32_t bytes, uint32_t width, bool,                   \
                                  in::BatchNormTiling& to, bool basic_block) {                                         \
        return fill(to, batch(shape, original, bytes, width, basic_block));                                            \
    }                                                                                                                  \
    void GetGroupNormNDTilingInfo(Shape shape, uint32_t bytes, uint32_t width, bool reuses, uint32_t groups,           \
                                  in::GroupNormTiling& to) {                                                           \
        copy(to, grouped(shape, bytes, width, reuses, groups));                                                        \
    }                                                                                                                  \
    bool TopKTilingFunc(NPUEMU_PLATFORM_IN, int32_t inner, int32_t outter, int32_t k, uint32_t width,                  \
                        bool has_indices, TopKMode mode, bool largest, in::TopkTiling& to) {                           \
        return fill(to, top(inner, outter, k, width, has_indices, mode == TopKMode::TOPK_NSMALL, largest));            \
    }                                                                                                                  \
    void PadTilingFunc(Shape shape, Shape original, uint32_t, uint32_t, in::PadTiling& to) {                           \
        copy(to, {rows_of(shape), last_of(shape), last_of(original)});                                                 \
    }                                                                                                                  \
    void UnPadTilingFunc(Shape shape, uint32_t, uint32_t, in::UnPadTiling& to) {                                       \
        copy(to, {rows_of(shape), last_of(shape)});                                                                    \
    }                                                                                                                  \
    void GetTransposeTilingInfo(Shape shape, uint32_t, uint32_t width, uint32_t type,                                  \
                                in::ConfusionTransposeTiling& to) {                                                    \
        copy(to, transposition(shape, width, type));                                                                   \
    }                                                                                                                  \
    void GetConfusionTransposeTilingInfo(Shape shape, uint32_t, uint32_t width, uint32_t type,                         \
                                         in::ConfusionTransposeTiling& to) {                                           \
        copy(to, transposition(shape, width, type));                                                                   \
    }                                                                                                                  \
    void GetConfusionTransposeOnlyTilingInfo(Shape shape, uint32_t, uint32_t width,                                    \
                                             in::ConfusionTransposeTiling& to) {                                       \
        copy(to, transposition(shape, width, 7));                                                                      \
    }
TILINGS(optiling)
TILINGS(plain)

bool IsBasicBlockInSoftMax(optiling::SoftMaxTiling& tiling, uint32_t width) {
    return is_basic(tiling.get_srcK(), tiling.get_tailM(), width);
}
bool IsBasicBlockInSoftMax(plain::SoftMaxTiling& tiling, uint32_t width) {
    return is_basic(tiling.srcK, tiling.tailM, width);
}

void GetLayerNormNDTillingInfo(Shape shape, uint32_t bytes, uint32_t width, bool reuses,
                               optiling::LayerNormTiling& to) {
    GetLayerNormNDTilingInfo(shape, bytes, width, reuses, to);
}

}  // namespace npuemu::advanced::host
