// The parameter structures of DataCopy and DataCopyPad.
#pragma once

#include "npuemu/dialect.h"

enum pad_t { PAD_NONE, PAD_MODE1, PAD_MODE2, PAD_MODE3, PAD_MODE4, PAD_MODE5, PAD_MODE6, PAD_MODE7, PAD_MODE8 };

namespace AscendC {

struct DataCopyParams {
    DataCopyParams() {}
    DataCopyParams(uint16_t count, uint16_t length, uint16_t srcGapIn, uint16_t dstGapIn)
        : blockCount(count), blockLen(length), srcGap(srcGapIn), dstGap(dstGapIn) {}

    uint16_t blockCount = 1, blockLen = 0;
    union {
        uint16_t srcGap = 0, srcStride;
    };
    union {
        uint16_t dstGap = 0, dstStride;
    };
};

struct DataCopyExtParams {
    using Stride = std::conditional_t<__NPU_ARCH__ == 3510, int64_t, uint32_t>;

    DataCopyExtParams() {}
    DataCopyExtParams(uint16_t count, uint32_t length, Stride srcGap, Stride dstGap, uint32_t reserved)
        : blockCount(count), blockLen(length), srcStride(srcGap), dstStride(dstGap), rsv(reserved) {}

    uint16_t blockCount = 1;
    uint32_t blockLen = 0;
    Stride srcStride = 0, dstStride = 0;
    uint32_t rsv = 0;
};

struct Nd2NzParams {
    using Size = std::conditional_t<__NPU_ARCH__ == 3510, uint32_t, uint16_t>;
    using Stride = std::conditional_t<__NPU_ARCH__ == 3510, uint64_t, uint16_t>;

    Nd2NzParams() {}
    Nd2NzParams(uint16_t matrices, uint16_t rows, Size columns, Stride srcMatrix, Stride srcRow, uint16_t dstColumn,
                uint16_t dstRow, Size dstMatrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrix),
          srcDValue(srcRow),
          dstNzC0Stride(dstColumn),
          dstNzNStride(dstRow),
          dstNzMatrixStride(dstMatrix) {}

    uint16_t ndNum = 0, nValue = 0;
    Size dValue = 0;
    Stride srcNdMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    Size dstNzMatrixStride = 0;
};

struct Dn2NzParams {
    Dn2NzParams() {}
    Dn2NzParams(uint16_t matrices, uint16_t columns, uint32_t rows, uint64_t srcMatrix, uint64_t srcRow,
                uint16_t dstColumn, uint16_t dstRow, uint32_t dstMatrix)
        : dnNum(matrices),
          nValue(columns),
          dValue(rows),
          srcDnMatrixStride(srcMatrix),
          srcDValue(srcRow),
          dstNzC0Stride(dstColumn),
          dstNzNStride(dstRow),
          dstNzMatrixStride(dstMatrix) {}

    uint16_t dnNum = 0, nValue = 0;
    uint32_t dValue = 0;
    uint64_t srcDnMatrixStride = 0, srcDValue = 0;
    uint16_t dstNzC0Stride = 0, dstNzNStride = 0;
    uint32_t dstNzMatrixStride = 0;
};

struct Nz2NdParamsFull {
    Nz2NdParamsFull() {}
    Nz2NdParamsFull(uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t srcMatrix, uint16_t srcColumn,
                    uint16_t dstRow, uint16_t dstMatrix)
        : ndNum(matrices),
          nValue(rows),
          dValue(columns),
          srcNdMatrixStride(srcMatrix),
          srcNStride(srcColumn),
          dstDStride(dstRow),
          dstNdMatrixStride(dstMatrix) {}

    uint16_t ndNum = 1, nValue = 0, dValue = 0;
    uint16_t srcNdMatrixStride = 1, srcNStride = 0, dstDStride = 0, dstNdMatrixStride = 1;
};

enum class PaddingMode : uint8_t { Normal, Compact };

template <typename T>
struct DataCopyPadExtParams {
    DataCopyPadExtParams() {}
    DataCopyPadExtParams(bool pad, uint8_t left, uint8_t right, T value)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(value) {}

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    T paddingValue = {};
};

struct DataCopyPadParams {
    DataCopyPadParams() {}
    DataCopyPadParams(bool pad, uint8_t left, uint8_t right, uint64_t bits)
        : isPad(pad), leftPadding(left), rightPadding(right), paddingValue(bits) {}

    bool isPad = false;
    uint8_t leftPadding = 0, rightPadding = 0;
    uint64_t paddingValue = 0;
};

struct SliceInfo {
    SliceInfo() {}
    SliceInfo(uint32_t first, uint32_t last, uint32_t gap, uint32_t blocks, uint32_t extent = 0)
        : startIndex(first), endIndex(last), stride(gap), burstLen(blocks), shapeValue(extent) {}

    uint32_t startIndex = 0, endIndex = 31, stride = 0, burstLen = 32, shapeValue = 0;
};

enum class BlockMode : uint8_t {
    BLOCK_MODE_NORMAL,
    BLOCK_MODE_MATRIX,
    BLOCK_MODE_VECTOR,
    BLOCK_MODE_SMALL_CHANNEL,
    BLOCK_MODE_DEPTHWISE
};
enum class DeqScale : uint8_t { DEQ_NONE, DEQ, VDEQ, DEQ8, VDEQ8, DEQ16, VDEQ16 };

struct DataCopyEnhancedParams {
    DataCopyEnhancedParams() {}
    DataCopyEnhancedParams(BlockMode mode, DeqScale scale, uint64_t value, uint8_t store, bool relu, pad_t pad,
                           uint64_t padBits)
        : blockMode(mode),
          deqScale(scale),
          deqValue(value),
          sidStoreMode(store),
          isRelu(relu),
          padMode(pad),
          padValue(padBits) {}

    BlockMode blockMode = BlockMode::BLOCK_MODE_NORMAL;
    DeqScale deqScale = DeqScale::DEQ_NONE;
    uint64_t deqValue = 0;
    uint8_t sidStoreMode = 0;
    bool isRelu = false;
    pad_t padMode = PAD_NONE;
    uint64_t padValue = 0, deqTensorAddr = 0;
};

enum class DataCopyMVType : uint8_t { UB_TO_OUT, OUT_TO_UB };

struct LoopModeParams {
    LoopModeParams() {}
    LoopModeParams(uint32_t inner, uint32_t outer, uint64_t innerSrc, uint64_t innerDst, uint64_t outerSrc,
                   uint64_t outerDst)
        : loop1Size(inner),
          loop2Size(outer),
          loop1SrcStride(innerSrc),
          loop1DstStride(innerDst),
          loop2SrcStride(outerSrc),
          loop2DstStride(outerDst) {}

    uint32_t loop1Size = 0, loop2Size = 0;
    uint64_t loop1SrcStride = 0, loop1DstStride = 0, loop2SrcStride = 0, loop2DstStride = 0;
};

struct NdDmaConfig {
    static constexpr uint16_t unsetPad = 0xffff;
    bool isNearestValueMode = false;
    uint16_t loopLpSize = unsetPad, loopRpSize = unsetPad;
    bool ascOptimize = false;
};
using MultiCopyConfig = NdDmaConfig;
inline constexpr NdDmaConfig kDefaultNdDmaConfig, kDefaultMultiCopyConfig;

template <uint8_t dim>
struct MultiCopyLoopInfo {
    static_assert(1 <= dim && dim <= 5, "NDDMA takes one to five dimensions");
    uint64_t loopSrcStride[dim] = {};
    uint32_t loopDstStride[dim] = {}, loopSize[dim] = {};
    uint8_t loopLpSize[dim] = {}, loopRpSize[dim] = {};
};
template <uint8_t dim>
using NdDmaLoopInfo = MultiCopyLoopInfo<dim>;

template <typename T, uint8_t dim>
struct MultiCopyParams {
    MultiCopyLoopInfo<dim> loopInfo;
    T constantValue;
};
template <typename T, uint8_t dim>
using NdDmaParams = MultiCopyParams<T, dim>;

}  // namespace AscendC
