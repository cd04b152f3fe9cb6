// Products, and the copies that take their results out of L0C.
#pragma once

#include "npuemu/c_api/table.h"

namespace npuemu::c_api {

template <typename C, typename A, typename B>
constexpr bool kMultiplies = is_one_of<C, int32_t>  ? is_one_of<A, int8_t> && is_one_of<B, int8_t>
                             : !is_one_of<C, float> ? false
#if __NPU_ARCH__ == 3510
                             : is_in<A, kFp8>  ? is_in<B, kFp8>
                             : is_in<A, kHiF8> ? is_in<B, kHiF8>
#endif
                                               : is_in<A, kFloats | kBf16> && std::is_same_v<A, B>;

template <typename C, typename A, typename B>
void multiply_typed(C* c, A* a, B* b, uint32_t m, uint32_t k, uint32_t n, ProductMode::Kind kind, uint32_t unit_flag,
                    bool gemv, bool pad_k, bool from_bias, bool from_zero) {
    multiply_at(c, a, b, {{}, {}, {}, kType<A>, kType<B>, m, n, k, !from_zero},
                {kind, kType<C>, from_bias, {}, gemv, pad_k, unit_flag});
}

template <typename To, typename From>
void copy_typed(Space space, To* dst, From* src, const Outflow& outflow, uint8_t hint = 0) {
    constexpr DType kTo = kType<To>;
    copy_out(in(space, "dst", dst).with_hint(hint), NPUEMU_IN(L0C, src), std::is_void_v<To> ? nullptr : &kTo,
             kType<From>, outflow);
}

// Whether a copy out of L0C takes these types, given what it turns each type of result into.
template <typename To, typename From, Types OfFloat, Types OfInteger>
constexpr bool kDrains = is_one_of<From, float> ? is_in<To, OfFloat> : is_one_of<From, int32_t> && is_in<To, OfInteger>;

namespace calls {

// clang-format off
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_enable_hf32, (), set_cube_mode(kHf32, true))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_set_fp32_mode, (), set_cube_mode(kHf32, false))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_enable_hf32_trans, (uint32_t mode),
              require_range("mode", mode, 0, 1); set_cube_mode(kHf32TiesToZero, mode))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_set_mmad_direction_m, (), set_cube_mode(kRowsFirst, false))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_set_mmad_direction_n, (), set_cube_mode(kRowsFirst, true))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l0c_copy_prequant, (uint64_t config), AscendC::SetFixpipePreQuantFlag(config))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l0c2gm_config, (uint64_t relu_pre, uint64_t quant_pre, bool enable_unit_flag),
              set_result_tables(relu_pre, quant_pre, enable_unit_flag))

// Only stages that are not modelled read these registers, and a copy that asks for one says so.
inline void asc_set_l0c2gm_lrelu_alpha(half&) {}
inline void asc_set_l0c2gm_lrelu_alpha(float&) {}

#define NPUEMU_C_OF_THREE(...) (template <typename C, typename A, typename B, When<(__VA_ARGS__)> = true>)
#define NPUEMU_C_SHAPE(C, A, B) C* c, A* a, B* b, uint16_t m, uint16_t k, uint16_t n
#define NPUEMU_C_RESULTS T* dst, U* src, uint16_t n_size, uint16_t m_size, uint32_t dst_stride, uint16_t src_stride
#define NPUEMU_C_STAGES uint8_t unit_flag, uint64_t quant_pre, uint8_t relu_pre, bool split, bool nz2nd
#define NPUEMU_C_OUTFLOW n_size, m_size, dst_stride, src_stride, unit_flag, quant_pre, relu_pre, split, nz2nd
#define NPUEMU_C_LATER uint64_t quant_post, uint8_t relu_post, bool clip_post, uint8_t eltwise, bool dequantise, bool pad
#define NPUEMU_C_ANY_LATER (clip || quant_post || relu_post || clip_post || eltwise || dequantise || pad)

#if __NPU_ARCH__ != 3510
#define NPUEMU_C_PRODUCTS(head, name, C, A, B)                                                                    \
    NPUEMU_C_SYNCED(head, Cube, name,                                                                             \
                    (NPUEMU_C_SHAPE(C, A, B), uint8_t unit_flag, bool pad_k, bool from_bias, bool from_zero),     \
                    multiply_typed(c, a, b, m, k, n, ProductMode::Kind::Dense, unit_flag, true, pad_k, from_bias, \
                                   from_zero))                                                                    \
    NPUEMU_C_SYNCED(head, Cube, name,                                                                             \
                    (NPUEMU_C_SHAPE(C, A, B), uint8_t, uint8_t, uint8_t unit_flag, bool pad_k, bool is_weight_offset, \
                     bool from_bias, bool from_zero),                                                             \
                    if (is_weight_offset) not_modelled("is_weight_offset");                                       \
                    multiply_typed(c, a, b, m, k, n, ProductMode::Kind::Dense, unit_flag, true, pad_k, from_bias, \
                                   from_zero))
NPUEMU_C_PRODUCTS(NPUEMU_C_OF_THREE(kMultiplies<C, A, B>), asc_mmad, C, A, B)
NPUEMU_C_PRODUCTS(NPUEMU_PLAIN, asc_mmad_s4, int32_t, int4b_t, int4b_t)
NPUEMU_C_SYNCED(NPUEMU_PLAIN, Cube, asc_mmad_sparse,
                (NPUEMU_C_SHAPE(int32_t, int8_t, int8_t), uint8_t unit_flag, bool from_bias, bool from_zero),
                multiply_typed(c, a, b, m, k, n, ProductMode::Kind::Sparse, unit_flag, false, false, from_bias, from_zero))

NPUEMU_C_SYNCED(NPUEMU_OF_TWO(kDrains<T, U, kFloats | kBf16 | k8, of<half, int8_t, int16_t, int32_t>>), Cube,
                asc_copy_l0c2gm, (NPUEMU_C_RESULTS, NPUEMU_C_STAGES), copy_typed(Space::GM, dst, src, {NPUEMU_C_OUTFLOW}))
NPUEMU_C_SYNCED(NPUEMU_OF_TWO(kDrains<T, U, of<void, half, bfloat16_t, int8_t>, of<void, half, int16_t> | k8>), Cube,
                asc_copy_l0c2l1, (NPUEMU_C_RESULTS, NPUEMU_C_STAGES), copy_typed(Space::L1, dst, src, {NPUEMU_C_OUTFLOW}))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l0c_copy_params, (uint16_t nd_num, uint16_t src_nd_stride, uint16_t dst_nd_stride),
              if (nd_num > 1) require_range("src_nd_stride", src_nd_stride, 1, 512);
              set_result_batch(nd_num, src_nd_stride * kFractalRows, dst_nd_stride))
inline uint64_t asc_get_l0c2gm_relu() { return special_registers<ResultRegisters>().relu_table; }
inline uint64_t asc_get_l0c2gm_prequant() { return special_registers<ResultRegisters>().factor_table; }
inline uint64_t asc_get_l0c2gm_unitflag() { return special_registers<ResultRegisters>().unit_flag; }

#else
#define NPUEMU_C_PRODUCTS(name, kind, ...)                                                                         \
    NPUEMU_C_SYNCED(NPUEMU_C_OF_THREE(__VA_ARGS__), Cube, name,                                                    \
                    (NPUEMU_C_SHAPE(C, A, B), uint8_t unit_flag, bool disable_gemv, bool from_bias, bool from_zero), \
                    multiply_typed(c, a, b, m, k, n, ProductMode::Kind::kind, unit_flag, !disable_gemv, false,     \
                                   from_bias, from_zero))
NPUEMU_C_PRODUCTS(asc_mmad, Dense, kMultiplies<C, A, B>)
NPUEMU_C_PRODUCTS(asc_mmad_mx, Scaled, is_one_of<C, float> && (is_in<A, kFp8> ? is_in<B, kFp8> : is_in<A, kFp4> && is_in<B, kFp4>))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_enable_hif8, (), set_cube_mode(kHif8, true))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_enable_fp8, (), set_cube_mode(kHif8, false))

#define NPUEMU_C_ANY_RESULT NPUEMU_OF_TWO(kDrains<T, U, of<void, float, half> | kBf16 | k8 | kFp8 | kHiF8, \
                                                        of<void, int32_t, half> | kBf16 | k8 | kFp8 | kHiF8>)
NPUEMU_C_SYNCED(NPUEMU_C_ANY_RESULT, Cube, asc_copy_l0c2gm,
                (NPUEMU_C_RESULTS, uint8_t hint, uint8_t clip, NPUEMU_C_STAGES, NPUEMU_C_LATER, bool broadcast,
                 bool nz2dn),
                copy_typed(Space::GM, dst, src, {NPUEMU_C_OUTFLOW, nz2dn, NPUEMU_C_ANY_LATER || broadcast}, hint))
NPUEMU_C_SYNCED(NPUEMU_C_ANY_RESULT, Cube, asc_copy_l0c2ub,
                (NPUEMU_C_RESULTS, uint8_t dual_dst_ctl, bool sub_blockid, uint8_t clip, NPUEMU_C_STAGES, NPUEMU_C_LATER,
                 bool broadcast, bool nz2dn),
                copy_typed(Space::UB, dst, src,
                           {NPUEMU_C_OUTFLOW, nz2dn, NPUEMU_C_ANY_LATER || broadcast, dual_dst_ctl, sub_blockid}))
NPUEMU_C_SYNCED(NPUEMU_OF(of<float, int32_t>), Cube, asc_copy_l0c2l1,
                (void* dst, T* src, uint16_t n_size, uint16_t m_size, uint32_t dst_stride, uint16_t src_stride, uint8_t,
                 uint8_t clip, NPUEMU_C_STAGES, NPUEMU_C_LATER, bool broadcast, bool nz2dn),
                copy_typed(Space::L1, dst, src, {NPUEMU_C_OUTFLOW, nz2dn, NPUEMU_C_ANY_LATER || broadcast}))
NPUEMU_C_CALL(NPUEMU_OF_TWO(kDrains<T, U, kFloats | k8, of<int32_t, half> | k8>), Cube, asc_copy_l0c2l1,
              (NPUEMU_C_RESULTS, uint8_t clip, NPUEMU_C_STAGES, NPUEMU_C_LATER),
              copy_typed(Space::L1, dst, src, {NPUEMU_C_OUTFLOW, false, NPUEMU_C_ANY_LATER}))
#undef NPUEMU_C_ANY_RESULT

NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l0c2gm_nz2nd, (uint64_t nd_num, uint64_t src_nd_stride, uint64_t dst_nd_stride),
              require_range("src_nd_stride", src_nd_stride, 0, UINT16_MAX);
              set_result_batch(nd_num, src_nd_stride, dst_nd_stride))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l0c2gm_channel_para, (uint64_t config),
              special_registers<ResultRegisters>().row_stride = config >> 48)
inline void asc_set_l0c2gm_quant_post(uint64_t) {}
inline void asc_set_l0c2gm_relu_alpha(uint64_t) {}
#endif
#undef NPUEMU_C_PRODUCTS
#undef NPUEMU_C_ANY_LATER
#undef NPUEMU_C_LATER
#undef NPUEMU_C_OUTFLOW
#undef NPUEMU_C_STAGES
#undef NPUEMU_C_RESULTS
#undef NPUEMU_C_SHAPE
#undef NPUEMU_C_OF_THREE
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
