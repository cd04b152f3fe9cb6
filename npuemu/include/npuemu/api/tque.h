// TQueBind, TQue, TSCM, TQueSync and TBuf.
#pragma once

#include "npuemu/api/sync.h"
#include "npuemu/api/tensor.h"

namespace AscendC {

using TBufState = npuemu::BufferState;
using TBufType = npuemu::Buffer;

struct TQueConfig {
    bool nd2nz = false, nz2nd = false, scmBlockGroup = false;
    uint32_t bufferLen = 0, bufferNumber = 0, consumerSize = 0;
    TPosition consumer[8] = {};
    bool enableStaticEvtId = false, enableLoopQueue = false;
};

constexpr TQueConfig GetTQueConfig(const int32_t mask) { return {(mask & 1) != 0, (mask & 2) != 0, (mask & 4) != 0}; }
constexpr TQueConfig GetTQueConfig(const TQueConfig* conf) { return *conf; }
constexpr TQueConfig GetTQueConfig(bool nd2nz, bool nz2nd, bool scmBlockGroup, uint32_t bufferLen,
                                   uint32_t bufferNumber, uint32_t consumerSize, const TPosition consumer[],
                                   bool enableStaticEvtId, bool enableLoopQueue) {
    TQueConfig config{nd2nz,        nz2nd, scmBlockGroup,     bufferLen,      bufferNumber,
                      consumerSize, {},    enableStaticEvtId, enableLoopQueue};
    for (uint32_t index = 0; index < consumerSize; ++index) config.consumer[index] = consumer[index];
    return config;
}

}  // namespace AscendC

namespace npuemu {

// The pipe that fills a buffer on its way between two memories, and the pipe that then reads it.
constexpr Handover handover_between(Space from, Space to) {
    const bool operand = to == Space::L0A || to == Space::L0B || to == Space::Bias;
    switch (from) {
        case Space::GM: return {Pipe::MTE2, operand ? Pipe::M : to == Space::L1 ? Pipe::MTE1 : Pipe::V};
        case Space::L1: return {Pipe::MTE1, operand ? Pipe::M : to == Space::Fixpipe ? Pipe::FIX : Pipe::V};
        case Space::L0C: return {Pipe::M, Pipe::FIX};
        case Space::UB:
            if (to == Space::L1) return {Pipe::MTE3, Pipe::MTE1};
            return {to == Space::UB ? Pipe::MTE2 : Pipe::V, Pipe::MTE3};
        default: return {Pipe::M, Pipe::V};
    }
}

// The pipe at one end of a step between two positions that EnQue or DeQue names, on A5.
constexpr Pipe pipe_at(AscendC::TPosition end, AscendC::TPosition other) {
    using AscendC::TPosition;
    if (end == TPosition::GM) return other == TPosition::VECIN ? Pipe::MTE2 : Pipe::MTE3;
    if (end == TPosition::VECCALC || other == TPosition::GM) return Pipe::V;
    return end == TPosition::VECIN ? Pipe::MTE2 : Pipe::MTE3;
}

template <AscendC::TPosition from, AscendC::TPosition to>
constexpr Handover named_handover() {
    constexpr Space kFrom = space_at(from), kTo = space_at(to);
    static_assert(
        (kFrom == Space::UB && (kTo == Space::UB || kTo == Space::GM)) || (kFrom == Space::GM && kTo == Space::UB),
        "these positions must be GM, VECIN, VECOUT or VECCALC, and not both GM");
    return __NPU_ARCH__ == 3510 ? Handover{pipe_at(from, to), pipe_at(to, from)} : handover_between(kFrom, kTo);
}

// Where the data of a TQue comes from, and where it goes.
constexpr AscendC::TPosition queue_source(AscendC::TPosition pos) {
    using AscendC::TPosition;
    switch (pos) {
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::C1:
        case TPosition::VECIN: return TPosition::GM;
        case TPosition::A2: return TPosition::A1;
        case TPosition::B2:
        case TPosition::C2PIPE2GM: return TPosition::B1;
        case TPosition::C2: return TPosition::C1;
        case TPosition::SPM: return TPosition::VECOUT;
        default: return pos;
    }
}

constexpr AscendC::TPosition queue_destination(AscendC::TPosition pos) {
    using AscendC::TPosition;
    if (pos == TPosition::CO1) return TPosition::CO2;
    return pos == TPosition::VECOUT || pos == TPosition::CO2 || pos == TPosition::SPM ? TPosition::GM : pos;
}

template <typename T>
AscendC::LocalTensor<T> tensor_over(Buffer& buffer, AscendC::TPosition position) {
    AscendC::LocalTensor<T> tensor;
    tensor.operand_ = {buffer.data, buffer.data, buffer.data + buffer.bytes};
    tensor.buffer_ = &buffer;
    tensor.bytes_ = buffer.bytes;
    tensor.position_ = position;
    return tensor;
}

inline Buffer* buffer_of(AscendC::TBufHandle handle) { return reinterpret_cast<Buffer*>(handle); }

}  // namespace npuemu

namespace AscendC {

template <TPosition src, TPosition dst, int32_t depth, auto mask = 0>
class TQueBind {
public:
    TQueBind() {}

    template <typename T>
    LocalTensor<T> AllocTensor() {
        static_assert(depth != 0, "a queue of depth 0 takes the tensor as an argument");
        npuemu::Call call("AllocTensor");
        return npuemu::tensor_over<T>(npuemu::allocate_from(queue_, kKind), kPosition);
    }
    template <typename T>
    void AllocTensor(LocalTensor<T>& tensor) {
        static_assert(depth == 0, "only a queue of depth 0 allocates in place");
        npuemu::Call call("AllocTensor");
        tensor = npuemu::tensor_over<T>(npuemu::allocate_from(queue_, kKind), kPosition);
    }

    bool EnQue(TBufHandle buf) { return enqueue(buf, kKind.handover); }
    template <typename T>
    bool EnQue(const LocalTensor<T>& tensor) {
        return enqueue(tensor.GetBufferHandle(), kKind.handover);
    }
    template <TPosition srcUserPos, TPosition dstUserPos, typename T>
    bool EnQue(const LocalTensor<T>& tensor) {
        return enqueue(tensor.GetBufferHandle(), npuemu::named_handover<srcUserPos, dstUserPos>());
    }

    TBufHandle DeQue() { return reinterpret_cast<TBufHandle>(&dequeue(kKind.handover)); }
    template <typename T>
    LocalTensor<T> DeQue() {
        return npuemu::tensor_over<T>(dequeue(kKind.handover), kPosition);
    }
    template <TPosition srcUserPos, TPosition dstUserPos, typename T>
    LocalTensor<T> DeQue() {
        return npuemu::tensor_over<T>(dequeue(npuemu::named_handover<srcUserPos, dstUserPos>()), kPosition);
    }
    template <typename T>
    void DeQue(LocalTensor<T>& tensor) {
        static_assert(depth == 0, "only a queue of depth 0 dequeues in place");
        npuemu::Call call("DeQue");
        npuemu::dequeue_in_place(kKind, tensor.buffer_);
    }

    void FreeBuffer(TBufHandle buf) {
        npuemu::Call call("FreeTensor");
        npuemu::give_back(queue_, kKind, npuemu::buffer_of(buf));
    }
    template <typename T>
    void FreeTensor(LocalTensor<T>& tensor) {
        FreeBuffer(tensor.GetBufferHandle());
    }
    void FreeAllEvent() {
        npuemu::Call call("FreeAllEvent");
        npuemu::await_flags(queue_.buffers, queue_.count);
    }

    int32_t GetTensorCountInQue() {
        static_assert(depth != 0, "a queue of depth 0 keeps no count");
        return queue_.waiting;
    }
    bool VacantInQue() { return GetTensorCountInQue() < depth; }
    bool HasTensorInQue() { return GetTensorCountInQue() > 0; }
    bool HasIdleBuffer() { return npuemu::has_idle(queue_); }
    template <typename T>
    TBufState GetState(const LocalTensor<T>& tensor) const {
        return tensor.buffer_ ? tensor.buffer_->state : TBufState::FREE;
    }
    TBuffAddr GetBufferAddr(TBufHandle buf) {
        const npuemu::Buffer& buffer = *npuemu::buffer_of(buf);
        return {buffer.bytes, npuemu::offset_of(buffer.data), buf, static_cast<uint8_t>(kPosition)};
    }

    // For pools of the user's own.
    void InitStartBufHandle(TBufHandle startBufhandle, uint8_t num, uint32_t) {
        npuemu::attach(queue_, kKind, npuemu::buffer_of(startBufhandle), num);
    }
    template <typename T>
    void InitBufHandle(T* bufPool, uint32_t, TBufHandle bufhandle, uint32_t curPoolAddr, uint32_t len) {
        npuemu::Call call("InitBufHandle");
        npuemu::place_in_pool(bufPool->pool_, bufPool->slots_, *npuemu::buffer_of(bufhandle), curPoolAddr, len);
    }

    // The emulator's own.
    static constexpr bool isTQue = true;
    static constexpr TQueConfig kConfig = GetTQueConfig(mask);
    static constexpr TPosition kPosition = npuemu::space_at(dst) == npuemu::Space::GM ? src : dst;
    static constexpr npuemu::QueueKind kKind = {
        npuemu::space_at(kPosition), npuemu::handover_between(npuemu::space_at(src), npuemu::space_at(dst)), depth,
        kConfig.consumerSize > 1 ? npuemu::pipe_at(kConfig.consumer[kConfig.consumer[0] == dst], TPosition::VECCALC)
                                 : npuemu::Pipe::All,
        __NPU_ARCH__ == 3510 && (kConfig.enableStaticEvtId || dst == TPosition::TSCM)};
    npuemu::BufferQueue queue_;

private:
    bool enqueue(TBufHandle buf, npuemu::Handover pipes) {
        npuemu::Call call("EnQue");
        npuemu::enqueue(queue_, kKind, order_, npuemu::buffer_of(buf), pipes);
        return true;
    }
    npuemu::Buffer& dequeue(npuemu::Handover pipes) {
        static_assert(depth != 0, "a queue of depth 0 takes the tensor as an argument");
        npuemu::Call call("DeQue");
        return npuemu::dequeue(queue_, kKind, order_, pipes);
    }

    npuemu::Buffer* order_[depth ? depth : 1];
};

template <TPosition pos, int32_t depth, auto mask = 0>
class TQue : public TQueBind<npuemu::queue_source(pos), npuemu::queue_destination(pos), depth, mask> {};

template <TPosition pos, int32_t depth = 1, auto mask = 0>
using TSCM = TQueBind<pos, TPosition::TSCM, depth, mask>;

template <pipe_t src, pipe_t dst>
class TQueSync {
    static_assert(src != dst && src != PIPE_ALL && dst != PIPE_ALL, "a flag joins two different pipes");

public:
    void SetFlag(TEventID id) {
        npuemu::Call call("SetFlag");
        npuemu::set_flag(npuemu::pipe_of(src), npuemu::pipe_of(dst), id);
    }
    void WaitFlag(TEventID id) {
        npuemu::Call call("WaitFlag");
        npuemu::wait_flag(npuemu::pipe_of(src), npuemu::pipe_of(dst), id);
    }
};

template <TPosition pos = TPosition::LCM>
class TBuf : public TQueBind<pos, pos, 0> {
public:
    template <typename T>
    LocalTensor<T> Get() {
        if (!this->queue_.buffers) {
            // Kernels take views of buffers that only some tilings set up. A use of this one is the finding.
            return {};
        }
        return npuemu::tensor_over<T>(*this->queue_.buffers, pos);
    }
    template <typename T>
    LocalTensor<T> Get(uint32_t len) {
        return GetWithOffset<T>(len, 0);
    }
    template <typename T>
    LocalTensor<T> GetWithOffset(uint32_t size, uint32_t bufOffset) {
        LocalTensor<T> tensor = Get<T>();
        if (tensor.buffer_) tensor.operand_.data += bufOffset;
        tensor.SetSize(size);
        return tensor;
    }

    // A TBuf answers a queue's calls, and synchronises nothing.
    template <typename T>
    LocalTensor<T> AllocTensor() {
        return Get<T>();
    }
    template <typename T>
    void EnQue(const LocalTensor<T>&) {}
    template <typename T>
    LocalTensor<T> DeQue() {
        return Get<T>();
    }
    template <typename T>
    void FreeTensor(LocalTensor<T>&) {}

    static constexpr bool isTQue = false;
};

}  // namespace AscendC
