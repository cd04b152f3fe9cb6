// The types and constants that the vendor's compiler supplies, and the C API passes on.
#pragma once

#include "npuemu/api/basic.h"
#include "npuemu/builtins/enums.h"

#if __NPU_ARCH__ == 3510
// clang-format off
enum QuantMode_post {
    NoConv, QS162B8_POST, VQS162B8_POST, QF162B8_POST, VQF162B8_POST, QS162S4_POST, VQS162S4_POST, QF162S4_POST,
    VQF162S4_POST, QS162S16_POST, VQS162S16_POST, QF162S16_POST, VQF162S16_POST
};

// In the order of Reg::MaskPattern.
enum npuemu_mask_pattern {
    PAT_ALL, PAT_VL1, PAT_VL2, PAT_VL3, PAT_VL4, PAT_VL8, PAT_VL16, PAT_VL32, PAT_VL64, PAT_VL128, PAT_M3, PAT_M4,
    PAT_H, PAT_Q, PAT_ALLF = 15
};
// clang-format on

using vector_bool = AscendC::Reg::MaskReg;
using vector_align = AscendC::Reg::UnalignReg;
using vector_address = AscendC::Reg::AddrReg;

using vector_s8 = AscendC::Reg::RegTensor<int8_t>;
using vector_u8 = AscendC::Reg::RegTensor<uint8_t>;
using vector_s16 = AscendC::Reg::RegTensor<int16_t>;
using vector_u16 = AscendC::Reg::RegTensor<uint16_t>;
using vector_s32 = AscendC::Reg::RegTensor<int32_t>;
using vector_u32 = AscendC::Reg::RegTensor<uint32_t>;
using vector_s64 = AscendC::Reg::RegTensor<int64_t>;
using vector_u64 = AscendC::Reg::RegTensor<uint64_t>;
using vector_f16 = AscendC::Reg::RegTensor<half>;
using vector_bf16 = AscendC::Reg::RegTensor<bfloat16_t>;
using vector_f32 = AscendC::Reg::RegTensor<float>;
using vector_hif8 = AscendC::Reg::RegTensor<hifloat8_t>;
using vector_f8e4m3 = AscendC::Reg::RegTensor<fp8_e4m3fn_t>;
using vector_f8e5m2 = AscendC::Reg::RegTensor<fp8_e5m2_t>;
using vector_f8e8m0 = AscendC::Reg::RegTensor<fp8_e8m0_t>;
using vector_s4x2 = AscendC::Reg::RegTensor<int4x2_t>;
using vector_f4e2m1x2 = AscendC::Reg::RegTensor<fp4x2_e2m1_t>;
using vector_f4e1m2x2 = AscendC::Reg::RegTensor<fp4x2_e1m2_t>;
#endif
