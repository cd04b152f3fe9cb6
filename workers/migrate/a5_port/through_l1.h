// A5 writes L0A and L0B only from L1. These go through the end of L1, which the kernel must leave free.
//
// The full barriers order them as the A3 calls were ordered, whichever flags the kernel uses. They also stop all
// overlap.
#ifndef A5_PORT_THROUGH_L1_H
#define A5_PORT_THROUGH_L1_H
#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510

#include "kernel_operator.h"
#include "l0a.h"
#include "runs.h"

namespace A5Port {

template <typename T>
__aicore__ inline AscendC::LocalTensor<T> EndOfL1(int64_t fractals) {
    return AscendC::LocalTensor<T>(AscendC::TPosition::A1, ASC_L1_SIZE - fractals * 512, fractals * FractalSize<T>());
}

// Copies what the rounds of a load would read, closely packed, and makes `load` read it there.
template <typename T>
__aicore__ inline AscendC::LocalTensor<T> Stage(const AscendC::GlobalTensor<T>& src, AscendC::LoadData2DParams& load,
                                                const Rounds& rounds) {
    const AscendC::LocalTensor<T> staged = EndOfL1<T>(rounds.count * load.repeatTimes);
    AscendC::LoadData2DParams packed = load;
    packed.dstGap = 0;
    AscendC::PipeBarrier<PIPE_ALL>();
    for (int64_t round = 0; round < rounds.count; ++round) {
        LoadRun(staged[round * load.repeatTimes * FractalSize<T>()],
                src[round * (rounds.src + rounds.startIndex * FractalSize<T>())], packed);
    }
    AscendC::PipeBarrier<PIPE_ALL>();
    load = AscendC::LoadData2DParams(0, load.repeatTimes, 1, 0, load.dstGap, false, 0);
    return staged;
}

template <typename T>
__aicore__ inline void LoadFromGm(const AscendC::LocalTensor<T>& dst, const AscendC::GlobalTensor<T>& src,
                                  AscendC::LoadData2DParams load) {
    const AscendC::LocalTensor<T> staged = Stage(src, load, Rounds());
    AscendC::LoadData(dst, staged, load);
    AscendC::PipeBarrier<PIPE_ALL>();
}

template <typename T>
__aicore__ inline void LoadTileAFromGm(const AscendC::LocalTensor<T>& dst, const AscendC::GlobalTensor<T>& src,
                                       AscendC::LoadData2DParams load, const Rounds& rounds, int64_t m = 0,
                                       int64_t k = 0) {
    const AscendC::LocalTensor<T> staged = Stage(src, load, rounds);
    LoadTileA(dst, staged, load, Rounds(rounds.count, rounds.dst, load.repeatTimes * FractalSize<T>()), m, k);
    AscendC::PipeBarrier<PIPE_ALL>();
}

// In L0A and L0B, blockNum and dstGap count fractals.
template <typename T>
__aicore__ inline void FillL0(const AscendC::LocalTensor<T>& dst, const AscendC::InitConstValueParams<T>& fill) {
    const AscendC::LocalTensor<T> staged = EndOfL1<T>(fill.blockNum);
    AscendC::PipeBarrier<PIPE_ALL>();
    AscendC::Fill(staged, AscendC::InitConstValueParams<T>(1, fill.blockNum * 16, 0, fill.initValue));
    AscendC::PipeBarrier<PIPE_ALL>();
    for (int64_t repeat = 0; repeat < fill.repeatTimes; ++repeat) {
        LoadGrid(dst, repeat * (fill.blockNum + fill.dstGap), staged, 0, fill.blockNum, 1, 1, 1, false);
    }
    AscendC::PipeBarrier<PIPE_ALL>();
}

}  // namespace A5Port

#endif
#endif
