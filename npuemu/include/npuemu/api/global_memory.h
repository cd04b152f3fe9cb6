// Global memory beyond single tensors: the workspace, lists of tensors, and filling.
#pragma once

#include "npuemu/api/tensor.h"
#include "npuemu/transfers.h"

namespace npuemu {

// The entry that the toolkit generates for a registered operator sets this on every core. Otherwise it is null.
uint8_t* preset_workspace();

struct SystemWorkspace {
    uint8_t* data = preset_workspace();
};

template <typename T>
void fill_tensor(const char* name, const AscendC::GlobalTensor<T>& dst, uint64_t count, T value) {
    static_assert(sizeof(T) == 2 || sizeof(T) == 4 || __NPU_ARCH__ == 3510, "A3 fills 16-bit and 32-bit elements only");
    Call call(name);
    fill_global(dst.operand_, bits_of(value), sizeof(T), count * sizeof(T));
}

}  // namespace npuemu

inline uint8_t* GetSysWorkSpacePtr() { return npuemu::core_state<npuemu::SystemWorkspace>().data; }
inline void SetSysWorkSpacePtr(uint8_t* workspace) { npuemu::core_state<npuemu::SystemWorkspace>().data = workspace; }

namespace AscendC {

constexpr size_t RESERVED_WORKSPACE = 16 << 20;

inline void SetSysWorkspaceForce(uint8_t* workspace) { SetSysWorkSpacePtr(workspace); }
inline void SetSysWorkspace(uint8_t* workspace) {
    if (!GetSysWorkSpacePtr()) SetSysWorkSpacePtr(workspace);
}

// Unless the kernel has set another, the system's part is the start of the workspace that the launch passed.
inline uint8_t* GetUserWorkspace(uint8_t* workspace) {
    return (GetSysWorkSpacePtr() ? GetSysWorkSpacePtr() : workspace) + RESERVED_WORKSPACE;
}

template <typename T>
void Fill(GlobalTensor<T>& gmWorkspaceAddr, const uint64_t size, const T value) {
    npuemu::fill_tensor("Fill", gmWorkspaceAddr, size, value);
}

template <typename T>
void InitGlobalMemory(GlobalTensor<T>& gmWorkspaceAddr, const uint64_t size, const T value) {
    npuemu::fill_tensor("InitGlobalMemory", gmWorkspaceAddr, size, value);
}

template <typename T>
void InitOutput(GlobalTensor<T> gmWorkspaceAddr, uint32_t size, T value = 0) {
    npuemu::fill_tensor("InitOutput", gmWorkspaceAddr, size, value);
}

template <class T>
class TensorDesc {
public:
    void SetShapeAddr(uint64_t* shapePtr) { shape_ = shapePtr; }
    uint64_t GetDim() { return dims_; }
    uint64_t GetIndex() { return index_; }
    uint64_t GetShape(uint32_t offset) {
        npuemu::Call call("TensorDesc::GetShape");
        npuemu::require_range("offset", offset, 0, int64_t{dims_} - 1);
        return shape_[offset];
    }
    T* GetDataPtr() { return data_; }

    // The size that the card gives this tensor is in bytes.
    GlobalTensor<T> GetDataObj() {
        uint64_t size = sizeof(T);
        for (uint32_t dim = 0; dim < dims_; ++dim) size *= shape_[dim];
        GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(data_, size);
        return tensor;
    }

private:
    friend class ListTensorDesc;

    uint32_t dims_ = 0, index_ = 0;
    uint64_t* shape_ = nullptr;
    T* data_ = nullptr;
};

// A list is 64-bit words: the byte offset of its table of addresses, and then a record for each tensor. A record is
// the rank, with a count or an index in the high half, and then the extents.
class ListTensorDesc {
public:
    ListTensorDesc() {}
    ListTensorDesc(void* data, uint32_t length = kUnstated, uint32_t shapeSize = kUnstated) {
        Init(data, length, shapeSize);
    }

    void Init(void* data, uint32_t length = kUnstated, uint32_t shapeSize = kUnstated) {
        npuemu::Call call("ListTensorDesc");
        list_ = npuemu::at_address(data);
        table_ = word(0) / 8;
        dims_ = static_cast<uint32_t>(word(1));
        count_ = word(1) >> 32;
        if (count_ == 0) count_ = (word(table_ - record_words()) >> 32) + 1;
        if (length == kUnstated || shapeSize == kUnstated) return;
        npuemu::require_range("shapeSize", shapeSize, count_, count_);
        npuemu::require_range("length", length, 8 * (table_ + count_), 8 * (table_ + count_));
    }

    uint32_t GetSize() { return count_; }

    template <class T>
    T* GetDataPtr(uint32_t index) {
        npuemu::Call call("GetDataPtr");
        npuemu::require_range("index", index, 0, int64_t{count_} - 1);
        return reinterpret_cast<T*>(word(table_ + index));
    }

    template <class T>
    void GetDesc(TensorDesc<T>& desc, uint32_t index) {
        npuemu::Call call("GetDesc");
        if (!desc.shape_) npuemu::fatal(npuemu::Rule::Uninitialized, "desc has no room for a shape. Call SetShapeAddr");
        desc.data_ = GetDataPtr<T>(index);
        desc.dims_ = dims_;
        desc.index_ = index;
        for (uint32_t dim = 0; dim < dims_; ++dim) desc.shape_[dim] = word(2 + index * record_words() + dim);
    }

private:
    static constexpr uint32_t kUnstated = 0xffffffff;

    uint64_t word(int64_t index) const { return npuemu::load_element<uint64_t>(list_, index); }
    int64_t record_words() const { return dims_ ? 1 + dims_ : 2; }

    npuemu::Operand list_;
    int64_t table_ = 0;
    uint32_t dims_ = 0, count_ = 0;
};

}  // namespace AscendC

namespace npuemu {

// What a kernel that is built with HAVE_WORKSPACE does with its workspace parameter before its own code starts.
template <typename T>
void skip_system_workspace(T*& workspace) {
    AscendC::SetSysWorkspaceForce(reinterpret_cast<uint8_t*>(workspace));
    workspace = reinterpret_cast<T*>(AscendC::GetUserWorkspace(nullptr));
}

}  // namespace npuemu
