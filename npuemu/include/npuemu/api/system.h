// Which core this is, and its special registers.
#pragma once

#include "npuemu/dialect.h"

#define GM_ADDR uint8_t*

// The card compiles a kernel once for each kind of core. Here one compilation serves both, and asks at run time.
#define ASCEND_IS_AIC (::npuemu::on_cube())
#define ASCEND_IS_AIV (!::npuemu::on_cube())

// The driver reads this from the kernel's body.
#define KERNEL_TASK_TYPE_DEFAULT(type) __npuemu_kernel_type__(type)

namespace AscendC {

constexpr int32_t ONE_BLK_SIZE = npuemu::kBlockBytes;
constexpr int32_t BLOCK_CUBE = npuemu::kFractalRows;

inline int64_t GetBlockNum() { return npuemu::identity().blocks; }
inline int64_t GetSubBlockIdx() { return npuemu::identity().sub_block; }
inline int64_t GetSubBlockNum() { return npuemu::identity().sub_blocks; }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetBlockIdx() { return npuemu::identity().block * GetSubBlockNum() + GetSubBlockIdx(); }

constexpr int32_t CeilDivision(int32_t value, int32_t step) { return step == 0 ? 0 : npuemu::ceil_div(value, step); }

// Resets every special register but the bit that keeps infinities and NaN.
inline void InitSocState() { npuemu::reset_special_registers(); }

#if __NPU_ARCH__ == 3510
constexpr uint32_t GetVecLen() { return npuemu::kVectorBytes; }

template <int8_t startBit, int8_t endBit>
int64_t GetCtrlSpr() {
    static_assert(0 <= startBit && startBit <= endBit && endBit < 64, "CTRL has bits 0 to 63");
    return (npuemu::settings().control >> startBit) & (~0ULL >> (63 - (endBit - startBit)));
}

template <int8_t startBit, int8_t endBit>
void SetCtrlSpr(int64_t value) {
    npuemu::Call call("SetCtrlSpr");
    if (startBit != endBit || (startBit != 48 && startBit != 60)) npuemu::not_modelled("bits other than 48 and 60");
    npuemu::require_range("value", value, 0, 1);
    npuemu::settings().control ^= static_cast<uint64_t>(GetCtrlSpr<startBit, endBit>() ^ value) << startBit;
}
#endif

}  // namespace AscendC
