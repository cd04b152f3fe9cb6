#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void row_softmax(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    GET_TILING_DATA(plan, tiling);
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    yGm.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TQue<TPosition::VECIN, 1> loaded;
    TQue<TPosition::VECOUT, 1> done;
    TBuf<TPosition::VECCALC> scratch;
    pipe.InitBuffer(loaded, 2, plan.rowsPerTile * plan.pitch * sizeof(float));
    pipe.InitBuffer(done, 2, plan.rowsPerTile * plan.pitch * sizeof(float));
    pipe.InitBuffer(scratch, plan.scratchBytes);
    for (uint32_t row = GetBlockIdx() * plan.rowsPerTile; row < plan.rows; row += GetBlockNum() * plan.rowsPerTile) {
        const uint16_t rows = plan.rows - row < plan.rowsPerTile ? plan.rows - row : plan.rowsPerTile;
        const DataCopyExtParams extent{rows, plan.columns * 4, 0, 0, 0};
        LocalTensor<float> in = loaded.AllocTensor<float>();
        DataCopyPad(in, xGm[row * plan.columns], extent, DataCopyPadExtParams<float>{});
        loaded.EnQue(in);
        in = loaded.DeQue<float>();
        LocalTensor<float> out = done.AllocTensor<float>();
        SoftMax(out, in, scratch.Get<uint8_t>(), plan.softmax, {rows, plan.pitch, rows, plan.columns});
        loaded.FreeTensor(in);
        done.EnQue(out);
        out = done.DeQue<float>();
        DataCopyPad(yGm[row * plan.columns], out, extent);
        done.FreeTensor(out);
    }
}
