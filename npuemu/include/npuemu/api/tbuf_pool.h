// TBufPool, and the macro that makes a pool of the user's own class.
#pragma once

#include "npuemu/api/tque.h"

#define NPUEMU_POOL_MEMBERS(Class, position, slots)         \
public:                                                     \
    static constexpr AscendC::TPosition poolPos = position; \
    static constexpr bool isTbufPool = true;                \
    static constexpr uint32_t kSlots = slots;               \
    ~Class() {                                              \
        npuemu::Call call("~TBufPool");                     \
        npuemu::await_flags(slots_, pool_.used);            \
    }                                                       \
    void Reset() {                                          \
        npuemu::Call call("TBufPool::Reset");               \
        npuemu::reset_pool(pool_, slots_);                  \
    }                                                       \
    npuemu::Pool pool_;                                     \
    npuemu::Buffer slots_[slots]

#define EXTERN_IMPL_BUFPOOL(Class, position, slots)                     \
    NPUEMU_POOL_MEMBERS(Class, position, slots);                        \
    void Init() { pool_ = {}; }                                         \
    AscendC::TBufHandle GetBufHandle(uint8_t offset) {                  \
        return reinterpret_cast<AscendC::TBufHandle>(slots_ + offset);  \
    }                                                                   \
    uint32_t GetCurAddr() { return pool_.next; }                        \
    void SetCurAddr(uint32_t curAddr) { pool_.next = curAddr; }         \
    uint8_t GetCurBufSize() { return pool_.used; }                      \
    void SetCurBufSize(uint8_t curBufSize) { pool_.used = curBufSize; } \
                                                                        \
private:                                                                \
    friend class AscendC::TPipe

namespace AscendC {

template <TPosition pos, uint32_t bufIDSize = 4>
class TBufPool {
    NPUEMU_POOL_MEMBERS(TBufPool, pos, bufIDSize);

    template <class T>
    bool InitBuffer(T& que, uint8_t num, uint32_t len) {
        static_assert(T::isTQue, "a TBuf takes a length only");
        npuemu::Call call("InitBuffer");
        npuemu::attach(que.queue_, T::kKind, npuemu::cut_buffers(pool_, slots_, kSlots, T::kKind.space, num, len), num);
        return true;
    }
    template <TPosition bufPos>
    bool InitBuffer(TBuf<bufPos>& buf, uint32_t len) {
        npuemu::Call call("InitBuffer");
        buf.queue_ = {npuemu::cut_buffers(pool_, slots_, kSlots, npuemu::space_at(bufPos), 1, len), 1};
        return true;
    }

    template <class T>
    bool InitBufPool(T& bufPool, uint32_t len) {
        npuemu::Call call("InitBufPool");
        bufPool.pool_ = npuemu::cut_pool(pool_, npuemu::space_at(T::poolPos), len, T::kSlots);
        return true;
    }
    template <class T, class U>
    bool InitBufPool(T& bufPool, uint32_t len, U& shareBuf) {
        npuemu::Call call("InitBufPool");
        bufPool.pool_ = npuemu::share_pool(shareBuf.pool_, npuemu::space_at(T::poolPos), len);
        return true;
    }
};

}  // namespace AscendC
