// What every context tells of the call.
//
// A plain index counts the tensors that were given: an absent optional input takes no place, and a list takes one for
// each member. An `ir_index` counts the parameters of the definition. What is not there is null.
#pragma once

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"
#include "npuemu/operators/library.h"
#include "securec.h"

namespace gert {

class AnchorInstanceInfo {
public:
    AnchorInstanceInfo(uint32_t start, uint32_t count) : start_(start), count_(count) {}
    size_t GetInstanceStart() const { return start_; }
    size_t GetInstanceNum() const { return count_; }

private:
    uint32_t start_, count_;
};

class ComputeNodeInfo {
public:
    explicit ComputeNodeInfo(npuemu::op::Node& node) : node_(node) {}
    const char* GetNodeType() const;
    const char* GetNodeName() const;
    size_t GetIrInputsNum() const;
    size_t GetIrOutputsNum() const;
    size_t GetInputsNum() const;
    size_t GetOutputsNum() const;
    const AnchorInstanceInfo* GetInputInstanceInfo(size_t ir_index) const;
    const AnchorInstanceInfo* GetOutputInstanceInfo(size_t ir_index) const;
    const CompileTimeTensorDesc* GetInputTdInfo(size_t index) const;
    const CompileTimeTensorDesc* GetOutputTdInfo(size_t index) const;
    const RuntimeAttrs* GetAttrs() const;

private:
    npuemu::op::Node& node_;
};

class ExtendedKernelContext {
public:
    explicit ExtendedKernelContext(npuemu::op::Node& node) : node_(node), info_(node) {}
    const ComputeNodeInfo* GetComputeNodeInfo() const { return &info_; }
    const char* GetNodeType() const { return info_.GetNodeType(); }
    const char* GetNodeName() const { return info_.GetNodeName(); }
    const RuntimeAttrs* GetAttrs() const { return info_.GetAttrs(); }
    size_t GetComputeNodeInputNum() const { return info_.GetInputsNum(); }
    size_t GetComputeNodeOutputNum() const { return info_.GetOutputsNum(); }
    const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t ir_index) const;
    const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t ir_index) const;
    const CompileTimeTensorDesc* GetInputDesc(size_t index) const;
    const CompileTimeTensorDesc* GetOutputDesc(size_t index) const;
    const CompileTimeTensorDesc* GetRequiredInputDesc(size_t ir_index) const;
    const CompileTimeTensorDesc* GetOptionalInputDesc(size_t ir_index) const;
    const CompileTimeTensorDesc* GetDynamicInputDesc(size_t ir_index, size_t relative_index) const;

protected:
    npuemu::op::Node& node_;

private:
    ComputeNodeInfo info_;
};

}  // namespace gert
