// The built-ins that copy. `sid`, which comes after the pointers, changes nothing on these chips.
//
// Provides: copy_gm_to_ubuf copy_ubuf_to_gm copy_ubuf_to_ubuf copy_ubuf_to_cbuf copy_gm_to_cbuf copy_cbuf_to_gm
//   copy_cbuf_to_bt copy_cbuf_to_fbuf copy_cbuf_to_ubuf set_mov_pad_val copy_gm_to_ubuf_align_b8
//   copy_gm_to_ubuf_align_b16 copy_gm_to_ubuf_align_b32 copy_ubuf_to_gm_align_b8 copy_ubuf_to_gm_align_b16
//   copy_ubuf_to_gm_align_b32 copy_gm_to_cbuf_multi_nd2nz_b8 copy_gm_to_cbuf_multi_nd2nz_b16
//   copy_gm_to_cbuf_multi_nd2nz_b32s copy_gm_to_ubuf_align_v2 copy_ubuf_to_gm_align_v2 set_pad_val_outtoub
#pragma once

#include "npuemu/builtins/operands.h"

#define NPUEMU_BURSTS uint16_t count, uint16_t length, uint16_t src_gap, uint16_t dst_gap

namespace npuemu::raw {

struct PadBits {
    bool is_set = false;
    uint64_t bits = 0;
};

inline int64_t blocks_between(int64_t count, int64_t bytes, int64_t stride) {
    if (count <= 1) return 0;
    require_multiple("the stride in UB", stride, kBlockBytes);
    if (stride < bytes) not_modelled("bursts that overlap in UB");
    return stride / kBlockBytes - ceil_div(bytes, kBlockBytes);
}

}  // namespace npuemu::raw

namespace npuemu::built_in {

#define NPUEMU_COPY(name, to, from)                                                   \
    NPUEMU_BUILT_IN void name(void* dst, const void* src, uint8_t, NPUEMU_BURSTS) {   \
        Call call(#name);                                                             \
        copy_blocks(raw::to(dst), raw::from(src), {count, length, src_gap, dst_gap}); \
    }
NPUEMU_COPY(copy_ubuf_to_gm, in_gm, in_ub)
NPUEMU_COPY(copy_ubuf_to_ubuf, in_ub, in_ub)
#if __NPU_ARCH__ == 3510
NPUEMU_COPY(copy_ubuf_to_cbuf, in_l1, in_ub)
#else
NPUEMU_COPY(copy_gm_to_ubuf, in_ub, in_gm)
NPUEMU_COPY(copy_cbuf_to_gm, in_gm, in_l1)
#endif
#undef NPUEMU_COPY

template <typename T>
void copy_cbuf_to_bt(uint64_t dst, T* src, uint16_t widen, NPUEMU_BURSTS) {
    Call call("copy_cbuf_to_bt");
    copy_to_bias(at_address(raw::address_in(Space::Bias, dst)), raw::in_l1(src), {count, length, src_gap, dst_gap},
                 kCopiedType<std::remove_cv_t<T>>, widen && sizeof(T) == 2);
}

// A5 counts the destination in units of 64 bytes, and A3 in units of 128.
NPUEMU_BUILT_IN void copy_cbuf_to_fbuf(void* dst, const void* src, NPUEMU_BURSTS) {
    Call call("copy_cbuf_to_fbuf");
    constexpr int kUnits = __NPU_ARCH__ == 3510 ? 2 : 1;
    if (length % kUnits || dst_gap % kUnits) not_modelled("an odd length or gap");
    copy_blocks(raw::in(Space::Fixpipe, dst), raw::in_l1(src), {count, length / kUnits, src_gap, dst_gap / kUnits});
}

inline void set_mov_pad_val(uint64_t bits) {
    core_state<raw::PadBits>() = {true, bits};
    set_pad_value(bits);
}

#if __NPU_ARCH__ == 3510
NPUEMU_BUILT_IN void copy_cbuf_to_ubuf(void* dst, const void* src, bool sub_block, NPUEMU_BURSTS) {
    Call call("copy_cbuf_to_ubuf");
    copy_l1_to_ub(raw::in_ub(dst), raw::in_l1(src), {count, length, src_gap, dst_gap}, sub_block);
}

inline void set_pad_val_outtoub(uint64_t bits) { set_mov_pad_val(bits); }

// Strides run from start to start, in bytes. One in UB that equals the length packs the bursts together.
template <typename T>
void copy_gm_to_ubuf_align_v2(T* dst, const T* src, uint8_t, uint32_t count, uint32_t bytes, uint8_t left,
                              uint8_t right, bool pads, uint8_t hint, uint64_t src_stride, uint32_t dst_stride) {
    Call call("copy_gm_to_ubuf_align_v2");
    const raw::PadBits& padding = core_state<raw::PadBits>();
    const bool packed = dst_stride == bytes && left + right == 0;
    const int64_t gap = packed ? 0 : raw::blocks_between(count, bytes + (left + right) * sizeof(T), dst_stride);
    load_padded(raw::in_ub(dst), raw::in_gm(src).with_hint(hint), sizeof(T),
                {count, bytes, int64_t(src_stride - bytes), gap}, {pads && padding.is_set, left, right, padding.bits},
                packed);
}

NPUEMU_BUILT_IN void copy_ubuf_to_gm_align_v2(void* dst, const void* src, uint8_t, uint32_t count, uint32_t bytes,
                                              uint8_t hint, uint64_t dst_stride, uint32_t src_stride) {
    Call call("copy_ubuf_to_gm_align_v2");
    const bool packed = src_stride == bytes;
    const int64_t gap = packed ? 0 : raw::blocks_between(count, bytes, src_stride);
    store_unpadded(raw::in_gm(dst).with_hint(hint), raw::in_ub(src), 1,
                   {count, bytes, gap, int64_t(dst_stride - bytes)}, packed);
}
#else
NPUEMU_BUILT_IN void copy_gm_to_cbuf(void* dst, const void* src, uint8_t, NPUEMU_BURSTS, pad_t padding) {
    Call call("copy_gm_to_cbuf");
    if (padding != PAD_NONE) not_modelled("a padding mode");
    copy_blocks(raw::in_l1(dst), raw::in_gm(src), {count, length, src_gap, dst_gap});
}

#define NPUEMU_BYTES uint16_t count, uint32_t bytes, uint8_t left, uint8_t right, uint32_t src_gap, uint32_t dst_gap
#define NPUEMU_BY_WIDTH(suffix, nz_suffix, width)                                                                     \
    NPUEMU_BUILT_IN void copy_gm_to_ubuf_align_##suffix(void* dst, const void* src, uint8_t, NPUEMU_BYTES) {          \
        Call call("copy_gm_to_ubuf_align_" #suffix);                                                                  \
        load_padded(raw::in_ub(dst), raw::in_gm(src), width, {count, bytes, src_gap, dst_gap},                        \
                    {false, left, right, 0}, false);                                                                  \
    }                                                                                                                 \
    NPUEMU_BUILT_IN void copy_ubuf_to_gm_align_##suffix(void* dst, const void* src, uint8_t, NPUEMU_BYTES) {          \
        Call call("copy_ubuf_to_gm_align_" #suffix);                                                                  \
        if (left || right) not_modelled("padding on the way out of UB");                                              \
        store_unpadded(raw::in_gm(dst), raw::in_ub(src), width, {count, bytes, src_gap, dst_gap}, false);             \
    }                                                                                                                 \
    NPUEMU_BUILT_IN void copy_gm_to_cbuf_multi_nd2nz_##nz_suffix(                                                     \
        void* dst, const void* src, uint8_t, uint16_t matrices, uint16_t rows, uint16_t columns, uint16_t src_matrix, \
        uint16_t src_row, uint16_t dst_column, uint16_t dst_row, uint16_t dst_matrix) {                               \
        Call call("copy_gm_to_cbuf_multi_nd2nz_" #nz_suffix);                                                         \
        copy_to_nz(raw::in_l1(dst), raw::in_gm(src), width,                                                           \
                   {matrices, rows, columns, src_matrix, src_row, dst_column, dst_row, dst_matrix});                  \
    }
NPUEMU_BY_WIDTH(b8, b8, 1)
NPUEMU_BY_WIDTH(b16, b16, 2)
NPUEMU_BY_WIDTH(b32, b32s, 4)
#undef NPUEMU_BY_WIDTH
#undef NPUEMU_BYTES
#endif

}  // namespace npuemu::built_in

#undef NPUEMU_BURSTS
