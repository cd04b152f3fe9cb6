// The host functions of the advanced API: the sizes of scratch, and tilings. Nearly every operator's host code reads
// this, so it holds declarations only. A shape comes first, then sizes in bytes, and the results last.
#pragma once

#include "graph/types.h"
#include "npuemu/advanced/configs.h"
#include "npuemu/advanced/tiling_data.h"
#include "register/tilingdata_base.h"
#include "tiling/platform/platform_ascendc.h"

namespace optiling {

#define NPUEMU_WORD(name) TILING_DATA_FIELD_DEF(uint32_t, name)
#define NPUEMU_CLASS(Name) \
    BEGIN_TILING_DATA_DEF(Name) NPUEMU_FIELDS_##Name(NPUEMU_WORD, TILING_DATA_FIELD_DEF) END_TILING_DATA_DEF
NPUEMU_ADVANCED_TILINGS(NPUEMU_CLASS)
#undef NPUEMU_CLASS
#undef NPUEMU_WORD

}  // namespace optiling

namespace AscendC {

using TensorShape = ge::Shape;
using TensorDataType = ge::DataType;

}  // namespace AscendC

// clang-format off
#define NPUEMU_SIZED_BY_SHAPE(X) \
    X(Acos) X(Acosh) X(Asin) X(Asinh) X(Atan) X(Atanh) X(Axpy) X(Ceil) X(Clamp) X(Cos) X(Cosh) X(Digamma) X(Erf) \
    X(Erfc) X(Floor) X(Fmod) X(Frac) X(GeGLU) X(Hypot) X(Lgamma) X(Log) X(Log10) X(Log2) X(Sign) X(Sin) X(Sinh) \
    X(Tan) X(Tanh) X(Trunc) X(Xor)
#define NPUEMU_SIZED_BY_PLATFORM(X) \
    X(BitwiseAnd) X(BitwiseNot) X(BitwiseOr) X(BitwiseXor) X(Fma) X(IsInf) X(IsNan) X(LogicalAnd) X(LogicalAnds) \
    X(LogicalNot) X(LogicalOr) X(LogicalOrs) X(LogicalXor) X(Rint) X(Round) X(Where)
#define NPUEMU_SIZED_REDUCTIONS(X) X(Sum) X(Mean) X(Prod) X(Max) X(Min) X(Any) X(All)
// clang-format on

#define NPUEMU_SHAPE_IN const ge::Shape&
#define NPUEMU_PLATFORM_IN const platform_ascendc::PlatformAscendC&
#define NPUEMU_MAX_MIN uint32_t &maxValue, uint32_t &minValue
#define NPUEMU_FACTOR uint32_t &maxLiveNodeCount, uint32_t &extraBuf

// They lie in the part's own namespace, so that a program that calls one is linked with the part.
namespace npuemu::advanced::host {

#define NPUEMU_FORM(Name)                                                                        \
    void Get##Name##MaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN); \
    void Get##Name##TmpBufferFactorSize(uint32_t width, NPUEMU_FACTOR);
NPUEMU_SIZED_BY_SHAPE(NPUEMU_FORM)
#undef NPUEMU_FORM

#define NPUEMU_FORM(Name, Context)                                                                        \
    void Get##Name##MaxMinTmpSize(Context, NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN); \
    void Get##Name##TmpBufferFactorSize(Context, uint32_t width, NPUEMU_FACTOR);
#define NPUEMU_WITH_PLATFORM(Name) NPUEMU_FORM(Name, NPUEMU_PLATFORM_IN)
NPUEMU_SIZED_BY_PLATFORM(NPUEMU_WITH_PLATFORM)
NPUEMU_WITH_PLATFORM(SinCos)
NPUEMU_FORM(Sin, const AscendC::SinConfig&)
NPUEMU_FORM(Cos, const AscendC::CosConfig&)
#undef NPUEMU_WITH_PLATFORM
#undef NPUEMU_FORM

bool GetExpMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetExpTmpBufferFactorSize(uint32_t width, NPUEMU_FACTOR);
void GetPowerMaxMinTmpSize(NPUEMU_SHAPE_IN base, NPUEMU_SHAPE_IN exponent, bool whole, uint32_t width, bool reuses,
                           NPUEMU_MAX_MIN);
void GetPowerTmpBufferFactorSize(bool baseIsTensor, bool exponentIsTensor, bool whole, uint32_t width, NPUEMU_FACTOR);
void GetCumSumMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool lastAxis, bool reuses, NPUEMU_MAX_MIN);

// ---- Activations ----

void GetSigmoidMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetReGluMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetSiluTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetSwishTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetSwiGLUMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN, bool reuses);
void GetSwiGLUTmpBufferFactorSize(uint32_t width, NPUEMU_FACTOR);
void GetGeluMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN);
void GetSoftMaxFlashV3MaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, uint32_t statisticWidth, NPUEMU_MAX_MIN,
                                    bool updates, bool basicBlock = false);

// ---- Normalisations ----

void GetLayerNormMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetLayerNormMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, bool givesRstd, bool onlyOutput,
                               NPUEMU_MAX_MIN);
void GetLayerNormGradMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetLayerNormGradBetaMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetNormalizeMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t weightWidth, uint32_t width, bool reuses, bool givesRstd,
                               bool onlyOutput, NPUEMU_MAX_MIN);
bool GetRmsNormMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN, bool basicBlock = false);
bool GetDeepNormMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, bool basicBlock, NPUEMU_MAX_MIN);
bool GetBatchNormMaxMinTmpSize(NPUEMU_SHAPE_IN, NPUEMU_SHAPE_IN original, uint32_t width, bool reuses, NPUEMU_MAX_MIN,
                               bool basicBlock = false);
void GetGroupNormMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, uint32_t groups, NPUEMU_MAX_MIN);
void GetWelfordUpdateMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, uint32_t momentWidth, bool reuses, bool inPlace,
                                   NPUEMU_MAX_MIN);
void GetWelfordFinalizeMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);

// ---- Reductions and orders ----

#define NPUEMU_FORM(Kind)                                                                                   \
    void GetReduce##Kind##MaxMinTmpSize(NPUEMU_SHAPE_IN, ge::DataType, AscendC::ReducePattern, bool padded, \
                                        bool reuses, NPUEMU_MAX_MIN);
NPUEMU_SIZED_REDUCTIONS(NPUEMU_FORM)
#undef NPUEMU_FORM
void GetReduceXorSumMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetSumMaxMinTmpSize(uint32_t length, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetMeanMaxMinTmpSize(uint32_t length, uint32_t width, uint32_t sumWidth, bool reuses, NPUEMU_MAX_MIN);
void GetMeanTmpBufferFactorSize(uint32_t width, NPUEMU_FACTOR);
uint32_t GetConcatTmpSize(NPUEMU_PLATFORM_IN, uint32_t count, uint32_t width);
uint32_t GetSortTmpSize(NPUEMU_PLATFORM_IN, uint32_t count, uint32_t width);
void GetSortMaxMinTmpSize(NPUEMU_SHAPE_IN, ge::DataType values, ge::DataType indices, bool reuses,
                          const AscendC::SortConfig&, NPUEMU_MAX_MIN);
bool GetTopKMaxMinTmpSize(NPUEMU_PLATFORM_IN, int32_t inner, int32_t outter, bool reuses, bool hasIndices,
                          AscendC::TopKMode, bool largest, uint32_t width, NPUEMU_MAX_MIN);
bool GetTopKMaxMinTmpSize(int32_t inner, int32_t outter, int32_t k, bool reuses, bool hasIndices, AscendC::TopKMode,
                          bool largest, ge::DataType, const AscendC::TopKConfig&, NPUEMU_MAX_MIN);

// ---- Quantisation ----

#define NPUEMU_ANTIQUANT NPUEMU_SHAPE_IN src, NPUEMU_SHAPE_IN scale, bool transposed, ge::DataType from, ge::DataType to
void GetAscendQuantMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN);
void GetQuantizeMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN);
void GetAscendDequantMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN);
void GetDequantizeMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN);
void GetAscendAntiQuantMaxMinTmpSize(NPUEMU_ANTIQUANT, NPUEMU_MAX_MIN);
void GetAntiQuantizeMaxMinTmpSize(NPUEMU_ANTIQUANT, NPUEMU_MAX_MIN);
void GetAscendQuantTmpBufferFactorSize(NPUEMU_FACTOR);
void GetQuantizeTmpBufferFactorSize(NPUEMU_FACTOR);
void GetAscendDequantTmpBufferFactorSize(NPUEMU_SHAPE_IN, NPUEMU_FACTOR);
void GetDequantizeTmpBufferFactorSize(NPUEMU_SHAPE_IN, NPUEMU_FACTOR);
void GetAscendAntiQuantTmpBufferFactorSize(NPUEMU_ANTIQUANT, NPUEMU_FACTOR);
void GetAntiQuantizeTmpBufferFactorSize(NPUEMU_SHAPE_IN src, NPUEMU_SHAPE_IN scale, ge::DataType from, ge::DataType to,
                                        NPUEMU_FACTOR);

// ---- Masks and shapes ----

#define NPUEMU_SELECT \
    NPUEMU_SHAPE_IN src0, NPUEMU_SHAPE_IN src1, uint32_t, NPUEMU_SHAPE_IN mask, uint32_t maskWidth, bool reusesMask
void GetSelectMaxMinTmpSize(NPUEMU_SELECT, NPUEMU_MAX_MIN);
void GetSelectWithBytesMaskMaxMinTmpSize(NPUEMU_SELECT, NPUEMU_MAX_MIN);
void GetDropOutMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses, NPUEMU_MAX_MIN);
void GetArangeMaxMinTmpSize(NPUEMU_MAX_MIN);
void GetArithProgressionMaxMinTmpSize(NPUEMU_MAX_MIN);
void GetBroadCastMaxMinTmpSize(NPUEMU_PLATFORM_IN, NPUEMU_SHAPE_IN src, NPUEMU_SHAPE_IN dst, uint32_t width,
                               bool reuses, NPUEMU_MAX_MIN);
void GetPadMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN);
void GetUnPadMaxMinTmpSize(NPUEMU_PLATFORM_IN, NPUEMU_SHAPE_IN, uint32_t width, NPUEMU_MAX_MIN);
void GetTransposeMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, uint32_t type, NPUEMU_MAX_MIN);
void GetConfusionTransposeMaxMinTmpSize(NPUEMU_SHAPE_IN, uint32_t width, uint32_t type, NPUEMU_MAX_MIN);
bool GetTransDataMaxMinTmpSize(NPUEMU_PLATFORM_IN, NPUEMU_SHAPE_IN src, NPUEMU_SHAPE_IN dst, ge::DataType,
                               const AscendC::TransDataConfig&, NPUEMU_MAX_MIN);

// ---- One bound at a time ----

#define NPUEMU_FORM(Bound)                                                                                             \
    uint32_t GetSoftMax##Bound##TmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses);                                 \
    uint32_t GetLogSoftMax##Bound##TmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses);                              \
    uint32_t GetSoftMaxFlash##Bound##TmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool updates, bool reuses);              \
    uint32_t GetSoftMaxGrad##Bound##TmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool front, bool reuses);                 \
    uint32_t GetSoftMaxFlashV2##Bound##TmpSize(NPUEMU_SHAPE_IN, uint32_t width, uint32_t statisticWidth, bool updates, \
                                               bool basicBlock = false, bool narrowStatistics = false);                \
    uint32_t GetGelu##Bound##TmpSize(NPUEMU_SHAPE_IN, uint32_t width);                                                 \
    uint32_t GetDropOut##Bound##TmpSize(NPUEMU_SHAPE_IN, uint32_t width, bool reuses);                                 \
    uint32_t GetAscendAntiQuant##Bound##TmpSize(NPUEMU_ANTIQUANT);                                                     \
    uint32_t GetSelect##Bound##TmpSize(NPUEMU_SELECT);                                                                 \
    uint32_t GetSelectWithBytesMask##Bound##TmpSize(NPUEMU_SELECT);
NPUEMU_FORM(Max)
NPUEMU_FORM(Min)
#undef NPUEMU_FORM

// ---- Tilings, into the host's class or into the kernel's struct. `bytes` is the scratch that the call will have. ----

#define NPUEMU_FORM(in)                                                                                                \
    void SoftMaxTilingFunc(NPUEMU_SHAPE_IN, uint32_t width, uint32_t bytes, in::SoftMaxTiling&);                       \
    void LogSoftMaxTilingFunc(NPUEMU_SHAPE_IN, uint32_t width, uint32_t bytes, in::LogSoftMaxTiling&);                 \
    void SoftMaxFlashTilingFunc(NPUEMU_SHAPE_IN, uint32_t width, uint32_t bytes, in::SoftMaxTiling&,                   \
                                bool updates = false);                                                                 \
    void SoftMaxGradTilingFunc(NPUEMU_SHAPE_IN, uint32_t width, uint32_t bytes, in::SoftMaxTiling&,                    \
                               bool front = false);                                                                    \
    void SoftMaxFlashV2TilingFunc(NPUEMU_SHAPE_IN, uint32_t width, uint32_t statisticWidth, uint32_t bytes,            \
                                  in::SoftMaxTiling&, bool updates, bool basicBlock = false,                           \
                                  bool narrowStatistics = false);                                                      \
    void SoftMaxFlashV3TilingFunc(NPUEMU_SHAPE_IN, uint32_t width, uint32_t statisticWidth, uint32_t bytes,            \
                                  in::SoftMaxTiling&, bool updates, bool basicBlock = false);                          \
    bool IsBasicBlockInSoftMax(in::SoftMaxTiling&, uint32_t width = 2);                                                \
    void GetLayerNormNDTilingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, bool reuses, in::LayerNormTiling&); \
    void GetLayerNormNDTilingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, bool reuses, bool givesRstd,        \
                                  in::LayerNormSeparateTiling&);                                                       \
    void GetLayerNormGradNDTilingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, bool reuses,                    \
                                      in::LayerNormGradTiling&);                                                       \
    void GetLayerNormGradBetaNDTilingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, bool reuses,                \
                                          in::LayerNormGradBetaTiling&);                                               \
    bool GetRmsNormTilingInfo(NPUEMU_SHAPE_IN, NPUEMU_SHAPE_IN original, uint32_t bytes, uint32_t width,               \
                              in::RmsNormTiling&, bool basicBlock = false);                                            \
    bool GetDeepNormTilingInfo(NPUEMU_SHAPE_IN, NPUEMU_SHAPE_IN original, uint32_t bytes, uint32_t width, bool reuses, \
                               bool basicBlock, in::DeepNormTiling&);                                                  \
    bool GetBatchNormNDTilingInfo(NPUEMU_SHAPE_IN, NPUEMU_SHAPE_IN original, uint32_t bytes, uint32_t width,           \
                                  bool reuses, in::BatchNormTiling&, bool basicBlock = false);                         \
    void GetGroupNormNDTilingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, bool reuses, uint32_t groups,       \
                                  in::GroupNormTiling&);                                                               \
    bool TopKTilingFunc(NPUEMU_PLATFORM_IN, int32_t inner, int32_t outter, int32_t k, uint32_t width, bool hasIndices, \
                        AscendC::TopKMode, bool largest, in::TopkTiling&);                                             \
    void PadTilingFunc(NPUEMU_SHAPE_IN, NPUEMU_SHAPE_IN original, uint32_t bytes, uint32_t width, in::PadTiling&);     \
    void UnPadTilingFunc(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, in::UnPadTiling&);                           \
    void GetTransposeTilingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, uint32_t type,                        \
                                in::ConfusionTransposeTiling&);                                                        \
    void GetConfusionTransposeTilingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, uint32_t type,               \
                                         in::ConfusionTransposeTiling&);                                               \
    void GetConfusionTransposeOnlyTilingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width,                          \
                                             in::ConfusionTransposeTiling&);
NPUEMU_FORM(optiling)
NPUEMU_FORM(AscendC::tiling)
#undef NPUEMU_FORM
void GetLayerNormNDTillingInfo(NPUEMU_SHAPE_IN, uint32_t bytes, uint32_t width, bool reuses,
                               optiling::LayerNormTiling&);

}  // namespace npuemu::advanced::host

namespace AscendC {

using namespace npuemu::advanced::host;
using npuemu::advanced::host::SoftMaxFlashV2TilingFunc;  // The kernel's function of this name would hide it.

}  // namespace AscendC
