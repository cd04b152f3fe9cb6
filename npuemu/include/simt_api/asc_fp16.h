// The intrinsics of half and half2.
#pragma once

#include "npuemu/simt/narrow_functions.h"

#define ASCRT_INF_FP16 __ushort_as_half(0x7C00)
#define ASCRT_MAX_NORMAL_FP16 __ushort_as_half(0x7BFF)
#define ASCRT_MIN_DENORM_FP16 __ushort_as_half(0x0001)
#define ASCRT_NAN_FP16 __ushort_as_half(0x7FFF)
#define ASCRT_NEG_ZERO_FP16 __ushort_as_half(0x8000)
#define ASCRT_ONE_FP16 __ushort_as_half(0x3C00)
#define ASCRT_ZERO_FP16 __ushort_as_half(0x0000)

NPUEMU_NARROW_FUNCTIONS(half, half2, half)
NPUEMU_REDUCTIONS(half)
NPUEMU_SATURATING_CONVERSION(__float2half_ro, Odd, half, float)
NPUEMU_PAIR_CONVERSION(__float22half2_rn, Even, half2, half)
NPUEMU_PAIR_CONVERSION(__float22half2_rd, Down, half2, half)
NPUEMU_PAIR_CONVERSION(__float22half2_ru, Up, half2, half)
NPUEMU_PAIR_CONVERSION(__float22half2_rna, Away, half2, half)
NPUEMU_PAIR_FORM(__float22half2_rz_sat, Zero, half2, half, true)  // The vendor has no plain form of this one.
NPUEMU_PAIR_CONVERSION(__float22half2_ro, Odd, half2, half)
NPUEMU_SATURATING_CONVERSIONS(__int2half, half, int)
NPUEMU_SATURATING_CONVERSIONS(__uint2half, half, unsigned int)
