#include "kernel_operator.h"

constexpr uint32_t kChunk = 1024;

// y[r, c] = x[r, c] * scale[r] for c < lengths[r], and zero after it.
extern "C" __global__ __aicore__ void length_scale(GM_ADDR x, GM_ADDR scale, GM_ADDR lengths, GM_ADDR y, int64_t rows,
                                                   int64_t cols) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    using namespace AscendC;
    GlobalTensor<float> xGm, scaleGm, yGm;
    GlobalTensor<int32_t> lengthsGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    scaleGm.SetGlobalBuffer((__gm__ float*)scale);
    lengthsGm.SetGlobalBuffer((__gm__ int32_t*)lengths);
    yGm.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> inQueue;
    TQue<TPosition::VECOUT, 1> outQueue;
    pipe.InitBuffer(inQueue, 1, kChunk * sizeof(float));
    pipe.InitBuffer(outQueue, 1, kChunk * sizeof(float));
    for (int64_t row = GetBlockIdx(); row < rows; row += GetBlockNum()) {
        const float factor = scaleGm.GetValue(row);
        const int64_t length = lengthsGm.GetValue(row);
        const int64_t end = cols;
        for (int64_t col = 0; col < end; col += kChunk) {
            const uint32_t count = end - col < kChunk ? end - col : kChunk;
            const uint32_t live = length <= col ? 0 : (length - col < count ? length - col : count);
            const DataCopyExtParams span{1, static_cast<uint32_t>(count * sizeof(float)), 0, 0, 0};
            LocalTensor<float> in = inQueue.AllocTensor<float>();
            DataCopyPad(in, xGm[row * cols + col], span, DataCopyPadExtParams<float>{false, 0, 0, 0});
            inQueue.EnQue(in);
            in = inQueue.DeQue<float>();
            LocalTensor<float> out = outQueue.AllocTensor<float>();
            Duplicate(out, 0.0f, count);
            PipeBarrier<PIPE_V>();
            if (live > 0) {
                Muls(out, in, factor, live);
            }
            inQueue.FreeTensor(in);
            outQueue.EnQue(out);
            out = outQueue.DeQue<float>();
            DataCopyPad(yGm[row * cols + col], out, span);
            outQueue.FreeTensor(out);
        }
    }
}
