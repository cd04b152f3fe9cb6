// TPipe, and the stack buffer that lies above its buffers.
#pragma once

#include "npuemu/api/copy.h"
#include "npuemu/api/tque.h"

namespace npuemu {

constexpr Handover handover_of(AscendC::HardEvent event) { return {source_of(event), destination_of(event)}; }

}  // namespace npuemu

namespace AscendC {

class TPipe {
public:
    TPipe() {
        npuemu::reset_special_registers();
        Init();
    }
    ~TPipe() {
        if (open_) Destroy();
    }

    void Init() {
        npuemu::open_pipe(this);
        open_ = true;
    }
    void Reset() {
        npuemu::Call call("TPipe::Reset");
        npuemu::reset_pipe();
    }
    void Destroy() { close(true); }
    void DestroyWithoutPipeAll() { close(false); }

    template <class T>
    bool InitBuffer(T& que, uint8_t num, uint32_t len) {
        static_assert(T::isTQue, "a TBuf takes a length only");
        npuemu::Call call("InitBuffer");
        npuemu::Buffer* buffers = T::kPosition == TPosition::TSCM
                                      ? npuemu::cut_shared_l1(num, len, T::kConfig.scmBlockGroup)
                                      : npuemu::cut_buffers(T::kKind.space, num, len);
        npuemu::attach(que.queue_, T::kKind, buffers, num);
        return true;
    }
    template <TPosition pos>
    bool InitBuffer(TBuf<pos>& buf, uint32_t len) {
        npuemu::Call call("InitBuffer");
        buf.queue_ = {npuemu::cut_buffers(npuemu::space_at(pos), 1, len), 1};
        return true;
    }
    // Each address is a tuple of an offset and a length.
    template <class T, class U, class V, class... Addrs>
    bool InitBuffer(T& que, const Std::tuple<U, V>& addr0, const Addrs&... addrs) {
        static_assert(T::isTQue, "a TBuf takes a length only");
        npuemu::Call call("InitBuffer");
        npuemu::Buffer* buffers = place(T::kKind.space, addr0);
        (place(T::kKind.space, addrs), ...);
        npuemu::attach(que.queue_, T::kKind, buffers, 1 + sizeof...(addrs));
        return true;
    }

    template <class T>
    bool InitBufPool(T& bufPool, uint32_t len) {
        npuemu::Call call("InitBufPool");
        bufPool.pool_ = npuemu::cut_pool(npuemu::space_at(T::poolPos), len, T::kSlots);
        return true;
    }
    template <class T, class U>
    bool InitBufPool(T& bufPool, uint32_t len, U& shareBuf) {
        npuemu::Call call("InitBufPool");
        bufPool.pool_ = npuemu::share_pool(shareBuf.pool_, npuemu::space_at(T::poolPos), len);
        return true;
    }

    template <HardEvent evt>
    TEventID AllocEventID() {
        npuemu::Call call("AllocEventID");
        return npuemu::take_event(npuemu::handover_of(evt));
    }
    template <HardEvent evt>
    void ReleaseEventID(TEventID id) {
        npuemu::Call call("ReleaseEventID");
        npuemu::release_event(npuemu::handover_of(evt), id);
    }
    TEventID FetchEventID(HardEvent evt) {
        npuemu::Call call("FetchEventID");
        return npuemu::next_event(npuemu::handover_of(evt));
    }
    template <HardEvent evt>
    TEventID FetchEventID() {
        return FetchEventID(evt);
    }

#if __NPU_ARCH__ == 3510
    MutexID AllocMutexID() { return AscendC::AllocMutexID(); }
    void ReleaseMutexID(MutexID id) { AscendC::ReleaseMutexID(id); }
#endif

    template <TPosition pos>
    TBuffAddr GetAbsAddr(int32_t offset, int32_t len) const {
        return {static_cast<uint32_t>(len), static_cast<uint32_t>(offset), nullptr, static_cast<uint8_t>(pos)};
    }
    template <TPosition pos, typename T>
    LocalTensor<T> GetAbsAddr(int32_t offset, int32_t size) const {
        return LocalTensor<T>(pos, offset, size);
    }

    // Spilling to a workspace. Each call orders itself against the vector core's other pipes.
    template <typename T>
    void InitSpmBuffer(const GlobalTensor<T>& workspace, const int32_t) {
        spill_ = workspace.operand_;
    }
    void InitSpmBuffer(const int32_t) {
        npuemu::Call call("InitSpmBuffer");
        npuemu::fatal(npuemu::Rule::UnsupportedOnTarget, "this chip cannot spill to L1. Pass a workspace");
    }
    template <typename T>
    void WriteSpmBuffer(const LocalTensor<T>& writeBuffer, const DataCopyParams& copyParams, int32_t writeOffset = 0) {
        using npuemu::Pipe;
        npuemu::Call call("WriteSpmBuffer");
        order({{Pipe::V, Pipe::MTE3}, {Pipe::MTE2, Pipe::MTE3}});
        DataCopy(spilled<T>(writeOffset), writeBuffer, copyParams);
        order({{Pipe::MTE3, Pipe::MTE2}, {Pipe::MTE3, Pipe::V}});
    }
    template <typename T>
    void ReadSpmBuffer(const LocalTensor<T>& readBuffer, const DataCopyParams& copyParams, int32_t readOffset = 0) {
        using npuemu::Pipe;
        npuemu::Call call("ReadSpmBuffer");
        order({{Pipe::V, Pipe::MTE2}});
        DataCopy(readBuffer, spilled<T>(readOffset), copyParams);
        order({{Pipe::MTE2, Pipe::V}, {Pipe::MTE2, Pipe::MTE3}});
    }
    template <typename T>
    void WriteSpmBuffer(const LocalTensor<T>& writeBuffer, const int32_t writeSize, int32_t writeOffset = 0) {
        WriteSpmBuffer(writeBuffer, one_burst(writeBuffer, writeSize), writeOffset);
    }
    template <typename T>
    void ReadSpmBuffer(const LocalTensor<T>& readBuffer, const int32_t readSize, int32_t readOffset = 0) {
        ReadSpmBuffer(readBuffer, one_burst(readBuffer, readSize), readOffset);
    }

private:
    void close(bool drain) {
        npuemu::Call call("TPipe::Destroy");
        npuemu::close_pipe(drain);
        open_ = false;
    }

    template <typename Tuple>
    static npuemu::Buffer* place(npuemu::Space space, const Tuple& address) {
        return npuemu::place_buffer(space, Std::get<0>(address), Std::get<1>(address));
    }

    static void order(std::initializer_list<npuemu::Handover> steps) {
        for (const npuemu::Handover& step : steps) {
            const int8_t id = npuemu::next_event(step);
            npuemu::set_flag(step.from, step.to, id);
            npuemu::wait_flag(step.from, step.to, id);
        }
    }

    template <typename T>
    GlobalTensor<T> spilled(int32_t offset) const {
        GlobalTensor<T> workspace;
        workspace.operand_ = spill_;
        return workspace[offset];
    }

    template <typename T>
    static DataCopyParams one_burst(const LocalTensor<T>& tensor, int32_t size) {
        const int64_t bytes = npuemu::element_bytes<T>(size ? size : GetShapeSize(tensor.GetShapeInfo()));
        return {1, static_cast<uint16_t>(bytes / npuemu::kBlockBytes), 0, 0};
    }

    npuemu::Operand spill_;
    bool open_ = false;
};

template <typename T, TPosition pos>
bool PopStackBuffer(LocalTensor<T>& popLocal) {
    static_assert(npuemu::space_at(pos) == npuemu::Space::UB, "the stack buffer is in UB");
    npuemu::Call call("PopStackBuffer");
    npuemu::Buffer rest = npuemu::rest_of_ub();
    popLocal = npuemu::tensor_over<T>(rest, pos);
    popLocal.buffer_ = nullptr;
    return true;
}

template <TPosition pos>
bool PopStackBuffer(TBuf<pos>& popBuffer, TBufType& bufStart) {
    npuemu::Call call("PopStackBuffer");
    bufStart = npuemu::rest_of_ub();
    popBuffer.queue_ = {&bufStart, 1};
    return true;
}

}  // namespace AscendC

inline AscendC::TPipe* GetTPipePtr() { return static_cast<AscendC::TPipe*>(npuemu::current_pipe()); }
