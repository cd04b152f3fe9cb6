// Names from the inside of the vendor's basic API, which production kernels and Catlass use all the same.
//
// Provides: SetSyncBaseAddr WaitEvent NotifyEvent GetffstMsg SetFixPipeConfigImpl Load3DSetFMatrixCal
//   Load3DSetPaddingCal SizeOfBits is_one_of is_one_of_v IsSame DEFAULT_C0_SIZE ONE_BLOCK_SIZE VECTOR_REG_WIDTH
//   mx_fp8_e4m3_t mx_fp8_e5m2_t FixpipeParams QuantParams PRELOAD OpSystemRunCfg
#pragma once

#include "npuemu/api/basic.h"

// A hint to the instruction cache.
#define PRELOAD(length) static_cast<void>(length)

// Where global memory is seen again without L2. A kernel defines the variable, and hints do not move addresses here.
struct OpSystemRunCfg {
    uint64_t l2Cacheoffset;
};

namespace AscendC {

constexpr int32_t DEFAULT_C0_SIZE = npuemu::kBlockBytes;

#if __NPU_ARCH__ == 3510
constexpr uint32_t ONE_BLOCK_SIZE = npuemu::kBlockBytes, VECTOR_REG_WIDTH = npuemu::kVectorBytes;

using mx_fp8_e4m3_t = npuemu::Scaled<npuemu::DType::E4M3>;
using mx_fp8_e5m2_t = npuemu::Scaled<npuemu::DType::E5M2>;
#endif

template <typename T>
struct SizeOfBits {
    static constexpr uint32_t value = npuemu::kElementBits<T>;
};

namespace Std {

template <typename T, typename U>
struct IsSame : std::is_same<T, U> {};
template <typename T, typename... Choices>
struct is_one_of : std::disjunction<std::is_same<T, Choices>...> {};
template <typename T, typename... Choices>
constexpr bool is_one_of_v = is_one_of<T, Choices...>::value;

}  // namespace Std

// ---- Flags between cores ----

// The emulator's counters need no address.
inline void SetSyncBaseAddr(uint64_t) {}

inline uint16_t GetffstMsg(uint16_t mode, uint16_t flagId) { return 1 | (mode & 3) << 4 | (flagId & 15) << 8; }

#if __NPU_ARCH__ == 3510
template <pipe_t pipe, uint8_t mode = 2>
void NotifyEvent(uint16_t flagId) {
    CrossCoreSetFlag<mode, pipe>(flagId);
}

template <pipe_t pipe = PIPE_S, uint8_t mode = 0>
void WaitEvent(uint16_t flagId) {
    CrossCoreWaitFlag<mode, pipe>(flagId);
}
#else
template <pipe_t pipe>
void NotifyEvent(uint16_t flagId) {
    CrossCoreSetFlag<2, pipe>(flagId);
}

template <pipe_t pipe = PIPE_S>
void WaitEvent(uint16_t flagId) {
    CrossCoreWaitFlag<0, pipe>(flagId);
}
#endif

// ---- The cube's registers ----

inline void Load3DSetFMatrixCal(uint16_t l1H, uint16_t l1W, const uint8_t padList[4]) {
    SetFmatrix(l1H, l1W, padList, FmatrixMode::FMATRIX_LEFT);
}

template <typename T>
void Load3DSetPaddingCal(const T padValue) {
    SetLoadDataPaddingValue(padValue);
}

template <typename T, bool setRelu = false>
void SetFixPipeConfigImpl(const LocalTensor<T>& pre, bool isUnitFlag = false) {
    SetFixPipeConfig<T, setRelu>(pre, isUnitFlag);
}

template <typename T>
void SetFixPipeConfigImpl(const LocalTensor<T>& reluPre, const LocalTensor<T>& quantPre, bool isUnitFlag = false) {
    SetFixPipeConfig(reluPre, quantPre, isUnitFlag);
}

// ---- Fixpipe as the first chips had it: bursts of 16 columns, with gaps between them ----

struct QuantParams {
    QuantParams() {}
    QuantParams(QuantMode_t mode, uint64_t factor = 0) : quantPre(mode), deqScalar(factor) {}

    QuantMode_t quantPre = NoQuant;
    uint64_t deqScalar = 0;
};

template <typename T = int32_t>
struct FixpipeParams {
    FixpipeParams() {}
    FixpipeParams(uint16_t count, uint16_t length, uint16_t srcGap, uint32_t dstGap)
        : cburstNum(count), burstLen(length), dstStride(dstGap), srcStride(srcGap) {}

    uint16_t cburstNum = 1, burstLen = 1;
    uint32_t dstStride = 0;
    uint16_t srcStride = 0;
    QuantParams quantParams;
    bool reluEn = false;
    Nz2NdParams nz2ndParams;
    uint8_t unitFlag = 0;
};

}  // namespace AscendC

#if __NPU_ARCH__ == 2201
namespace npuemu {

template <typename To, typename From, typename Params>
void fixpipe_in_bursts(const Operand& dst, const Operand& src, const Params& old, const Operand* factors) {
    const AscendC::Nz2NdParams& to_rows = old.nz2ndParams;
    const uint16_t rows = old.burstLen * kBlockBytes / (kFractalRows * sizeof(From));
    const AscendC::FixpipeParamsV220 shape(
        to_rows.nz2ndEn ? to_rows.originalNSize : old.cburstNum * kFractalRows, rows,
        old.srcStride * kFractalRows + round_up(rows, kFractalRows),
        old.dstStride + (to_rows.nz2ndEn ? 0 : old.burstLen * sizeof(To) / sizeof(From)), old.reluEn,
        old.quantParams.quantPre, old.quantParams.deqScalar, to_rows.ndNum, to_rows.srcNdStride, to_rows.dstNdStride,
        old.unitFlag);
    fixpipe(dst, src, dtype_of<To>(), dtype_of<From>(), to_rows.nz2ndEn ? AscendC::CFG_ROW_MAJOR : AscendC::CFG_NZ,
            shape, factors);
}

}  // namespace npuemu

namespace AscendC {

#define NPUEMU_FIXPIPE(Dst)                                                                                        \
    template <typename T, typename U>                                                                              \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const FixpipeParams<PrimT<U>>& shape) {             \
        npuemu::fixpipe_in_bursts<PrimT<T>, PrimT<U>>(dst.operand_, src.operand_, shape, nullptr);                 \
    }                                                                                                              \
    template <typename T, typename U>                                                                              \
    void Fixpipe(const Dst<T>& dst, const LocalTensor<U>& src, const LocalTensor<uint64_t>& cbufWorkspace,         \
                 const FixpipeParams<PrimT<U>>& shape) {                                                           \
        npuemu::fixpipe_in_bursts<PrimT<T>, PrimT<U>>(dst.operand_, src.operand_, shape, &cbufWorkspace.operand_); \
    }
NPUEMU_FIXPIPE(LocalTensor)
NPUEMU_FIXPIPE(GlobalTensor)
#undef NPUEMU_FIXPIPE

}  // namespace AscendC
#endif
