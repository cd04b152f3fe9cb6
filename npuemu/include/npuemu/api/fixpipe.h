// Fixpipe: results out of L0C.
#pragma once

#include "npuemu/api/tensor.h"

enum QuantMode_t { NoQuant, F322F16, F322BF16 };

namespace AscendC {

enum class CO2Layout : uint8_t { NZ, ROW_MAJOR, COLUMN_MAJOR };

struct FixpipeConfig {
    constexpr FixpipeConfig(CO2Layout layout, bool toUb = false) : format(layout), isToUB(toUb) {}
    CO2Layout format;
    bool isToUB;
};

constexpr FixpipeConfig CFG_NZ = {CO2Layout::NZ}, CFG_ROW_MAJOR = {CO2Layout::ROW_MAJOR};

struct Nz2NdParams {
    uint16_t ndNum = 1, srcNdStride = 0;
    uint32_t dstNdStride = 0;
};

template <CO2Layout format = CO2Layout::ROW_MAJOR>
struct FixpipeParamsArch3510 {
    FixpipeParamsArch3510() {}
    FixpipeParamsArch3510(uint16_t n, uint16_t m, uint16_t srcPitch, uint32_t dstPitch)
        : nSize(n), mSize(m), srcStride(srcPitch), dstStride(dstPitch) {}

    uint16_t nSize = 0, mSize = 0, srcStride = 0;
    uint32_t dstStride = 0;
    QuantMode_t quantPre = NoQuant;
    bool reluEn = false;
    uint8_t unitFlag = 0, dualDstCtl = 0;
    bool subBlockId = false;
    Nz2NdParams params;
};

}  // namespace AscendC

namespace npuemu {

// Writes `rows` by `columns` results, from (`row`, `column`) on, as a row-major matrix.
template <typename Params>
void drain_rows(const Operand& dst, const Operand& src, const Params& shape, int64_t row, int64_t rows, int64_t column,
                int64_t columns) {
    constexpr int64_t kWidth = 4, kRun = kFractalRows * kWidth;
    const int64_t whole = columns / kFractalRows, src_pitch = shape.srcStride * kRun;
    Operand first = src;
    first.data += row * kRun + column / kFractalRows * src_pitch;
    const Axis down{rows, shape.dstStride * kWidth, kRun};
    const Axis matrices{shape.params.ndNum, shape.params.dstNdStride * kWidth, shape.params.srcNdStride * kRun};
    move(Pipe::FIX, dst, first, kRun, {{whole, kRun, src_pitch}, down, matrices});
    move(Pipe::FIX, dst + whole * kRun, first + whole * src_pitch, columns % kFractalRows * kWidth, {down, matrices});
}

template <typename T, typename U, AscendC::CO2Layout format>
void drain(const Operand& dst, const Operand& src, const AscendC::FixpipeParamsArch3510<format>& shape, bool to_ub) {
    Call call("Fixpipe");
    if (!on_cube()) return;
    require_space("src", src, Space::L0C);
    if (format != AscendC::CO2Layout::ROW_MAJOR) not_modelled("a layout other than ROW_MAJOR");
    if (!is_one_of<T, U> || shape.quantPre != NoQuant || shape.reluEn) not_modelled("conversion and ReLU");
    if (shape.unitFlag != 0) not_modelled("unitFlag");
    const int64_t m = shape.mSize, n = shape.nSize;
    require_range("nSize", n, 0, 4095);
    if (dst.space() == Space::L1) not_modelled("a destination in L1");
    if (dst.space() != Space::UB) return drain_rows(dst, src, shape, 0, m, 0, n);

    if (!to_ub) fatal(Rule::UnsupportedOnTarget, "dst is in UB, so the FixpipeConfig must set isToUB");
    require_multiple("nSize in bytes", n * sizeof(T), kBlockBytes);
    require_range("dualDstCtl", shape.dualDstCtl, 0, 2);
    if (shape.dualDstCtl == 0) return drain_rows(in_vector_core(dst, shape.subBlockId), src, shape, 0, m, 0, n);
    const bool by_rows = shape.dualDstCtl == 1;
    require_multiple(by_rows ? "mSize" : "nSize", by_rows ? m : n, by_rows ? 2 : 32);
    for (uint32_t side = 0; side < 2; ++side) {
        if (by_rows) drain_rows(in_vector_core(dst, side), src, shape, side * m / 2, m / 2, 0, n);
        if (!by_rows) drain_rows(in_vector_core(dst, side), src, shape, 0, m, side * n / 2, n / 2);
    }
}

}  // namespace npuemu

#if __NPU_ARCH__ == 3510
namespace AscendC {

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
void Fixpipe(const LocalTensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsArch3510<config.format>& shape) {
    npuemu::drain<T, U>(dst.operand_, src.operand_, shape, config.isToUB);
}

template <typename T, typename U, const FixpipeConfig& config = CFG_ROW_MAJOR>
void Fixpipe(const GlobalTensor<T>& dst, const LocalTensor<U>& src, const FixpipeParamsArch3510<config.format>& shape) {
    npuemu::drain<T, U>(dst.operand_, src.operand_, shape, config.isToUB);
}

}  // namespace AscendC
#endif
