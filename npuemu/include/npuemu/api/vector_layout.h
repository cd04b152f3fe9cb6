// The basic vector calls that only rearrange elements.
#pragma once

#include "npuemu/api/vector_types.h"

namespace AscendC {

// Only the two strides of dst have an effect.
#define NPUEMU_DST_STRIDES(Name, BlockStride)                                                      \
    struct Name {                                                                                  \
        Name() {}                                                                                  \
        Name(BlockStride block, BlockStride repeat) : dstRepStride(repeat), dstBlkStride(block) {} \
        uint32_t blockNumber = 8;                                                                  \
        uint16_t dstRepStride = 8;                                                                 \
        BlockStride dstBlkStride = 1;                                                              \
        uint8_t src0BlkStride = 1, src1BlkStride = 1, src0RepStride = 8, src1RepStride = 8;        \
        bool repeatStrideMode = false, strideSizeMode = false;                                     \
    };
NPUEMU_DST_STRIDES(BrcbRepeatParams, uint16_t)
NPUEMU_DST_STRIDES(GatherRepeatParams, uint8_t)
#undef NPUEMU_DST_STRIDES

template <typename T>
void Brcb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint8_t repeatTime,
          const BrcbRepeatParams& repeatParams) {
    npuemu::vec::spread_to_blocks(NPUEMU_STRIDED(dst), npuemu::vec::lanes(src), repeatTime);
}

// ---- By offset ----

template <typename T>
void Gatherb(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& offset,
             const uint8_t repeatTime, const GatherRepeatParams& repeatParams) {
    using namespace npuemu::vec;
    gather_blocks(NPUEMU_STRIDED(dst), lanes(src), lanes(offset), repeatTime);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& srcOffset,
            const uint32_t srcBaseOffset, const uint32_t count) {
    using namespace npuemu::vec;
    gather_lanes(first_elements(count), lanes(dst), lanes(src), lanes(srcOffset), srcBaseOffset);
}

template <typename T>
void Gather(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& srcOffset,
            const uint32_t srcBaseOffset, npuemu::vec::LaneMask mask, const uint8_t repeatTime,
            const uint16_t dstRepStride) {
    using namespace npuemu::vec;
    gather_lanes({mask, repeatTime}, lanes(dst, 1, dstRepStride), lanes(src), lanes(srcOffset), srcBaseOffset);
}

template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& dstOffset,
             const uint32_t dstBaseAddr, const uint32_t count) {
    using namespace npuemu::vec;
    scatter_lanes(first_elements(count), lanes(dst), lanes(src), lanes(dstOffset), dstBaseAddr);
}

template <typename T>
void Scatter(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint32_t>& dstOffset,
             const uint32_t dstBaseAddr, npuemu::vec::LaneMask mask, const uint8_t repeatTime,
             const uint8_t srcRepStride) {
    using namespace npuemu::vec;
    scatter_lanes({mask, repeatTime}, lanes(dst), lanes(src, 1, srcRepStride), lanes(dstOffset), dstBaseAddr);
}

template <typename T>
void BilinearInterpolation(const LocalTensor<T>& dst, const LocalTensor<T>& src0,
                           const LocalTensor<uint32_t>& src0Offset, const LocalTensor<T>& src1,
                           npuemu::vec::LaneMask mask, uint8_t hRepeat, bool repeatMode, uint16_t dstBlkStride,
                           uint16_t vROffset, uint8_t vRepeat, const LocalTensor<uint8_t>& /* sharedTmpBuffer */) {
    using namespace npuemu::vec;
    interpolate({mask, vRepeat}, lanes(dst, dstBlkStride), lanes(src0), lanes(src0Offset), lanes(src1), hRepeat,
                repeatMode, vROffset);
}

// ---- Transposes ----

// clang-format off
enum class TransposeType : uint8_t {
    TRANSPOSE_TYPE_NONE, TRANSPOSE_NZ2ND_0213, TRANSPOSE_NZ2NZ_0213, TRANSPOSE_NZ2NZ_012_WITH_N,
    TRANSPOSE_NZ2ND_012_WITH_N, TRANSPOSE_NZ2ND_012_WITHOUT_N, TRANSPOSE_NZ2NZ_012_WITHOUT_N, TRANSPOSE_ND2ND_ONLY,
    TRANSPOSE_ND_UB_GM, TRANSPOSE_GRAD_ND_UB_GM, TRANSPOSE_ND2ND_B16, TRANSPOSE_NCHW2NHWC, TRANSPOSE_NHWC2NCHW,
#if __NPU_ARCH__ == 3510
    TRANSPOSE_ND2ND_021, TRANSPOSE_ND2ND_102, TRANSPOSE_ND2ND_210, TRANSPOSE_ND2NZ_WITH_INTLV,
#endif
};
// clang-format on

struct TransposeParamsExt {
    constexpr TransposeParamsExt() = default;
    constexpr TransposeParamsExt(uint16_t n, uint16_t c, uint16_t h, uint16_t w, TransposeType type)
        : nSize(n), cSize(c), hSize(h), wSize(w), transposeType(type) {}

    uint16_t nSize = 0, cSize = 0, hSize = 0, wSize = 0;
    TransposeType transposeType = TransposeType::TRANSPOSE_ND2ND_B16;
};

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src) {
    npuemu::vec::transpose_square(npuemu::vec::lanes(dst), npuemu::vec::lanes(src));
}

template <typename T>
void Transpose(const LocalTensor<T>& dst, const LocalTensor<T>& src, const LocalTensor<uint8_t>& sharedTmpBuffer,
               const TransposeParamsExt& params) {
    using namespace npuemu::vec;
    const npuemu::Call call("Transpose");
    switch (params.transposeType) {
        case TransposeType::TRANSPOSE_TYPE_NONE: return;
        case TransposeType::TRANSPOSE_ND2ND_B16:
            npuemu::require_range("hSize", params.hSize, 16, 16);
            npuemu::require_range("wSize", params.wSize, 16, 16);
            return Transpose(dst, src);
        case TransposeType::TRANSPOSE_NCHW2NHWC:
        case TransposeType::TRANSPOSE_NHWC2NCHW:
            return transpose_channels(lanes(dst), lanes(src), lanes(sharedTmpBuffer), params.nSize, params.cSize,
                                      int64_t{params.hSize} * params.wSize,
                                      params.transposeType == TransposeType::TRANSPOSE_NCHW2NHWC);
        default: refuse("Transpose", "Its transposeType must be ND2ND_B16, NCHW2NHWC or NHWC2NCHW");
    }
}

constexpr int32_t NCHW_CONV_ADDR_LIST_SIZE = npuemu::vec::kListedBlocks;

struct TransDataTo5HDParams {
    constexpr TransDataTo5HDParams() = default;
    constexpr TransDataTo5HDParams(bool dstHigh, bool srcHigh, uint8_t repeats, uint16_t dstRepeat, uint16_t srcRepeat)
        : dstHighHalf(dstHigh),
          srcHighHalf(srcHigh),
          repeatTimes(repeats),
          dstRepStride(dstRepeat),
          srcRepStride(srcRepeat) {}

    bool dstHighHalf = false, srcHighHalf = false;
    uint8_t repeatTimes = 1;
    uint16_t dstRepStride = 0, srcRepStride = 0;
};

#define NPUEMU_TO_5HD(...)                                                                                        \
    using namespace npuemu::vec;                                                                                  \
    const npuemu::Call call("TransDataTo5HD");                                                                    \
    BlockList to{{}, params.dstRepStride, params.dstHighHalf}, from{{}, params.srcRepStride, params.srcHighHalf}; \
    __VA_ARGS__;                                                                                                  \
    transpose_blocks(npuemu::dtype_of<ElementOf<T>>(), to, from, params.repeatTimes)

template <typename T>
void TransDataTo5HD(const LocalTensor<T> (&dstList)[NCHW_CONV_ADDR_LIST_SIZE],
                    const LocalTensor<T> (&srcList)[NCHW_CONV_ADDR_LIST_SIZE], const TransDataTo5HDParams& params) {
    NPUEMU_TO_5HD(for (int block = 0; block < kListedBlocks; ++block) {
        to.blocks[block] = dstList[block].operand_;
        from.blocks[block] = srcList[block].operand_;
    });
}

template <typename T>
void TransDataTo5HD(uint64_t dstList[], uint64_t srcList[], const TransDataTo5HDParams& params) {
    NPUEMU_TO_5HD(list_addresses(to, dstList), list_addresses(from, srcList));
}

template <typename T>
void TransDataTo5HD(const LocalTensor<uint64_t>& dst, const LocalTensor<uint64_t>& src,
                    const TransDataTo5HDParams& params) {
    NPUEMU_TO_5HD(list_addresses(to, lanes(dst)), list_addresses(from, lanes(src)));
}
#undef NPUEMU_TO_5HD

// ---- Interleaving ----

#if __NPU_ARCH__ == 3510
#define NPUEMU_WEAVE(Name, apart)                                                                 \
    template <typename T>                                                                         \
    void Name(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src0, \
              const LocalTensor<T>& src1, const int32_t count) {                                  \
        using namespace npuemu::vec;                                                              \
        weave(#Name, apart, lanes(dst0), lanes(dst1), lanes(src0), lanes(src1), count);           \
    }
NPUEMU_WEAVE(Interleave, false)
NPUEMU_WEAVE(DeInterleave, true)
#undef NPUEMU_WEAVE

template <typename T>
void DeInterleave(const LocalTensor<T>& dst0, const LocalTensor<T>& dst1, const LocalTensor<T>& src,
                  const int32_t srcCount) {
    using namespace npuemu::vec;
    weave("DeInterleave", true, lanes(dst0), lanes(dst1), lanes(src), {}, srcCount);
}
#endif

template <typename T>
void VectorPadding(const LocalTensor<T>&, const LocalTensor<T>&, const uint8_t, const bool, const uint32_t) {
    npuemu::vec::refuse("VectorPadding", "Use Gather with offsets that repeat the edge");
}

template <typename T, bool isSetMask = true>
void VectorPadding(const LocalTensor<T>& dst, const LocalTensor<T>& src, const uint8_t padMode, const bool padSide,
                   npuemu::vec::LaneMask, const uint8_t, const UnaryRepeatParams&) {
    VectorPadding(dst, src, padMode, padSide, 0);
}

}  // namespace AscendC
