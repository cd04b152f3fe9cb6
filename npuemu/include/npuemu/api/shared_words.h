// Scalar access to global memory that other cores must see: the data cache, atomics, and barriers made of memory.
#pragma once

#include "npuemu/api/tensor.h"

namespace npuemu {

// Writes back and drops the running core's cache line at `address`, or with null its whole cache.
void clean_cache(const void* address);

// These go past the cache. A read follows whatever the word's writers had finished before they wrote it.
uint64_t read_shared(const void* address, uint32_t bytes);
void write_shared(void* address, uint64_t bits, uint32_t bytes);
uint64_t update_shared(void* address, uint32_t bytes, uint64_t (*updated)(uint64_t old, uint64_t a, uint64_t b),
                       uint64_t a, uint64_t b);

// Waits until a word of a workspace holds `awaited`, and then gives it the value `next`.
void pass_word(const Operand& workspace, const Operand& staging, int64_t index, int32_t awaited, int32_t next);
void meet_in_memory(const Operand& workspace, const Operand& staging, int64_t own, int64_t cores);
void await_turn(const Operand& workspace, const Operand& staging);
void end_turn(const Operand& workspace);

template <typename T, typename Update>
T atomically(const char* name, T* address, T a, T b, Update) {
    Call call(name);
    const auto on_bits = [](uint64_t old, uint64_t x, uint64_t y) {
        return bits_of<T>(Update::apply(from_bits<T>(old), from_bits<T>(x), from_bits<T>(y)));
    };
    return from_bits<T>(update_shared(address, sizeof(T), on_bits, bits_of(a), bits_of(b)));
}

// The vector cores that a barrier in memory counts, and the running one among them.
template <bool OnlyVectors>
int64_t cores_in_barrier() {
    return identity().blocks * (OnlyVectors ? 1 : identity().sub_blocks);
}
template <bool OnlyVectors>
int64_t place_in_barrier() {
    return OnlyVectors ? identity().block : identity().block * identity().sub_blocks + identity().sub_block;
}

}  // namespace npuemu

namespace AscendC {

enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

template <typename T, CacheLine entireType, DcciDst dcciDst = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& dst) {
    npuemu::Call call("DataCacheCleanAndInvalid");
    if (dcciDst != DcciDst::CACHELINE_UB)
        npuemu::clean_cache(entireType == CacheLine::SINGLE_CACHE_LINE ? dst.GetPhyAddr() : nullptr);
}

// Scalar accesses to UB are not cached on these chips, and the rest are hints about speed.
template <typename T, CacheLine entireType, DcciDst dcciDst>
void DataCacheCleanAndInvalid(const LocalTensor<T>&) {}
template <typename T>
void DataCachePreload(const GlobalTensor<uint64_t>&, const T) {}
inline void ICachePreLoad(const int64_t) {}
inline int64_t GetICachePreloadStatus() { return 0; }

template <MemDsbT arg0>
void DataSyncBarrier() {
    npuemu::Call call("DataSyncBarrier");
    npuemu::barrier(npuemu::Pipe::S);
}

template <typename T>
T ReadGmByPassDCache(T* addr) {
    npuemu::Call call("ReadGmByPassDCache");
    return npuemu::from_bits<std::remove_cv_t<T>>(
        npuemu::read_shared(const_cast<std::remove_cv_t<T>*>(addr), sizeof(T)));
}

template <typename T>
void WriteGmByPassDCache(T* addr, T value) {
    npuemu::Call call("WriteGmByPassDCache");
    npuemu::write_shared(addr, npuemu::bits_of(value), sizeof(T));
}

#if __NPU_ARCH__ == 3510
#define NPUEMU_SCALAR_ATOMIC(Name, result)                                               \
    template <typename T>                                                                \
    T Name(T* address, T value) {                                                        \
        struct Update {                                                                  \
            static T apply(T old, T given, T) { return static_cast<void>(old), result; } \
        };                                                                               \
        return npuemu::atomically(#Name, address, value, value, Update());               \
    }
NPUEMU_SCALAR_ATOMIC(AtomicAdd, old + given)
NPUEMU_SCALAR_ATOMIC(AtomicMax, old > given ? old : given)
NPUEMU_SCALAR_ATOMIC(AtomicMin, old < given ? old : given)
NPUEMU_SCALAR_ATOMIC(AtomicExch, given)
#undef NPUEMU_SCALAR_ATOMIC

template <typename T>
T AtomicCas(T* address, T value1, T value2) {
    struct Update {
        static T apply(T old, T expected, T given) { return old == expected ? given : old; }
    };
    return npuemu::atomically("AtomicCas", address, value1, value2, Update());
}
#endif

template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace, int32_t blockIdx,
           int32_t eventID) {
    npuemu::Call call("IBSet");
    npuemu::pass_word(gmWorkspace.operand_, ubWorkspace.operand_,
                      eventID * npuemu::cores_in_barrier<isAIVOnly>() + blockIdx, 0, 1);
}

template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace, int32_t blockIdx,
            int32_t eventID) {
    npuemu::Call call("IBWait");
    npuemu::pass_word(gmWorkspace.operand_, ubWorkspace.operand_,
                      eventID * npuemu::cores_in_barrier<isAIVOnly>() + blockIdx, 1, 0);
}

template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>& gmWorkspace, const LocalTensor<int32_t>& ubWorkspace,
             const int32_t usedCores = 0) {
    npuemu::Call call("SyncAll");
    npuemu::meet_in_memory(gmWorkspace.operand_, ubWorkspace.operand_, npuemu::place_in_barrier<isAIVOnly>(),
                           usedCores ? usedCores : npuemu::cores_in_barrier<isAIVOnly>());
}

// The emulator counts turns itself, so the workspace has nothing to prepare.
inline void InitDetermineComputeWorkspace(GlobalTensor<int32_t>&, LocalTensor<int32_t>&) {
    npuemu::Call call("InitDetermineComputeWorkspace");
    npuemu::barrier(npuemu::Pipe::All);
}

inline void WaitPreBlock(GlobalTensor<int32_t>& gmWorkspace, LocalTensor<int32_t>& ubWorkspace) {
    npuemu::Call call("WaitPreBlock");
    npuemu::await_turn(gmWorkspace.operand_, ubWorkspace.operand_);
}

inline void NotifyNextBlock(GlobalTensor<int32_t>& gmWorkspace, LocalTensor<int32_t>&) {
    npuemu::Call call("NotifyNextBlock");
    npuemu::end_turn(gmWorkspace.operand_);
}

}  // namespace AscendC
