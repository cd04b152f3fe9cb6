// LocalTensor and GlobalTensor.
#pragma once

#include "npuemu/dialect.h"

namespace AscendC {

enum class TPosition : uint8_t {
    GM,
    A1,
    A2,
    B1,
    B2,
    C1,
    C2,
    CO1,
    CO2,
    VECIN,
    VECOUT,
    VECCALC,
    LCM = VECCALC,
    SPM,
    SHM = SPM,
    TSCM,
    C2PIPE2GM,
    C2PIPE2LOCAL,
    MAX
};
using QuePosition = TPosition;

}  // namespace AscendC

namespace npuemu {

constexpr Space space_at(AscendC::TPosition position) {
    using AscendC::TPosition;
    switch (position) {
        case TPosition::GM:
        case TPosition::CO2: return Space::GM;
        case TPosition::A1:
        case TPosition::B1:
        case TPosition::C1:
        case TPosition::SPM:
        case TPosition::TSCM: return Space::L1;
        case TPosition::A2: return Space::L0A;
        case TPosition::B2: return Space::L0B;
        case TPosition::CO1: return Space::L0C;
        case TPosition::C2: return Space::Bias;
        case TPosition::C2PIPE2GM:
        case TPosition::C2PIPE2LOCAL: return Space::Fixpipe;
        default: return Space::UB;
    }
}

inline void require_space(const char* parameter, const Operand& operand, Space space) {
    if (operand.data == nullptr) fatal(Rule::Uninitialized, "%s is a tensor that was never given memory", parameter);
    if (operand.space() != space) {
        fatal(Rule::UnsupportedOnTarget, "%s must be in %s, and is in %s", parameter, name_of(space),
              name_of(operand.space()));
    }
}

}  // namespace npuemu

namespace AscendC {

template <typename T>
class LocalTensor {
public:
    using PrimType = T;

    LocalTensor() {}
    LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize) : position_(pos) {
        npuemu::Call call("LocalTensor");
        const uint64_t bytes = uint64_t{tileSize} * sizeof(T);
        uint8_t* data = npuemu::reserve(npuemu::space_at(pos), addr, bytes);
        operand_ = {data, data, data + bytes};
    }

    uint64_t GetPhyAddr() const { return reinterpret_cast<uint64_t>(operand_.data); }
    uint64_t GetPhyAddr(const uint32_t offset) const { return GetPhyAddr() + uint64_t{offset} * sizeof(T); }
    int32_t GetPosition() const { return static_cast<int32_t>(position_); }
    uint32_t GetSize() const { return (operand_.end - operand_.data) / sizeof(T); }

    T GetValue(const uint32_t index) const {
        npuemu::Call call("GetValue");
        return npuemu::from_bits<T>(npuemu::load_scalar((*this)[index].operand_, sizeof(T)));
    }
    template <typename S>
    void SetValue(const uint32_t index, const S value) const {
        npuemu::Call call("SetValue");
        npuemu::store_scalar((*this)[index].operand_, npuemu::bits_of(static_cast<T>(value)), sizeof(T));
    }
    T& operator()(const uint32_t offset) const { return *reinterpret_cast<T*>(GetPhyAddr(offset)); }

    LocalTensor operator[](const uint32_t offset) const {
        LocalTensor rest = *this;
        rest.operand_.data += uint64_t{offset} * sizeof(T);
        return rest;
    }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> same;
        same.operand_ = operand_;
        same.position_ = position_;
        return same;
    }

    // The emulator's own.
    npuemu::Operand operand_;
    TPosition position_ = TPosition::MAX;
};

template <typename T>
class GlobalTensor {
public:
    using PrimType = T;

    void SetGlobalBuffer(T* buffer) {
        operand_.data = operand_.begin = const_cast<uint8_t*>(reinterpret_cast<const uint8_t*>(buffer));
    }
    void SetGlobalBuffer(T* buffer, uint64_t bufferSize) {
        SetGlobalBuffer(buffer);
        size_ = bufferSize;
    }

    const T* GetPhyAddr() const { return GetPhyAddr(0); }
    T* GetPhyAddr(const uint64_t offset) const { return reinterpret_cast<T*>(operand_.data) + offset; }
    uint64_t GetSize() const {
        npuemu::Call call("GetSize");
        if (size_ == kNoSize) npuemu::fatal(npuemu::Rule::Uninitialized, "SetGlobalBuffer gave this tensor no size");
        return size_;
    }

    T GetValue(const uint64_t offset) const {
        npuemu::Call call("GetValue");
        return npuemu::from_bits<T>(npuemu::load_scalar((*this)[offset].operand_, sizeof(T)));
    }
    void SetValue(const uint64_t offset, T value) {
        npuemu::Call call("SetValue");
        npuemu::store_scalar((*this)[offset].operand_, npuemu::bits_of(value), sizeof(T));
    }
    T& operator()(const uint64_t offset) const { return *GetPhyAddr(offset); }

    GlobalTensor operator[](const uint64_t offset) const {
        GlobalTensor rest = *this;
        rest.operand_.data += offset * sizeof(T);
        if (size_ != kNoSize) rest.size_ = offset < size_ ? size_ - offset : 0;
        return rest;
    }

    // The emulator's own. The card ignores a global tensor's size, so only its allocation bounds an access.
    static constexpr uint64_t kNoSize = ~0ULL;
    npuemu::Operand operand_;
    uint64_t size_ = kNoSize;
};

}  // namespace AscendC
