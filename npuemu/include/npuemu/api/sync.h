// Flags, barriers and mutexes, within a core and across cores.
#pragma once

#include "npuemu/dialect.h"

namespace AscendC {

enum class HardEvent : uint8_t {
    S_V = PIPE_S * 8 + PIPE_V,
    S_MTE2 = PIPE_S * 8 + PIPE_MTE2,
    S_MTE3 = PIPE_S * 8 + PIPE_MTE3,
    V_S = PIPE_V * 8 + PIPE_S,
    V_V = PIPE_V * 8 + PIPE_V,
    V_M = PIPE_V * 8 + PIPE_M,
    V_MTE1 = PIPE_V * 8 + PIPE_MTE1,
    V_MTE2 = PIPE_V * 8 + PIPE_MTE2,
    V_MTE3 = PIPE_V * 8 + PIPE_MTE3,
    M_S = PIPE_M * 8 + PIPE_S,
    M_V = PIPE_M * 8 + PIPE_V,
    M_MTE1 = PIPE_M * 8 + PIPE_MTE1,
    M_MTE2 = PIPE_M * 8 + PIPE_MTE2,
    M_FIX = PIPE_M * 8 + PIPE_FIX,
    MTE1_V = PIPE_MTE1 * 8 + PIPE_V,
    MTE1_M = PIPE_MTE1 * 8 + PIPE_M,
    MTE1_MTE2 = PIPE_MTE1 * 8 + PIPE_MTE2,
    MTE1_MTE3 = PIPE_MTE1 * 8 + PIPE_MTE3,
    MTE1_FIX = PIPE_MTE1 * 8 + PIPE_FIX,
    MTE2_S = PIPE_MTE2 * 8 + PIPE_S,
    MTE2_V = PIPE_MTE2 * 8 + PIPE_V,
    MTE2_M = PIPE_MTE2 * 8 + PIPE_M,
    MTE2_MTE1 = PIPE_MTE2 * 8 + PIPE_MTE1,
    MTE2_MTE3 = PIPE_MTE2 * 8 + PIPE_MTE3,
    MTE2_FIX = PIPE_MTE2 * 8 + PIPE_FIX,
    MTE3_S = PIPE_MTE3 * 8 + PIPE_S,
    MTE3_V = PIPE_MTE3 * 8 + PIPE_V,
    MTE3_MTE1 = PIPE_MTE3 * 8 + PIPE_MTE1,
    MTE3_MTE2 = PIPE_MTE3 * 8 + PIPE_MTE2,
    FIX_S = PIPE_FIX * 8 + PIPE_S,
    FIX_M = PIPE_FIX * 8 + PIPE_M,
    FIX_MTE1 = PIPE_FIX * 8 + PIPE_MTE1,
    FIX_MTE2 = PIPE_FIX * 8 + PIPE_MTE2,
    FIX_MTE3 = PIPE_FIX * 8 + PIPE_MTE3,
    FIX_FIX = PIPE_FIX * 8 + PIPE_FIX,
    MAX,
};

using TEventID = int8_t;

}  // namespace AscendC

namespace npuemu {

constexpr int kUserMutexes = 28;

struct TakenMutexes {
    uint32_t ids = 0;
};

// The hardware barrier of all vector cores, or of all cores.
void meet_all(bool vectors_only, Pipe trigger, Pipe stalled);

// A5's headers drop a flag between cores on a pipe that only the other kind of core has, so that both can share code.
inline bool is_for_other_core(pipe_t pipe) {
    const bool is_vectors = pipe == PIPE_V || pipe == PIPE_MTE3;
    const bool is_cubes = pipe == PIPE_M || pipe == PIPE_MTE1 || pipe == PIPE_FIX;
    return __NPU_ARCH__ == 3510 && (on_cube() ? is_vectors : is_cubes);
}

constexpr Pipe source_of(AscendC::HardEvent event) { return static_cast<Pipe>(static_cast<int>(event) / 8); }
constexpr Pipe destination_of(AscendC::HardEvent event) { return static_cast<Pipe>(static_cast<int>(event) % 8); }

}  // namespace npuemu

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t eventID) {
    npuemu::Call call("SetFlag");
    npuemu::set_flag(npuemu::source_of(event), npuemu::destination_of(event), eventID);
}

template <HardEvent event>
void WaitFlag(int32_t eventID) {
    npuemu::Call call("WaitFlag");
    npuemu::wait_flag(npuemu::source_of(event), npuemu::destination_of(event), eventID);
}

template <pipe_t pipe>
void PipeBarrier() {
    static_assert(pipe != PIPE_S, "the scalar pipe takes no barrier");
    npuemu::Call call("PipeBarrier");
    npuemu::barrier(npuemu::pipe_of(pipe));
}

template <uint8_t modeId, pipe_t pipe>
void CrossCoreSetFlag(uint16_t flagId) {
    npuemu::Call call("CrossCoreSetFlag");
    if (!npuemu::is_for_other_core(pipe)) npuemu::signal_cores(modeId, npuemu::pipe_of(pipe), flagId);
}

template <uint8_t modeId = 0, pipe_t pipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t flagId) {
    npuemu::Call call("CrossCoreWaitFlag");
    if (!npuemu::is_for_other_core(pipe)) npuemu::await_cores(modeId, npuemu::pipe_of(pipe), flagId);
}

struct SyncAllConfig {
    pipe_t triggerPipe, waitPipe;
};

constexpr SyncAllConfig DEFAULT_SYNC_ALL_CONFIG = {PIPE_ALL, PIPE_ALL};

#if __NPU_ARCH__ == 3510
template <bool isAIVOnly = true, const SyncAllConfig& config = DEFAULT_SYNC_ALL_CONFIG>
#else
template <bool isAIVOnly = true>
#endif
void SyncAll() {
#if __NPU_ARCH__ != 3510
    constexpr SyncAllConfig config = DEFAULT_SYNC_ALL_CONFIG;
#endif
    npuemu::Call call("SyncAll");
    npuemu::meet_all(isAIVOnly, npuemu::pipe_of(config.triggerPipe), npuemu::pipe_of(config.waitPipe));
}

// Launches run one after another here, and these act only in a fused super kernel.
template <pipe_t AIV_PIPE = PIPE_MTE3, pipe_t AIC_PIPE = PIPE_FIX>
void SetNextTaskStart() {}
inline void WaitPreTaskEnd() {}

#if __NPU_ARCH__ == 3510
using MutexID = uint8_t;

inline MutexID AllocMutexID() {
    npuemu::Call call("AllocMutexID");
    uint32_t& taken = npuemu::core_state<npuemu::TakenMutexes>().ids;
    const int id = __builtin_ctz(~taken);
    if (id >= npuemu::kUserMutexes) npuemu::fatal(npuemu::Rule::Capacity, "all %d mutexes are taken", id);
    taken |= 1U << id;
    return id;
}

inline void ReleaseMutexID(MutexID id) {
    npuemu::Call call("ReleaseMutexID");
    npuemu::require_range("id", id, 0, npuemu::kUserMutexes - 1);
    npuemu::core_state<npuemu::TakenMutexes>().ids &= ~(1U << id);
}

class Mutex {
public:
    template <pipe_t pipe>
    static void Lock(MutexID id) {
        static_assert(pipe != PIPE_ALL, "a mutex is held by one pipe");
        npuemu::Call call("Mutex::Lock");
        npuemu::lock(npuemu::pipe_of(pipe), id);
    }

    template <pipe_t pipe>
    static void Unlock(MutexID id) {
        static_assert(pipe != PIPE_ALL, "a mutex is held by one pipe");
        npuemu::Call call("Mutex::Unlock");
        npuemu::unlock(npuemu::pipe_of(pipe), id);
    }
};
#endif

}  // namespace AscendC

// The compiler's own forms.
inline void set_flag(pipe_t from, pipe_t to, int64_t id) {
    npuemu::Call call("set_flag");
    npuemu::set_flag(npuemu::pipe_of(from), npuemu::pipe_of(to), id);
}

inline void wait_flag(pipe_t from, pipe_t to, int64_t id) {
    npuemu::Call call("wait_flag");
    npuemu::wait_flag(npuemu::pipe_of(from), npuemu::pipe_of(to), id);
}

inline void pipe_barrier(pipe_t pipe) {
    npuemu::Call call("pipe_barrier");
    if (__NPU_ARCH__ == 3510 && pipe == PIPE_V) {
        npuemu::fault(npuemu::Rule::UnsupportedOnTarget,
                      "A5's compiler rejects PIPE_V here. Use AscendC::PipeBarrier<PIPE_V>()");
    }
    npuemu::barrier(npuemu::pipe_of(pipe));
}
