// Fixpipe and DataCopy: results out of L0C.
#pragma once

#include "npuemu/api/tensor.h"
#include "npuemu/matrix.h"

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };
enum class ReluMode { NO_RELU, NORMAL_RELU, SCALAR_RELU, VECTOR_RELU };
enum class ClipReluMode { NOCLIP_RELU, CLIP_RELU };

struct FixpipeConfig {
    CO2Layout format;
#if __NPU_ARCH__ == 3510
    bool isToUB;
    constexpr FixpipeConfig(CO2Layout layout, bool toUb = false, bool = false) : format(layout), isToUB(toUb) {}
#else
    constexpr FixpipeConfig(CO2Layout layout, bool = false, bool = false) : format(layout) {}
#endif
};

inline constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ}, CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR},
                               CFG_COLUMN_MAJOR = {CO2Layout::COLUMN_MAJOR};

struct FixpipeParamsV220 {
    FixpipeParamsV220() {}
    FixpipeParamsV220(uint16_t n, uint16_t m, uint16_t srcPitch, uint32_t dstPitch, bool relu)
        : nSize(n), mSize(m), srcStride(srcPitch), dstStride(dstPitch), reluEn(relu) {}
    FixpipeParamsV220(uint16_t n, uint16_t m, uint16_t srcPitch, uint32_t dstPitch, bool relu, QuantMode_t mode,
                      int64_t factor, uint16_t matrices, uint16_t srcMatrix, uint16_t dstMatrix, uint8_t unit,
                      bool split = false)
        : nSize(n),
          mSize(m),
          srcStride(srcPitch),
          dstStride(dstPitch),
          quantPre(mode),
          deqScalar(factor),
          ndNum(matrices),
          srcNdStride(srcMatrix),
          dstNdStride(dstMatrix),
          reluEn(relu),
          unitFlag(unit),
          isChannelSplit(split) {}

    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0;
    bool isChannelSplit = false;
};
using FixpipeParamsM300 = FixpipeParamsV220;
using FixpipeParamsM310 = FixpipeParamsV220;

struct Nz2NdParams {
    Nz2NdParams() {}
#if __NPU_ARCH__ == 3510
    Nz2NdParams(uint16_t matrices, uint16_t srcMatrix, uint32_t dstMatrix)
        : ndNum(matrices), srcNdStride(srcMatrix), dstNdStride(dstMatrix) {}

    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
#else
    Nz2NdParams(bool toRows, uint16_t matrices, uint16_t srcMatrix, uint16_t dstMatrix, uint16_t columns)
        : nz2ndEn(toRows), ndNum(matrices), srcNdStride(srcMatrix), dstNdStride(dstMatrix), originalNSize(columns) {}

    bool nz2ndEn = false;
    uint16_t ndNum = 1, srcNdStride = 0, dstNdStride = 0, originalNSize = 0;
#endif
};

struct Nz2DnParams {
    Nz2DnParams() {}
    Nz2DnParams(uint16_t matrices, uint16_t srcMatrix, uint32_t dstMatrix, uint16_t srcRow)
        : dnNum(matrices), srcNzMatrixStride(srcMatrix), dstDnMatrixStride(dstMatrix), srcNzC0Stride(srcRow) {}

    uint16_t dnNum = 1, srcNzMatrixStride = 0;
    uint32_t dstDnMatrixStride = 0;
    uint16_t srcNzC0Stride = 0;
};

template <CO2Layout format>
struct TransformParams {
    using PARAMS = std::conditional_t<format == CO2Layout::NZ, uint8_t,
                                      std::conditional_t<format == CO2Layout::ROW_MAJOR, Nz2NdParams, Nz2DnParams>>;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
    FixpipeParamsArch3510() {}
    FixpipeParamsArch3510(uint16_t n, uint16_t m, uint16_t srcPitch, uint32_t dstPitch)
        : nSize(n), mSize(m), srcStride(srcPitch), dstStride(dstPitch) {}

    ReluMode preReluMode = ReluMode::NO_RELU;
    ClipReluMode preClipReluMode = ClipReluMode::NOCLIP_RELU;
    uint64_t reluScalar = 0, vectorRelu = 0;
    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
    bool reluEn = false;
    uint8_t unitFlag = 0, dualDstCtl = 0;
    bool subBlockId = false;
    typename TransformParams<format>::PARAMS params = {};
    bool isChannelSplit = false;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsC310 : FixpipeParamsArch3510<format> {
    using FixpipeParamsArch3510<format>::FixpipeParamsArch3510;
};

struct DataCopyCO12DstParams {
    DataCopyCO12DstParams() {}
    DataCopyCO12DstParams(uint16_t n, uint16_t m, uint32_t dstPitch, uint16_t srcPitch, QuantMode_t mode, uint8_t relu,
                          bool split, bool toRows)
        : nSize(n),
          mSize(m),
          dstStride(dstPitch),
          srcStride(srcPitch),
          quantPre(mode),
          reluPre(relu),
          channelSplit(split),
          nz2ndEn(toRows) {}

    uint8_t sid = 0;
    uint16_t nSize = 0, mSize = 0;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    uint8_t unitFlag = 0, clipReluPre = 0, eltWiseOp = 0;
    QuantMode_t quantPre = NoQuant;
    uint8_t reluPre = 0;
    bool channelSplit = false, nz2ndEn = false;
};

}  // namespace AscendC

namespace npuemu {

// A3 counts the distance between two matrices of a batch in fractals, and A5 in rows.
constexpr int64_t kBatchRows = __NPU_ARCH__ == 3510 ? 1 : kFractalRows;

template <typename Params>
Drain drain_of(DType to, DType from, AscendC::CO2Layout format, const Params& shape) {
    return {to,
            from,
            static_cast<ResultLayout>(format),
            shape.mSize,
            shape.nSize,
            shape.srcStride,
            shape.dstStride,
            shape.quantPre,
            shape.reluEn,
            shape.isChannelSplit,
            shape.unitFlag};
}

// A5 takes these fields as they are, although its units for NZ and for a batch differ from A3's.
inline void fixpipe(const Operand& dst, const Operand& src, DType to, DType from, AscendC::FixpipeConfig config,
                    const AscendC::FixpipeParamsV220& shape, const Operand* factors) {
    Call call("Fixpipe");
    Drain drain = drain_of(to, from, config.format, shape);
#if __NPU_ARCH__ != 3510
    if (drain.layout == ResultLayout::Columns || dst.space() == Space::L1) drain.layout = ResultLayout::Fractals;
    if (drain.layout == ResultLayout::Fractals) drain.dst_pitch *= kBlockBytes / size_of(to);
#endif
    if (drain.layout == ResultLayout::Rows)
        drain.batch = {shape.ndNum, shape.srcNdStride * kBatchRows, shape.dstNdStride};
    fixpipe(dst, or_at_start("src", src, Space::L0C), drain, shape.deqScalar, factors);
}

#if __NPU_ARCH__ == 3510
template <AscendC::CO2Layout format>
void fixpipe(const Operand& dst, const Operand& src, DType to, DType from, AscendC::FixpipeConfig config,
             const AscendC::FixpipeParamsArch3510<format>& shape, const Operand* factors) {
    using namespace AscendC;
    Call call("Fixpipe");
    if (!on_cube()) return;
    if (dst.space() < Space::GM && config.isToUB != (dst.space() == Space::UB)) {
        fatal(Rule::UnsupportedOnTarget, "dst is in %s, so the FixpipeConfig must %s isToUB", name_of(dst.space()),
              config.isToUB ? "not set" : "set");
    }
    if (shape.preReluMode != ReluMode::NO_RELU || shape.preClipReluMode != ClipReluMode::NOCLIP_RELU)
        fault(Rule::UnsupportedOnTarget, "A5 ignores preReluMode and preClipReluMode. Use reluEn, or a vector core");
    Drain drain = drain_of(to, from, format, shape);
    drain.halving = shape.dualDstCtl;
    drain.sub_block = shape.subBlockId;
    if constexpr (format == CO2Layout::ROW_MAJOR) {
        drain.batch = {shape.params.ndNum, shape.params.srcNdStride, shape.params.dstNdStride};
    } else if constexpr (format == CO2Layout::COLUMN_MAJOR) {
        drain.batch = {shape.params.dnNum, shape.params.srcNzMatrixStride, shape.params.dstDnMatrixStride};
        drain.src_row_stride = shape.params.srcNzC0Stride;
    }
    fixpipe(config.isToUB ? or_at_start("dst", dst, Space::UB) : dst, or_at_start("src", src, Space::L0C), drain,
            shape.deqScalar, factors);
}
#endif

inline void copy_results(const Operand& dst, const Operand& src, DType to, DType from,
                         const AscendC::DataCopyCO12DstParams& shape) {
    Call call("DataCopy");
    if (on_cube() && (shape.reluPre > 1 || shape.clipReluPre != 0 || shape.eltWiseOp != 0))
        fault(Rule::UnsupportedOnTarget, "this chip has only the plain ReLU, and neither clipReluPre nor eltWiseOp");
    const int64_t pitch = shape.nz2ndEn ? shape.dstStride : int64_t{shape.dstStride} * kBlockBytes / size_of(to);
    copy_results(dst, or_at_start("src", src, Space::L0C),
                 {to, from, shape.nz2ndEn ? ResultLayout::Rows : ResultLayout::Fractals, shape.mSize, shape.nSize,
                  shape.srcStride, pitch, shape.quantPre, shape.reluPre != 0, shape.channelSplit, shape.unitFlag});
}

}  // namespace npuemu

namespace AscendC {

#define NPUEMU_RESULT_TYPES npuemu::dtype_of<PrimT<T>>(), npuemu::dtype_of<PrimT<U>>()
#define NPUEMU_FIXPIPE(Dst, Params)                                                                                \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>                                 \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const Params& shape) {                              \
        constexpr FixpipeConfig kConfig = config;                                                                  \
        npuemu::fixpipe(dst.operand_, src.operand_, NPUEMU_RESULT_TYPES, kConfig, shape, nullptr);                 \
    }                                                                                                              \
    template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR, typename S = uint64_t>          \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<S>& cbufWorkspace,                \
                 const Params& shape) {                                                                            \
        static_assert(std::is_same_v<PrimT<S>, uint64_t>, "cbufWorkspace holds uint64_t");                         \
        constexpr FixpipeConfig kConfig = config;                                                                  \
        npuemu::fixpipe(dst.operand_, src.operand_, NPUEMU_RESULT_TYPES, kConfig, shape, &cbufWorkspace.operand_); \
    }
NPUEMU_FIXPIPE(LocalTensor, FixpipeParamsV220)
NPUEMU_FIXPIPE(GlobalTensor, FixpipeParamsV220)
#if __NPU_ARCH__ == 3510
NPUEMU_FIXPIPE(LocalTensor, FixpipeParamsArch3510<config.format>)
NPUEMU_FIXPIPE(GlobalTensor, FixpipeParamsArch3510<config.format>)
#endif
#undef NPUEMU_FIXPIPE

template <typename T, typename U>
void DataCopy(const LocalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& shape) {
    npuemu::copy_results(dst.operand_, src.operand_, NPUEMU_RESULT_TYPES, shape);
}

template <typename T, typename U>
void DataCopy(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const DataCopyCO12DstParams& shape) {
    npuemu::copy_results(dst.operand_, src.operand_, NPUEMU_RESULT_TYPES, shape);
}
#undef NPUEMU_RESULT_TYPES

// A kernel that only clears the unit flags passes any tensor.
template <typename T, bool setRelu = false>
void SetFixPipeConfig(const LocalTensor<T>& preData, bool isUnitFlag = false) {
    using namespace npuemu;
    Call call("SetFixPipeConfig");
    const bool has_factors = !setRelu && preData.operand_.space() == Space::Fixpipe;
    set_factors(has_factors ? preData.operand_.aligned_to(128) : Operand{});
    if (isUnitFlag) clear_unit_flags();
}

// Neither chip has the ReLU that would read `reluPre`.
template <typename T>
void SetFixPipeConfig(const LocalTensor<T>&, const LocalTensor<T>& quantPre, bool isUnitFlag = false) {
    SetFixPipeConfig(quantPre, isUnitFlag);
}

inline void SetFixpipeNz2ndFlag(uint16_t ndNum, uint16_t srcNdStride,
                                std::conditional_t<__NPU_ARCH__ == 3510, uint32_t, uint16_t> dstNdStride) {
    auto& registers = npuemu::special_registers<npuemu::FixpipeRegisters>();
    registers.batch = {ndNum, srcNdStride * npuemu::kBatchRows, dstNdStride};
    registers.has_batch = true;
}

inline void SetFixpipePreQuantFlag(uint64_t config) {
    auto& registers = npuemu::special_registers<npuemu::FixpipeRegisters>();
    registers.factor = config;
    registers.has_factor = true;
}

inline void SetFixPipeClipRelu(uint64_t) {
    npuemu::Call call("SetFixPipeClipRelu");
    npuemu::fault(npuemu::Rule::UnsupportedOnTarget, "this chip's Fixpipe cannot clip. Use Mins on a vector core");
}

template <typename T>
void SetFixPipeAddr(const LocalTensor<T>&, uint16_t) {
    npuemu::Call call("SetFixPipeAddr");
    npuemu::fault(npuemu::Rule::UnsupportedOnTarget, "this chip's Fixpipe has no second operand. Use a vector core");
}

}  // namespace AscendC
