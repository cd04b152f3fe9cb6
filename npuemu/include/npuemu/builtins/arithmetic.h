// A3's vector built-ins that work lane by lane.
//
// Provides: vabs vrelu vnot vexp vln vsqrt vrsqrt vrec vadd vsub vmul vdiv vmax vmin vand vor vaddrelu vsubrelu vmla
//   vmadd vmaddrelu vadds vmuls vmaxs vmins vlrelu vaxpy vshl vshr vector_dup vcopy vcmp_eq vcmp_ne vcmp_lt vcmp_le
//   vcmp_gt vcmp_ge vcmpv_eq vcmpv_ne vcmpv_lt vcmpv_le vcmpv_gt vcmpv_ge vcmpvs_eq vcmpvs_ne vcmpvs_lt vcmpvs_le
//   vcmpvs_gt vcmpvs_ge set_cmpmask get_cmpmask vsel
#pragma once

#include "npuemu/builtins/strides.h"

namespace npuemu::built_in {

#if __NPU_ARCH__ == 2201
#define NPUEMU_MAP(name, recipe, ...) \
    vec::map_lanes(#name, vec::Recipe::recipe, raw::repeats(repeat), NPUEMU_LANES(dst), __VA_ARGS__, true)

#define NPUEMU_UNARY(name, recipe)                       \
    template <typename T>                                \
    void name(T* dst, T* src, NPUEMU_ONE_SOURCE) {       \
        NPUEMU_MAP(name, recipe, NPUEMU_LANES(src), {}); \
    }

// Only a multiplication that adds to dst may have a wider dst.
#define NPUEMU_BINARY(name, recipe, Dst)                                  \
    template <typename T, typename Wider = T>                             \
    void name(Dst* dst, T* src0, T* src1, NPUEMU_TWO_SOURCES) {           \
        NPUEMU_MAP(name, recipe, NPUEMU_LANES(src0), NPUEMU_LANES(src1)); \
    }

#define NPUEMU_WITH_SCALAR(name, recipe, Dst)                              \
    template <typename T, typename Wider = T>                              \
    void name(Dst* dst, T* src, raw::Scalar<T> value, NPUEMU_ONE_SOURCE) { \
        NPUEMU_MAP(name, recipe, NPUEMU_LANES(src), vec::scalar(value));   \
    }

// The bits go to the comparison register, or with a `v` to UB. An `s` compares with a scalar.
#define NPUEMU_COMPARE(suffix, How)                                                                        \
    template <typename T>                                                                                  \
    void vcmp_##suffix(T* src0, T* src1, NPUEMU_TWO_SOURCES) {                                             \
        vec::compare_lanes("vcmp_" #suffix, Comparison::How, raw::repeats(repeat), {}, NPUEMU_LANES(src0), \
                           NPUEMU_LANES(src1));                                                            \
    }                                                                                                      \
    template <typename T>                                                                                  \
    void vcmpv_##suffix(uint8_t* dst, T* src0, T* src1, NPUEMU_TWO_SOURCES) {                              \
        vec::compare_lanes("vcmpv_" #suffix, Comparison::How, raw::repeats(repeat), raw::lanes(dst),       \
                           NPUEMU_LANES(src0), NPUEMU_LANES(src1));                                        \
    }                                                                                                      \
    template <typename T>                                                                                  \
    void vcmpvs_##suffix(uint8_t* dst, T* src, raw::Scalar<T> value, NPUEMU_ONE_SOURCE) {                  \
        vec::compare_lanes("vcmpvs_" #suffix, Comparison::How, raw::repeats(repeat), raw::lanes(dst),      \
                           NPUEMU_LANES(src), vec::scalar(value));                                         \
    }

NPUEMU_UNARY(vrsqrt, Rsqrt)
NPUEMU_UNARY(vrec, Reciprocal)
NPUEMU_BINARY(vaddrelu, AddRelu, T)
NPUEMU_BINARY(vsubrelu, SubRelu, T)
NPUEMU_BINARY(vmla, MulAddDst, Wider)
NPUEMU_BINARY(vmaddrelu, MulAddRelu, T)

template <typename T>
void vshr(T* dst, T* src, raw::Scalar<T> bits, NPUEMU_ONE_SOURCE, bool rounds) {
    if (rounds) return NPUEMU_MAP(vshr, ShiftRightRounded, NPUEMU_LANES(src), vec::scalar(bits));
    NPUEMU_MAP(vshr, ShiftRight, NPUEMU_LANES(src), vec::scalar(bits));
}

template <typename T>
void vector_dup(T* dst, raw::Scalar<T> value, NPUEMU_ONE_SOURCE) {
    NPUEMU_MAP(vector_dup, Duplicate, vec::scalar(value), {});
}

template <typename T>
void vcopy(T* dst, T* src, NPUEMU_ONE_SOURCE) {
    static_assert(is_one_of<T, int16_t, uint16_t, int32_t, uint32_t>, "vcopy takes 16-bit and 32-bit integers");
    Call call("vcopy");
    vec::copy_lanes(raw::repeats(repeat), NPUEMU_LANES(dst), NPUEMU_LANES(src));
}

inline void set_cmpmask(void* src) {
    Call call("set_cmpmask");
    vec::load_comparison(raw::lanes(static_cast<uint8_t*>(src)));
}

inline void get_cmpmask(void* dst) {
    Call call("get_cmpmask");
    vec::store_comparison(raw::lanes(static_cast<uint8_t*>(dst)));
}

// The comparison register holds the bits in mode 0, the scalar in mode 1, and the bits' address in mode 2.
template <typename T>
void vsel(T* dst, T* src0, void* src1, NPUEMU_TWO_SOURCES, uint8_t mode = 0) {
    Call call("vsel");
    require_range("the mode", mode, 0, 2);
    const vec::Vector bits = raw::lanes(static_cast<uint8_t*>(src1)), absent;
    const vec::Vector second = raw::lanes(static_cast<T*>(src1), src1_block, src1_repeat);
    vec::select_lanes("vsel", static_cast<vec::Selection>(mode), raw::repeats(repeat), NPUEMU_LANES(dst),
                      mode == 1 ? bits : absent, NPUEMU_LANES(src0), mode == 1 ? absent : second);
}
#else
#define NPUEMU_UNARY(name, ...) NPUEMU_ONLY_ON_REGISTERS(name)
#define NPUEMU_BINARY NPUEMU_UNARY
#define NPUEMU_WITH_SCALAR NPUEMU_UNARY
#define NPUEMU_COMPARE(suffix, How) NPUEMU_ONLY_ON_REGISTERS(vcmp_##suffix)
NPUEMU_ONLY_ON_REGISTERS(vshr)
NPUEMU_ONLY_ON_REGISTERS(vsel)
#endif

NPUEMU_UNARY(vabs, Abs)
NPUEMU_UNARY(vrelu, Relu)
NPUEMU_UNARY(vnot, Not)
NPUEMU_UNARY(vexp, Exp)
NPUEMU_UNARY(vln, Ln)
NPUEMU_UNARY(vsqrt, Sqrt)
NPUEMU_BINARY(vadd, Add, T)
NPUEMU_BINARY(vsub, Sub, T)
NPUEMU_BINARY(vmul, Mul, T)
NPUEMU_BINARY(vdiv, Div, T)
NPUEMU_BINARY(vmax, Max, T)
NPUEMU_BINARY(vmin, Min, T)
NPUEMU_BINARY(vand, And, T)
NPUEMU_BINARY(vor, Or, T)
NPUEMU_BINARY(vmadd, FusedMulAdd, T)
NPUEMU_WITH_SCALAR(vadds, Adds, T)
NPUEMU_WITH_SCALAR(vmuls, Muls, T)
NPUEMU_WITH_SCALAR(vmaxs, Maxs, T)
NPUEMU_WITH_SCALAR(vmins, Mins, T)
NPUEMU_WITH_SCALAR(vlrelu, LeakyRelu, T)
NPUEMU_WITH_SCALAR(vaxpy, Axpy, Wider)
NPUEMU_WITH_SCALAR(vshl, ShiftLeft, T)
NPUEMU_COMPARE(eq, Eq)
NPUEMU_COMPARE(ne, Ne)
NPUEMU_COMPARE(lt, Lt)
NPUEMU_COMPARE(le, Le)
NPUEMU_COMPARE(gt, Gt)
NPUEMU_COMPARE(ge, Ge)
#undef NPUEMU_COMPARE
#undef NPUEMU_WITH_SCALAR
#undef NPUEMU_BINARY
#undef NPUEMU_UNARY
#undef NPUEMU_MAP

}  // namespace npuemu::built_in
