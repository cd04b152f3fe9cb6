#pragma once
#include "kernel_operator.h"

constexpr uint32_t kSide = 64;

template <AscendC::HardEvent event>
__aicore__ inline void Handoff() {
    AscendC::SetFlag<event>(EVENT_ID0);
    AscendC::WaitFlag<event>(EVENT_ID0);
}

__aicore__ inline uint16_t Clip(uint32_t left) { return left < kSide ? left : kSide; }

__aicore__ inline uint16_t Fractals(uint32_t count) { return (count + 15) / 16; }

// c = a[:, first:last] b[first:last, :], one 64 x 64 tile of c at a time.
__global__ __cube__ void cube_tiles(GM_ADDR a, GM_ADDR b, GM_ADDR c, uint32_t m, uint32_t n, uint32_t k, uint32_t first,
                                    uint32_t last) {
    using namespace AscendC;
    InitSocState();
    GlobalTensor<half> aGm, bGm;
    GlobalTensor<float> cGm;
    aGm.SetGlobalBuffer((__gm__ half*)a);
    bGm.SetGlobalBuffer((__gm__ half*)b);
    cGm.SetGlobalBuffer((__gm__ float*)c);
    LocalTensor<half> a1(TPosition::A1, 0, kSide * kSide);
    LocalTensor<half> b1(TPosition::B1, kSide * kSide * sizeof(half), kSide * kSide);
    LocalTensor<half> a0(TPosition::A2, 0, kSide * kSide);
    LocalTensor<half> b0(TPosition::B2, 0, kSide * kSide);
    LocalTensor<float> c0(TPosition::CO1, 0, kSide * kSide);
    const uint32_t across = (n + kSide - 1) / kSide;
    const uint32_t tiles = (m + kSide - 1) / kSide * across;
    for (uint32_t tile = GetBlockIdx(); tile < tiles; tile += GetBlockNum()) {
        const uint32_t row = tile / across * kSide, col = tile % across * kSide;
        const uint16_t tm = Clip(m - row), tn = Clip(n - col);
        const uint16_t fm = Fractals(tm), fn = Fractals(tn);
        for (uint32_t p = first; p < last; p += kSide) {
            const uint16_t tk = Clip(last - p), fk = Fractals(tk);
            DataCopy(a1, aGm[row * k + p], Nd2NzParams(1, tm, tk, 0, k, fm * 16, 1, 0));
            DataCopy(b1, bGm[p * n + col], Nd2NzParams(1, tk, tn, 0, n, fk * 16, 1, 0));
            Handoff<HardEvent::MTE2_MTE1>();
            LoadData(a0, a1, LoadData2DParamsV2(0, 0, fm, fk, fm, fm, false, 0));
            LoadData(b0, b1, LoadData2DParamsV2(0, 0, fk, fn, fk, fn, true, 0));
            Handoff<HardEvent::MTE1_M>();
            MmadParams shape(tm, tn, tk, 0, false, p == first);
            shape.disableGemv = true;
            Mmad(c0, a0, b0, shape);
            PipeBarrier<PIPE_ALL>();
        }
        Handoff<HardEvent::M_FIX>();
        Fixpipe(cGm[row * n + col], c0, FixpipeParamsV220(tn, tm, fm * 16, n, false));
        PipeBarrier<PIPE_ALL>();
    }
}
