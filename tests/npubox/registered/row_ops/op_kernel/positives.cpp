#include "kernel_operator.h"

extern "C" __global__ __aicore__ void positives(GM_ADDR x, GM_ADDR y, GM_ADDR shapes, GM_ADDR workspace,
                                                GM_ADDR tiling) {
    GET_TILING_DATA_WITH_STRUCT(int64_t, count, tiling);
    uint64_t kept = 0;
    for (int64_t at = 0; at < count; ++at) {
        const int32_t value = ((__gm__ int32_t*)x)[at];
        if (value > 0) ((__gm__ int32_t*)y)[kept++] = value;
    }
    AscendC::GlobalTensor<uint64_t> shape;
    shape.SetGlobalBuffer((__gm__ uint64_t*)shapes);
    shape.SetValue(0, 0x80000001);
    shape.SetValue(1, kept);
    AscendC::DataCacheCleanAndInvalid<uint64_t, AscendC::CacheLine::ENTIRE_DATA_CACHE>(shape);
}
