// A cube core's copies and loads, into L1 and from there to its operands.
#pragma once

#include "npuemu/c_api/vector_copies.h"

namespace npuemu::c_api {

// A load only moves bits, and A5's takes int4b_t although its cube does not.
template <typename T>
constexpr DType kLoaded = __NPU_ARCH__ == 3510 && is_one_of<T, int4b_t> ? DType::E2M1 : kType<T>;

inline Operand bias_table(uint64_t dst) { return in(Space::Bias, "dst", reinterpret_cast<void*>(dst)); }

// A5 always widens bfloat16, and an untyped source that is widened holds halves.
template <typename T>
void load_bias(uint64_t dst, T* src, bool converts, const Bursts& bursts) {
    const bool widens = is_one_of<T, bfloat16_t> || (converts && is_one_of<T, void, half>);
    copy_to_bias(bias_table(dst), NPUEMU_IN(L1, src), bursts, std::is_void_v<T> && widens ? DType::F16 : kType<T>,
                 widens);
}

inline FeatureMap map_of(const asc_l13d_fmatrix_config& config) {
    return {config.l1_height,
            config.l1_width,
            config.padding_left_size,
            config.padding_right_size,
            config.padding_top_size,
            config.padding_bottom_size,
            true};
}

namespace calls {

// clang-format off
#define NPUEMU_C_FILL(types, name, space, Value)                                                             \
    NPUEMU_C_SYNCED(NPUEMU_OF(types), Cube, name, (T* dst, Value value, const asc_fill_value_config& config), \
                    fill_matrix(NPUEMU_IN(space, dst), bits_of(value), sizeof(value), config.repeat, config.blk_num, \
                                config.dst_gap))
#define NPUEMU_C_FILLS(name, space)                            \
    NPUEMU_C_FILL(kReals & ~k8, name, space, half)             \
    NPUEMU_C_FILL(kReals & ~k8, name, space, uint32_t)         \
    NPUEMU_C_FILL(kBf16, name, space, bfloat16_t)

#define NPUEMU_C_WINDOWS(types, name, space)                                                                      \
    NPUEMU_C_SYNCED(NPUEMU_OF(types), Cube, name,                                                                 \
                    (T* dst, T* src, uint16_t k_extension, uint16_t m_extension, uint16_t k_start, uint16_t m_start, \
                     uint8_t stride_w, uint8_t stride_h, uint8_t filter_w, uint8_t filter_h, uint8_t dilation_w,  \
                     uint8_t dilation_h, bool wider, bool taller, bool transpose, bool right_map, uint16_t channels), \
                    load_windows(NPUEMU_IN(space, dst), NPUEMU_IN(L1, src), kType<T>,                             \
                                 {channels, m_start, k_start, m_extension, k_extension, stride_w, stride_h,       \
                                  filter_w + 256 * wider, filter_h + 256 * taller, dilation_w, dilation_h, transpose, \
                                  right_map},                                                                     \
                                 false))

#define NPUEMU_C_BIAS(head, T, unit)                                                                            \
    NPUEMU_C_SYNCED(head, Cube, asc_copy_l12bt, (uint64_t dst, T* src, uint32_t size),                          \
                    load_bias(dst, src, false, {1, ceil_div(whole_blocks(size), unit), 0, 0}))                  \
    NPUEMU_C_CALL(head, Cube, asc_copy_l12bt,                                                                   \
                  (uint64_t dst, T* src, uint16_t conv_control, uint16_t n_burst, uint16_t len_burst,           \
                   uint16_t src_gap, uint16_t dst_gap),                                                         \
                  require_bursts(n_burst, len_burst);                                                           \
                  load_bias(dst, src, conv_control, {n_burst, len_burst, src_gap, dst_gap}))

NPUEMU_C_FILLS(asc_fill_l1, L1)
NPUEMU_C_SYNCED(NPUEMU_PLAIN, Cube, asc_copy_l12fb, (void* dst, void* src, uint32_t size),
                load_factors(NPUEMU_IN(Fixpipe, dst), NPUEMU_IN(L1, src),
                             {1, ceil_div(whole_blocks(size), __NPU_ARCH__ == 3510 ? 2 : 4), 0, 0}))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_copy_l12fb,
              (void* dst, void* src, uint16_t n_burst, uint16_t len_burst, uint16_t src_gap, uint16_t dst_gap),
              require_bursts(n_burst, len_burst);
              load_factors(NPUEMU_IN(Fixpipe, dst), NPUEMU_IN(L1, src), {n_burst, len_burst, src_gap, dst_gap}))

// ---- The registers of an img2col load ----

NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l13d_fmatrix, (asc_l13d_fmatrix_config& config),
              special_registers<WindowRegisters>().maps[0] = map_of(config))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l13d_fmatrix_b, (asc_l13d_fmatrix_config& config),
              special_registers<WindowRegisters>().maps[1] = map_of(config))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l13d_rpt, (asc_load3d_v2_config& config),
              if (config.config >> 48) not_modelled("a first row in the destination");
              special_registers<WindowRegisters>().repeat = {static_cast<uint16_t>(config.rpt_stride),
                                                             static_cast<uint8_t>(config.rpt_time),
                                                             config.rpt_mode != 0,
                                                             static_cast<uint16_t>(config.config >> 32)})
NPUEMU_C_CALL(NPUEMU_OF(k16 | of<half>), Cube, asc_set_l13d_padding, (T config),
              special_registers<WindowRegisters>().padding = bits_of(config))
// This form is for bytes, and repeats the value.
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l13d_padding, (uint64_t config),
              special_registers<WindowRegisters>().padding = config << 8 | (config & 0xFF))

#if __NPU_ARCH__ != 3510
#define NPUEMU_C_RUN(types, name, to, from)                                                                       \
    NPUEMU_C_SYNCED(NPUEMU_OF(types), Cube, name,                                                                 \
                    (T* dst, T* src, uint16_t first, uint8_t repeat, uint16_t src_stride, uint16_t dst_gap),      \
                    require_range("repeat", repeat, 1, UINT8_MAX);                                                \
                    load_run(NPUEMU_IN(to, dst), NPUEMU_IN(from, src), kType<T>,                                  \
                             {first, repeat, src_stride, dst_gap, false, false}))
#define NPUEMU_C_OPERAND(suffix, space)                                                                           \
    NPUEMU_C_FILLS(asc_fill_##suffix, space)                                                                      \
    NPUEMU_C_RUN((kReals & ~k16) | kInt4, asc_copy_gm2##suffix, space, GM)                                        \
    NPUEMU_C_RUN((kReals & ~k16) | kInt4, asc_copy_l12##suffix, space, L1)                                        \
    NPUEMU_C_SYNCED(NPUEMU_OF(kReals & ~k16), Cube, asc_copy_l12##suffix##_trans,                                 \
                    (T* dst, T* src, uint16_t first, uint8_t repeat, uint16_t src_stride, uint16_t dst_gap,       \
                     bool backwards, uint16_t dst_frac_gap),                                                      \
                    if (backwards) not_modelled("enable_addr_decrement");                                         \
                    load_squares(NPUEMU_IN(space, dst), NPUEMU_IN(L1, src), kType<T>,                             \
                                 {first, repeat, src_stride, dst_gap, dst_frac_gap, 0, false, false}))
NPUEMU_C_OPERAND(l0a, L0A)
NPUEMU_C_OPERAND(l0b, L0B)
NPUEMU_C_WINDOWS((kReals & ~k16) | kInt4, asc_copy_l12l0a, L0A)
NPUEMU_C_WINDOWS(kReals & ~(k8 | k16), asc_copy_l12l0b, L0B)
NPUEMU_C_RUN(kReals & ~k16, asc_copy_gm2l1, L1, GM)
NPUEMU_C_BLOCKS(Cube, asc_copy_gm2l1, L1, GM)
NPUEMU_C_BIAS(NPUEMU_PLAIN, void, 2)
#undef NPUEMU_C_RUN

NPUEMU_C_SYNCED(NPUEMU_OF(kReals & ~of<uint16_t>), Cube, asc_copy_gm2l1_nd2nz,
                (T* dst, T* src, uint16_t nd_num, uint16_t n_value, uint16_t d_value, uint16_t src_matrix,
                 uint16_t src_d_value, uint16_t dst_c0_stride, uint16_t dst_n_stride, uint16_t dst_matrix),
                copy_to_nz(NPUEMU_IN(L1, dst), NPUEMU_IN(GM, src), sizeof(T),
                           {nd_num, n_value, d_value, src_matrix, src_d_value, dst_c0_stride, dst_n_stride, dst_matrix}))
NPUEMU_C_SYNCED(NPUEMU_PLAIN, Cube, asc_copy_l12gm,
                (void* dst, void* src, uint16_t n_burst, uint16_t len_burst, uint16_t src_gap, uint16_t dst_gap),
                require_bursts(n_burst, len_burst);
                copy_blocks(NPUEMU_IN(GM, dst), NPUEMU_IN(L1, src), {n_burst, len_burst, src_gap, dst_gap}))
NPUEMU_C_SYNCED(NPUEMU_PLAIN, Cube, asc_copy_l12l0b_sparse,
                (int8_t* dst, int8_t* src, int8_t* index, uint16_t first, uint8_t repeat),
                load_sparse(NPUEMU_IN(L0B, dst), NPUEMU_IN(L1, src), NPUEMU_IN(L1, index), first, repeat))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_l13d_size, (uint64_t value), set_window_boundary(value))

#else
#define NPUEMU_C_GRID(name, space, transposed)                                                                    \
    NPUEMU_C_SYNCED(NPUEMU_OF(kReals | kFp8 | kHiF8 | kFp4 | kInt4), Cube, name,                                  \
                    (T* dst, T* src, uint16_t m_start, uint16_t k_start, uint8_t m_step, uint8_t k_step,          \
                     int16_t src_stride, uint16_t dst_stride),                                                    \
                    load_grid(NPUEMU_IN(space, dst), NPUEMU_IN(L1, src), kLoaded<T>,                              \
                              {m_start, k_start, m_step, k_step, src_stride, dst_stride, transposed}))
#define NPUEMU_C_OPERAND(name, space)                                                                             \
    NPUEMU_C_GRID(name, space, false)                                                                             \
    NPUEMU_C_GRID(name##_transpose, space, true)                                                                  \
    NPUEMU_C_WINDOWS(kReals | kFp8 | kHiF8, name, space)                                                          \
    NPUEMU_C_SYNCED(NPUEMU_PLAIN, Cube, name##_mx,                                                                \
                    (uint64_t dst, fp8_e8m0_t* src, uint16_t x_start, uint16_t y_start, uint8_t x_step, uint8_t y_step, \
                     uint16_t src_stride, uint16_t dst_stride),                                                   \
                    load_scales(scaled_operand(Space::space, dst), NPUEMU_IN(L1, src),                            \
                                {x_start, y_start, x_step, y_step, src_stride, dst_stride}))
NPUEMU_C_OPERAND(asc_copy_l12l0a, L0A)
NPUEMU_C_OPERAND(asc_copy_l12l0b, L0B)
NPUEMU_C_BIAS(NPUEMU_PLAIN, void, 1)
NPUEMU_C_BIAS(NPUEMU_OF(kFloats | kBf16 | of<int32_t>), T, 1)
#undef NPUEMU_C_GRID

NPUEMU_C_SYNCED(NPUEMU_OF((kReals & ~k16) | kFp8 | kHiF8 | kFp4 | kInt4), Cube, asc_copy_l12l0b_trans,
                (T* dst, T* src, uint16_t first, uint8_t repeat, uint16_t src_stride, uint16_t dst_gap,
                 uint16_t dst_frac_gap, uint16_t src_frac_gap),
                require_range("repeat", repeat, 1, UINT8_MAX);
                load_squares(NPUEMU_IN(L0B, dst), NPUEMU_IN(L1, src), kLoaded<T>,
                             {first, repeat, src_stride, dst_gap, dst_frac_gap, src_frac_gap, false, true}))

// Its length and strides count blocks.
NPUEMU_C_SYNCED(NPUEMU_PLAIN, Cube, asc_copy_gm2l1,
                (void* dst, void* src, uint32_t n_burst, uint32_t len_burst, uint8_t pad_func_mode, int64_t src_stride,
                 int64_t dst_stride),
                if (pad_func_mode) not_modelled("a pad_func_mode other than 0");
                move(Pipe::MTE2, NPUEMU_IN(L1, dst), NPUEMU_IN(GM, src), int64_t{len_burst} * kBlockBytes,
                     {{n_burst, dst_stride * kBlockBytes, src_stride * kBlockBytes}}))
NPUEMU_C_SYNCED(NPUEMU_PLAIN, Cube, asc_copy_gm2l1,
                (void*, void*, uint32_t, uint32_t, uint16_t, uint16_t, uint16_t, uint8_t, uint8_t),
                not_modelled("the 2D form, whose source stride no call of the C API sets"))
NPUEMU_C_SYNCED(NPUEMU_OF(kReals | kHiF8), Cube, asc_copy_gm2l1_align,
                (T* dst, T* src, uint32_t n_burst, uint32_t len_burst, uint8_t left, uint8_t right, bool constant,
                 uint8_t hint, int64_t src_stride, uint32_t dst_stride),
                load_lines(NPUEMU_IN(L1, dst), NPUEMU_IN(GM, src).with_hint(hint), sizeof(T),
                           {n_burst, len_burst, src_stride, dst_stride}, left, right, constant))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_gm2l1_pad, (uint32_t pad_val), set_pad(pad_val))
NPUEMU_C_CALL(NPUEMU_PLAIN, Cube, asc_set_gm2l1_nz_para, (uint64_t config), set_fractal_strides(config))

#define NPUEMU_C_TO_NZ(name, transposed)                                                                          \
    NPUEMU_C_SYNCED(NPUEMU_OF(kReals | kFp8 | kHiF8), Cube, name,                                                 \
                    (T* dst, T* src, uint64_t loop1_src_stride, uint8_t hint, uint16_t n_value, uint32_t d_value, \
                     uint64_t loop4_src_stride, bool smallc0_en),                                                 \
                    load_fractals(NPUEMU_IN(L1, dst), NPUEMU_IN(GM, src).with_hint(hint), sizeof(T), n_value,     \
                                  d_value, loop1_src_stride, loop4_src_stride, transposed, smallc0_en))
NPUEMU_C_TO_NZ(asc_copy_gm2l1_nd2nz, false)
NPUEMU_C_TO_NZ(asc_copy_gm2l1_dn2nz, true)
#undef NPUEMU_C_TO_NZ

// The machine first asks whether the kernel has both kinds of core.
NPUEMU_C_SYNCED(NPUEMU_PLAIN, Any, asc_copy_l12ub,
                (void* dst, void* src, bool sub_blockid, uint16_t n_burst, uint16_t len_burst, uint16_t src_gap,
                 uint16_t dst_gap),
                copy_l1_to_ub(on_cube() ? NPUEMU_IN(UB, dst) : Operand{}, on_cube() ? NPUEMU_IN(L1, src) : Operand{},
                              {n_burst, len_burst, src_gap, dst_gap}, sub_blockid))
#endif
#undef NPUEMU_C_OPERAND
#undef NPUEMU_C_BIAS
#undef NPUEMU_C_WINDOWS
#undef NPUEMU_C_FILLS
#undef NPUEMU_C_FILL
// clang-format on

}  // namespace calls
}  // namespace npuemu::c_api
