// The contexts of a tiling function, and of the function that prepares its compile information.
#pragma once

#include "exe_graph/runtime/extended_kernel_context.h"
#include "platform/platform_infos_def.h"

namespace gert {

class TilingData {
public:
    TilingData(void* data, size_t capacity) : data_(static_cast<uint8_t*>(data)), capacity_(capacity) {}
    size_t GetCapacity() const { return capacity_; }
    size_t GetDataSize() const { return size_; }
    void SetDataSize(size_t size) { size_ = size; }
    void* GetData() { return data_; }
    const void* GetData() const { return data_; }
    void* Expand(size_t size);

    template <typename T>
    ge::graphStatus Append(const T& value) {
        return Append(&value, 1);
    }

    template <typename T>
    ge::graphStatus Append(const T* values, size_t count) {
        void* room = Expand(count * sizeof(T));
        if (room) std::memcpy(room, values, count * sizeof(T));
        return room ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
    }

private:
    uint8_t* data_;
    size_t capacity_, size_ = 0;
};

class TilingContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    const StorageShape* GetInputShape(size_t index) const;
    const StorageShape* GetRequiredInputShape(size_t ir_index) const;
    const StorageShape* GetOptionalInputShape(size_t ir_index) const;
    const StorageShape* GetDynamicInputShape(size_t ir_index, size_t relative_index) const;
    const StorageShape* GetOutputShape(size_t index) const;
    const Tensor* GetInputTensor(size_t index) const;
    const Tensor* GetRequiredInputTensor(size_t ir_index) const;
    const Tensor* GetOptionalInputTensor(size_t ir_index) const;
    const Tensor* GetDynamicInputTensor(size_t ir_index, size_t relative_index) const;

    fe::PlatFormInfos* GetPlatformInfo() const;
    int32_t GetDeterministic() const;
    const void* GetCompileInfo() const;

    template <typename T>
    const T* GetCompileInfo() const {
        return static_cast<const T*>(GetCompileInfo());
    }

    ge::graphStatus SetTilingKey(uint64_t key);
    uint64_t GetTilingKey() const;
    ge::graphStatus SetBlockDim(uint32_t blocks);
    uint32_t GetBlockDim() const;
    ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return SetBlockDim(blocks); }
    uint32_t GetSimdNumBlocks() const { return GetBlockDim(); }
    ge::graphStatus SetScheduleMode(uint32_t mode);
    uint32_t GetScheduleMode() const;
    ge::graphStatus SetNeedAtomic(bool atomic);
    bool NeedAtomic() const;
    ge::graphStatus SetLocalMemorySize(uint32_t bytes);
    uint32_t GetLocalMemorySize();
    ge::graphStatus SetDynUBufSize(uint32_t bytes) { return SetLocalMemorySize(bytes); }
    size_t* GetWorkspaceSizes(size_t count);
    size_t GetWorkspaceNum() const;
    TilingData* GetRawTilingData();

    template <typename T>
    T* GetTilingData() {
        TilingData* raw = GetRawTilingData();
        if (sizeof(T) > raw->GetCapacity()) return nullptr;
        raw->SetDataSize(sizeof(T));
        return static_cast<T*>(raw->GetData());
    }
};

class TilingParseContext : public ExtendedKernelContext {
public:
    using ExtendedKernelContext::ExtendedKernelContext;
    fe::PlatFormInfos* GetPlatformInfo() const;
    const char* GetCompiledJson() const { return "{}"; }

    template <typename T>
    T* GetCompiledInfo() {
        return static_cast<T*>(compile_info());
    }

private:
    void* compile_info() const;
};

}  // namespace gert
