// y = x * gate + x, with one gate for each column.
#pragma once

#include "../gated_rows_tiling.h"
#include "kernel_operator.h"

using namespace AscendC;

__aicore__ inline void GateRow(LocalTensor<float> y, LocalTensor<float> x, LocalTensor<float> gate, uint32_t count) {
    Mul(y, x, gate, count);
}

__aicore__ inline void RunTiles(GM_ADDR x, GM_ADDR gate, GM_ADDR y, const GatedRowsTiling& plan) {
    GlobalTensor<float> xGm, gateGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x);
    gateGm.SetGlobalBuffer((__gm__ float*)gate);
    yGm.SetGlobalBuffer((__gm__ float*)y);
    const uint32_t columns = plan.columns, pitch = plan.pitch, tile = plan.rowsPerTile * pitch;
    TPipe pipe;
    TBuf<TPosition::VECCALC> room;
    pipe.InitBuffer(room, (2 * tile + pitch) * sizeof(float));
    LocalTensor<float> in = room.Get<float>(), out = in[tile], gates = in[2 * tile];
    const DataCopyPadExtParams<float> plain{};
    DataCopyPad(gates, gateGm, DataCopyExtParams{1, columns * 4, 0, 0, 0}, plain);
    const uint32_t first = GetBlockIdx() * plan.rowsPerCore;
    const uint32_t end = first + plan.rowsPerCore < plan.rows ? first + plan.rowsPerCore : plan.rows;
    SetFlag<HardEvent::V_MTE2>(0);
    SetFlag<HardEvent::MTE3_V>(0);
    for (uint32_t row = first; row < end; row += plan.rowsPerTile) {
        const uint16_t rows = end - row < plan.rowsPerTile ? end - row : plan.rowsPerTile;
        const DataCopyExtParams extent{rows, columns * 4, 0, 0, 0};
        WaitFlag<HardEvent::V_MTE2>(0);
        DataCopyPad(in, xGm[row * columns], extent, plain);
        SetFlag<HardEvent::MTE2_V>(0);
        WaitFlag<HardEvent::MTE2_V>(0);
        WaitFlag<HardEvent::MTE3_V>(0);
        for (uint32_t r = 0; r < rows; ++r) GateRow(out[r * pitch], in[r * pitch], gates, columns);
        PipeBarrier<PIPE_V>();
        for (uint32_t r = 0; r < rows; ++r) Add(out[r * pitch], out[r * pitch], in[r * pitch], columns);
        SetFlag<HardEvent::V_MTE2>(0);
        SetFlag<HardEvent::V_MTE3>(0);
        WaitFlag<HardEvent::V_MTE3>(0);
        DataCopyPad(yGm[row * columns], out, extent);
        SetFlag<HardEvent::MTE3_V>(0);
    }
    WaitFlag<HardEvent::V_MTE2>(0);
    WaitFlag<HardEvent::MTE3_V>(0);
}
