// Broadcasts, padding and transpositions. A kernel that uses the Transpose here names its tiling, or its type.
// Provides: Broadcast BroadCast BroadcastTiling GetBroadcastTilingInfo Pad PadParams UnPad UnPadParams TransposeType
//   ConfusionTranspose ConfusionTransposeTiling TransData TransDataConfig TransDataParams
#pragma once

#include "npuemu/advanced/configs.h"
#include "npuemu/advanced/forms.h"
#include "npuemu/advanced/operations.h"
#include "npuemu/advanced/tiling_data.h"
#include "npuemu/api/vector_layout.h"

namespace AscendC {

#define NPUEMU_FORM(BUFFER, buffer, Name)                                                         \
    template <typename T, int32_t dim, int32_t axis, bool isReuseSource = false>                  \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t dstShape[dim], \
              const uint32_t srcShape[dim] BUFFER()) {                                            \
        using namespace npuemu::advanced;                                                         \
        broadcast_to(#Name, room(buffer), lanes(dst), lanes(src), dim, dstShape, srcShape, axis); \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Broadcast)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, BroadCast)
#undef NPUEMU_FORM

struct BroadcastTiling {
    uint32_t oriRank, rank, dstSize, srcSize, loopNum = 0;
    uint32_t oriSrcShape[9], oriDstShape[9], dstShape[9], dstStride[9], srcStride[10];
};

#if __NPU_ARCH__ == 3510
template <typename T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr>
void GetBroadcastTilingInfo(uint32_t rank, const uint32_t* dstShape, const uint32_t* srcShape, bool srcInnerPad,
                            BroadcastTiling& tiling) {
    npuemu::Call call("GetBroadcastTilingInfo");
    npuemu::require_range("rank", rank, constRank > 0 ? constRank : 1, constRank > 0 ? constRank : 9);
    npuemu::require_range("srcInnerPad", srcInnerPad, false, false);
    tiling = {};
    tiling.oriRank = tiling.rank = rank < 9 ? rank : 9;
    tiling.dstSize = tiling.srcSize = 1;
    for (int axis = tiling.rank - 1; axis >= 0; --axis) {
        tiling.dstStride[axis] = tiling.dstSize;
        tiling.srcStride[axis] = srcShape[axis] == dstShape[axis] ? tiling.srcSize : 0;
        tiling.dstSize *= tiling.oriDstShape[axis] = tiling.dstShape[axis] = dstShape[axis];
        tiling.srcSize *= tiling.oriSrcShape[axis] = srcShape[axis];
    }
}

template <typename T, int constRank = -1, uint32_t* constDstShape = nullptr, uint32_t* constSrcShape = nullptr,
          bool constSrcInnerPad = false>
void Broadcast(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint32_t* /* dstShape */,
               const uint32_t* /* srcShape */, BroadcastTiling* tiling) {
    using namespace npuemu::advanced;
    broadcast_to("Broadcast", {}, lanes(dst), lanes(src), tiling->oriRank, tiling->oriDstShape, tiling->oriSrcShape,
                 -1);
}
#endif

struct PadParams {
    PadParams() {}
    PadParams(uint16_t left, uint16_t right, int32_t value) : leftPad(left), rightPad(right), padValue(value) {}

    uint16_t leftPad = 0, rightPad = 0;
    int32_t padValue = 0;
};

struct UnPadParams {
    UnPadParams() {}
    UnPadParams(uint16_t left, uint16_t right) : leftPad(left), rightPad(right) {}

    uint16_t leftPad = 0, rightPad = 0;
};

template <typename T, typename U>
struct TransDataParams {
    T srcLayout;
    U dstLayout;
};

#define NPUEMU_FORM(BUFFER, buffer, ...)                                                                              \
    template <typename T>                                                                                             \
    void Pad(const LocalTensor<T>& dst, const LocalTensor<T>& src, PadParams& params BUFFER(), PadTiling& tiling) {   \
        using namespace npuemu::advanced;                                                                             \
        pad_rows(room(buffer), lanes(dst), lanes(src), {tiling.srcHeight, tiling.srcWidth, tiling.srcOriWidth},       \
                 params.leftPad, params.rightPad, scalar(static_cast<T>(params.padValue)));                           \
    }                                                                                                                 \
    template <typename T>                                                                                             \
    void UnPad(const LocalTensor<T>& dst, const LocalTensor<T>& src, UnPadParams& params BUFFER(),                    \
               UnPadTiling& tiling) {                                                                                 \
        using namespace npuemu::advanced;                                                                             \
        static_cast<void>(buffer);                                                                                    \
        trim_rows(lanes(dst), lanes(src), tiling.srcHeight, tiling.srcWidth, params.rightPad);                        \
    }                                                                                                                 \
    template <const TransDataConfig& config, typename T, typename U, typename S>                                      \
    void TransData(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(),                                     \
                   const TransDataParams<U, S>& params) {                                                             \
        using namespace npuemu::advanced;                                                                             \
        constexpr bool back = config.dstFormat == DataFormat::NCDHW;                                                  \
        constexpr DataFormat tiled = back ? config.srcFormat : config.dstFormat;                                      \
        static_assert((back || config.srcFormat == DataFormat::NCDHW) &&                                              \
                          (tiled == DataFormat::NDC1HWC0 || tiled == DataFormat::FRACTAL_Z_3D),                       \
                      "TransData goes between NCDHW and either NDC1HWC0 or FRACTAL_Z_3D");                            \
        const auto shape = Std::get<back>(Std::make_tuple(params.srcLayout.GetShape(), params.dstLayout.GetShape())); \
        const int64_t batch = Std::get<0>(shape), channels = Std::get<1>(shape), depth = Std::get<2>(shape);          \
        const int64_t height = Std::get<3>(shape), width = Std::get<4>(shape);                                        \
        tile_channels(room(buffer), lanes(dst), lanes(src), {batch, channels, depth, height * width},                 \
                      tiled == DataFormat::FRACTAL_Z_3D, back);                                                       \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, )
#undef NPUEMU_FORM

#define NPUEMU_FORM(BUFFER, buffer, Name)                                                                    \
    template <typename T>                                                                                    \
    void Name(const LocalTensor<T>& dst, const LocalTensor<T>& src BUFFER(), TransposeType type,             \
              ConfusionTransposeTiling& tiling) {                                                            \
        using namespace npuemu::advanced;                                                                    \
        transpose(#Name, room(buffer), lanes(dst), lanes(src), static_cast<int>(type),                       \
                  {tiling.param0, tiling.param1, tiling.param2, tiling.param3, tiling.param4, tiling.param5, \
                   tiling.param6, tiling.param7});                                                           \
    }
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, Transpose)
NPUEMU_BOTH_ROOMS(NPUEMU_FORM, ConfusionTranspose)
#undef NPUEMU_FORM

}  // namespace AscendC
