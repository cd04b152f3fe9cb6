#include "arch35/gated_rows_tiles.h"

extern "C" __global__ __aicore__ void gated_rows(GM_ADDR x, GM_ADDR gate, GM_ADDR y, GM_ADDR workspace,
                                                 GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(GatedRowsTiling);
    GET_TILING_DATA(plan, tiling);
    if (TILING_KEY_IS(1)) {
        RunTiles(x, gate, y, plan);
    }
}
