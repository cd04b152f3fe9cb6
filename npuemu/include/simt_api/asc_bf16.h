// The intrinsics of bfloat16_t and bfloat16x2_t.
#pragma once

#include "npuemu/simt/narrow_functions.h"

#define ASCRT_INF_BF16 __ushort_as_bfloat16(0x7F80)
#define ASCRT_MAX_NORMAL_BF16 __ushort_as_bfloat16(0x7F7F)
#define ASCRT_MIN_DENORM_BF16 __ushort_as_bfloat16(0x0001)
#define ASCRT_NAN_BF16 __ushort_as_bfloat16(0x7FFF)
#define ASCRT_NEG_ZERO_BF16 __ushort_as_bfloat16(0x8000)
#define ASCRT_ONE_BF16 __ushort_as_bfloat16(0x3F80)
#define ASCRT_ZERO_BF16 __ushort_as_bfloat16(0x0000)

NPUEMU_NARROW_FUNCTIONS(bfloat16_t, bfloat16x2_t, bfloat16)
NPUEMU_EACH_ROUNDING(NPUEMU_PAIR_CONVERSION, __float22bfloat162, bfloat16x2_t, bfloat16_t)
NPUEMU_CONVERSIONS(__int2bfloat16, bfloat16_t, int)
NPUEMU_CONVERSIONS(__uint2bfloat16, bfloat16_t, unsigned int)
NPUEMU_CONVERSIONS(__half2bfloat16, bfloat16_t, half)
NPUEMU_SATURATING_CONVERSIONS(__bfloat162half, half, bfloat16_t)

inline bfloat16x2_t __bfloat162bfloat162(bfloat16_t x) { return {x, x}; }
inline bfloat16x2_t __float2bfloat162_rn(float x) { return __floats2bfloat162_rn(x, x); }
inline float2 __bfloat1622float2(bfloat16x2_t x) { return {x.x, x.y}; }
