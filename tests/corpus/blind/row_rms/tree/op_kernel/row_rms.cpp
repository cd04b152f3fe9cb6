#include "kernel_operator.h"
#include "row_rms_tiling.h"

using namespace AscendC;

// y = gamma * x / sqrt(mean(x * x) + epsilon) along the last axis.
extern "C" __global__ __aicore__ void row_rms(GM_ADDR x, GM_ADDR gamma, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(RowRmsTiling);
    GET_TILING_DATA(plan, tiling);
    const uint32_t cols = plan.cols;
    GlobalTensor<half> xGm, gammaGm, yGm;
    xGm.SetGlobalBuffer((__gm__ half*)x);
    gammaGm.SetGlobalBuffer((__gm__ half*)gamma);
    yGm.SetGlobalBuffer((__gm__ half*)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> narrowBuf, wideBuf, sumBuf;
    pipe.InitBuffer(narrowBuf, plan.padded * sizeof(half));
    pipe.InitBuffer(wideBuf, 4 * plan.padded * sizeof(float));
    pipe.InitBuffer(sumBuf, 32);
    LocalTensor<half> narrow = narrowBuf.Get<half>();
    LocalTensor<float> values = wideBuf.Get<float>();
    LocalTensor<float> weights = values[plan.padded];
    LocalTensor<float> squares = values[2 * plan.padded];
    LocalTensor<float> scratch = values[3 * plan.padded];
    LocalTensor<float> sum = sumBuf.Get<float>();
    const DataCopyExtParams span{1, static_cast<uint32_t>(cols * sizeof(half)), 0, 0, 0};
    const DataCopyPadExtParams<half> noPad{false, 0, 0, 0};
    DataCopyPad(narrow, gammaGm, span, noPad);
    PipeBarrier<PIPE_ALL>();
    Cast(weights, narrow, RoundMode::CAST_NONE, cols);
    const uint32_t begin = GetBlockIdx() * plan.rowsPerBlock;
    for (uint32_t row = begin; row < begin + plan.rowsPerBlock && row < plan.rows; ++row) {
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(narrow, xGm[row * cols], span, noPad);
        PipeBarrier<PIPE_ALL>();
        Cast(values, narrow, RoundMode::CAST_NONE, cols);
        PipeBarrier<PIPE_V>();
        Mul(squares, values, values, cols);
        PipeBarrier<PIPE_V>();
        ReduceSum(sum, squares, scratch, cols);
        PipeBarrier<PIPE_V>();
        Muls(sum, sum, plan.inverseCols, 1);
        PipeBarrier<PIPE_V>();
        Adds(sum, sum, plan.epsilon, 1);
        PipeBarrier<PIPE_V>();
        Sqrt(sum, sum, 1);
        PipeBarrier<PIPE_ALL>();
        const float inverse = 1.0f / sum.GetValue(0);
        PipeBarrier<PIPE_ALL>();
        Muls(values, values, inverse, cols);
        PipeBarrier<PIPE_V>();
        Mul(values, values, weights, cols);
        PipeBarrier<PIPE_V>();
        Cast(narrow, values, RoundMode::CAST_RINT, cols);
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(yGm[row * cols], narrow, span);
    }
    PipeBarrier<PIPE_ALL>();
}
