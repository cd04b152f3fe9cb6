// The built-ins that load and fill the cube's operands.
//
// Provides: load_cbuf_to_ca load_cbuf_to_cb load_cbuf_to_ca_s4 load_cbuf_to_cb_s4 load_cbuf_to_ca_mx
//   load_cbuf_to_cb_mx load_gm_to_ca load_gm_to_cb load_gm_to_cbuf load_cbuf_to_ca_transpose
//   load_cbuf_to_cb_transpose load_cbuf_to_cb_transpose_s4 img2colv2_cbuf_to_ca img2colv2_cbuf_to_cb set_fmatrix
//   set_fmatrix_b set_padding set_l3d_rpt create_cbuf_matrix create_ca_matrix create_cb_matrix
//   create_cbuf_matrix_bf16 create_ca_matrix_bf16 create_cb_matrix_bf16 addr_cal_mode_t
#pragma once

#include "npuemu/builtins/operands.h"

namespace npuemu::raw {

inline FeatureMap feature_map(uint64_t config) {
    const auto pad = [=](int side) { return field(config, 32 + 8 * side, 8); };
    return {field(config, 16, 16), field(config, 0, 16), pad(0), pad(1), pad(2), pad(3), true};
}

}  // namespace npuemu::raw

namespace npuemu::built_in {

enum addr_cal_mode_t { inc, dec };

// ---- Whole fractals ----

#if __NPU_ARCH__ == 3510
#define NPUEMU_LOAD(name, To, Element, type)                                                                         \
    template <typename T>                                                                                            \
    void name(Element* dst, T* src, uint16_t row, uint16_t column, uint8_t rows, uint8_t columns, int16_t src_pitch, \
              uint16_t dst_pitch, bool transposed) {                                                                 \
        Call call(#name);                                                                                            \
        load_grid(raw::in(Space::To, dst), raw::in_l1(src), type,                                                    \
                  {row, column, rows, columns, src_pitch, dst_pitch, transposed});                                   \
    }
// The scales lie beside their operand, at a sixteenth of its address.
#define NPUEMU_LOADS(side, To)                                                                                  \
    NPUEMU_LOAD(load_cbuf_to_##side, To, T, dtype_of<T>())                                                      \
    NPUEMU_LOAD(load_cbuf_to_##side##_s4, To, void, DType::E2M1)                                                \
    NPUEMU_BUILT_IN void load_cbuf_to_##side##_mx(uint64_t dst, const void* src, uint16_t row, uint16_t column, \
                                                  uint8_t rows, uint8_t columns, uint16_t src_pitch,            \
                                                  uint16_t dst_pitch) {                                         \
        Call call("load_cbuf_to_" #side "_mx");                                                                 \
        load_scales(at_address(raw::address_in(Space::To, dst * 16)), raw::in_l1(src),                          \
                    {row, column, rows, columns, src_pitch, dst_pitch});                                        \
    }
#else
#define NPUEMU_RUN uint16_t first, uint8_t count, uint16_t src_stride, uint16_t dst_gap
#define NPUEMU_LOAD(name, To, Element, type)                                                       \
    template <typename T>                                                                          \
    void name(Element* dst, T* src, NPUEMU_RUN, uint8_t, bool transposed, addr_cal_mode_t order) { \
        Call call(#name);                                                                          \
        load_run(raw::in(Space::To, dst), raw::in_l1(src), type,                                   \
                 {first, count, src_stride, dst_gap, transposed, order == dec});                   \
    }
#define NPUEMU_FROM_GM(side, To)                                                               \
    template <typename T>                                                                      \
    void load_gm_to_##side(T* dst, const T* src, NPUEMU_RUN, uint8_t, addr_cal_mode_t order) { \
        Call call("load_gm_to_" #side);                                                        \
        load_run(raw::in(Space::To, dst), raw::in_gm(src), dtype_of<T>(),                      \
                 {first, count, src_stride, dst_gap, false, order == dec});                    \
    }
#define NPUEMU_SQUARES(name, To, Element, type)                                                  \
    template <typename T>                                                                        \
    void name(Element* dst, T* src, NPUEMU_RUN, bool backwards, uint16_t dst_fractal_gap) {      \
        Call call(#name);                                                                        \
        load_squares(raw::in(Space::To, dst), raw::in_l1(src), type,                             \
                     {first, count, src_stride, dst_gap, dst_fractal_gap, 0, backwards, false}); \
    }
#define NPUEMU_LOADS(side, To)                                 \
    NPUEMU_LOAD(load_cbuf_to_##side, To, T, dtype_of<T>())     \
    NPUEMU_LOAD(load_cbuf_to_##side##_s4, To, void, DType::I4) \
    NPUEMU_FROM_GM(side, To)                                   \
    NPUEMU_SQUARES(load_cbuf_to_##side##_transpose, To, T, dtype_of<T>())
NPUEMU_FROM_GM(cbuf, L1)
NPUEMU_SQUARES(load_cbuf_to_cb_transpose_s4, L0B, void, DType::I4)
#endif
NPUEMU_LOADS(ca, L0A)
NPUEMU_LOADS(cb, L0B)
#undef NPUEMU_LOADS
#undef NPUEMU_LOAD
#undef NPUEMU_SQUARES
#undef NPUEMU_FROM_GM
#undef NPUEMU_RUN

#if __NPU_ARCH__ == 3510
#define NPUEMU_SQUARES(name, Element, type)                                                                   \
    template <typename T>                                                                                     \
    void name(Element* dst, T* src, uint16_t first, uint8_t count, uint16_t src_stride, uint16_t dst_gap,     \
              bool backwards, uint16_t dst_fractal_gap, uint16_t src_fractal_gap) {                           \
        Call call(#name);                                                                                     \
        load_squares(raw::in(Space::L0B, dst), raw::in_l1(src), type,                                         \
                     {first, count, src_stride, dst_gap, dst_fractal_gap, src_fractal_gap, backwards, true}); \
    }
NPUEMU_SQUARES(load_cbuf_to_cb_transpose, T, dtype_of<T>())
NPUEMU_SQUARES(load_cbuf_to_cb_transpose_s4, void, DType::E2M1)
#undef NPUEMU_SQUARES
#endif

// ---- Image to column ----

inline void set_fmatrix(uint64_t config) { special_registers<WindowRegisters>().maps[0] = raw::feature_map(config); }
inline void set_fmatrix_b(uint64_t config) { special_registers<WindowRegisters>().maps[1] = raw::feature_map(config); }
inline void set_padding(uint64_t bits) { special_registers<WindowRegisters>().padding = bits; }

inline void set_l3d_rpt(uint64_t config) {
    using raw::field;
    special_registers<WindowRegisters>().repeat = {field(config, 0, 16), field(config, 16, 8),
                                                   field(config, 24, 1) != 0, field(config, 32, 16)};
}

#define NPUEMU_WINDOWS(name, To)                                                                                \
    template <typename T>                                                                                       \
    void name(T* dst, T* src, uint16_t columns, uint16_t rows, uint16_t column, uint16_t row, uint8_t stride_w, \
              uint8_t stride_h, uint8_t filter_w, uint8_t filter_h, uint8_t dilation_w, uint8_t dilation_h,     \
              bool wider, bool taller, bool transposed, bool right_map, uint16_t channels) {                    \
        Call call(#name);                                                                                       \
        load_windows(raw::in(Space::To, dst), raw::in_l1(src), dtype_of<T>(),                                   \
                     {channels, row, column, rows, columns, stride_w, stride_h, filter_w + 256 * wider,         \
                      filter_h + 256 * taller, dilation_w, dilation_h, transposed, right_map},                  \
                     false);                                                                                    \
    }
NPUEMU_WINDOWS(img2colv2_cbuf_to_ca, L0A)
NPUEMU_WINDOWS(img2colv2_cbuf_to_cb, L0B)
#undef NPUEMU_WINDOWS

// ---- Fills. The value's type, not the pointer's, gives the pattern. ----

#define NPUEMU_FILL(name, To, ...)                                                                     \
    template <typename Value>                                                                          \
    std::enable_if_t<is_one_of<Value, __VA_ARGS__>> name(void* dst, int64_t config, Value value) {     \
        Call call(#name);                                                                              \
        fill_matrix(raw::in(Space::To, dst), bits_of(value), sizeof(Value), raw::field(config, 0, 15), \
                    raw::field(config, 16, 15), raw::field(config, 32, 15));                           \
    }
#define NPUEMU_FILLS(side, To)                              \
    NPUEMU_FILL(create_##side##_matrix, To, half, uint32_t) \
    NPUEMU_FILL(create_##side##_matrix_bf16, To, bfloat16_t)
NPUEMU_FILLS(cbuf, L1)
#if __NPU_ARCH__ == 2201
NPUEMU_FILLS(ca, L0A)
NPUEMU_FILLS(cb, L0B)
#endif
#undef NPUEMU_FILLS
#undef NPUEMU_FILL

}  // namespace npuemu::built_in
