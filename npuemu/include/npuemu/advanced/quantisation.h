// Quantisation and its two inverses, in the forms that both chips have.
// Provides: AscendQuant AscendDequant AscendAntiQuant AscendQuantConfig DequantParams DeQuantMode AntiQuantShapeInfo
#pragma once

#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"

namespace AscendC {

struct AscendQuantConfig {
    constexpr AscendQuantConfig(uint32_t count, uint32_t offsets, uint32_t scales, uint32_t work)
        : calcCount(count), offsetCount(offsets), scaleCount(scales), workLocalSize(work) {}

    uint32_t calcCount = 0, offsetCount = 0, scaleCount = 0, workLocalSize = 0;

#if __NPU_ARCH__ == 3510
    constexpr AscendQuantConfig(uint32_t count, uint32_t offsets, uint32_t scales, uint32_t work, bool adds,
                                int32_t axis, RoundMode mode)
        : calcCount(count),
          offsetCount(offsets),
          scaleCount(scales),
          workLocalSize(work),
          hasOffset(adds),
          kDim(axis),
          roundMode(mode) {}
    constexpr AscendQuantConfig(bool adds, int32_t axis = 1, RoundMode mode = RoundMode::CAST_RINT)
        : hasOffset(adds), kDim(axis), roundMode(mode) {}

    bool hasOffset = false;
    int32_t kDim = 1;
    RoundMode roundMode = RoundMode::CAST_RINT;
#endif
};
inline constexpr AscendQuantConfig ASCEND_QUANT_DEFAULT_CFG = {0, 0, 0, 0};

enum class DeQuantMode : uint8_t { DEQUANT_WITH_SINGLE_ROW, DEQUANT_WITH_MULTI_ROW };

struct DequantParams {
    uint32_t m, n, calCount;
};

struct AntiQuantShapeInfo {
    uint32_t offsetHeight = 0, offsetWidth = 0, scaleHeight = 0, scaleWidth = 0;
};

}  // namespace AscendC

namespace npuemu::advanced {

inline void quantise_by_tensor(const Room& room, const Vector& dst, const Vector& src, float scale, float offset,
                               int64_t count) {
    rescale("AscendQuant", Scaling::Quantise, room, dst, src, {1, count, count},
            {scalar(scale), scalar(offset), Granule::Tensor}, true);
}

inline void quantise_by_channel(const Room& room, const Vector& dst, const Vector& src, const Vector& scale,
                                const Vector& offset, int64_t scales, int64_t offsets, int64_t count,
                                const AscendC::AscendQuantConfig& config) {
    const Call call("AscendQuant");
    if (config.scaleCount && config.calcCount) scales = offsets = config.scaleCount, count = config.calcCount;
    require_range("scaleCount", scales, 1, INT32_MAX);
    require_multiple("scaleCount", scales, 32);
    require_range("offsetCount", offsets, scales, scales);
    if (!scales) return;
    require_multiple("calCount", count, scales);
    rescale("AscendQuant", Scaling::Quantise, room, dst, src, {count / scales, scales, scales},
            {scale, offset, Granule::Channel}, true);
}

inline void dequantise_rows(const Room& room, const Vector& dst, const Vector& src, const Vector& scale,
                            AscendC::DequantParams shape, AscendC::DeQuantMode mode) {
    const bool folds = mode == AscendC::DeQuantMode::DEQUANT_WITH_SINGLE_ROW && shape.m == 1 && shape.calCount &&
                       shape.calCount * size_of(dst.type) % kBlockBytes == 0 && shape.n % shape.calCount == 0;
    if (folds) shape = {shape.n / shape.calCount, shape.calCount, shape.calCount};
    const Granule granule = scale.kind == Vector::Kind::Scalar ? Granule::Tensor : Granule::Channel;
    rescale("AscendDequant", Scaling::Dequantise, room, dst, src, {shape.m, shape.n, shape.calCount},
            {scale, {}, granule}, true);
}

// The source is [k, n], or [n, k] if it is transposed, and its groups lie along k.
template <typename Out, typename In, typename Scale>
void antiquantise(const Room& room, const AscendC::LocalTensor<Out>& dst, const AscendC::LocalTensor<In>& src,
                  const Scale& scale, const Vector& offset, int64_t k, bool transposed,
                  const AscendC::AntiQuantShapeInfo& shape) {
    const Call call("AscendAntiQuant");
    const int64_t count = src.GetSize();
    require_range("k", k, 1, count);
    if (transposed) require_multiple("k", k * bits_in(dtype_of<In>()), 8 * kBlockBytes);
    if (k < 1 || k > count) return;
    Scales scales{tensor_or_scalar<Out>(scale), offset, Granule::Tensor};
    Rows rows{1, count, count};
    if constexpr (vec::is_tensor<Scale>) {
        int64_t groups = transposed ? shape.scaleWidth : shape.scaleHeight;
        if (!groups) groups = scale.GetShapeInfo().shape[transposed];
        const int64_t group = scales.scale.type == DType::E8M0 ? 32 : k / (groups ? groups : 1);
        scales = {scales.scale, offset, Granule::Group, group, !transposed};
        rows = transposed ? Rows{count / k, k, k} : Rows{k, count / k, count / k};
    }
    rescale("AscendAntiQuant", Scaling::Antiquantise, room, lanes(dst), lanes(src), rows, scales, true);
}

}  // namespace npuemu::advanced

namespace AscendC {

// `HEAD()` gives the template parameters, and `config` names the constants that stand in for the counts.
#define NPUEMU_FORM(BUFFER, buffer, HEAD, Dst, config)                                                            \
    template <HEAD()>                                                                                             \
    void AscendQuant(NPUEMU_ENDS(Dst) BUFFER(), const float scale, const float offset, const uint32_t calCount) { \
        using namespace npuemu::advanced;                                                                         \
        quantise_by_tensor(room(buffer), lanes(dst), lanes(src), scale, offset,                                   \
                           config.calcCount ? config.calcCount : calCount);                                       \
    }                                                                                                             \
    template <HEAD()>                                                                                             \
    void AscendQuant(NPUEMU_ENDS(Dst) BUFFER(), const float scale, const float offset) {                          \
        using namespace npuemu::advanced;                                                                         \
        quantise_by_tensor(room(buffer), lanes(dst), lanes(src), scale, offset,                                   \
                           config.calcCount ? config.calcCount : src.GetSize());                                  \
    }                                                                                                             \
    template <HEAD()>                                                                                             \
    void AscendQuant(NPUEMU_ENDS(Dst) BUFFER(), const LocalTensor<T>& scale, const T offset,                      \
                     const uint32_t scaleCount, const uint32_t calCount) {                                        \
        using namespace npuemu::advanced;                                                                         \
        quantise_by_channel(room(buffer), lanes(dst), lanes(src), lanes(scale), scalar(offset), scaleCount,       \
                            scaleCount, calCount, config);                                                        \
    }                                                                                                             \
    template <HEAD()>                                                                                             \
    void AscendQuant(NPUEMU_ENDS(Dst) BUFFER(), const LocalTensor<T>& scale, const T offset) {                    \
        using namespace npuemu::advanced;                                                                         \
        quantise_by_channel(room(buffer), lanes(dst), lanes(src), lanes(scale), scalar(offset), scale.GetSize(),  \
                            scale.GetSize(), src.GetSize(), config);                                              \
    }                                                                                                             \
    template <HEAD()>                                                                                             \
    void AscendQuant(NPUEMU_ENDS(Dst) BUFFER(), const LocalTensor<T>& scale, const LocalTensor<T>& offset,        \
                     const uint32_t scaleCount, const uint32_t offsetCount, const uint32_t calCount) {            \
        using namespace npuemu::advanced;                                                                         \
        quantise_by_channel(room(buffer), lanes(dst), lanes(src), lanes(scale), lanes(offset), scaleCount,        \
                            offsetCount, calCount, config);                                                       \
    }                                                                                                             \
    template <HEAD()>                                                                                             \
    void AscendQuant(NPUEMU_ENDS(Dst) BUFFER(), const LocalTensor<T>& scale, const LocalTensor<T>& offset) {      \
        using namespace npuemu::advanced;                                                                         \
        quantise_by_channel(room(buffer), lanes(dst), lanes(src), lanes(scale), lanes(offset), scale.GetSize(),   \
                            offset.GetSize(), src.GetSize(), config);                                             \
    }
#define NPUEMU_ENDS(Dst) const LocalTensor<Dst>&dst, const LocalTensor<T>&src
#define NPUEMU_TO_INT8() \
    typename T, bool isReuseSource = false, const AscendQuantConfig &config = ASCEND_QUANT_DEFAULT_CFG
#define NPUEMU_TO_ANY() typename dstT, typename T, bool isReuseSource = false
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, NPUEMU_TO_INT8, int8_t, config)
#if __NPU_ARCH__ == 3510
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, NPUEMU_TO_ANY, dstT, ASCEND_QUANT_DEFAULT_CFG)
#endif
#undef NPUEMU_TO_ANY
#undef NPUEMU_TO_INT8
#undef NPUEMU_ENDS
#undef NPUEMU_FORM

#define NPUEMU_DEQUANT                                                                                 \
    template <typename dstT, typename scaleT, DeQuantMode mode = DeQuantMode::DEQUANT_WITH_SINGLE_ROW> \
    void AscendDequant
#define NPUEMU_FORM(BUFFER, buffer, Scale)                                                                       \
    NPUEMU_DEQUANT(const LocalTensor<dstT>& dst, const LocalTensor<int32_t>& src, const Scale deqScale BUFFER(), \
                   DequantParams params) {                                                                       \
        using namespace npuemu::advanced;                                                                        \
        dequantise_rows(room(buffer), lanes(dst), lanes(src), tensor_or_scalar<scaleT>(deqScale), params, mode); \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, LocalTensor<scaleT>&)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, scaleT)
#undef NPUEMU_FORM

// These take a row's length from the scales.
#define NPUEMU_FORM(BUFFER, buffer, COUNT, count, ...)                                                        \
    NPUEMU_DEQUANT(const LocalTensor<dstT>& dst, const LocalTensor<int32_t>& src,                             \
                   const LocalTensor<scaleT>& deqScale BUFFER() COUNT()) {                                    \
        using namespace npuemu::advanced;                                                                     \
        const uint32_t length = deqScale.GetSize(), rows = length ? DivCeil(count, length) : 0;               \
        dequantise_rows(room(buffer), lanes(dst), lanes(src), lanes(deqScale), {rows, length, length}, mode); \
    }
NPUEMU_FOUR_FORMS(NPUEMU_FORM, src, )
#undef NPUEMU_FORM
#undef NPUEMU_DEQUANT

#define NPUEMU_FORM(BUFFER, buffer, offsets, ...)                                                       \
    template <typename In, typename Out, bool isTranspose>                                              \
    void AscendAntiQuant(const LocalTensor<Out>& dst, const LocalTensor<In>& src, __VA_ARGS__ BUFFER(), \
                         const uint32_t k, const AntiQuantShapeInfo& shapeInfo = {}) {                  \
        using namespace npuemu::advanced;                                                               \
        antiquantise(room(buffer), dst, src, scale, offsets, k, isTranspose, shapeInfo);                \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, lanes(offset), const LocalTensor<Out>& offset, const LocalTensor<Out>& scale)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, scalar(offset), const Out offset, const Out scale)
NPUEMU_FORM(NPUEMU_BUFFER, sharedTmpBuffer, Vector{}, const LocalTensor<Out>& scale)
NPUEMU_FORM(NPUEMU_BUFFER, sharedTmpBuffer, Vector{}, const Out scale)
#if __NPU_ARCH__ == 3510
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Vector{}, const LocalTensor<fp8_e8m0_t>& scale)
#endif
#undef NPUEMU_FORM

}  // namespace AscendC
