// A5's conversions. A name ends in its rounding, then `_sat`, then the place of the narrower value in each lane.
#pragma once

#include "npuemu/c_api/register_types.h"

namespace npuemu::c_api {

inline void convert_register(DType to, DType from, Rounding rounding, bool asks_saturation, uint32_t part,
                             Register& dst, const Register& src, const Mask& mask) {
    convert({to, from, rounding, saturates(to, asks_saturation), part}, {&mask, false, false, true}, dst, src);
}

namespace calls {

// clang-format off
#define NPUEMU_C_PART(name, part, To, From, rounding, saturate)                                                   \
    inline void name(Vec<To>& dst, const Vec<From>& src, const vector_bool& mask) {                               \
        convert_register(kType<To>, kType<From>, Rounding::rounding, saturate, part, *dst.reg, *src.reg, mask);   \
    }
#define NPUEMU_C_PARTS1(name, ...) NPUEMU_C_PART(name, 0, __VA_ARGS__)
#define NPUEMU_C_PARTS2(name, ...) NPUEMU_C_PARTS1(name, __VA_ARGS__) NPUEMU_C_PART(name##_v2, 1, __VA_ARGS__)
#define NPUEMU_C_PARTS4(name, ...) \
    NPUEMU_C_PARTS2(name, __VA_ARGS__) NPUEMU_C_PART(name##_v3, 2, __VA_ARGS__) NPUEMU_C_PART(name##_v4, 3, __VA_ARGS__)

// One rounding, without and with the `_sat` form.
#define NPUEMU_C_WRAPS(name, parts, To, From, rounding) NPUEMU_C_PARTS##parts(name, To, From, rounding, false)
#define NPUEMU_C_CLAMPS(name, parts, To, From, rounding) \
    NPUEMU_C_WRAPS(name, parts, To, From, rounding) NPUEMU_C_PARTS##parts(name##_sat, To, From, rounding, true)

#define NPUEMU_C_EXACT(name, parts, To, From) NPUEMU_C_WRAPS(name, parts, To, From, Even)
#define NPUEMU_C_NARROWED(name, parts, To, From) NPUEMU_C_CLAMPS(name, parts, To, From, Even)
#define NPUEMU_C_ROUNDED(Each, name, ...)                                                          \
    Each(name##_rn, __VA_ARGS__, Even) Each(name##_rna, __VA_ARGS__, Away) Each(name##_rd, __VA_ARGS__, Down) \
    Each(name##_ru, __VA_ARGS__, Up) Each(name##_rz, __VA_ARGS__, Zero)

NPUEMU_C_EXACT(asc_int4x22int16, 4, int16_t, int4x2_t)
NPUEMU_C_EXACT(asc_int4x22half, 4, half, int4x2_t)
NPUEMU_C_EXACT(asc_int4x22bfloat16, 4, bfloat16_t, int4x2_t)
NPUEMU_C_EXACT(asc_int82int16, 2, int16_t, int8_t)
NPUEMU_C_EXACT(asc_int82int32, 4, int32_t, int8_t)
NPUEMU_C_EXACT(asc_int82half, 2, half, int8_t)
NPUEMU_C_EXACT(asc_uint82uint16, 2, uint16_t, uint8_t)
NPUEMU_C_EXACT(asc_uint82uint32, 4, uint32_t, uint8_t)
NPUEMU_C_EXACT(asc_uint82half, 2, half, uint8_t)
NPUEMU_C_EXACT(asc_int162int32, 2, int32_t, int16_t)
NPUEMU_C_EXACT(asc_int162uint32, 2, uint32_t, int16_t)
NPUEMU_C_EXACT(asc_int162float, 2, float, int16_t)
NPUEMU_C_EXACT(asc_uint162uint32, 2, uint32_t, uint16_t)
NPUEMU_C_EXACT(asc_int322int64, 2, int64_t, int32_t)
NPUEMU_C_EXACT(asc_e2m1x22bfloat16, 4, bfloat16_t, fp4x2_e2m1_t)
NPUEMU_C_EXACT(asc_e1m2x22bfloat16, 4, bfloat16_t, fp4x2_e1m2_t)
NPUEMU_C_EXACT(asc_e4m32float, 4, float, fp8_e4m3fn_t)
NPUEMU_C_EXACT(asc_e5m22float, 4, float, fp8_e5m2_t)
NPUEMU_C_EXACT(asc_hif82half, 2, half, hifloat8_t)
NPUEMU_C_EXACT(asc_hif82float, 4, float, hifloat8_t)
NPUEMU_C_EXACT(asc_half2float, 2, float, half)
NPUEMU_C_EXACT(asc_bfloat162float, 2, float, bfloat16_t)

NPUEMU_C_NARROWED(asc_int162uint8, 2, uint8_t, int16_t)
NPUEMU_C_NARROWED(asc_uint162uint8, 2, uint8_t, uint16_t)
NPUEMU_C_NARROWED(asc_int322uint8, 4, uint8_t, int32_t)
NPUEMU_C_NARROWED(asc_int322int16, 2, int16_t, int32_t)
NPUEMU_C_NARROWED(asc_int322uint16, 2, uint16_t, int32_t)
NPUEMU_C_NARROWED(asc_uint322uint8, 4, uint8_t, uint32_t)
NPUEMU_C_NARROWED(asc_uint322int16, 2, int16_t, uint32_t)
NPUEMU_C_NARROWED(asc_uint322uint16, 2, uint16_t, uint32_t)
NPUEMU_C_NARROWED(asc_int642int32, 2, int32_t, int64_t)

NPUEMU_C_ROUNDED(NPUEMU_C_WRAPS, asc_int162half, 1, half, int16_t)
NPUEMU_C_ROUNDED(NPUEMU_C_WRAPS, asc_int322float, 1, float, int32_t)
NPUEMU_C_ROUNDED(NPUEMU_C_WRAPS, asc_int642float, 2, float, int64_t)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_half2int4x2, 4, int4x2_t, half)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_half2int8, 2, int8_t, half)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_half2uint8, 2, uint8_t, half)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_half2int16, 1, int16_t, half)
NPUEMU_C_ROUNDED(NPUEMU_C_WRAPS, asc_half2int32, 2, int32_t, half)
NPUEMU_C_ROUNDED(NPUEMU_C_WRAPS, asc_half2bfloat16, 1, bfloat16_t, half)
NPUEMU_C_ROUNDED(NPUEMU_C_WRAPS, asc_bfloat162e2m1x2, 4, fp4x2_e2m1_t, bfloat16_t)
NPUEMU_C_ROUNDED(NPUEMU_C_WRAPS, asc_bfloat162e1m2x2, 4, fp4x2_e1m2_t, bfloat16_t)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_bfloat162half, 1, half, bfloat16_t)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_bfloat162int32, 2, int32_t, bfloat16_t)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_float2int16, 2, int16_t, float)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_float2int32, 1, int32_t, float)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_float2int64, 2, int64_t, float)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_float2half, 2, half, float)
NPUEMU_C_ROUNDED(NPUEMU_C_CLAMPS, asc_float2bfloat16, 2, bfloat16_t, float)

NPUEMU_C_CLAMPS(asc_float2half_ro, 2, half, float, Odd)
NPUEMU_C_CLAMPS(asc_float2e4m3_rn, 4, fp8_e4m3fn_t, float, Even)
NPUEMU_C_CLAMPS(asc_float2e5m2_rn, 4, fp8_e5m2_t, float, Even)
NPUEMU_C_CLAMPS(asc_float2hif8_rna, 4, hifloat8_t, float, Away)
NPUEMU_C_CLAMPS(asc_float2hif8_rh, 4, hifloat8_t, float, Hybrid)
NPUEMU_C_CLAMPS(asc_half2hif8_rna, 2, hifloat8_t, half, Away)
NPUEMU_C_CLAMPS(asc_half2hif8_rh, 2, hifloat8_t, half, Hybrid)
#undef NPUEMU_C_ROUNDED
#undef NPUEMU_C_NARROWED
#undef NPUEMU_C_EXACT
#undef NPUEMU_C_CLAMPS
#undef NPUEMU_C_WRAPS
#undef NPUEMU_C_PARTS4
#undef NPUEMU_C_PARTS2
#undef NPUEMU_C_PARTS1
#undef NPUEMU_C_PART
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
