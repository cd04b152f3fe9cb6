#include "arch35/isru_tiles.h"
#include "isru_tiling.h"
#include "kernel_operator.h"

extern "C" __global__ __aicore__ void isru(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    REGISTER_TILING_DEFAULT(IsruTiling);
    GET_TILING_DATA(plan, tiling);
    IsruTiles(x, y, plan.total, plan.alpha);
}
