// A3's conversions on memory. A name's suffix gives its rounding.
#pragma once

#include "npuemu/c_api/vector_forms.h"

namespace npuemu::c_api {

inline void set_quantisers(uint64_t* tmp, const float* scales, const int16_t* offsets, const bool* signs) {
    uint64_t quantisers[ASC_VDEQ_SIZE];
    for (int lane = 0; lane < ASC_VDEQ_SIZE; ++lane)
        quantisers[lane] = vec::quantiser_of(scales[lane], offsets[lane], signs[lane]);
    vec::set_dequantisers(NPUEMU_C_LANES(tmp), quantisers);
}

inline void cast_at(const char* call, AscendC::RoundMode mode, int64_t repeats, const vec::Vector& dst,
                    const vec::Vector& src) {
    vec::cast_lanes(call, under_mask(repeats), dst, src, static_cast<uint32_t>(mode));
}

namespace calls {

// clang-format off
#define NPUEMU_C_CAST(name, To, From, mode)                                          \
    NPUEMU_C_SWEPT(NPUEMU_PLAIN, name, (To* dst, From* src), NPUEMU_C_STRIDES_OF_TWO, \
                   cast_at(kCall, AscendC::RoundMode::CAST_##mode, repeat, NPUEMU_C_STRIDED(dst), NPUEMU_C_STRIDED(src)))
#define NPUEMU_C_UNROUNDED(name, To, From) NPUEMU_C_CAST(name, To, From, NONE)
#define NPUEMU_C_ROUNDED(name, To, From)                                                 \
    NPUEMU_C_CAST(name##_rn, To, From, RINT) NPUEMU_C_CAST(name##_rna, To, From, ROUND)  \
    NPUEMU_C_CAST(name##_rd, To, From, FLOOR) NPUEMU_C_CAST(name##_ru, To, From, CEIL)   \
    NPUEMU_C_CAST(name##_rz, To, From, TRUNC)
#define NPUEMU_C_EITHER(name, To, From) NPUEMU_C_UNROUNDED(name, To, From) NPUEMU_C_ROUNDED(name, To, From)

NPUEMU_C_UNROUNDED(asc_int42half, half, int4b_t)
NPUEMU_C_UNROUNDED(asc_int82half, half, int8_t)
NPUEMU_C_UNROUNDED(asc_uint82half, half, uint8_t)
NPUEMU_C_EITHER(asc_int162half, half, int16_t)
NPUEMU_C_UNROUNDED(asc_int162float, float, int16_t)
NPUEMU_C_UNROUNDED(asc_int322int16, int16_t, int32_t)
NPUEMU_C_UNROUNDED(asc_int322int64, int64_t, int32_t)
NPUEMU_C_UNROUNDED(asc_deq_int322half, half, int32_t)
NPUEMU_C_EITHER(asc_int322float, float, int32_t)
NPUEMU_C_UNROUNDED(asc_int642int32, int32_t, int64_t)
NPUEMU_C_ROUNDED(asc_int642float, float, int64_t)
NPUEMU_C_EITHER(asc_half2int4, int4b_t, half)
NPUEMU_C_EITHER(asc_half2int8, int8_t, half)
NPUEMU_C_EITHER(asc_half2uint8, uint8_t, half)
NPUEMU_C_ROUNDED(asc_half2int16, int16_t, half)
NPUEMU_C_ROUNDED(asc_half2int32, int32_t, half)
NPUEMU_C_UNROUNDED(asc_half2float, float, half)
NPUEMU_C_ROUNDED(asc_bfloat162int32, int32_t, bfloat16_t)
NPUEMU_C_UNROUNDED(asc_bfloat162float, float, bfloat16_t)
NPUEMU_C_ROUNDED(asc_float2int16, int16_t, float)
NPUEMU_C_ROUNDED(asc_float2int32, int32_t, float)
NPUEMU_C_ROUNDED(asc_float2int64, int64_t, float)
NPUEMU_C_EITHER(asc_float2half, half, float)
NPUEMU_C_CAST(asc_float2half_ro, half, float, ODD)
NPUEMU_C_ROUNDED(asc_float2bfloat16, bfloat16_t, float)
NPUEMU_C_ROUNDED(asc_float2float, float, float)
#undef NPUEMU_C_EITHER
#undef NPUEMU_C_ROUNDED
#undef NPUEMU_C_UNROUNDED
#undef NPUEMU_C_CAST

#define NPUEMU_C_QUANTISE(name, by_lane, upper_half)                                       \
    NPUEMU_C_SWEPT(NPUEMU_OF(k8), name, (T* dst, int16_t* src), NPUEMU_C_STRIDES_OF_TWO,   \
                   vec::dequantise(kCall, under_mask(repeat), NPUEMU_C_STRIDED(dst), NPUEMU_C_STRIDED(src), by_lane, upper_half))
NPUEMU_C_QUANTISE(asc_deq_int162b8_l, false, false)
NPUEMU_C_QUANTISE(asc_deq_int162b8_h, false, true)
NPUEMU_C_QUANTISE(asc_vdeq_int162b8_l, true, false)
NPUEMU_C_QUANTISE(asc_vdeq_int162b8_h, true, true)
#undef NPUEMU_C_QUANTISE

NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_deq_scale, (half scale), AscendC::SetDeqScale(scale))
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_deq_scale, (float scale, int16_t offset, bool sign_mode),
              AscendC::SetDeqScale(scale, offset, sign_mode))
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_deq_scale, (uint64_t* tmp, float* scales, int16_t* offsets, bool* signs),
              set_quantisers(tmp, scales, offsets, signs))
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
