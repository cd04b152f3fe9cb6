// y = factor * x. Each block takes every blockNum-th tile.
#include "kernel_operator.h"
#include "scale_tile.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, uint32_t total, float factor) {
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(x), total);
    yGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(y), total);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, TILE * sizeof(float));
    LocalTensor<float> tile = buffer.Get<float>();
    for (uint32_t at = GetBlockIdx() * TILE; at < total; at += GetBlockNum() * TILE) {
        const uint32_t count = total - at < TILE ? total - at : TILE;
        const DataCopyExtParams bytes{1, count * 4, 0, 0, 0};
        DataCopyPad(tile, xGm[at], bytes, DataCopyPadExtParams<float>{false, 0, 0, 0});
        PipeBarrier<PIPE_ALL>();
        Muls(tile, tile, factor, count);
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(yGm[at], tile, bytes);
        PipeBarrier<PIPE_ALL>();
    }
}
