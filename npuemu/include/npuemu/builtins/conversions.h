// A3's vector conversions. A name gives both types, and then a letter for the rounding.
//
// Provides: vconv_bf162f32 vconv_bf162s32a vconv_bf162s32c vconv_bf162s32f vconv_bf162s32r vconv_bf162s32z vconv_deq
//   vconv_deqs162b8h vconv_deqs162b8l vconv_f162f32 vconv_f162s16a vconv_f162s16c vconv_f162s16f vconv_f162s16r
//   vconv_f162s16z vconv_f162s32a vconv_f162s32c vconv_f162s32f vconv_f162s32r vconv_f162s32z vconv_f162s4
//   vconv_f162s4a vconv_f162s4c vconv_f162s4f vconv_f162s4r vconv_f162s4z vconv_f162s8 vconv_f162s8a vconv_f162s8c
//   vconv_f162s8f vconv_f162s8r vconv_f162s8z vconv_f162u8 vconv_f162u8a vconv_f162u8c vconv_f162u8f vconv_f162u8r
//   vconv_f162u8z vconv_f322bf16a vconv_f322bf16c vconv_f322bf16f vconv_f322bf16r vconv_f322bf16z vconv_f322f16
//   vconv_f322f16a vconv_f322f16c vconv_f322f16f vconv_f322f16o vconv_f322f16r vconv_f322f16z vconv_f322f32a
//   vconv_f322f32c vconv_f322f32f vconv_f322f32r vconv_f322f32z vconv_f322s16a vconv_f322s16c vconv_f322s16f
//   vconv_f322s16r vconv_f322s16z vconv_f322s32a vconv_f322s32c vconv_f322s32f vconv_f322s32r vconv_f322s32z
//   vconv_f322s64a vconv_f322s64c vconv_f322s64f vconv_f322s64r vconv_f322s64z vconv_s162f16 vconv_s162f16a
//   vconv_s162f16c vconv_s162f16f vconv_s162f16r vconv_s162f16z vconv_s162f32 vconv_s322f32 vconv_s322f32a
//   vconv_s322f32c vconv_s322f32f vconv_s322f32r vconv_s322f32z vconv_s322s16 vconv_s322s64 vconv_s42f16
//   vconv_s642f32a vconv_s642f32c vconv_s642f32f vconv_s642f32r vconv_s642f32z vconv_s642s32 vconv_s82f16
//   vconv_u82f16 set_deqscale vaddreluconv_f162s8 vaddreluconv_f322f16 vaddreluconv_s162s8 vsubreluconv_f162s8
//   vsubreluconv_f322f16 vsubreluconv_s162s8 vmulconv_f162s8 vmulconv_f162u8
#pragma once

#include "npuemu/builtins/strides.h"

#if __NPU_ARCH__ == 2201
namespace npuemu::raw {

using f16 = half;
using bf16 = bfloat16_t;
using f32 = float;
using s4 = void;
using s8 = int8_t;
using u8 = uint8_t;
using s16 = int16_t;
using s32 = int32_t;
using s64 = int64_t;

inline vec::Vector lanes(void* pointer, int64_t block_stride, int64_t repeat_stride) {
    return lanes(static_cast<Int4*>(pointer), block_stride, repeat_stride);
}

}  // namespace npuemu::raw

namespace npuemu::built_in {

#define NPUEMU_CAST(name, From, To, MODE)                                                  \
    NPUEMU_BUILT_IN void name(raw::To* dst, raw::From* src, NPUEMU_ONE_SOURCE) {           \
        vec::cast_lanes(#name, raw::repeats(repeat), NPUEMU_LANES(dst), NPUEMU_LANES(src), \
                        static_cast<uint32_t>(AscendC::RoundMode::CAST_##MODE));           \
    }
#define NPUEMU_PLAIN(From, To) NPUEMU_CAST(vconv_##From##2##To, From, To, NONE)
#define NPUEMU_ROUNDED(From, To)                         \
    NPUEMU_CAST(vconv_##From##2##To##r, From, To, RINT)  \
    NPUEMU_CAST(vconv_##From##2##To##f, From, To, FLOOR) \
    NPUEMU_CAST(vconv_##From##2##To##c, From, To, CEIL)  \
    NPUEMU_CAST(vconv_##From##2##To##a, From, To, ROUND) \
    NPUEMU_CAST(vconv_##From##2##To##z, From, To, TRUNC)
#define NPUEMU_EITHER(From, To) NPUEMU_PLAIN(From, To) NPUEMU_ROUNDED(From, To)
NPUEMU_PLAIN(bf16, f32)
NPUEMU_PLAIN(f16, f32)
NPUEMU_PLAIN(s4, f16)
NPUEMU_PLAIN(s8, f16)
NPUEMU_PLAIN(u8, f16)
NPUEMU_PLAIN(s16, f32)
NPUEMU_PLAIN(s32, s16)
NPUEMU_PLAIN(s32, s64)
NPUEMU_PLAIN(s64, s32)
NPUEMU_ROUNDED(bf16, s32)
NPUEMU_ROUNDED(f16, s16)
NPUEMU_ROUNDED(f16, s32)
NPUEMU_ROUNDED(f32, bf16)
NPUEMU_ROUNDED(f32, f32)
NPUEMU_ROUNDED(f32, s16)
NPUEMU_ROUNDED(f32, s32)
NPUEMU_ROUNDED(f32, s64)
NPUEMU_ROUNDED(s64, f32)
NPUEMU_EITHER(f16, s4)
NPUEMU_EITHER(f16, s8)
NPUEMU_EITHER(f16, u8)
NPUEMU_EITHER(f32, f16)
NPUEMU_EITHER(s16, f16)
NPUEMU_EITHER(s32, f32)
NPUEMU_CAST(vconv_f322f16o, f32, f16, ODD)
NPUEMU_CAST(vconv_deq, s32, f16, NONE)
#undef NPUEMU_EITHER
#undef NPUEMU_ROUNDED
#undef NPUEMU_PLAIN
#undef NPUEMU_CAST

// ---- With a scale ----

template <typename T>
void set_deqscale(T scale) {
    static_assert(is_one_of<T, half> || std::is_integral_v<T>, "set_deqscale takes a half, or 64 bits");
    vec::set_dequantiser(bits_of(scale));
}

#define NPUEMU_DEQUANTISE(name, upper_half)                                                                    \
    template <typename T>                                                                                      \
    void name(T* dst, int16_t* src, NPUEMU_ONE_SOURCE) {                                                       \
        vec::dequantise(#name, raw::repeats(repeat), NPUEMU_LANES(dst), NPUEMU_LANES(src), false, upper_half); \
    }
NPUEMU_DEQUANTISE(vconv_deqs162b8l, false)
NPUEMU_DEQUANTISE(vconv_deqs162b8h, true)
#undef NPUEMU_DEQUANTISE

// ---- After arithmetic ----

#define NPUEMU_FUSED(name, How, From, To, upper_half, ...)                                                      \
    NPUEMU_BUILT_IN void name##_##From##2##To(raw::To* dst, raw::From* src0, raw::From* src1,                   \
                                              NPUEMU_TWO_SOURCES __VA_ARGS__) {                                 \
        Call call(#name "_" #From "2" #To);                                                                     \
        if (upper_half) not_modelled("results in the upper half of each block");                                \
        vec::map_and_cast(#name, vec::Fusion::How, raw::repeats(repeat), NPUEMU_LANES(dst), NPUEMU_LANES(src0), \
                          NPUEMU_LANES(src1));                                                                  \
    }
#define NPUEMU_WITH_RELU(From, To)                                         \
    NPUEMU_FUSED(vaddreluconv, AddReluCast, From, To, upper, , bool upper) \
    NPUEMU_FUSED(vsubreluconv, SubReluCast, From, To, upper, , bool upper)
NPUEMU_WITH_RELU(f16, s8)
NPUEMU_WITH_RELU(f32, f16)
NPUEMU_WITH_RELU(s16, s8)
NPUEMU_FUSED(vmulconv, MulCast, f16, s8, false, )
NPUEMU_FUSED(vmulconv, MulCast, f16, u8, false, )
#undef NPUEMU_WITH_RELU
#undef NPUEMU_FUSED

}  // namespace npuemu::built_in
#endif
