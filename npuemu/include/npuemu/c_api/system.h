// Which core this is, its special registers, its caches, and atomic copies.
#pragma once

#include "npuemu/c_api/configs.h"

namespace npuemu::c_api {

struct SyncBase {
    uint64_t address = 0;
};

namespace calls {

inline int64_t asc_get_block_idx() { return identity().block; }
inline int64_t asc_get_block_num() { return identity().blocks; }
inline int64_t asc_get_sub_block_id() { return identity().sub_block; }
inline int64_t asc_get_sub_block_num() { return identity().sub_blocks; }
inline int64_t asc_get_system_cycle() { return AscendC::GetSystemCycle(); }
inline int64_t asc_get_ctrl() { return control_register(); }

inline uint64_t asc_get_phy_buf_addr(uint64_t offset) {
    const Call call("asc_get_phy_buf_addr");
    return address_at(offset);
}

// clang-format off
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_set_ctrl, (uint64_t config), set_control_register(config))
NPUEMU_C_CALL(NPUEMU_PLAIN, Vector, asc_init, (),
              AscendC::DisableDmaAtomic(); AscendC::SetMaskNorm(); AscendC::ResetMask())

#if __NPU_ARCH__ == 3510
constexpr int64_t asc_get_vf_len() { return kVectorBytes; }
inline int64_t asc_get_squeeze_status() { return special_registers<SqueezedBytes>().total; }
inline int64_t asc_get_ar_spr() { return asc_get_squeeze_status(); }
inline void asc_clear_ar_spr() { special_registers<SqueezedBytes>() = {}; }
#else
// The emulator's flags between cores need no such memory.
inline void asc_set_ffts_base_addr(uint64_t config) { core_state<SyncBase>().address = config; }
inline int64_t asc_get_ffts_base_addr() { return core_state<SyncBase>().address; }
#endif

// ---- Caches. Scalar accesses to UB are not cached, and preloads change only the speed. ----

// A template, so that it gives way to the SIMT call of this name, which also serves a core.
NPUEMU_C_CALL((template <typename = void>), Any, asc_dcci_single, (void* dst), clean_cache(dst))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_dcci_entire_all, (), clean_cache(nullptr))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_dcci_entire_out, (), clean_cache(nullptr))
NPUEMU_C_CALL(NPUEMU_PLAIN, Any, asc_dcci_entire_atomic, (), clean_cache(nullptr))
inline void asc_ub_dcci_single(void*) {}
#if __NPU_ARCH__ != 3510
inline void asc_dcci_entire_ub() {}
#endif
inline void asc_datacache_preload(uint64_t*, int64_t) {}
inline void asc_icache_preload(const void*, int64_t) {}
inline int64_t asc_get_icache_preload_status() { return 0; }
// clang-format on

// ---- Atomic copies into global memory ----

#define NPUEMU_C_ATOMIC(name, Operation, T) \
    inline void name() { special_registers<DmaAtomic>() = {DmaAtomic::Op::Operation, dtype_of<T>()}; }
#define NPUEMU_C_ATOMICS(name, Operation)                 \
    NPUEMU_C_ATOMIC(name##_float, Operation, float)       \
    NPUEMU_C_ATOMIC(name##_float16, Operation, half)      \
    NPUEMU_C_ATOMIC(name##_bfloat, Operation, bfloat16_t) \
    NPUEMU_C_ATOMIC(name##_int, Operation, int32_t)       \
    NPUEMU_C_ATOMIC(name##_int16, Operation, int16_t)     \
    NPUEMU_C_ATOMIC(name##_int8, Operation, int8_t)
NPUEMU_C_ATOMICS(asc_set_atomic_add, Add)
NPUEMU_C_ATOMICS(asc_set_atomic_max, Max)
NPUEMU_C_ATOMICS(asc_set_atomic_min, Min)
#undef NPUEMU_C_ATOMICS
#undef NPUEMU_C_ATOMIC

inline void asc_set_atomic_none() { AscendC::DisableDmaAtomic(); }

}  // namespace calls
}  // namespace npuemu::c_api
