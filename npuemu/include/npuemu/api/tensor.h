// LocalTensor, GlobalTensor and LocalMemAllocator.
#pragma once

#include "npuemu/api/address.h"
#include "npuemu/api/element.h"
#include "npuemu/api/layout.h"
#include "npuemu/api/position.h"
#include "npuemu/buffers.h"

namespace AscendC {

enum class CacheMode { CACHE_MODE_DISABLE = 0, CACHE_MODE_NORMAL = 1, CACHE_MODE_LAST = 2, CACHE_MODE_PERSISTENT = 4 };
enum class CacheRwMode { READ = 1, WRITE = 2, RW = 3 };

template <typename T>
class LocalTensor : public npuemu::Described<T> {
public:
    using PrimType = PrimT<T>;

    LocalTensor() {}
    LocalTensor(TPosition pos, uint32_t addr, uint32_t tileSize) {
        static_assert(std::is_same_v<T, PrimType>, "a tensor with a TensorTrait takes an address and a layout");
        place(pos, addr, npuemu::element_bytes<T>(tileSize));
    }
    template <typename U, typename Trait = T, typename = typename Trait::LiteType>
    LocalTensor(uint32_t addr, const U& layout) {
        place(T::tPos, addr, npuemu::element_bytes<T>(layout.GetSize()));
        if constexpr (std::is_same_v<U, typename T::LiteLayoutType>) this->SetTensorTrait(T(layout));
    }
    template <typename Trait = T, typename = typename Trait::LiteType>
    LocalTensor(uint32_t addr) {
        place(T::tPos, addr, npuemu::element_bytes<T>(T::LiteLayoutType::size));
    }

    uint64_t GetPhyAddr() const { return reinterpret_cast<uint64_t>(operand_.data); }
    uint64_t GetPhyAddr(const uint32_t offset) const { return GetPhyAddr() + npuemu::element_bytes<T>(offset); }
    int32_t GetPosition() const { return static_cast<int32_t>(position_); }
    TBufHandle GetBufferHandle() const { return reinterpret_cast<TBufHandle>(buffer_); }

    // The card ignores these sizes, so they do not move the bounds of an access.
    uint32_t GetSize() const { return uint64_t{bytes_} * 8 / npuemu::kElementBits<PrimType>; }
    uint32_t GetLength() const { return bytes_; }
    void SetSize(const uint32_t size) { bytes_ = npuemu::element_bytes<T>(size); }
    void SetBufferLen(uint32_t dataLen) { bytes_ = dataLen; }

    void SetUserTag(const TTagType tag) { tagged().tag = tag; }
    TTagType GetUserTag() const { return tagged().tag; }

    void SetAddr(const TBuffAddr& address) {
        place(static_cast<TPosition>(address.logicPos), address.bufferAddr, address.dataLen);
        if (address.dataLen == 0) operand_.end = nullptr;
        buffer_ = reinterpret_cast<npuemu::Buffer*>(address.bufferHandle);
    }
    template <typename Other>
    void SetAddr(const npuemu::AddressView<Other>& address) {
        const Other& other = address.dataLen.tensor;
        operand_ = other.operand_, buffer_ = other.buffer_, bytes_ = other.bytes_, position_ = other.position_;
    }
    void InitBuffer(const uint32_t bufferOffset, const uint32_t bufferSize) {
        const uint32_t bytes = npuemu::element_bytes<T>(bufferSize);
        if (position_ != TPosition::MAX) return place(position_, bufferOffset, bytes);
        move_to_({bytes, bufferOffset, nullptr, static_cast<uint8_t>(position_)});
    }
    template <typename S>
    void SetAddrWithOffset(LocalTensor<S>& src, uint32_t offset) {
        *this = src[offset].template ReinterpretCast<T>();
    }

    PrimType GetValue(const uint32_t index) const {
        npuemu::Call call("GetValue");
        if (absent()) return npuemu::from_bits<PrimType>(0);
        return npuemu::load_element<PrimType>(operand_, index);
    }
    template <typename S>
    void SetValue(const uint32_t index, const S value) const {
        npuemu::Call call("SetValue");
        if (!absent()) npuemu::store_element(operand_, index, static_cast<PrimType>(value));
    }
    PrimType& operator()(const uint32_t offset) const { return *reinterpret_cast<PrimType*>(GetPhyAddr(offset)); }

    // An address has 32 bits on the card, so an offset that was negative steps back.
    LocalTensor operator[](const uint32_t offset) const {
        LocalTensor rest = *this;
        const int32_t step = npuemu::element_bytes<T>(static_cast<int32_t>(offset));
        rest.operand_.data += step;
        rest.bytes_ -= step;
        return rest;
    }
    template <typename U>
    LocalTensor<U> ReinterpretCast() const {
        LocalTensor<U> same;
        same.operand_ = operand_;
        same.buffer_ = buffer_;
        same.bytes_ = bytes_;
        same.position_ = position_;
        if constexpr (std::is_same_v<T, PrimType> && std::is_same_v<U, PrimT<U>>) same.shape_ = this->shape_;
        return same;
    }

    // `dst = a + b` is the vector call over the whole of dst.
    template <typename Compute>
    void operator=(const npuemu::TensorExpression<Compute>& expression) {
        expression.compute(*this);
    }
#define NPUEMU_OPERATOR(op, ...)                                                                   \
    auto operator op(const LocalTensor& right) const {                                             \
        return npuemu::tensor_expression([left = *this, right](const auto& dst) { __VA_ARGS__; }); \
    }
    NPUEMU_OPERATOR(+, Add(dst, left, right, dst.GetSize()))
    NPUEMU_OPERATOR(-, Sub(dst, left, right, dst.GetSize()))
    NPUEMU_OPERATOR(*, Mul(dst, left, right, dst.GetSize()))
    NPUEMU_OPERATOR(/, Div(dst, left, right, dst.GetSize()))
    NPUEMU_OPERATOR(|, Or(dst, left, right, dst.GetSize()))
    NPUEMU_OPERATOR(&, And(dst, left, right, dst.GetSize()))
    NPUEMU_OPERATOR(<, Compare(dst, left, right, CMPMODE::LT, left.GetSize()))
    NPUEMU_OPERATOR(>, Compare(dst, left, right, CMPMODE::GT, left.GetSize()))
    NPUEMU_OPERATOR(==, Compare(dst, left, right, CMPMODE::EQ, left.GetSize()))
    NPUEMU_OPERATOR(!=, Compare(dst, left, right, CMPMODE::NE, left.GetSize()))
    NPUEMU_OPERATOR(<=, Compare(dst, left, right, CMPMODE::LE, left.GetSize()))
    NPUEMU_OPERATOR(>=, Compare(dst, left, right, CMPMODE::GE, left.GetSize()))
#undef NPUEMU_OPERATOR

    // The emulator's own.
    npuemu::AddressView<LocalTensor> address_view_() { return {{*this}, {*this}, {*this}, {*this}}; }
    npuemu::AddressView<const LocalTensor> address_view_() const { return {{*this}, {*this}, {*this}, {*this}}; }
    TBuffAddr whole_address_() const {
        const uint32_t offset = operand_.data ? npuemu::offset_of(operand_.data) : 0;
        return {bytes_, offset, GetBufferHandle(), static_cast<uint8_t>(position_)};
    }
    // Such a tensor may get its memory after its offset, and its length is often a guess. So only its memory bounds it.
    void move_to_(const TBuffAddr& address) {
        position_ = static_cast<TPosition>(address.logicPos);
        const npuemu::Space space = npuemu::space_at(position_);
        uint8_t* first = npuemu::reserve(space < npuemu::Space::Scratch ? space : npuemu::Space::UB, 0, 0);
        const uint32_t from_pointer = address.bufferAddr - reinterpret_cast<uintptr_t>(first);
        operand_ = npuemu::at_address(first + (from_pointer < NPUEMU_L1_BYTES ? from_pointer : address.bufferAddr));
        bytes_ = address.dataLen;
        buffer_ = reinterpret_cast<npuemu::Buffer*>(address.bufferHandle);
    }

    npuemu::Operand operand_;
    npuemu::Buffer* buffer_ = nullptr;
    uint32_t bytes_ = 0;
    TPosition position_ = TPosition::MAX;

private:
    // The next tensor starts on a block at the earliest, so the rest of the last block is this one's.
    void place(TPosition pos, uint32_t addr, uint64_t bytes) {
        npuemu::Call call("LocalTensor");
        uint8_t* data = npuemu::place_tensor(npuemu::space_at(pos), addr, bytes);
        operand_ = {data, data, data + npuemu::round_up(bytes, npuemu::kBlockBytes)};
        bytes_ = bytes;
        position_ = pos;
    }

    // The cube core has no UB, and skips scalar accesses to it.
    bool absent() const { return npuemu::on_cube() && npuemu::space_at(position_) == npuemu::Space::UB; }

    npuemu::Buffer& tagged() const {
        npuemu::Call call("GetUserTag or SetUserTag");
        if (!buffer_) npuemu::fatal(npuemu::Rule::Uninitialized, "only a tensor from a queue or a TBuf has a tag");
        return *buffer_;
    }
};

template <typename T>
class GlobalTensor : public npuemu::Described<T> {
public:
    using PrimType = PrimT<T>;

    GlobalTensor() {}

    void SetGlobalBuffer(PrimType* buffer) {
        operand_.data = operand_.begin = const_cast<uint8_t*>(reinterpret_cast<const volatile uint8_t*>(buffer));
    }
    void SetGlobalBuffer(PrimType* buffer, uint64_t bufferSize) {
        SetGlobalBuffer(buffer);
        size_ = bufferSize;
    }
    void SetAddr(const uint64_t offset) { operand_.data += npuemu::element_bytes<T>(offset); }

    // L2 is coherent, so a hint changes only the speed.
    template <CacheRwMode rwMode = CacheRwMode::RW>
    void SetL2CacheHint(CacheMode mode) {
        if (rwMode != CacheRwMode::WRITE) operand_.reads_past_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
        if (rwMode != CacheRwMode::READ) operand_.writes_past_l2 = mode == CacheMode::CACHE_MODE_DISABLE;
    }

    const PrimType* GetPhyAddr() const { return GetPhyAddr(0); }
    PrimType* GetPhyAddr(const uint64_t offset) const {
        return reinterpret_cast<PrimType*>(operand_.data + npuemu::element_bytes<T>(offset));
    }
    uint64_t GetSize() const {
        npuemu::Call call("GetSize");
        if (size_ == kNoSize) npuemu::fatal(npuemu::Rule::Uninitialized, "SetGlobalBuffer gave this tensor no size");
        return size_;
    }

    PrimType GetValue(const uint64_t offset) const {
        npuemu::Call call("GetValue");
        return npuemu::load_element<std::remove_cv_t<PrimType>>(operand_, offset);
    }
    void SetValue(const uint64_t offset, PrimType value) {
        npuemu::Call call("SetValue");
        npuemu::store_element(operand_, offset, value);
    }
    PrimType& operator()(const uint64_t offset) const { return *GetPhyAddr(offset); }

    GlobalTensor operator[](const uint64_t offset) const {
        GlobalTensor rest = *this;
        rest.SetAddr(offset);
        if (size_ != kNoSize) rest.size_ = offset < size_ ? size_ - offset : 0;
        return rest;
    }

#if __NPU_ARCH__ == 3510
    template <typename U>
    GlobalTensor<U> ReinterpretCast() const {
        GlobalTensor<U> same;
        same.operand_ = operand_;
        if (size_ != kNoSize) same.size_ = size_ * npuemu::kElementBits<PrimType> / npuemu::kElementBits<PrimT<U>>;
        if constexpr (std::is_same_v<T, PrimType> && std::is_same_v<U, PrimT<U>>) same.shape_ = this->shape_;
        return same;
    }
#endif

    // The emulator's own. The card ignores a global tensor's size, so only its allocation bounds an access.
    static constexpr uint64_t kNoSize = ~0ULL;
    union {
        npuemu::Operand operand_ = {};
        npuemu::GlobalAddress<PrimType> address_;
    };
    uint64_t size_ = kNoSize;
};

template <Hardware hard = Hardware::UB>
class LocalMemAllocator {
    static_assert(hard != Hardware::GM && hard != Hardware::MAX, "LocalMemAllocator serves on-chip memories only");

public:
    LocalMemAllocator() {}

    uint32_t GetCurAddr() const { return next_; }

    template <TPosition pos, class DataType>
    LocalTensor<DataType> Alloc(uint32_t tileSize) {
        static_assert(GetPhyType(pos) == hard, "this position is in another memory");
        npuemu::Call call("Alloc");
        return taken(LocalTensor<DataType>(pos, next_, tileSize));
    }
    template <TPosition pos, class DataType, uint32_t tileSize>
    LocalTensor<DataType> Alloc() {
        return Alloc<pos, DataType>(tileSize);
    }
    template <class DataType>
    LocalTensor<DataType> Alloc(uint32_t tileSize) {
        return Alloc<GetDefaultPosition(hard), DataType>(tileSize);
    }
    template <class DataType, uint32_t tileSize>
    LocalTensor<DataType> Alloc() {
        return Alloc<DataType>(tileSize);
    }
    template <class DataType>
    LocalTensor<DataType> Alloc() {
        static_assert(GetPhyType(DataType::tPos) == hard, "this position is in another memory");
        npuemu::Call call("Alloc");
        return taken(LocalTensor<DataType>(next_));
    }
    template <class DataType, typename LayoutType, typename = std::enable_if_t<is_layout_v<LayoutType>>>
    LocalTensor<DataType> Alloc(const LayoutType& layout) {
        static_assert(GetPhyType(DataType::tPos) == hard, "this position is in another memory");
        npuemu::Call call("Alloc");
        return taken(LocalTensor<DataType>(next_, layout));
    }

private:
    // As on the card, nothing is rounded up: an odd size leaves the next tensor off its boundary.
    template <typename Tensor>
    Tensor taken(const Tensor& tensor) {
        next_ += tensor.bytes_;
        return tensor;
    }

    uint32_t next_ = 0;
};

}  // namespace AscendC
