// CUDA's intrinsics of 16-bit floats that A5 lacks.
// Provides: BothHalves PackPair UnpackPair InfinitySign Saturate SaturatePair ToShort ToUnsignedShort
#pragma once

#include "bits.h"
#include "simt_api/asc_bf16.h"

namespace A5Port {

__aicore__ inline half2 BothHalves(half value) { return make_half2(value, value); }

template <typename Floats, typename Pair>
__aicore__ inline Floats UnpackPair(Pair pair) {
    Floats floats;
    floats.x = __low2float(pair);
    floats.y = __high2float(pair);
    return floats;
}

template <typename Pair, typename Floats>
__aicore__ inline Pair PackPair(Floats floats) {
    if constexpr (std::is_same_v<Pair, half2>) {
        return __floats2half2_rn(floats.x, floats.y);
    } else {
        return __floats2bfloat162_rn(floats.x, floats.y);
    }
}

// A5's __hisinf does not tell the sign.
template <typename T>
__aicore__ inline int InfinitySign(T value) {
    return !__hisinf(value) ? 0 : BitCast<int16_t>(value) < 0 ? -1 : 1;
}

// Into [0, 1], with zero for NaN.
template <typename T>
__aicore__ inline T Saturate(T value) {
    return static_cast<T>(__saturatef(static_cast<float>(value)));
}

template <typename Pair>
__aicore__ inline Pair SaturatePair(Pair pair) {
    pair.x = Saturate(pair.x);
    pair.y = Saturate(pair.y);
    return pair;
}

__aicore__ inline int16_t ToShort(int32_t value) { return static_cast<int16_t>(max(-32768, min(value, 32767))); }
__aicore__ inline uint16_t ToUnsignedShort(uint32_t value) { return static_cast<uint16_t>(min(value, 65535U)); }

}  // namespace A5Port
