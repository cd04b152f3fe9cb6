// A copy from L1 into the bias table, whose length and gap are given in A3's blocks of 64 bytes. A5's have 32.
#ifndef A5_PORT_BIAS_H
#define A5_PORT_BIAS_H
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

#include "kernel_operator.h"

namespace A5Port {

template <typename T, typename U>
__aicore__ inline void CopyBias(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<U>& src,
                                const AscendC::DataCopyParams& copy) {
    AscendC::DataCopy(dst, src,
                      AscendC::DataCopyParams(copy.blockCount, copy.blockLen * 2, copy.srcStride, copy.dstStride * 2));
}

}  // namespace A5Port

#endif
#endif
