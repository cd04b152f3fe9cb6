// Which core this is, and its special registers.
#pragma once

#include "npuemu/capacities.h"
#include "npuemu/dialect.h"

#define GM_ADDR uint8_t*

// The card compiles a kernel once for each kind of core. Here one compilation serves both, and asks at run time.
#define ASCEND_IS_AIC (::npuemu::on_cube())
#define ASCEND_IS_AIV (!::npuemu::on_cube())

// This must be a constant, so a source that names it is compiled for each kind of core that its kernel has.
#if defined(__DAV_CUBE__)
#define g_coreType AscendC::AIC
#elif defined(__DAV_VEC__)
#define g_coreType AscendC::AIV
#else
#define g_coreType AscendC::MIX
#endif

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

// The driver reads this from the kernel's body.
#define KERNEL_TASK_TYPE_DEFAULT(type) __npuemu_kernel_type__(type)

// Only a registered operator's build reads this.
#ifndef NPUEMU_SURVEY
#define REGISTER_TILING_DEFAULT(type)
#endif

namespace npuemu {

struct Readings {
    int64_t count = 0;
};

constexpr int8_t kSaturationBit[] = {48, 50, 53, 59};
constexpr uint64_t kSaturationBits = 1ULL << 48 | 1ULL << 50 | 1ULL << 53 | 1ULL << 59 | 1ULL << 60;

template <int8_t First, int8_t Last>
constexpr uint64_t control_field() {
    static_assert(0 <= First && First <= Last && Last < 64, "CTRL has bits 0 to 63");
    return ~0ULL >> (63 - (Last - First)) << First;
}

// A built-in variable of the compiler's, whose value depends on the core that reads it.
template <uint32_t Identity::* Field>
struct CoreVariable {
    operator int64_t() const { return identity().*Field; }
};

}  // namespace npuemu

inline constexpr npuemu::CoreVariable<&npuemu::Identity::block> block_idx;
inline constexpr npuemu::CoreVariable<&npuemu::Identity::blocks> block_num;
inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }
inline int64_t get_subblockid() { return npuemu::identity().sub_block; }
inline int64_t get_subblockdim() { return npuemu::identity().sub_blocks; }

namespace AscendC {

constexpr uint32_t TOTAL_UB_SIZE = NPUEMU_UB_BYTES, TOTAL_L1_SIZE = NPUEMU_L1_BYTES;
constexpr uint32_t TOTAL_L0A_SIZE = NPUEMU_L0A_BYTES, TOTAL_L0B_SIZE = NPUEMU_L0B_BYTES,
                   TOTAL_L0C_SIZE = NPUEMU_L0C_BYTES;
constexpr int32_t MIX = 0, AIC = 1, AIV = 2;
constexpr int32_t ONE_BLK_SIZE = npuemu::kBlockBytes;
constexpr int32_t BLOCK_CUBE = npuemu::kFractalRows;

inline int64_t GetBlockNum() { return npuemu::identity().blocks; }
inline int64_t GetSubBlockIdx() { return npuemu::identity().sub_block; }
inline int64_t GetSubBlockNum() { return npuemu::identity().sub_blocks; }
inline int64_t GetTaskRatio() { return GetSubBlockNum(); }
inline int64_t GetTaskRation() { return GetSubBlockNum(); }
inline int64_t GetBlockIdx() { return npuemu::identity().block * GetSubBlockNum() + GetSubBlockIdx(); }

constexpr int32_t CeilDivision(int32_t value, int32_t step) { return step == 0 ? 0 : npuemu::ceil_div(value, step); }

// Resets every special register but the bit that keeps infinities and NaN.
inline void InitSocState() { npuemu::reset_special_registers(); }

// The emulator has no clock. This only grows, so that a difference of two readings is not negative.
inline int64_t GetSystemCycle() { return ++npuemu::core_state<npuemu::Readings>().count; }

constexpr int16_t GetDataBlockSizeInBytes() { return npuemu::kBlockBytes; }
constexpr uint32_t GetVecLen() { return __NPU_ARCH__ == 3510 ? npuemu::kVectorBytes : 0; }
constexpr uint32_t GetUBSizeInBytes() { return __NPU_ARCH__ == 3510 ? TOTAL_UB_SIZE : 0; }
inline uint32_t GetRuntimeUBSize() { return __NPU_ARCH__ == 3510 ? npuemu::capacity_of(npuemu::Space::UB) : 0; }

enum class EngineType : int32_t { AIC = 1, AIV = 2 };

template <EngineType engine, auto function, typename... Args>
void Async(Args... args) {
    if (npuemu::on_cube() == (engine == EngineType::AIC)) function(args...);
}

template <int8_t startBit, int8_t endBit>
int64_t GetCtrlSpr() {
    return (npuemu::settings().control & npuemu::control_field<startBit, endBit>()) >> startBit;
}

template <int8_t startBit, int8_t endBit>
void SetCtrlSpr(int64_t value) {
    npuemu::Call call("SetCtrlSpr");
    constexpr uint64_t kField = npuemu::control_field<startBit, endBit>();
    npuemu::require_range("value", value, 0, kField >> startBit);
    if (value != 0 && (kField & ~npuemu::kSaturationBits)) npuemu::not_modelled("bits other than those for saturation");
    npuemu::settings().control = (npuemu::settings().control & ~kField) | static_cast<uint64_t>(value) << startBit;
}

template <int8_t startBit, int8_t endBit>
void ResetCtrlSpr() {
    SetCtrlSpr<startBit, endBit>((npuemu::Settings().control & npuemu::control_field<startBit, endBit>()) >> startBit);
}

enum class SaturationMode : uint8_t { FLOAT, FLOAT8, INT, CAST };

// A set bit of CTRL turns saturation off, except for integer arithmetic.
template <SaturationMode mode>
void SetSaturationFlag(bool enableSat) {
    constexpr int8_t kBit = npuemu::kSaturationBit[static_cast<int>(mode)];
    SetCtrlSpr<kBit, kBit>(enableSat == (mode == SaturationMode::INT));
}

template <SaturationMode mode>
bool GetSaturationFlag() {
    constexpr int8_t kBit = npuemu::kSaturationBit[static_cast<int>(mode)];
    return GetCtrlSpr<kBit, kBit>() == (mode == SaturationMode::INT);
}

}  // namespace AscendC
