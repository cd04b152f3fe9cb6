// A 2D load with the meaning that its startIndex and srcStride have on A3.
#ifndef A5_PORT_RUNS_H
#define A5_PORT_RUNS_H
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

#include "kernel_operator.h"

namespace A5Port {

template <typename T>
__aicore__ inline void LoadRun(const AscendC::LocalTensor<T>& dst, const AscendC::LocalTensor<T>& src,
                               AscendC::LoadData2DParams load) {
    const uint32_t first = load.startIndex * 512 / sizeof(T);
    load.startIndex = 0;
    AscendC::LoadData(dst, src[first], load);
}

// From global memory to L1. A fractal is 16 blocks.
template <typename T>
__aicore__ inline void LoadRun(const AscendC::LocalTensor<T>& dst, const AscendC::GlobalTensor<T>& src,
                               const AscendC::LoadData2DParams& load) {
    constexpr int64_t fractal = 512 / sizeof(T);
    if (load.addrMode == 0 && load.srcStride >= 1 && load.srcStride <= 4096) {
        AscendC::DataCopy(dst, src[load.startIndex * fractal],
                          AscendC::DataCopyParams(load.repeatTimes, 16, (load.srcStride - 1) * 16, load.dstGap * 16));
        return;
    }
    const int64_t step = load.addrMode == 0 ? load.srcStride : -load.srcStride;
    for (int64_t repeat = 0; repeat < load.repeatTimes; ++repeat) {
        AscendC::DataCopy(dst[repeat * (load.dstGap + 1) * fractal], src[(load.startIndex + repeat * step) * fractal],
                          AscendC::DataCopyParams(1, 16, 0, 0));
    }
}

}  // namespace A5Port

#endif
#endif
