// The C API's constants, and the unions that lay out its special registers.
#pragma once

#include "npuemu/c_api/table.h"

#define ASC_IS_AIV ASCEND_IS_AIV
#define ASC_IS_AIC ASCEND_IS_AIC
#define ASC_IS_NOT_AIV ASCEND_IS_AIC
#define ASC_IS_NOT_AIC ASCEND_IS_AIV

constexpr uint8_t ASC_C_API_MRGSORT_ELEMENT_LEN = 4, ASC_VDEQ_SIZE = 16;
constexpr uint16_t ASC_C_API_ONE_DATABLOCK_SIZE = npuemu::kBlockBytes, ASC_C_API_DATABLOCK_NUM = npuemu::kVectorBlocks;

// Hints for L2, which change only the speed.
enum class asc_load_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM,
    NORMAL_LAST_VICTIM,
    NORMAL_PERSISTENT,
    NOTALLOC_KEEP = 4,
    NOTALLOC_CLEAN,
    NOTALLOC_DROP
};
enum class asc_store_l2_cache_mode : uint8_t {
    NORMAL_FIRST_VICTIM,
    NORMAL_LAST_VICTIM,
    NORMAL_PERSISTENT,
    NOTALLOC_CLEAN = 4
};

#define NPUEMU_CONFIG(name, Default, kValue, value, ...) \
    constexpr uint64_t kValue = value;                   \
    union name {                                         \
        uint64_t config = kValue;                        \
        struct {                                         \
            __VA_ARGS__;                                 \
        };                                               \
    };                                                   \
    constexpr name Default{};

// clang-format off
NPUEMU_CONFIG(asc_fill_value_config, ASC_FILL_VALUE_DEFAULT_CFG, ASC_FILL_VALUE_DEFAULT_VALUE, 0,
              uint64_t repeat : 15, reserved1 : 1, blk_num : 15, reserved2 : 1, dst_gap : 15, reserved3 : 17)
NPUEMU_CONFIG(asc_store_atomic_config, ASC_STORE_ATOMIC_DEFAULT_CFG, ASC_STORE_ATOMIC_DEFAULT_VALUE, 0,
              uint64_t atomic_type : 3, atomic_op : 2, reserved1 : 59)
NPUEMU_CONFIG(asc_set_l0c_copy_params_config, ASC_DEFAULT_SET_L0C_COPY_PARAMS_CFG,
              ASC_DEFAULT_SET_L0C_COPY_PARAMS_CONFIG_VALUE, 0,
              uint64_t nd_num : 16, src_nd_stride : 16, dst_nd_stride : 16)
NPUEMU_CONFIG(asc_load3d_v2_config, ASC_DEFAULT_LOAD3D_V2_CONFIG, ASC_DEFAULT_LOAD3D_V2_CONFIG_VALUE, 1 << 16,
              uint64_t rpt_stride : 16, rpt_time : 8, rpt_mode : 1, reserved2 : 39)
NPUEMU_CONFIG(asc_ndim_pad_count_config, ASC_DEFAULT_NDIM_PAD_COUNT_CONFIG, ASC_DEFAULT_NDIM_PAD_COUNT_CONFIG_VALUE, 0,
              uint8_t loop1_lp_count, loop1_rp_count, loop2_lp_count, loop2_rp_count, loop3_lp_count, loop3_rp_count,
                  loop4_lp_count, loop4_rp_count)
NPUEMU_CONFIG(asc_l13d_fmatrix_config, ASC_DEFAULT_L13D_FMATRIX_CONFIG, ASC_DEFAULT_L13D_FMATRIX_CONFIG_VALUE, 0,
              uint16_t l1_height, l1_width;
              uint8_t padding_left_size, padding_right_size, padding_top_size, padding_bottom_size)
// clang-format on
#undef NPUEMU_CONFIG

#if __NPU_ARCH__ == 3510
enum ascMutexExecuteMode { ASC_LOCK_BLOCK, ASC_LOCK_NON_BLOCK };
#endif
