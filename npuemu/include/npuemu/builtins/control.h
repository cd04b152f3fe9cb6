// The built-ins for flags between cores, for caches, and for the registers that change other instructions.
//
// Provides: ffts_cross_core_sync wait_flag_dev set_intra_block wait_intra_block get_buf rls_buf set_ffts_base_addr
//   get_ffts_base_addr set_mask_norm set_mask_count set_vector_mask set_atomic_none set_atomic_add set_atomic_max
//   set_atomic_min set_atomic_f32 set_atomic_f16 set_atomic_bf16 set_atomic_s8 set_atomic_s16 set_atomic_s32
//   get_ctrl set_ctrl get_sys_cnt dcci dsb dc_preload icache_preload ld_dev st_dev
//   mem_bar vstas
#pragma once

#include "npuemu/builtins/enums.h"
#include "npuemu/builtins/operands.h"

namespace npuemu::raw {

struct SyncBase {
    uint64_t address = 0;
};

}  // namespace npuemu::raw

namespace npuemu::built_in {

// ---- Between cores ----

inline void ffts_cross_core_sync(pipe_t pipe, uint64_t config) {
    Call call("ffts_cross_core_sync");
    if (raw::field(config, 0, 4) != 1) not_modelled("a message whose low four bits are not 1");
    signal_cores(raw::field(config, 4, 2), pipe_of(pipe), raw::field(config, 8, 4));
}

#if __NPU_ARCH__ == 3510
NPUEMU_BUILT_IN void wait_flag_dev(pipe_t pipe, int64_t id) {
    Call call("wait_flag_dev");
    await_cores(0, pipe_of(pipe), id);
}

inline void set_intra_block(pipe_t pipe, uint64_t id) {
    Call call("set_intra_block");
    signal_cores(4, pipe_of(pipe), id);
}

inline void wait_intra_block(pipe_t pipe, uint64_t id) {
    Call call("wait_intra_block");
    await_cores(4, pipe_of(pipe), id);
}

#define NPUEMU_MUTEX(name, operation)                       \
    inline void name(pipe_t pipe, uint64_t id, bool mode) { \
        Call call(#name);                                   \
        if (mode) not_modelled("mode 1");                   \
        operation(pipe_of(pipe), id);                       \
    }
NPUEMU_MUTEX(get_buf, lock)
NPUEMU_MUTEX(rls_buf, unlock)
#undef NPUEMU_MUTEX
#else
NPUEMU_BUILT_IN void wait_flag_dev(int64_t id) {
    Call call("wait_flag_dev");
    await_cores(0, Pipe::S, id);
}

inline uint64_t get_ffts_base_addr() { return core_state<raw::SyncBase>().address; }
#endif

// The emulator's counters need no address.
inline void set_ffts_base_addr(uint64_t address) { core_state<raw::SyncBase>().address = address; }

// ---- Special registers ----

inline void set_mask_norm() { vec::set_mask_mode("set_mask_norm", false); }
inline void set_mask_count() { vec::set_mask_mode("set_mask_count", true); }
inline void set_vector_mask(uint64_t high, uint64_t low) { vec::set_vector_mask("set_vector_mask", high, low); }

#define NPUEMU_SET_ATOMIC(suffix, member, value) \
    inline void set_atomic_##suffix() { special_registers<DmaAtomic>().member = value; }
NPUEMU_SET_ATOMIC(none, op, DmaAtomic::Op::None)
NPUEMU_SET_ATOMIC(add, op, DmaAtomic::Op::Add)
NPUEMU_SET_ATOMIC(max, op, DmaAtomic::Op::Max)
NPUEMU_SET_ATOMIC(min, op, DmaAtomic::Op::Min)
NPUEMU_SET_ATOMIC(f32, type, DType::F32)
NPUEMU_SET_ATOMIC(f16, type, DType::F16)
NPUEMU_SET_ATOMIC(bf16, type, DType::BF16)
NPUEMU_SET_ATOMIC(s8, type, DType::I8)
NPUEMU_SET_ATOMIC(s16, type, DType::I16)
NPUEMU_SET_ATOMIC(s32, type, DType::I32)
#undef NPUEMU_SET_ATOMIC

inline int64_t get_ctrl() { return settings().control; }

inline void set_ctrl(uint64_t control) {
    Call call("set_ctrl");
    if (control & ~(kSaturationBits | kHf32 | kHf32TiesToZero | kRowsFirst))
        not_modelled("bits other than those for saturation and for the cube's modes");
    settings().control = control;
}

inline int64_t get_sys_cnt() { return AscendC::GetSystemCycle(); }

// ---- Caches ----

inline void dcci(const volatile void* address, uint64_t entire, uint64_t where = CACHELINE_OUT) {
    Call call("dcci");
    if (where != CACHELINE_UB) clean_cache(entire ? nullptr : const_cast<const void*>(address));
}

inline void dsb(mem_dsb_t) {
    Call call("dsb");
    barrier(Pipe::S);
}

inline void dc_preload(const uint64_t*, int64_t) {}
inline void icache_preload(int64_t) {}

template <typename T>
T ld_dev(T* address, int16_t offset) {
    Call call("ld_dev");
    return from_bits<T>(read_shared(raw::in_gm(address).data + offset, sizeof(T)));
}

template <typename T>
void st_dev(raw::Scalar<T> value, T* address, int16_t offset) {
    Call call("st_dev");
    write_shared(raw::in_gm(address).data + offset, bits_of(value), sizeof(T));
}

// ---- What kernels mix into the Reg API ----

#if __NPU_ARCH__ == 3510
inline void mem_bar(MEM_TYPE order) {
    using AscendC::Reg::MemType;
#define NPUEMU_ORDER(name, First, Second) \
    case name: return AscendC::Reg::LocalMemBar<MemType::First, MemType::Second>();
    switch (order) {
        NPUEMU_ORDER(VV_ALL, VEC_ALL, VEC_ALL)
        NPUEMU_ORDER(VST_VLD, VEC_STORE, VEC_LOAD)
        NPUEMU_ORDER(VLD_VST, VEC_LOAD, VEC_STORE)
        NPUEMU_ORDER(VST_VST, VEC_STORE, VEC_STORE)
        NPUEMU_ORDER(VS_ALL, VEC_ALL, SCALAR_ALL)
        NPUEMU_ORDER(VST_LD, VEC_STORE, SCALAR_LOAD)
        NPUEMU_ORDER(VLD_ST, VEC_LOAD, SCALAR_STORE)
        NPUEMU_ORDER(VST_ST, VEC_STORE, SCALAR_STORE)
        NPUEMU_ORDER(SV_ALL, SCALAR_ALL, VEC_ALL)
        NPUEMU_ORDER(ST_VLD, SCALAR_STORE, VEC_LOAD)
        NPUEMU_ORDER(LD_VST, SCALAR_LOAD, VEC_STORE)
        NPUEMU_ORDER(ST_VST, SCALAR_STORE, VEC_STORE)
    }
#undef NPUEMU_ORDER
}

inline constexpr std::integral_constant<AscendC::Reg::PostLiteral, AscendC::Reg::PostLiteral::POST_MODE_UPDATE>
    POST_UPDATE;

template <typename T>
void vstas(AscendC::Reg::UnalignReg& pending, T*, int32_t) {
    flush_unaligned("vstas", pending);
}

template <typename T>
void vstas(AscendC::Reg::UnalignReg& pending, T*& dst, int32_t step, decltype(POST_UPDATE)) {
    flush_unaligned("vstas", pending);
    dst += step;
}
#endif

}  // namespace npuemu::built_in
