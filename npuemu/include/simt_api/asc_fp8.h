// Conversions to and from pairs of 8-bit floats.
#pragma once

#include "simt_api/asc_bf16.h"

enum __asc_fp8_interpretation_t { __ASC_E4M3, __ASC_E5M2 };
enum __asc_saturation_t { __ASC_NOSAT, __ASC_SATFINITE };
using __asc_fp8x2_storage_t = unsigned short;

namespace npuemu::simt {

template <typename T, typename From>
BytePair<T> converted_pair(From x, Rounding rounding, bool saturate) {
    return {converted<T>(x.x, rounding, saturate), converted<T>(x.y, rounding, saturate)};
}

}  // namespace npuemu::simt

#define NPUEMU_TO_HIFLOAT(name, rounding, From)                                                \
    inline hifloat8x2_t name(From x) {                                                         \
        return npuemu::simt::converted_pair<hifloat8_t>(x, npuemu::Rounding::rounding, false); \
    }                                                                                          \
    inline hifloat8x2_t name##_sat(From x) {                                                   \
        return npuemu::simt::converted_pair<hifloat8_t>(x, npuemu::Rounding::rounding, true);  \
    }
NPUEMU_TO_HIFLOAT(__float22hif82_rna, Away, float2)
NPUEMU_TO_HIFLOAT(__float22hif82_rh, Hybrid, float2)
NPUEMU_TO_HIFLOAT(__half22hif82_rna, Away, half2)
NPUEMU_TO_HIFLOAT(__half22hif82_rh, Hybrid, half2)
#undef NPUEMU_TO_HIFLOAT

inline float2 __hif822float2(hifloat8x2_t x) { return {x.x, x.y}; }
inline half2 __hif822half2(hifloat8x2_t x) { return {half(float(x.x)), half(float(x.y))}; }
inline float2 __e4m3x22float2(float8_e4m3x2_t x) { return {x.x, x.y}; }
inline float2 __e5m2x22float2(float8_e5m2x2_t x) { return {x.x, x.y}; }

inline __asc_fp8x2_storage_t __asc_cvt_float2_to_fp8x2(float2 x, __asc_saturation_t saturate,
                                                       __asc_fp8_interpretation_t fp8_interpretation) {
    using namespace npuemu;
    return fp8_interpretation == __ASC_E4M3 ? bits_of(simt::converted_pair<float8_e4m3_t>(x, Rounding::Even, saturate))
                                            : bits_of(simt::converted_pair<float8_e5m2_t>(x, Rounding::Even, saturate));
}
