// The host's questions about scratch.
#include "parts/advanced/host_shapes.h"

namespace npuemu::advanced::host {
namespace {

using AscendC::TopKMode;
using Shape = const ge::Shape&;

Need elementwise(const char* call, Shape shape, uint32_t width, bool reuses = false) {
    return elementwise_need(call, count_of(shape), checked(width), reuses);
}

uint32_t width_of(ge::DataType type) { return checked(ge::GetSizeByDataType(type)); }
bool is_fp4(ge::DataType type) { return type == ge::DT_FLOAT4_E2M1 || type == ge::DT_FLOAT4_E1M2; }

Need antiquantisation(NPUEMU_ANTIQUANT) {
    return antiquantise_need(count_of(src), src.GetDim(0), count_of(scale), transposed, is_fp4(from),
                             to == ge::DT_FLOAT16);
}

Need selection(Shape src0, Shape src1, Shape mask, uint32_t mask_width, bool reuses_mask) {
    Shape src = count_of(src0) == 1 ? src1 : src0;
    const bool copies = !reuses_mask && last_of(mask) != last_of(src) && last_of(mask) > 1;
    return select_need(count_of(src), copies ? count_of(src) * mask_width : 0);
}

}  // namespace

#define ANSWER(...)                \
    const Need need = __VA_ARGS__; \
    maxValue = need.most > need.least ? need.most : need.least, minValue = need.least
#define SIZES(Name, parameters, ...) \
    void Get##Name##MaxMinTmpSize(LIST parameters NPUEMU_MAX_MIN) { ANSWER(__VA_ARGS__); }
#define FACTOR(Name, parameters, alive, extra) \
    void Get##Name##TmpBufferFactorSize(LIST parameters NPUEMU_FACTOR) { maxLiveNodeCount = alive, extraBuf = extra; }
#define BOUNDS(Name, parameters, ...)                                        \
    uint32_t Get##Name##MaxTmpSize parameters { return (__VA_ARGS__).most; } \
    uint32_t Get##Name##MinTmpSize parameters { return (__VA_ARGS__).least; }
#define LIST(...) __VA_ARGS__,

#define BY_SHAPE(Name)                                                                                \
    SIZES(Name, (Shape shape, uint32_t width, bool reuses), elementwise(#Name, shape, width, reuses)) \
    FACTOR(Name, (uint32_t width), tensors_alive(#Name, width), 0)
#define BY_PLATFORM(Name)                                                                                  \
    SIZES(Name, (NPUEMU_PLATFORM_IN, Shape shape, uint32_t width, bool), elementwise(#Name, shape, width)) \
    FACTOR(Name, (NPUEMU_PLATFORM_IN, uint32_t width), tensors_alive(#Name, width), 0)
#define PERIODIC(Name, Context, reduces)                                                                          \
    SIZES(Name, (Context, Shape shape, uint32_t, bool), reduces ? range_reduction_need(count_of(shape)) : Need{}) \
    FACTOR(Name, (Context, uint32_t width), reduces ? 8 / checked(width) : 0, reduces && width == 4 ? kBlockBytes : 0)
#define REDUCTION(Kind)                                                                                      \
    SIZES(Reduce##Kind, (Shape shape, ge::DataType type, AscendC::ReducePattern pattern, bool, bool reuses), \
          reduction_need(Reduction::Kind, shape.GetDim(0), shape.GetDim(1), width_of(type),                  \
                         pattern == AscendC::ReducePattern::AR, reuses))

// clang-format off
NPUEMU_SIZED_BY_SHAPE(BY_SHAPE)
NPUEMU_SIZED_BY_PLATFORM(BY_PLATFORM)
NPUEMU_SIZED_REDUCTIONS(REDUCTION)
PERIODIC(Sin, const AscendC::SinConfig& config, config.algo == AscendC::SinAlgo::RADIAN_REDUCTION)
PERIODIC(Cos, const AscendC::CosConfig& config, config.algo == AscendC::CosAlgo::RADIAN_REDUCTION)
PERIODIC(SinCos, NPUEMU_PLATFORM_IN, true)

SIZES(Power, (Shape base, Shape exponent, bool whole, uint32_t width, bool),
      power_need(count_of(count_of(base) == 1 ? exponent : base), checked(width), whole,
                 count_of(base) != 1 && count_of(exponent) != 1))
FACTOR(Power, (bool base, bool exponent, bool whole, uint32_t width),
       power_tensors(checked(width), whole, base && exponent), whole || on_a5() ? 0 : kVectorBytes)
FACTOR(Exp, (uint32_t width), tensors_alive("Exp", width), 0)
SIZES(CumSum, (Shape shape, uint32_t width, bool last_axis, bool),
      running_sum_need(shape.GetDim(0), shape.GetDim(1), width, last_axis))

SIZES(Sigmoid, (Shape shape, uint32_t width, bool), elementwise("Sigmoid", shape, width))
SIZES(ReGlu, (Shape shape, uint32_t width, bool), elementwise("ReGlu", shape, width))
SIZES(Gelu, (Shape shape, uint32_t width), elementwise("Gelu", shape, width))
BOUNDS(Gelu, (Shape shape, uint32_t width), elementwise("Gelu", shape, width))
FACTOR(SwiGLU, (uint32_t width), tensors_alive("SwiGLU", width), 0)
BOUNDS(SoftMax, (Shape shape, uint32_t width, bool), softmax_need(softmax_case(Softmax::Plain, shape, width, width)))
BOUNDS(LogSoftMax, (Shape shape, uint32_t width, bool), softmax_need(softmax_case(Softmax::Log, shape, width, width)))
BOUNDS(SoftMaxFlash, (Shape shape, uint32_t width, bool updates, bool),
       softmax_need(softmax_case(Softmax::Flash, shape, width, width, updates)))
BOUNDS(SoftMaxGrad, (Shape shape, uint32_t width, bool front, bool),
       softmax_need(softmax_case(front ? Softmax::GradFront : Softmax::Grad, shape, width, width)))
BOUNDS(SoftMaxFlashV2, (Shape shape, uint32_t width, uint32_t statistic_width, bool updates, bool basic, bool narrow),
       softmax_need(softmax_case(Softmax::FlashV2, shape, width, statistic_width, updates, basic, narrow)))

SIZES(LayerNorm, (Shape shape, uint32_t width, bool reuses),
      norm_need(Norm::Layer, tokens_of(shape), hidden_of(shape), width, reuses))
SIZES(LayerNormGrad, (Shape shape, uint32_t width, bool reuses),
      norm_gradient_need(tokens_of(shape), hidden_of(shape), width, reuses))
SIZES(LayerNormGradBeta, (Shape shape, uint32_t width, bool),
      weight_gradients_need(tokens_of(shape), hidden_of(shape), checked(width)))
SIZES(Normalize, (Shape shape, uint32_t weight_width, uint32_t width, bool, bool, bool),
      norm_need(Norm::Given, shape.GetDim(0), in_blocks(shape.GetDim(1), width), checked(weight_width), false))
SIZES(GroupNorm, (Shape shape, uint32_t width, bool reuses, uint32_t groups),
      norm_need(Norm::Group, shape.GetDim(0) * groups,
                groups ? shape.GetDim(1) / groups * in_blocks(shape.GetDim(2) * shape.GetDim(3), width) : 0, width, reuses))
SIZES(WelfordUpdate, (Shape shape, uint32_t width, uint32_t, bool reuses, bool),
      moments_need(count_of(shape), width, reuses))
SIZES(WelfordFinalize, (Shape shape, uint32_t, bool), merged_moments_need(last_of(shape)))

SIZES(ReduceXorSum, (Shape shape, uint32_t, bool reuses), differing_bits_need(count_of(shape), reuses))
SIZES(Sum, (uint32_t length, uint32_t width, bool), row_sum_need(false, length, width, width))
SIZES(Mean, (uint32_t length, uint32_t width, uint32_t sum_width, bool), row_sum_need(true, length, width, sum_width))
FACTOR(Mean, (uint32_t), 1, 0)
SIZES(Sort, (Shape shape, ge::DataType values, ge::DataType indices, bool reuses, const AscendC::SortConfig& config),
      sort_need(count_of(shape), width_of(values), config.hasSrcIndex ? width_of(indices) : 0, config.hasDstIndex,
                config.type == AscendC::SortType::RADIX_SORT, reuses))

SIZES(AscendQuant, (Shape shape, uint32_t), quantise_need(count_of(shape)))
SIZES(Quantize, (Shape shape, uint32_t), quantise_need(count_of(shape)))
SIZES(AscendDequant, (Shape shape, uint32_t), dequantise_need(rows_of(shape), last_of(shape)))
SIZES(Dequantize, (Shape shape, uint32_t), dequantise_need(rows_of(shape), last_of(shape)))
SIZES(AscendAntiQuant, (NPUEMU_ANTIQUANT), antiquantisation(src, scale, transposed, from, to))
BOUNDS(AscendAntiQuant, (NPUEMU_ANTIQUANT), antiquantisation(src, scale, transposed, from, to))
SIZES(AntiQuantize, (Shape, Shape, bool, ge::DataType, ge::DataType), Need{})
FACTOR(AscendDequant, (Shape shape), shape.GetDimNum() == 1 ? 2 : 1, 72 + shape.GetDim(1))
FACTOR(Dequantize, (Shape shape), shape.GetDimNum() == 1 ? 2 : 1, 72 + shape.GetDim(1))
FACTOR(AntiQuantize, (Shape, Shape, ge::DataType, ge::DataType), 0, 0)
FACTOR(AscendAntiQuant, (NPUEMU_ANTIQUANT), count_of(scale) == 1 && !is_fp4(from) && to != ge::DT_FLOAT16,
       maxLiveNodeCount ? 0 : antiquantisation(src, scale, transposed, from, to).most)

SIZES(Select, (NPUEMU_SELECT), selection(src0, src1, mask, maskWidth, reusesMask))
SIZES(SelectWithBytesMask, (NPUEMU_SELECT), selection(src0, src1, mask, maskWidth, reusesMask))
BOUNDS(Select, (NPUEMU_SELECT), selection(src0, src1, mask, maskWidth, reusesMask))
BOUNDS(SelectWithBytesMask, (NPUEMU_SELECT), selection(src0, src1, mask, maskWidth, reusesMask))
SIZES(DropOut, (Shape shape, uint32_t, bool), drop_out_need(count_of(shape)))
BOUNDS(DropOut, (Shape shape, uint32_t, bool), drop_out_need(count_of(shape)))
SIZES(BroadCast, (NPUEMU_PLATFORM_IN, Shape src, Shape dst, uint32_t width, bool),
      broadcast_need(count_of(src), rows_of(dst), last_of(dst), width, last_of(src) == 1))
SIZES(Pad, (Shape shape, uint32_t), pad_need(count_of(shape)))
SIZES(UnPad, (NPUEMU_PLATFORM_IN, Shape, uint32_t), Need{})
SIZES(Transpose, (Shape shape, uint32_t width, uint32_t type), transpose_need(type, shape.GetDim(2), width))
SIZES(ConfusionTranspose, (Shape shape, uint32_t width, uint32_t type), transpose_need(type, shape.GetDim(2), width))
// clang-format on

void GetAscendQuantTmpBufferFactorSize(NPUEMU_FACTOR) { maxLiveNodeCount = 2, extraBuf = 0; }
void GetQuantizeTmpBufferFactorSize(NPUEMU_FACTOR) { maxLiveNodeCount = 2, extraBuf = 0; }
void GetSiluTmpSize(Shape, uint32_t, bool, NPUEMU_MAX_MIN) { maxValue = minValue = 0; }
void GetSwishTmpSize(Shape, uint32_t, bool, NPUEMU_MAX_MIN) { maxValue = minValue = 0; }
void GetArangeMaxMinTmpSize(NPUEMU_MAX_MIN) { maxValue = minValue = 0; }
void GetArithProgressionMaxMinTmpSize(NPUEMU_MAX_MIN) { maxValue = minValue = 0; }
uint32_t GetConcatTmpSize(NPUEMU_PLATFORM_IN, uint32_t, uint32_t) { return 0; }
uint32_t GetSortTmpSize(NPUEMU_PLATFORM_IN, uint32_t count, uint32_t) { return count * vec::kRecordBytes; }

bool GetExpMaxMinTmpSize(Shape shape, uint32_t width, bool reuses, NPUEMU_MAX_MIN) {
    ANSWER(elementwise("Exp", shape, width, reuses));
    return true;
}

void GetSwiGLUMaxMinTmpSize(Shape shape, uint32_t width, NPUEMU_MAX_MIN, bool) {
    ANSWER(elementwise("SwiGLU", shape, width));
}

void GetSoftMaxFlashV3MaxMinTmpSize(Shape shape, uint32_t width, uint32_t statistic_width, NPUEMU_MAX_MIN, bool updates,
                                    bool) {
    ANSWER(softmax_need(softmax_case(Softmax::FlashV3, shape, width, statistic_width, updates)));
}

void GetLayerNormMaxMinTmpSize(Shape shape, uint32_t width, bool, bool gives_rstd, bool, NPUEMU_MAX_MIN) {
    ANSWER(norm_need(Norm::LayerRstd, shape.GetDim(0), in_blocks(last_of(shape), width), width, false));
    if (on_a5() && !gives_rstd) minValue = maxValue += sizeof(float) * shape.GetDim(0);
}

bool GetRmsNormMaxMinTmpSize(Shape shape, uint32_t width, NPUEMU_MAX_MIN, bool basic_block) {
    if (basic_block && !(is_basic_block(tokens_of(shape), hidden_of(shape)) && hidden_of(shape) < 2048)) return false;
    ANSWER(norm_need(Norm::Rms, tokens_of(shape), hidden_of(shape), checked(width), false));
    return true;
}

bool GetDeepNormMaxMinTmpSize(Shape shape, uint32_t width, bool reuses, bool basic_block, NPUEMU_MAX_MIN) {
    if (basic_block && !is_basic_block(tokens_of(shape), hidden_of(shape))) return false;
    ANSWER(norm_need(Norm::Deep, tokens_of(shape), hidden_of(shape), width, reuses));
    return true;
}

bool GetBatchNormMaxMinTmpSize(Shape shape, Shape original, uint32_t width, bool, NPUEMU_MAX_MIN, bool basic_block) {
    const int64_t rows = original.GetDim(0), length = shape.GetDim(1) * shape.GetDim(2);
    if (basic_block && !is_basic_block(rows, length)) return false;
    ANSWER(norm_need(Norm::Batch, rows, length, checked(width), false, basic_block));
    return true;
}

bool GetTopKMaxMinTmpSize(NPUEMU_PLATFORM_IN, int32_t inner, int32_t outter, bool, bool has_indices, TopKMode mode,
                          bool largest, uint32_t, NPUEMU_MAX_MIN) {
    ANSWER(top_k_need(outter, inner, mode == TopKMode::TOPK_NSMALL, has_indices, largest));
    return true;
}

bool GetTopKMaxMinTmpSize(int32_t inner, int32_t outter, int32_t k, bool reuses, bool has_indices, TopKMode mode,
                          bool largest, ge::DataType type, const AscendC::TopKConfig& config, NPUEMU_MAX_MIN) {
    const bool is_unsigned =
        type == ge::DT_UINT8 || type == ge::DT_UINT16 || type == ge::DT_UINT32 || type == ge::DT_UINT64;
    ANSWER(radix_select_need(outter, inner, config.sorted ? k : 0, width_of(type), mode == TopKMode::TOPK_NSMALL,
                             has_indices, !reuses && !(is_unsigned && largest)));
    return true;
}

bool GetTransDataMaxMinTmpSize(NPUEMU_PLATFORM_IN, Shape src, Shape dst, ge::DataType,
                               const AscendC::TransDataConfig& config, NPUEMU_MAX_MIN) {
    using AscendC::DataFormat;
    const bool back = config.dstFormat == DataFormat::NCDHW;
    const DataFormat tiled = back ? config.srcFormat : config.dstFormat;
    if ((!back && config.srcFormat != DataFormat::NCDHW) ||
        (tiled != DataFormat::NDC1HWC0 && tiled != DataFormat::FRACTAL_Z_3D))
        return false;
    Shape plain = back ? dst : src;
    ANSWER(channel_tiles_need({plain.GetDim(0), plain.GetDim(1), plain.GetDim(2), plain.GetDim(3) * plain.GetDim(4)},
                              tiled == DataFormat::FRACTAL_Z_3D, back));
    return true;
}

}  // namespace npuemu::advanced::host
