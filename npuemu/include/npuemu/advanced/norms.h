// Normalisations, their gradients, and Welford's running moments.
// Provides: LayerNorm LayerNormGrad LayerNormGradBeta RmsNorm BatchNorm GroupNorm DeepNorm Normalize WelfordUpdate
//   WelfordFinalize LayerNormConfig LayerNormPara NormalizeConfig NormalizePara WelfordUpdateConfig WelfordUpdateParam
//   WelfordFinalizeConfig WelfordFinalizePara
#pragma once

#include "npuemu/advanced/configs.h"
#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"
#include "npuemu/advanced/tiling_data.h"

namespace npuemu::advanced {

template <typename Tiling>
Rows hidden_rows(const Tiling& tiling) {
    return {int64_t{tiling.bLength} * tiling.sLength, tiling.hLength, tiling.originalHLength};
}

template <typename T>
Vector unless(bool absent, const AscendC::LocalTensor<T>& tensor) {
    return absent ? Vector{} : lanes(tensor);
}

}  // namespace npuemu::advanced

namespace AscendC {

struct LayerNormConfig {
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false, isOutputRstd = true;
};
inline constexpr LayerNormConfig LNCFG_NORM = {};

struct NormalizeConfig {
    ReducePattern reducePattern = ReducePattern::AR;
    int32_t aLength = -1;
    bool isNoBeta = false, isNoGamma = false, isOnlyOutput = false;
};
inline constexpr NormalizeConfig NLCFG_NORM = {}, NLCFG_NOBETA = {ReducePattern::AR, -1, true, false},
                                 NLCFG_NOGAMMA = {ReducePattern::AR, -1, false, true},
                                 NLCFG_NOOPT = {ReducePattern::AR, -1, true, true};

struct LayerNormPara {
    uint32_t aLength, rLength, rLengthWithPadding;
};
struct NormalizePara {
    uint32_t aLength, rLength, rLengthWithPadding;
};
struct LayerNormGradShapeInfo {
    DataFormat dataFormat = DataFormat::ND;
};

struct WelfordUpdateConfig {
    constexpr WelfordUpdateConfig(bool inPlace) : isInplace(inPlace) {}
    bool isInplace;
};
struct WelfordFinalizeConfig {
    constexpr WelfordFinalizeConfig(bool corrects) : isCorrection(corrects) {}
    bool isCorrection;
};
inline constexpr WelfordUpdateConfig WFUPDATE_DEFAULT_CFG = {false};
inline constexpr WelfordFinalizeConfig WFFINALIZE_DEFAULT_CFG = {false};

struct WelfordUpdateParam {
    uint32_t rnLength, abLength, abComputeLength;
    float nRec;
};
struct WelfordFinalizePara {
    uint32_t rnLength, abLength, headCount, headCountLength, tailCount, tailCountLength;
    float abRec, rRec;
#if __NPU_ARCH__ == 3510
    float rRecWithCorrection;
#endif
};

#define NPUEMU_TENSORS_OF_NORM                                                                                     \
    const LocalTensor<T>&output, const LocalTensor<T>&mean, const LocalTensor<T>&variance, const LocalTensor<T>&x, \
        const LocalTensor<T>&gamma, const LocalTensor<T>&beta
#define NPUEMU_OPERANDS_OF_NORM \
    lanes(output), lanes(x), lanes(gamma), lanes(beta), static_cast<float>(epsilon), lanes(mean), lanes(variance)

#define NPUEMU_FORM(BUFFER, buffer, ...)                                                                               \
    template <typename T, bool isReuseSource = false>                                                                  \
    void LayerNorm(NPUEMU_TENSORS_OF_NORM BUFFER(), const T epsilon, LayerNormTiling& tiling) {                        \
        using namespace npuemu::advanced;                                                                              \
        normalise("LayerNorm", Norm::Layer, room(buffer, isReuseSource), {hidden_rows(tiling), tiling.tmpBufSize},     \
                  {NPUEMU_OPERANDS_OF_NORM});                                                                          \
    }                                                                                                                  \
    template <typename T, bool isReuseSource = false, bool isBasicBlock = false>                                       \
    void BatchNorm(NPUEMU_TENSORS_OF_NORM BUFFER(), const T epsilon, BatchNormTiling& tiling) {                        \
        using namespace npuemu::advanced;                                                                              \
        normalise("BatchNorm", Norm::Batch, room(buffer),                                                              \
                  {{tiling.originalBLength, tiling.meanVarSize, tiling.meanVarSize}, tiling.tmpBufSize, isBasicBlock}, \
                  {NPUEMU_OPERANDS_OF_NORM});                                                                          \
    }                                                                                                                  \
    template <typename T, bool isReuseSource = false>                                                                  \
    void GroupNorm(NPUEMU_TENSORS_OF_NORM BUFFER(), const T epsilon, GroupNormTiling& tiling) {                        \
        using namespace npuemu::advanced;                                                                              \
        normalise(                                                                                                     \
            "GroupNorm", Norm::Group, room(buffer, isReuseSource),                                                     \
            {{tiling.n * tiling.c, tiling.hwAlignSize, tiling.hw}, tiling.tmpBufSize, false, tiling.c, tiling.d},      \
            {NPUEMU_OPERANDS_OF_NORM});                                                                                \
    }                                                                                                                  \
    /* The reference names the third result rstd, and the vendor's own example expects the variance in it. */          \
    template <typename T, bool isReuseSrc = false, bool isBasicBlock = false>                                          \
    void DeepNorm(const LocalTensor<T>& output, const LocalTensor<T>& mean, const LocalTensor<T>& variance,            \
                  const LocalTensor<T>& x, const LocalTensor<T>& gx, const LocalTensor<T>& beta,                       \
                  const LocalTensor<T>& gamma BUFFER(), const T alpha, const T epsilon, DeepNormTiling& tiling) {      \
        using namespace npuemu::advanced;                                                                              \
        normalise("DeepNorm", Norm::Deep, room(buffer, isReuseSrc),                                                    \
                  {hidden_rows(tiling), tiling.tmpBufSize, isBasicBlock},                                              \
                  {NPUEMU_OPERANDS_OF_NORM, {}, lanes(gx), static_cast<float>(alpha)});                                \
    }                                                                                                                  \
    template <typename T, bool isBasicBlock = false>                                                                   \
    void RmsNorm(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<T>& gamma BUFFER(),           \
                 const T epsilon, const RmsNormTiling& tiling) {                                                       \
        using namespace npuemu::advanced;                                                                              \
        const uint32_t floats = tiling.mainBshLength * (4 / sizeof(T)) + tiling.mainBsLengthAlign;                     \
        normalise("RmsNorm", Norm::Rms, room(buffer), {hidden_rows(tiling), floats, isBasicBlock},                     \
                  {lanes(dst), lanes(src), lanes(gamma), {}, static_cast<float>(epsilon)});                            \
    }                                                                                                                  \
    template <typename U, typename T, bool isReuseSource = false, const LayerNormConfig& config = LNCFG_NORM>          \
    void LayerNorm(const LocalTensor<T>& output, const LocalTensor<float>& mean, const LocalTensor<float>& rstd,       \
                   const LocalTensor<T>& x, const LocalTensor<U>& gamma, const LocalTensor<U>& beta,                   \
                   const float epsilon BUFFER(), const LayerNormPara& para, const LayerNormSeparateTiling& tiling) {   \
        using namespace npuemu::advanced;                                                                              \
        static_assert(!config.isOnlyOutput, "isOnlyOutput must be false");                                             \
        normalise("LayerNorm", Norm::LayerRstd, room(buffer),                                                          \
                  {{para.aLength, para.rLengthWithPadding, para.rLength}, tiling.tmpBufSize},                          \
                  {lanes(output), lanes(x), unless(config.isNoGamma, gamma), unless(config.isNoBeta, beta), epsilon,   \
                   lanes(mean), unless(config.isOutputRstd, rstd), unless(!config.isOutputRstd, rstd)});               \
    }                                                                                                                  \
    template <typename U, typename T, bool isReuseSource = false, const NormalizeConfig& config = NLCFG_NORM>          \
    void Normalize(const LocalTensor<T>& output, const LocalTensor<float>& rstd, const LocalTensor<float>& mean,       \
                   const LocalTensor<float>& variance, const LocalTensor<T>& x, const LocalTensor<U>& gamma,           \
                   const LocalTensor<U>& beta BUFFER(), const float epsilon, const NormalizePara& para) {              \
        using namespace npuemu::advanced;                                                                              \
        static_assert(!config.isOnlyOutput && config.reducePattern == ReducePattern::AR,                               \
                      "isOnlyOutput must be false, and reducePattern AR");                                             \
        NormOperands all{lanes(output),                                                                                \
                         lanes(x),                                                                                     \
                         unless(config.isNoGamma, gamma),                                                              \
                         unless(config.isNoBeta, beta),                                                                \
                         epsilon,                                                                                      \
                         lanes(mean),                                                                                  \
                         lanes(variance),                                                                              \
                         lanes(rstd)};                                                                                 \
        for (Vector* single : {&all.mean, &all.variance, &all.rstd}) {                                                 \
            if (config.aLength == 1 && __NPU_ARCH__ == 3510) single->operand.alignment = sizeof(float);                \
        }                                                                                                              \
        normalise("Normalize", Norm::Given, room(buffer), {{para.aLength, para.rLengthWithPadding, para.rLength}, 0},  \
                  all);                                                                                                \
    }                                                                                                                  \
    template <typename T, bool isReuseSource = false>                                                                  \
    void LayerNormGrad(const LocalTensor<T>& dx, const LocalTensor<T>& resForGamma, const LocalTensor<T>& dy,          \
                       const LocalTensor<T>& x, const LocalTensor<T>& variance, const LocalTensor<T>& mean,            \
                       const LocalTensor<T>& gamma BUFFER(), T epsilon, LayerNormGradTiling& tiling,                   \
                       const LayerNormGradShapeInfo& = {}) {                                                           \
        using namespace npuemu::advanced;                                                                              \
        norm_gradient(room(buffer, isReuseSource), hidden_rows(tiling),                                                \
                      {lanes(dx), lanes(resForGamma), lanes(dy), lanes(x), lanes(variance), lanes(mean), lanes(gamma), \
                       static_cast<float>(epsilon)});                                                                  \
    }                                                                                                                  \
    template <typename T, bool isReuseSource = false>                                                                  \
    void LayerNormGradBeta(const LocalTensor<T>& dgamma, const LocalTensor<T>& dbeta,                                  \
                           const LocalTensor<T>& resForGamma, const LocalTensor<T>& dy BUFFER(),                       \
                           const LayerNormGradBetaTiling& tiling) {                                                    \
        using namespace npuemu::advanced;                                                                              \
        weight_gradients(room(buffer, isReuseSource), hidden_rows(tiling), lanes(dgamma), lanes(dbeta),                \
                         lanes(resForGamma), lanes(dy));                                                               \
    }                                                                                                                  \
    template <typename T, typename U, bool isReuseSource = false,                                                      \
              const WelfordUpdateConfig& config = WFUPDATE_DEFAULT_CFG>                                                \
    void WelfordUpdate(const LocalTensor<U>& mean, const LocalTensor<U>& variance, const LocalTensor<U>& inMean,       \
                       const LocalTensor<U>& inVariance, const LocalTensor<T>& x BUFFER(),                             \
                       const WelfordUpdateParam& para) {                                                               \
        using namespace npuemu::advanced;                                                                              \
        update_moments(room(buffer, isReuseSource), {para.rnLength, para.abLength, para.abComputeLength},              \
                       {lanes(mean), lanes(variance)}, {lanes(inMean), lanes(inVariance)}, lanes(x), para.nRec,        \
                       config.isInplace);                                                                              \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, )
#undef NPUEMU_FORM
#undef NPUEMU_OPERANDS_OF_NORM
#undef NPUEMU_TENSORS_OF_NORM

#if __NPU_ARCH__ == 3510
#define NPUEMU_CORRECTION , const WelfordFinalizeConfig& config = WFFINALIZE_DEFAULT_CFG
#define NPUEMU_CORRECTED config.isCorrection ? para.rRecWithCorrection : para.rRec
#else
#define NPUEMU_CORRECTION
#define NPUEMU_CORRECTED para.rRec
#endif
#define NPUEMU_COUNTS() , const LocalTensor<int32_t>& counts
#define NPUEMU_FORM(BUFFER, buffer, COUNTS, counts)                                                                \
    template <bool isReuseSource = false NPUEMU_CORRECTION>                                                        \
    void WelfordFinalize(const LocalTensor<float>& mean, const LocalTensor<float>& variance,                       \
                         const LocalTensor<float>& inMean, const LocalTensor<float>& inVariance COUNTS() BUFFER(), \
                         WelfordFinalizePara& para) {                                                              \
        using namespace npuemu::advanced;                                                                          \
        merge_moments(room(buffer), {lanes(mean), lanes(variance)}, {lanes(inMean), lanes(inVariance)},            \
                      {counts, para.rnLength, para.abLength, para.headCount, para.headCountLength, para.tailCount, \
                       para.tailCountLength, para.abRec, para.rRec, NPUEMU_CORRECTED});                            \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, NPUEMU_NOTHING, Vector{})
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, NPUEMU_COUNTS, lanes(counts))
#undef NPUEMU_FORM
#undef NPUEMU_COUNTS
#undef NPUEMU_CORRECTED
#undef NPUEMU_CORRECTION

}  // namespace AscendC
