// A vector core's copies. A3 gives the gaps between bursts, and A5 mostly the strides from start to start.
#pragma once

#include "npuemu/c_api/configs.h"

// A copy of `size` bytes, and one in bursts of blocks.
#define NPUEMU_C_BLOCKS(cores, name, to, from)                                                                      \
    NPUEMU_C_SYNCED(NPUEMU_PLAIN, cores, name, (void* dst, void* src, uint32_t size),                               \
                    copy_blocks(NPUEMU_IN(to, dst), NPUEMU_IN(from, src), {1, whole_blocks(size), 0, 0}))           \
    NPUEMU_C_CALL(NPUEMU_PLAIN, cores, name,                                                                        \
                  (void* dst, void* src, uint16_t n_burst, uint16_t len_burst, uint16_t src_gap, uint16_t dst_gap), \
                  require_bursts(n_burst, len_burst);                                                               \
                  copy_blocks(NPUEMU_IN(to, dst), NPUEMU_IN(from, src), {n_burst, len_burst, src_gap, dst_gap}))

namespace npuemu::c_api::calls {

// clang-format off
NPUEMU_C_BLOCKS(Vector, asc_copy_ub2ub, UB, UB)
NPUEMU_C_CALL(NPUEMU_OF(kReals), Vector, asc_set_copy_pad_val, (T pad_value), set_pad(bits_of(pad_value)))

#if __NPU_ARCH__ != 3510
NPUEMU_C_BLOCKS(Vector, asc_copy_gm2ub, UB, GM)
NPUEMU_C_BLOCKS(Vector, asc_copy_ub2gm, GM, UB)

#define NPUEMU_C_PADDED (T* dst, T* src, uint16_t n_burst, uint32_t len_burst, uint8_t left, uint8_t right, \
                         uint32_t src_gap, uint32_t dst_gap)
NPUEMU_C_SYNCED(NPUEMU_OF(kReals), Vector, asc_copy_gm2ub_align, (T* dst, T* src, uint32_t size),
                load_lines(NPUEMU_IN(UB, dst), NPUEMU_IN(GM, src), sizeof(T), {1, size, 0, 0}))
NPUEMU_C_CALL(NPUEMU_OF(kReals), Vector, asc_copy_gm2ub_align, NPUEMU_C_PADDED,
              require_bursts(n_burst, len_burst);
              load_padded(NPUEMU_IN(UB, dst), NPUEMU_IN(GM, src), sizeof(T), {n_burst, len_burst, src_gap, dst_gap},
                          {false, left, right, 0}, false))
NPUEMU_C_SYNCED(NPUEMU_OF(kReals | k64 | of<double>), Vector, asc_copy_ub2gm_align, (T* dst, T* src, uint32_t size),
                store_lines(NPUEMU_IN(GM, dst), NPUEMU_IN(UB, src), sizeof(T), {1, size, 0, 0}))
NPUEMU_C_CALL(NPUEMU_OF(kReals | k64 | of<double>), Vector, asc_copy_ub2gm_align, NPUEMU_C_PADDED,
              if (left || right) not_modelled("padding on the way out of UB");
              require_bursts(n_burst, len_burst);
              store_unpadded(NPUEMU_IN(GM, dst), NPUEMU_IN(UB, src), sizeof(T), {n_burst, len_burst, src_gap, dst_gap},
                             false))
#undef NPUEMU_C_PADDED

#else
NPUEMU_C_BLOCKS(Vector, asc_copy_ub2l1, L1, UB)
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_gm2ub_pad, (uint32_t pad_val), set_pad(pad_val))

#define NPUEMU_C_SIZED(head, suffix, T)                                                                       \
    NPUEMU_C_SYNCED(head, Vector, asc_copy_gm2ub##suffix, (T* dst, T* src, uint32_t size),                    \
                    whole_blocks(size, false);                                                                \
                    load_lines(NPUEMU_IN(UB, dst), NPUEMU_IN(GM, src), size_of(kType<T>), {1, size, 0, 0}))   \
    NPUEMU_C_SYNCED(head, Vector, asc_copy_ub2gm##suffix, (T* dst, T* src, uint32_t size),                    \
                    whole_blocks(size, false);                                                                \
                    store_lines(NPUEMU_IN(GM, dst), NPUEMU_IN(UB, src), size_of(kType<T>), {1, size, 0, 0}))
NPUEMU_C_SIZED(NPUEMU_PLAIN, , void)
NPUEMU_C_SIZED(NPUEMU_OF(kReals | kFp8 | kHiF8), _align, T)
#undef NPUEMU_C_SIZED

NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_copy_gm2ub,
              (void* dst, void* src, uint16_t n_burst, uint16_t len_burst, uint16_t src_stride, uint16_t dst_stride),
              require_bursts(n_burst, len_burst);
              load_lines(NPUEMU_IN(UB, dst), NPUEMU_IN(GM, src), 1, {n_burst, len_burst, src_stride, dst_stride}))
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_copy_ub2gm,
              (void* dst, void* src, uint16_t n_burst, uint16_t len_burst, uint16_t dst_stride, uint16_t src_stride),
              require_bursts(n_burst, len_burst);
              store_lines(NPUEMU_IN(GM, dst), NPUEMU_IN(UB, src), 1, {n_burst, len_burst, src_stride, dst_stride}))

// The older forms give the hint for L2 as a number.
#define NPUEMU_C_HINTED(LoadHint, StoreHint)                                                                      \
    NPUEMU_C_CALL(NPUEMU_OF(kReals | kFp8 | kHiF8), Vector, asc_copy_gm2ub_align,                                 \
                  (T* dst, T* src, uint16_t n_burst, uint32_t len_burst, uint8_t left, uint8_t right, bool constant, \
                   LoadHint hint, int64_t src_stride, uint32_t dst_stride),                                       \
                  require_bursts(n_burst, len_burst);                                                             \
                  load_lines(NPUEMU_IN(UB, dst), NPUEMU_IN(GM, src).with_hint(hint), sizeof(T),                   \
                             {n_burst, len_burst, src_stride, dst_stride}, left, right, constant))                \
    NPUEMU_C_CALL(NPUEMU_OF(kReals | kFp8 | kHiF8), Vector, asc_copy_ub2gm_align,                                 \
                  (T* dst, T* src, uint16_t n_burst, uint32_t len_burst, StoreHint hint, int64_t dst_stride,      \
                   uint32_t src_stride),                                                                          \
                  require_bursts(n_burst, len_burst);                                                             \
                  store_lines(NPUEMU_IN(GM, dst).with_hint(hint), NPUEMU_IN(UB, src), sizeof(T),                  \
                              {n_burst, len_burst, src_stride, dst_stride}))                                      \
    NPUEMU_C_CALL(NPUEMU_OF(kReals | kFp8 | kE8M0 | kFp4), Vector, asc_ndim_copy_gm2ub,                           \
                  (T* dst, T* src, uint32_t size0, uint32_t size1, uint32_t size2, uint32_t size3, uint32_t size4, \
                   uint8_t left, uint8_t right, bool constant, LoadHint hint),                                    \
                  load_dimensions(NPUEMU_IN(UB, dst), NPUEMU_IN(GM, src).with_hint(hint), sizeof(T),              \
                                  {size0, size1, size2, size3, size4}, left, right, constant))
NPUEMU_C_HINTED(asc_load_l2_cache_mode, asc_store_l2_cache_mode)
NPUEMU_C_HINTED(uint8_t, uint8_t)
#undef NPUEMU_C_HINTED

#define NPUEMU_C_LOOPS(cores, name, copies)                                                          \
    NPUEMU_C_CALL(NPUEMU_PLAIN, cores, name##_loop_size, (uint64_t loop1_size, uint64_t loop2_size), \
                  set_loop_counts(Looped::copies, loop1_size, loop2_size))                           \
    NPUEMU_C_CALL(NPUEMU_PLAIN, cores, name##_loop1_stride, (uint64_t src_stride, uint64_t dst_stride), \
                  set_loop_strides(Looped::copies, false, src_stride, dst_stride))                   \
    NPUEMU_C_CALL(NPUEMU_PLAIN, cores, name##_loop2_stride, (uint64_t src_stride, uint64_t dst_stride), \
                  set_loop_strides(Looped::copies, true, src_stride, dst_stride))
NPUEMU_C_LOOPS(Vector, asc_set_gm2ub, IntoUb)
NPUEMU_C_LOOPS(Vector, asc_set_ub2gm, OutOfUb)
NPUEMU_C_LOOPS(Cube, asc_set_gm2l1, IntoL1)
#undef NPUEMU_C_LOOPS

#define NPUEMU_C_DIMENSION(index)                                                                                  \
    NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_ndim_loop##index##_stride, (uint64_t dst_stride, uint64_t src_stride), \
                  set_dimension_strides(index, dst_stride, src_stride))
NPUEMU_C_DIMENSION(0) NPUEMU_C_DIMENSION(1) NPUEMU_C_DIMENSION(2) NPUEMU_C_DIMENSION(3) NPUEMU_C_DIMENSION(4)
#undef NPUEMU_C_DIMENSION

NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_set_ndim_pad_count, (asc_ndim_pad_count_config& config),
              set_dimension_margins(config.config))
NPUEMU_C_CALL(NPUEMU_OF(kReals), Vector, asc_set_ndim_pad_value, (T pad_value), set_dimension_pad(bits_of(pad_value)))

// NDDMA's cache is not modelled.
inline void asc_ndim_copy_dci() {}
#endif
// clang-format on

}  // namespace npuemu::c_api::calls
