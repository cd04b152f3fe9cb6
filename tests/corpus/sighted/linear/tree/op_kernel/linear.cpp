#include "kernel_operator.h"
#include "lib/matmul_intf.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void linear(GM_ADDR x, GM_ADDR w, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    GET_TILING_DATA(plan, tiling);
    const TCubeTiling& cube = plan.cube;
    TPipe pipe;
    using Matrix = MatmulType<TPosition::GM, CubeFormat::ND, half>;
    Matmul<Matrix, Matrix, Matrix> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &cube);
    if (GetBlockIdx() >= cube.usedCoreNum) return;
    const int down = (cube.M + cube.singleCoreM - 1) / cube.singleCoreM;
    const int row = GetBlockIdx() % down * cube.singleCoreM, column = GetBlockIdx() / down * cube.singleCoreN;
    GlobalTensor<half> xGm, wGm, yGm;
    xGm.SetGlobalBuffer((__gm__ half*)x);
    wGm.SetGlobalBuffer((__gm__ half*)w);
    yGm.SetGlobalBuffer((__gm__ half*)y);
    mm.SetTensorA(xGm[row * cube.Ka]);
    mm.SetTensorB(wGm[column]);
    mm.SetTail(cube.M - row < cube.singleCoreM ? cube.M - row : cube.singleCoreM,
               cube.N - column < cube.singleCoreN ? cube.N - column : cube.singleCoreN);
    mm.IterateAll(yGm[row * cube.N + column]);
    mm.End();
}
