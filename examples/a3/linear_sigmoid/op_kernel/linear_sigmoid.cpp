// A MIX kernel for A2 and A3. Each cube core multiplies its tiles of 32 rows, and its two vector cores take 16 each.
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t SIDE = 16, FRACTAL = SIDE * SIDE, TILE_ROWS = 32;
constexpr uint16_t PRODUCTS_READY = 0;

template <HardEvent Event>
__aicore__ inline void Order() {
    SetFlag<Event>(EVENT_ID0);
    WaitFlag<Event>(EVENT_ID0);
}

#ifdef __DAV_C220_CUBE__
__aicore__ inline void Multiply(GlobalTensor<half> x, GlobalTensor<half> w, GlobalTensor<float> products,
                                uint32_t tiles, uint16_t k, uint16_t n) {
    LocalTensor<half> x1(TPosition::A1, 0, TILE_ROWS * k), w1(TPosition::B1, TILE_ROWS * k * sizeof(half), n * k);
    LocalTensor<half> x2(TPosition::A2, 0, TILE_ROWS * k), w2(TPosition::B2, 0, n * k);
    LocalTensor<float> sums(TPosition::CO1, 0, TILE_ROWS * n);

    DataCopy(w1, w, Nd2NzParams(1, n, k, 0, k, n, 1, 0));
    Order<HardEvent::MTE2_MTE1>();
    LoadData(w2, w1, LoadData2DParams(0, n * k / FRACTAL, 1, 0, 0, false, 0));

    for (uint32_t tile = GetBlockIdx(); tile < tiles; tile += GetBlockNum()) {
        DataCopy(x1, x[tile * TILE_ROWS * k], Nd2NzParams(1, TILE_ROWS, k, 0, k, TILE_ROWS, 1, 0));
        Order<HardEvent::MTE2_MTE1>();
        LoadData2DParams row(0, k / SIDE, TILE_ROWS / SIDE, 0, 0, false, 0);
        for (uint32_t i = 0; i < TILE_ROWS / SIDE; ++i) {
            LoadData(x2[i * k * SIDE], x1[i * FRACTAL], row);  // NZ to ZZ
        }
        Order<HardEvent::MTE1_M>();
        Mmad(sums, x2, w2, MmadParams(TILE_ROWS, n, k, 0, false, true));
        Order<HardEvent::M_FIX>();
        Fixpipe(products[tile * TILE_ROWS * n], sums, FixpipeParamsV220(n, TILE_ROWS, TILE_ROWS, n, false));
        PipeBarrier<PIPE_ALL>();
    }
    CrossCoreSetFlag<2, PIPE_FIX>(PRODUCTS_READY);
}
#endif

#ifdef __DAV_C220_VEC__
__aicore__ inline void Activate(GlobalTensor<float> products, GlobalTensor<half> y, uint32_t tiles, uint16_t n) {
    const uint32_t count = SIDE * n;
    LocalTensor<float> values(TPosition::VECIN, 0, count), ones(TPosition::VECCALC, count * sizeof(float), count);
    LocalTensor<half> results(TPosition::VECOUT, 2 * count * sizeof(float), count);
    Duplicate(ones, 1.0f, count);

    CrossCoreWaitFlag<2, PIPE_V>(PRODUCTS_READY);
    for (uint32_t tile = GetBlockIdx() / 2; tile < tiles; tile += GetBlockNum()) {
        const uint32_t offset = (2 * tile + GetSubBlockIdx()) * count;
        DataCopy(values, products[offset], count);
        Order<HardEvent::MTE2_V>();
        Muls(values, values, -1.0f, count);
        pipe_barrier(PIPE_V);
        Exp(values, values, count);
        pipe_barrier(PIPE_V);
        Adds(values, values, 1.0f, count);
        pipe_barrier(PIPE_V);
        Div(values, ones, values, count);
        pipe_barrier(PIPE_V);
        Cast(results, values, RoundMode::CAST_RINT, count);
        Order<HardEvent::V_MTE3>();
        DataCopy(y[offset], results, count);
        PipeBarrier<PIPE_ALL>();
    }
}
#endif

extern "C" __global__ __aicore__ void linear_sigmoid(GM_ADDR x, GM_ADDR w, GM_ADDR y, GM_ADDR workspace,
                                                     GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);
    GET_TILING_DATA(plan, tiling);
    InitSocState();
    GlobalTensor<half> xGm, wGm, yGm;
    GlobalTensor<float> products;
    xGm.SetGlobalBuffer((__gm__ half*)x);
    wGm.SetGlobalBuffer((__gm__ half*)w);
    yGm.SetGlobalBuffer((__gm__ half*)y);
    products.SetGlobalBuffer((__gm__ float*)GetUserWorkspace(workspace));
#ifdef __DAV_C220_CUBE__
    Multiply(xGm, wGm, products, plan.tiles, plan.k, plan.n);
#endif
#ifdef __DAV_C220_VEC__
    Activate(products, yGm, plan.tiles, plan.n);
#endif
}
