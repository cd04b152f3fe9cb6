// A Fixpipe whose strides are given in A3's units.
#ifndef A5_PORT_FIXPIPE_H
#define A5_PORT_FIXPIPE_H
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

#include "kernel_operator.h"

namespace A5Port {

// A3 counts an NZ result's pitch in blocks of 32 bytes, and A5 in elements. A3 counts the distance between the matrices
// of a batch in fractals, and A5 in rows.
template <typename T>
__aicore__ inline AscendC::FixpipeParamsV220 InA5Units(AscendC::FixpipeParamsV220 params, bool isNz) {
    if (isNz) params.dstStride *= 32 / sizeof(T);
    params.srcNdStride *= 16;
    return params;
}

template <typename T, typename U, const AscendC::FixpipeConfig& config = AscendC::CFG_ROW_MAJOR>
__aicore__ inline void StoreResult(const AscendC::GlobalTensor<T>& dst, const AscendC::LocalTensor<U>& src,
                                   const AscendC::FixpipeParamsV220& params) {
    AscendC::Fixpipe<T, U, config>(dst, src, InA5Units<T>(params, config.format == AscendC::CO2Layout::NZ));
}

template <typename T, typename U, const AscendC::FixpipeConfig& config = AscendC::CFG_ROW_MAJOR, typename S>
__aicore__ inline void StoreResult(const AscendC::GlobalTensor<T>& dst, const AscendC::LocalTensor<U>& src,
                                   const AscendC::LocalTensor<S>& factors, const AscendC::FixpipeParamsV220& params) {
    AscendC::Fixpipe<T, U, config>(dst, src, factors, InA5Units<T>(params, config.format == AscendC::CO2Layout::NZ));
}

// Into L1, A3 writes NZ whatever the configuration says.
template <typename T, typename U, const AscendC::FixpipeConfig& config = AscendC::CFG_NZ>
__aicore__ inline void StoreResult(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src,
                                   const AscendC::FixpipeParamsV220& params) {
    AscendC::Fixpipe<T, U, AscendC::CFG_NZ>(dst, src, InA5Units<T>(params, true));
}

template <typename T, typename U, const AscendC::FixpipeConfig& config = AscendC::CFG_NZ, typename S>
__aicore__ inline void StoreResult(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src,
                                   const AscendC::LocalTensor<S>& factors, const AscendC::FixpipeParamsV220& params) {
    AscendC::Fixpipe<T, U, AscendC::CFG_NZ>(dst, src, factors, InA5Units<T>(params, true));
}

}  // namespace A5Port

#endif
#endif
