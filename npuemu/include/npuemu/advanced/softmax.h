// Softmax, its running forms for attention, and its gradient.
// Provides: SoftMax SimpleSoftMax LogSoftMax SoftmaxFlash SoftmaxFlashV2 SoftmaxFlashV3 SoftmaxGrad SoftmaxGradFront
//   AdjustSoftMaxRes SoftMaxFlashV2TilingFunc SoftMaxShapeInfo SoftMaxParams SoftmaxConfig SoftmaxMode
#pragma once

#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"
#include "npuemu/advanced/softmax_sizes.h"

namespace AscendC {

enum class SoftmaxMode { SOFTMAX_NORMAL, SOFTMAX_OUTPUT_WITHOUT_BRC };

struct SoftmaxConfig {
    constexpr SoftmaxConfig(bool checks) : isCheckTiling(checks) {}
    constexpr SoftmaxConfig(bool checks, uint32_t rows, uint32_t length,
                            SoftmaxMode outputs = SoftmaxMode::SOFTMAX_NORMAL)
        : isCheckTiling(checks), oriSrcM(rows), oriSrcK(length), mode(outputs) {}

    bool isCheckTiling = true;
    uint32_t oriSrcM = 0, oriSrcK = 0;
    SoftmaxMode mode = SoftmaxMode::SOFTMAX_NORMAL;
};
inline constexpr SoftmaxConfig SOFTMAX_DEFAULT_CFG = {true};

struct SoftMaxShapeInfo {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0;
};

struct SoftMaxParams {
    uint32_t srcM = 0, srcK = 0, oriSrcM = 0, oriSrcK = 0, loopCnt = 1, splitMeanCnt = 8;
    float alpha = 0.9375;
};

constexpr SoftMaxTiling SoftMaxFlashV2TilingFunc(const SoftMaxShapeInfo& shapeInfo, const uint32_t dataTypeSize1,
                                                 const uint32_t dataTypeSize2, const uint32_t localWorkSpaceSize,
                                                 const bool /* isUpdate */ = false, const bool isBasicBlock = false,
                                                 const bool /* isDataFormatNZ */ = false,
                                                 const bool isFlashOutputBrc = false) {
    return npuemu::advanced::split_flash_rows(shapeInfo.srcM, shapeInfo.srcK, dataTypeSize1, dataTypeSize2,
                                              localWorkSpaceSize, isBasicBlock, isFlashOutputBrc);
}

}  // namespace AscendC

namespace npuemu::advanced {

// The shape that the call is given comes first, then the source's own, and then the tiling's.
template <typename T, typename Tiling>
SoftmaxShape softmax_shape(const AscendC::LocalTensor<T>& src, const Tiling& tiling,
                           const AscendC::SoftMaxShapeInfo& given, bool nz, bool basic_block = false,
                           const AscendC::SoftmaxConfig& config = {true}) {
    Rows rows{given.srcM, given.srcK, given.oriSrcK};
    if (!rows.rows || !rows.pitch) {
        const AscendC::ShapeInfo own = src.GetShapeInfo();
        const int64_t pitch = own.shapeDim ? own.shape[own.shapeDim - 1] : 0;
        const int64_t length = own.originalShapeDim ? own.originalShape[own.originalShapeDim - 1] : pitch;
        rows = pitch ? Rows{static_cast<int64_t>(GetShapeSize(own)) / pitch, pitch, length}
                     : Rows{tiling.srcM, tiling.srcK, tiling.srcK};
    }
    const bool tiled = tiling.srcM == rows.rows && tiling.srcK == rows.pitch;
    return {rows, tiled ? tiling.splitM : 0, nz, basic_block && !(config.oriSrcM && config.oriSrcK)};
}

template <typename T>
SoftmaxShape flash_shape(const AscendC::LocalTensor<T>& src, const SoftMaxTiling& tiling,
                         const AscendC::SoftMaxShapeInfo& given, bool nz, bool basic_block, bool updates,
                         const AscendC::SoftmaxConfig& config = {true}) {
    SoftmaxShape shape = softmax_shape(src, tiling, given, nz, basic_block, config);
    shape.updates = updates;
    shape.narrow_statistics = config.mode == AscendC::SoftmaxMode::SOFTMAX_OUTPUT_WITHOUT_BRC;
    return shape;
}

}  // namespace npuemu::advanced

namespace AscendC {

#define NPUEMU_SHAPE const SoftMaxShapeInfo& softmaxShapeInfo = {}
#define NPUEMU_OPTIONS                                                                  \
    bool isReuseSource = false, bool isBasicBlock = false, bool isDataFormatNZ = false, \
         const SoftmaxConfig &config = SOFTMAX_DEFAULT_CFG

// Each comes for data and statistics of one type, and for half data with float statistics.
#define NPUEMU_FORM(BUFFER, buffer, Data, Statistic)                                                                   \
    template <typename T, NPUEMU_OPTIONS>                                                                              \
    void SoftMax(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& sum, const LocalTensor<Statistic>& max,   \
                 const LocalTensor<Data>& src BUFFER(), const SoftMaxTiling& tiling, NPUEMU_SHAPE) {                   \
        using namespace npuemu::advanced;                                                                              \
        softmax("SoftMax", Softmax::Plain, room(buffer),                                                               \
                softmax_shape(src, tiling, softmaxShapeInfo, isDataFormatNZ, isBasicBlock, config),                    \
                {lanes(dst), lanes(src), lanes(sum), lanes(max)});                                                     \
    }                                                                                                                  \
    template <typename T, NPUEMU_OPTIONS>                                                                              \
    void SimpleSoftMax(const LocalTensor<Data>& dst, const LocalTensor<Statistic>& inSum,                              \
                       const LocalTensor<Statistic>& inMax, const LocalTensor<Data>& src BUFFER(),                     \
                       const SoftMaxTiling& tiling, NPUEMU_SHAPE) {                                                    \
        using namespace npuemu::advanced;                                                                              \
        softmax("SimpleSoftMax", Softmax::Simple, room(buffer),                                                        \
                softmax_shape(src, tiling, softmaxShapeInfo, isDataFormatNZ, isBasicBlock, config),                    \
                {lanes(dst), lanes(src), {}, {}, {}, lanes(inSum), lanes(inMax)});                                     \
    }                                                                                                                  \
    template <typename T, bool isReuseSource = false, bool isBasicBlock = false>                                       \
    void SoftmaxFlash(const LocalTensor<Data>& dst, NPUEMU_RUNNING(Data, Statistic) BUFFER(),                          \
                      const SoftMaxTiling& tiling, bool isUpdate = false, NPUEMU_SHAPE) {                              \
        using namespace npuemu::advanced;                                                                              \
        softmax("SoftmaxFlash", Softmax::Flash, room(buffer),                                                          \
                flash_shape(src, tiling, softmaxShapeInfo, false, isBasicBlock, isUpdate), {NPUEMU_RUNNING_OPERANDS}); \
    }                                                                                                                  \
    template <typename T, bool isUpdate = false, NPUEMU_OPTIONS>                                                       \
    void SoftmaxFlashV2(const LocalTensor<Data>& dst, NPUEMU_RUNNING(Data, Statistic) BUFFER(),                        \
                        const SoftMaxTiling& tiling, NPUEMU_SHAPE) {                                                   \
        using namespace npuemu::advanced;                                                                              \
        softmax("SoftmaxFlashV2", Softmax::FlashV2, room(buffer),                                                      \
                flash_shape(src, tiling, softmaxShapeInfo, isDataFormatNZ, isBasicBlock, isUpdate, config),            \
                {NPUEMU_RUNNING_OPERANDS});                                                                            \
    }
#define NPUEMU_RUNNING(Data, Statistic)                                                              \
    const LocalTensor<Statistic>&sum, const LocalTensor<Statistic>&max, const LocalTensor<Data>&src, \
        const LocalTensor<Data>&expMax, const LocalTensor<Statistic>&inSum, const LocalTensor<Statistic>&inMax
#define NPUEMU_RUNNING_OPERANDS \
    lanes(dst), lanes(src), lanes(sum), lanes(max), lanes(expMax), lanes(inSum), lanes(inMax)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, T, T)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, half, float)
#undef NPUEMU_FORM

#define NPUEMU_FORM(BUFFER, buffer, ...)                                                                              \
    template <typename T, bool isReuseSource = false, bool isBasicBlock = false,                                      \
              const SoftmaxConfig& config = SOFTMAX_DEFAULT_CFG>                                                      \
    void SoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), const SoftMaxTiling& tiling,          \
                 NPUEMU_SHAPE) {                                                                                      \
        using namespace npuemu::advanced;                                                                             \
        softmax("SoftMax", Softmax::Plain, room(buffer),                                                              \
                softmax_shape(src, tiling, softmaxShapeInfo, false, isBasicBlock, config), {lanes(dst), lanes(src)}); \
    }                                                                                                                 \
    template <typename T, bool isUpdate = false, NPUEMU_OPTIONS>                                                      \
    void SoftmaxFlashV2(const LocalTensor<T>& dst, const LocalTensor<T>& outReduceMax, NPUEMU_RUNNING(T, T) BUFFER(), \
                        const SoftMaxTiling& tiling, NPUEMU_SHAPE) {                                                  \
        using namespace npuemu::advanced;                                                                             \
        softmax("SoftmaxFlashV2", Softmax::FlashV2, room(buffer),                                                     \
                flash_shape(src, tiling, softmaxShapeInfo, isDataFormatNZ, isBasicBlock, isUpdate, config),           \
                {NPUEMU_RUNNING_OPERANDS, lanes(outReduceMax)});                                                      \
    }                                                                                                                 \
    template <typename T, typename U, bool isUpdate = false, NPUEMU_OPTIONS>                                          \
    void SoftmaxFlashV3(const LocalTensor<T>& dst, const LocalTensor<U>& mean, const LocalTensor<U>& sum,             \
                        const LocalTensor<U>& max, const LocalTensor<T>& src, const LocalTensor<T>& expMax,           \
                        const LocalTensor<U>& inMean, const LocalTensor<U>& inSum,                                    \
                        const LocalTensor<U>& inMax BUFFER(), const SoftMaxTiling& tiling,                            \
                        const SoftMaxParams& params) {                                                                \
        using namespace npuemu::advanced;                                                                             \
        softmax("SoftmaxFlashV3", Softmax::FlashV3, room(buffer),                                                     \
                flash_shape(src, tiling, {params.srcM, params.srcK, params.oriSrcM, params.oriSrcK}, false, false,    \
                            isUpdate),                                                                                \
                {NPUEMU_RUNNING_OPERANDS,                                                                             \
                 {},                                                                                                  \
                 lanes(mean),                                                                                         \
                 lanes(inMean),                                                                                       \
                 params.alpha,                                                                                        \
                 params.loopCnt,                                                                                      \
                 params.splitMeanCnt});                                                                               \
    }                                                                                                                 \
    template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>                                    \
    void SoftmaxGrad(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src BUFFER(),       \
                     const SoftMaxTiling& tiling, bool isFront = false, NPUEMU_SHAPE) {                               \
        using namespace npuemu::advanced;                                                                             \
        softmax_gradient("SoftmaxGrad", isFront, room(buffer),                                                        \
                         softmax_shape(src, tiling, softmaxShapeInfo, isDataFormatNZ), lanes(dst), lanes(grad),       \
                         lanes(src));                                                                                 \
    }                                                                                                                 \
    template <typename T, bool isBasicBlock = false, bool isDataFormatNZ = false>                                     \
    void SoftmaxGradFront(const LocalTensor<T>& dst, const LocalTensor<T>& grad, const LocalTensor<T>& src BUFFER(),  \
                          const SoftMaxTiling& tiling, NPUEMU_SHAPE) {                                                \
        using namespace npuemu::advanced;                                                                             \
        softmax_gradient("SoftmaxGradFront", true, room(buffer),                                                      \
                         softmax_shape(src, tiling, softmaxShapeInfo, isDataFormatNZ, isBasicBlock), lanes(dst),      \
                         lanes(grad), lanes(src));                                                                    \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, )
#undef NPUEMU_FORM

template <typename T, bool isReuseSource = false, bool isDataFormatNZ = false>
void LogSoftMax(const LocalTensor<T>& dst, const LocalTensor<T>& sum, const LocalTensor<T>& max,
                const LocalTensor<T>& src, const LocalTensor<uint8_t>& sharedTmpBuffer, const LogSoftMaxTiling& tiling,
                NPUEMU_SHAPE) {
    using namespace npuemu::advanced;
    softmax("LogSoftMax", Softmax::Log, room(sharedTmpBuffer),
            softmax_shape(src, tiling, softmaxShapeInfo, isDataFormatNZ),
            {lanes(dst), lanes(src), lanes(sum), lanes(max)});
}

template <typename T1, typename T2, bool isDataFormatNZ = false, uint8_t stepSizeMode = 0>
bool AdjustSoftMaxRes(const LocalTensor<T1>& softMaxRes, const LocalTensor<T2>& maxTensor, const uint32_t from,
                      const T1 to, const SoftMaxShapeInfo& softmaxShapeInfo) {
    using namespace npuemu::advanced;
    SoftmaxShape shape = softmax_shape(softMaxRes, SoftMaxTiling{}, softmaxShapeInfo, isDataFormatNZ);
    shape.narrow_statistics = stepSizeMode != 0;
    return replace_rows(shape, lanes(softMaxRes), lanes(maxTensor), from, scalar(to));
}

#undef NPUEMU_RUNNING_OPERANDS
#undef NPUEMU_RUNNING
#undef NPUEMU_OPTIONS
#undef NPUEMU_SHAPE

}  // namespace AscendC
