// DataCopy and DataCopyPad.
#pragma once

#include "npuemu/api/tensor.h"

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

}  // namespace AscendC

namespace npuemu {

// The pipe that carries a plain copy between two memories, and the kind of core that issues it.
struct Route {
    Pipe pipe;
    bool on_cube;
};

inline Route route(const Operand& dst, const Operand& src) {
    if (!dst.data || !src.data) fatal(Rule::Uninitialized, "an operand is a tensor that was never given memory");
    const auto global = [](Space space) { return space == Space::GM || space == Space::Host; };
    const Space to = dst.space(), from = src.space();
    if (global(from) && to == Space::UB) return {Pipe::MTE2, false};
    if (global(from) && to == Space::L1) return {Pipe::MTE2, true};
    if (from == Space::UB && global(to)) return {Pipe::MTE3, false};
    if (from == Space::UB && to == Space::UB) return {Pipe::V, false};
#if __NPU_ARCH__ == 3510 && ENABLE_CV_COMM_VIA_SSBUF
    if (from == Space::UB && to == Space::L1) return {Pipe::MTE3, false};
#else
    if (from == Space::UB && to == Space::L1) not_modelled("UB to L1 without -DENABLE_CV_COMM_VIA_SSBUF=true");
#endif
    not_modelled("a copy between these memories");
}

inline void copy_blocks(const Operand& dst, const Operand& src, int64_t bursts, int64_t blocks, int64_t src_gap,
                        int64_t dst_gap) {
    const Route path = route(dst, src);
    if (path.on_cube != on_cube()) return;
    require_range("blockCount", bursts, 0, 4095);
    move(path.pipe, dst, src, blocks * kBlockBytes,
         {{bursts, (blocks + dst_gap) * kBlockBytes, (blocks + src_gap) * kBlockBytes}});
}

inline void copy_bytes(const Operand& dst, const Operand& src, int64_t bytes) {
    if (bytes % kBlockBytes != 0) {
        fault(Rule::Misaligned, "%ld bytes are not a multiple of 32, and the card drops the last %ld. Use DataCopyPad",
              bytes, bytes % kBlockBytes);
    }
    copy_blocks(dst, src, 1, bytes / kBlockBytes, 0, 0);
}

inline void copy_to_nz(const Operand& dst, const Operand& src, int64_t width, const AscendC::Nd2NzParams& shape) {
    if (dst.space() != Space::L1) not_modelled("ND to NZ into UB");
    if (!on_cube()) return;
    require_range("ndNum", shape.ndNum, 0, 4095);
    require_range("nValue", shape.nValue, 0, 16384);
    const int64_t whole = shape.dValue * width / kBlockBytes, rest = shape.dValue * width % kBlockBytes;
    const Axis columns{whole, shape.dstNzC0Stride * kBlockBytes, kBlockBytes};
    const Axis rows{shape.nValue, shape.dstNzNStride * kBlockBytes, static_cast<int64_t>(shape.srcDValue) * width};
    const Axis matrices{shape.ndNum, shape.dstNzMatrixStride * width,
                        static_cast<int64_t>(shape.srcNdMatrixStride) * width};
    move(Pipe::MTE2, dst, src, kBlockBytes, {columns, rows, matrices});
    if (rest == 0) return;
    const Operand last = whole ? dst + whole * columns.dst_stride : dst;
    move(Pipe::MTE2, last, src + whole * kBlockBytes, rest, {rows, matrices});
    fill(Pipe::MTE2, last + rest, 0, 1, kBlockBytes - rest, {rows, matrices});
}

}  // namespace npuemu

namespace AscendC {

#define NPUEMU_DATA_COPY(Dst, Src)                                                                                     \
    template <typename T>                                                                                              \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const uint32_t count) {                                        \
        npuemu::Call call("DataCopy");                                                                                 \
        npuemu::copy_bytes(dst.operand_, src.operand_, int64_t{count} * sizeof(T));                                    \
    }                                                                                                                  \
    template <typename T>                                                                                              \
    void DataCopy(const Dst<T>& dst, const Src<T>& src, const DataCopyParams& shape) {                                 \
        npuemu::Call call("DataCopy");                                                                                 \
        npuemu::copy_blocks(dst.operand_, src.operand_, shape.blockCount, shape.blockLen, shape.srcGap, shape.dstGap); \
    }
NPUEMU_DATA_COPY(LocalTensor, GlobalTensor)
NPUEMU_DATA_COPY(GlobalTensor, LocalTensor)
NPUEMU_DATA_COPY(LocalTensor, LocalTensor)
#undef NPUEMU_DATA_COPY

template <typename T>
void DataCopy(const LocalTensor<T>& dst, const GlobalTensor<T>& src, const Nd2NzParams& shape) {
    npuemu::Call call("DataCopy");
    npuemu::copy_to_nz(dst.operand_, src.operand_, sizeof(T), shape);
}

// Each burst starts on a new block in UB. The gap is in blocks there, and in bytes in global memory.
template <typename T>
void DataCopyPad(const GlobalTensor<T>& dst, const LocalTensor<T>& src, const DataCopyExtParams& shape) {
    using namespace npuemu;
    Call call("DataCopyPad");
    if (on_cube()) return;
    require_space("src", src.operand_, Space::UB);
    require_range("blockCount", shape.blockCount, 0, 4095);
    const int64_t bytes = shape.blockLen;
    move(Pipe::MTE3, dst.operand_, src.operand_, bytes,
         {{shape.blockCount, bytes + shape.dstStride, round_up(bytes, kBlockBytes) + shape.srcStride * kBlockBytes}});
}

}  // namespace AscendC
