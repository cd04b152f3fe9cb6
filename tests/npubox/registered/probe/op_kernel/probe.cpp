#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void probe(GM_ADDR x, GM_ADDR bias, GM_ADDR limit, GM_ADDR seen, GM_ADDR workspace,
                                            GM_ADDR tiling) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
    KERNEL_TASK_TYPE(2, KERNEL_TYPE_MIX_AIC_1_2);
    GET_TILING_DATA(data, tiling);
    if constexpr (g_coreType == AIC) return;
    if (unlikely(GetBlockIdx() != 0)) return;
    GlobalTensor<double> out;
    out.SetGlobalBuffer((__gm__ double*)seen);
    TILING_KEY_IS(1);
    TILING_KEY_IS(2);
#if TILING_KEY_IS(2)
    GET_TILING_DATA_MEMBER(ShortTiling, only, only, tiling);
    for (int at = 0; at < 12; ++at) out.SetValue(at, at == 0 ? data.only : at == 1 ? only : GetSubBlockNum());
#elif TILING_KEY_VAR == 1
    GlobalTensor<int32_t> scratch;
    scratch.SetGlobalBuffer((__gm__ int32_t*)GetUserWorkspace(workspace));
    scratch.SetValue(15, GetUserWorkspace(workspace) == workspace ? sizeof(DTYPE_X) : 0);
#if ORIG_DTYPE_X == DT_FLOAT16 && FORMAT_X == FORMAT_ND
    const int32_t first = float(*(__gm__ half*)x);
#else
    const int32_t first = *(__gm__ DTYPE_X*)x;
#endif
    const double values[] = {double(data.cores),
                             double(data.extents.rank),
                             double(data.extents.each[1]),
                             double(data.count),
                             data.ratio,
                             double(data.flag),
                             double(data.lastAxis),
                             double(data.limit),
                             double(bias != nullptr),
                             double(first),
                             double(scratch.GetValue(15)),
                             double(GetSubBlockNum())};
    for (int at = 0; at < 12; ++at) out.SetValue(at, values[at]);
#endif
    DataCacheCleanAndInvalid<double, CacheLine::ENTIRE_DATA_CACHE>(out);
}
