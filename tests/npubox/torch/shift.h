// y = x + amount, for any count of floats that fits in UB.
#pragma once

#include "kernel_operator.h"

__aicore__ inline void shift_on_core(GM_ADDR x, GM_ADDR y, uint32_t count, float amount) {
    using namespace AscendC;
    GlobalTensor<float> from, to;
    from.SetGlobalBuffer((__gm__ float*)x);
    to.SetGlobalBuffer((__gm__ float*)y);
    TPipe pipe;
    TBuf<TPosition::VECCALC> buffer;
    pipe.InitBuffer(buffer, 4096);
    const LocalTensor<float> tile = buffer.Get<float>();
    const DataCopyExtParams row{1, count * 4, 0, 0, 0};
    DataCopyPad(tile, from, row, DataCopyPadExtParams<float>{false, 0, 0, 0});
    PipeBarrier<PIPE_ALL>();
    Adds(tile, tile, amount, count);
    PipeBarrier<PIPE_ALL>();
    DataCopyPad(to, tile, row);
}
