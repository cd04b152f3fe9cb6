#pragma once
#include "kernel_operator.h"

constexpr uint32_t kTile = 2048;

// y = alpha * x * max(gate, 0), in fp32 between fp16 loads and stores.
__global__ __vector__ void gated_mul_kernel(GM_ADDR x, GM_ADDR gate, GM_ADDR y, uint64_t total, float alpha) {
    using namespace AscendC;
    GlobalTensor<half> xGm, gateGm, yGm;
    xGm.SetGlobalBuffer((__gm__ half*)x, total);
    gateGm.SetGlobalBuffer((__gm__ half*)gate, total);
    yGm.SetGlobalBuffer((__gm__ half*)y, total);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inQueue;
    TQue<TPosition::VECOUT, 1> outQueue;
    TBuf<TPosition::VECCALC> wideBuf;
    pipe.InitBuffer(inQueue, 1, 2 * kTile * sizeof(half));
    pipe.InitBuffer(outQueue, 1, kTile * sizeof(half));
    pipe.InitBuffer(wideBuf, 2 * kTile * sizeof(float));
    LocalTensor<float> xWide = wideBuf.Get<float>();
    LocalTensor<float> gateWide = xWide[kTile];
    for (uint64_t at = GetBlockIdx() * kTile; at < total; at += GetBlockNum() * kTile) {
        const uint32_t count = total - at < kTile ? total - at : kTile;
        const DataCopyExtParams span{1, static_cast<uint32_t>(count * sizeof(half)), 0, 0, 0};
        const DataCopyPadExtParams<half> noPad{false, 0, 0, 0};
        LocalTensor<half> in = inQueue.AllocTensor<half>();
        DataCopyPad(in, xGm[at], span, noPad);
        DataCopyPad(in[kTile], gateGm[at], span, noPad);
        inQueue.EnQue(in);
        in = inQueue.DeQue<half>();
        Cast(xWide, in, RoundMode::CAST_NONE, count);
        Cast(gateWide, in[kTile], RoundMode::CAST_NONE, count);
        inQueue.FreeTensor(in);
        PipeBarrier<PIPE_V>();
        Maxs(gateWide, gateWide, 0.0f, count);
        Muls(xWide, xWide, alpha, count);
        PipeBarrier<PIPE_V>();
        Mul(xWide, xWide, gateWide, count);
        PipeBarrier<PIPE_V>();
        LocalTensor<half> out = outQueue.AllocTensor<half>();
        Cast(out, xWide, RoundMode::CAST_RINT, count);
        PipeBarrier<PIPE_V>();
        outQueue.EnQue(out);
        out = outQueue.DeQue<half>();
        DataCopyPad(yGm[at], out, span);
        outQueue.FreeTensor(out);
    }
}
