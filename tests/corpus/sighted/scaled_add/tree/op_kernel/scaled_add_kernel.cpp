// z = x + alpha * y. The cores take tiles in turn.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t TILE = 256;

extern "C" __global__ __aicore__ void scaled_add(GM_ADDR x, GM_ADDR y, GM_ADDR z, float alpha, uint32_t total) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GlobalTensor<float> xGm, yGm, zGm;
    xGm.SetGlobalBuffer((__gm__ float*)x, total);
    yGm.SetGlobalBuffer((__gm__ float*)y, total);
    zGm.SetGlobalBuffer((__gm__ float*)z, total);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> xQueue, yQueue;
    TQue<TPosition::VECOUT, 1> zQueue;
    pipe.InitBuffer(xQueue, 2, TILE * sizeof(float));
    pipe.InitBuffer(yQueue, 2, TILE * sizeof(float));
    pipe.InitBuffer(zQueue, 2, TILE * sizeof(float));
    for (uint32_t at = GetBlockIdx() * TILE; at < total; at += GetBlockNum() * TILE) {
        const uint32_t count = total - at < TILE ? total - at : TILE;
        const DataCopyExtParams extent{1, count * 4, 0, 0, 0};
        LocalTensor<float> left = xQueue.AllocTensor<float>(), right = yQueue.AllocTensor<float>();
        DataCopyPad(left, xGm[at], extent, DataCopyPadExtParams<float>{});
        DataCopyPad(right, yGm[at], extent, DataCopyPadExtParams<float>{});
        xQueue.EnQue(left);
        yQueue.EnQue(right);
        left = xQueue.DeQue<float>();
        right = yQueue.DeQue<float>();
        LocalTensor<float> sum = zQueue.AllocTensor<float>();
        Muls(sum, right, alpha, count);
        PipeBarrier<PIPE_V>();
        Add(sum, sum, left, count);
        zQueue.EnQue(sum);
        xQueue.FreeTensor(left);
        yQueue.FreeTensor(right);
        sum = zQueue.DeQue<float>();
        DataCopyPad(zGm[at], sum, extent);
        zQueue.FreeTensor(sum);
    }
}
