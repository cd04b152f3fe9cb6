#pragma once
#include "kernel_operator.h"

constexpr uint32_t kTile = 1024;

// data = data / sqrt(1 + alpha * data * data), in place.
__aicore__ inline void Squash(__ubuf__ float* data, uint32_t count, float alpha) {
    using namespace AscendC;
    const uint16_t loops = (count + 63) / 64;
    __VEC_SCOPE__ {
        Reg::RegTensor<float> value, root;
        for (uint16_t i = 0; i < loops; ++i) {
            Reg::MaskReg live = Reg::UpdateMask<float>(count);
            Reg::LoadAlign(value, data + i * 64);
            Reg::Mul(root, value, value, live);
            Reg::Muls(root, root, alpha, live);
            Reg::Adds(root, root, 1.0f, live);
            Reg::Sqrt(root, root, live);
            Reg::Div(value, value, root, live);
            Reg::StoreAlign(data + i * 64, value, live);
        }
    }
}

__aicore__ inline void IsruTiles(GM_ADDR x, GM_ADDR y, uint32_t total, float alpha) {
    using namespace AscendC;
    InitSocState();
    GlobalTensor<float> xGm, yGm;
    xGm.SetGlobalBuffer((__gm__ float*)x, total);
    yGm.SetGlobalBuffer((__gm__ float*)y, total);
    LocalTensor<float> tile(TPosition::VECCALC, 0, kTile);
    for (uint32_t at = GetBlockIdx() * kTile; at < total; at += GetBlockNum() * kTile) {
        const uint32_t count = total - at < kTile ? total - at : kTile;
        const DataCopyExtParams span{1, count * 4, 0, 0, 0};
        DataCopyPad(tile, xGm[at], span, DataCopyPadExtParams<float>{false, 0, 0, 0});
        PipeBarrier<PIPE_ALL>();
        Squash((__ubuf__ float*)tile.GetPhyAddr(), count, alpha);
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(yGm[at], tile, span);
        PipeBarrier<PIPE_ALL>();
    }
}
