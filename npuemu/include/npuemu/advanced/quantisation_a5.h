// A5's quantisation and its inverses by policy: scales for a tensor, a channel, a token or a group.
// Provides: Quantize Dequantize AntiQuantize QuantizeConfig DequantizeConfig AntiQuantizeConfig QuantizePolicy
//   DequantizePolicy AntiQuantizePolicy QuantizeParams DequantizeParams AntiQuantizeParams AscendQuantPolicy
//   AscendDeQuantPolicy AscendAntiQuantPolicy AscendQuantParam AscendDeQuantParam AscendAntiQuantParam
//   AscendDeQuantConfig AscendAntiQuantConfig
#pragma once

#include "npuemu/advanced/quantisation.h"

namespace AscendC {

#define NPUEMU_POLICY(Name)                                                           \
    enum class Name##Policy : int32_t{PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP}; \
    struct Name##Params {                                                             \
        uint32_t m, n, groupSize = 0;                                                 \
    };
NPUEMU_POLICY(Quantize)
NPUEMU_POLICY(Dequantize)
NPUEMU_POLICY(AntiQuantize)
#undef NPUEMU_POLICY

struct QuantizeConfig {
    QuantizePolicy policy;
    bool hasOffset;
    RoundMode roundMode = RoundMode::CAST_RINT;
    int32_t kDim = 1;
};
struct DequantizeConfig {
    DequantizePolicy policy;
    bool hasOffset = false;
    int32_t kDim = 1;
};
struct AntiQuantizeConfig {
    AntiQuantizePolicy policy;
    bool hasOffset;
    int32_t kDim = 1;
};

#define NPUEMU_POLICY(Name, ...)                                                                \
    enum class Name##Policy : int32_t{__VA_ARGS__, PER_CHANNEL_PER_GROUP, PER_TOKEN_PER_GROUP}; \
    struct Name##Param {                                                                        \
        uint32_t m, n, calCount, groupSize = 0;                                                 \
    };
NPUEMU_POLICY(AscendQuant, PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP)
NPUEMU_POLICY(AscendDeQuant, PER_TOKEN, PER_GROUP)

struct AscendDeQuantConfig {
    bool hasOffset;
    int32_t kDim = 1;
};

#if __NPU_ARCH__ == 3510
NPUEMU_POLICY(AscendAntiQuant, PER_TENSOR, PER_CHANNEL, PER_TOKEN, PER_GROUP)

struct AscendAntiQuantConfig {
    bool hasOffset, isTranspose;
    int32_t kDim = 1;
};
#endif
#undef NPUEMU_POLICY

}  // namespace AscendC

#if __NPU_ARCH__ == 3510
namespace npuemu::advanced {

template <typename Given>
Vector as_given(const Given& given) {
    return tensor_or_scalar<Given>(given);
}

template <const auto& config, typename Scale, typename Offset, typename Params>
Scales scales_by_config(const Scale& scale, const Offset& offset, const Params& params) {
    constexpr auto granule = static_cast<Granule>(config.policy);
    static_assert(vec::is_tensor<Scale> == (granule != Granule::Tensor),
                  "scale is a scalar for PER_TENSOR, and only then");
    return {as_given(scale), config.hasOffset ? as_given(offset) : Vector{}, granule, params.groupSize,
            config.kDim == 0};
}

template <auto policy, typename Param>
void rescale_by_policy(const char* name, Scaling kind, const Room& room, const Vector& dst, const Vector& src,
                       const Vector& scale, const Vector& offset, const Param& para, bool groups_rows,
                       Rounding rounding = Rounding::Even) {
    using Policy = decltype(policy);
    static_assert(policy == Policy::PER_TOKEN || policy == Policy::PER_GROUP, "policy is PER_TOKEN or PER_GROUP");
    const Call call(name);
    require_range("n", para.n, 1, INT32_MAX);
    if (!para.n) return;
    require_multiple("calCount", para.calCount, para.n);
    rescale(name, kind, room, dst, src, {para.calCount / para.n, para.n, para.n},
            {scale, offset, policy == Policy::PER_TOKEN ? Granule::Token : Granule::Group, para.groupSize, groups_rows},
            false, rounding);
}

}  // namespace npuemu::advanced

namespace AscendC {

#define NPUEMU_ENDS const LocalTensor<DstT>&dst, const LocalTensor<SrcT>&src
#define NPUEMU_FORM(BUFFER, buffer, ...)                                                                             \
    template <const QuantizeConfig& config, typename DstT, typename SrcT, typename ScaleT, typename OffsetT>         \
    void Quantize(NPUEMU_ENDS BUFFER(), const ScaleT& scale, const OffsetT& offset, const QuantizeParams& params) {  \
        using namespace npuemu::advanced;                                                                            \
        rescale("Quantize", Scaling::Quantise, room(buffer), lanes(dst), lanes(src), {params.m, params.n, params.n}, \
                scales_by_config<config>(scale, offset, params), false, npuemu::rounding_of(config.roundMode));      \
    }                                                                                                                \
    template <typename DstT, typename SrcT, typename ScaleT, const AscendDeQuantConfig& config,                      \
              const AscendDeQuantPolicy& policy>                                                                     \
    void AscendDequant(NPUEMU_ENDS, const LocalTensor<ScaleT>& scale,                                                \
                       const LocalTensor<ScaleT>& /* offset */ BUFFER(), const AscendDeQuantParam& para) {           \
        using namespace npuemu::advanced;                                                                            \
        rescale_by_policy<policy>("AscendDequant", Scaling::Dequantise, room(buffer), lanes(dst), lanes(src),        \
                                  lanes(scale), {}, para, config.kDim == 0);                                         \
    }                                                                                                                \
    template <typename DstT, typename SrcT, typename ScaleT, const AscendAntiQuantConfig& config,                    \
              const AscendAntiQuantPolicy& policy>                                                                   \
    void AscendAntiQuant(NPUEMU_ENDS, const LocalTensor<ScaleT>& scale, const LocalTensor<ScaleT>& offset BUFFER(),  \
                         const AscendAntiQuantParam& para) {                                                         \
        using namespace npuemu::advanced;                                                                            \
        rescale_by_policy<policy>("AscendAntiQuant", Scaling::Antiquantise, room(buffer), lanes(dst), lanes(src),    \
                                  lanes(scale), config.hasOffset ? lanes(offset) : Vector{}, para,                   \
                                  (config.kDim == 0) != config.isTranspose);                                         \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, )
#undef NPUEMU_FORM

#define NPUEMU_FORM(BUFFER, buffer, Name, kind)                                                               \
    template <const Name##Config& config, typename DstT, typename SrcT, typename ScaleT, typename OffsetT>    \
    void Name(NPUEMU_ENDS, const ScaleT& scale, const OffsetT& offset BUFFER(), const Name##Params& params) { \
        using namespace npuemu::advanced;                                                                     \
        rescale(#Name, Scaling::kind, room(buffer), lanes(dst), lanes(src), {params.m, params.n, params.n},   \
                scales_by_config<config>(scale, offset, params), false);                                      \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Dequantize, Dequantise)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, AntiQuantize, Antiquantise)
#undef NPUEMU_FORM

#define NPUEMU_FORM(BUFFER, buffer, Offset)                                                               \
    template <typename DstT, typename SrcT, typename ScaleT, bool isReuseSource = false,                  \
              const AscendQuantConfig & config, const AscendQuantPolicy & policy>                         \
    void AscendQuant(NPUEMU_ENDS BUFFER(), const LocalTensor<ScaleT>& scale, const Offset offset,         \
                     const AscendQuantParam& para) {                                                      \
        using namespace npuemu::advanced;                                                                 \
        rescale_by_policy<policy>("AscendQuant", Scaling::Quantise, room(buffer), lanes(dst), lanes(src), \
                                  lanes(scale), config.hasOffset ? as_given(offset) : Vector{}, para,     \
                                  config.kDim == 0, npuemu::rounding_of(config.roundMode));               \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, LocalTensor<ScaleT>&)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, ScaleT)
#undef NPUEMU_FORM
#undef NPUEMU_ENDS

}  // namespace AscendC
#endif
