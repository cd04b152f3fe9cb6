// Adds a list of rows to `total`, which starts at its InitValue, and counts its calls in place.
#include "kernel_operator.h"
#include "sum_keys.h"

using namespace AscendC;

template <typename Tiling>
__aicore__ inline uint32_t factor_of(const Tiling& data) {
    return data.factor;
}

template <typename T, int WIDTH, bool SCALED>
__global__ __aicore__ void sum_list(GM_ADDR rows, GM_ADDR calls, GM_ADDR total, GM_ADDR callsOut, GM_ADDR workspace,
                                    GM_ADDR tiling) {
    REGISTER_TILING_DEFAULT(SumTiling);
    REGISTER_TILING_FOR_TILINGKEY("(TILING_KEY_VAR >> 12) & 1", ScaledSumTiling);
    GET_TILING_DATA(data, tiling);
    ListTensorDesc list(rows);
    __gm__ T* sums = (__gm__ T*)total;
    for (uint32_t row = 0; row < data.count; ++row) {
        for (int at = 0; at < WIDTH; ++at) {
            T value = list.GetDataPtr<T>(row)[at];
            if constexpr (SCALED) value *= factor_of(data);
            sums[at] += value;
        }
    }
    *(__gm__ int32_t*)callsOut = *(__gm__ int32_t*)calls + 1;
    GlobalTensor<T> written;
    written.SetGlobalBuffer(sums);
    DataCacheCleanAndInvalid<T, CacheLine::ENTIRE_DATA_CACHE>(written);
}
