// The contexts answer from the call's node.
#include "base/alog_pub.h"
#include "machine/chip.h"
#include "npuemu/registers.h"
#include "operators/node.h"
#include "platform/platform_infos_def.h"
#include "util/platform_util.h"

using namespace npuemu;
using namespace npuemu::op;

namespace npuemu::op {

Instance* Side::at(size_t index) {
    return index < instances.size() && instances[index].is_present ? &instances[index] : nullptr;
}

Instance* Side::at(size_t ir_index, size_t relative_index) {
    if (ir_index >= runs.size() || relative_index >= runs[ir_index].GetInstanceNum()) return nullptr;
    return at(runs[ir_index].GetInstanceStart() + relative_index);
}

void Node::add(const Attribute& attribute) {
    // The zeros end a string, and widen a bool as the toolkit's padding does.
    const void* value = values_.emplace_back(attribute.bytes + std::string(32, 0)).data();
    if (attribute.is_list) {
        const size_t width = attribute.type == Attribute::kInt ? 8 : attribute.type == Attribute::kFloat ? 4 : 1;
        gert::ContinuousVector& list = lists_.emplace_back();
        list.size_ = attribute.bytes.size() / width;
        list.data_ = value;
        value = &list;
    }
    attrs.values_.push_back(value);
}

std::string& logged_error() {
    static auto& first = *new std::string;
    return first;
}

void log_error(const char* format, ...) {
    char text[1024];
    va_list values;
    va_start(values, format);
    std::vsnprintf(text, sizeof(text), format, values);
    va_end(values);
    std::replace(text, text + std::strlen(text), '\n', ' ');
    if (logged_error().empty()) logged_error() = text;
}

}  // namespace npuemu::op

// Some operators declare this themselves. The log here is never buffered.
extern "C" void DlogFlush() {}

namespace gert {
namespace {

const CompileTimeTensorDesc* desc(const Instance* of) { return of ? &of->desc : nullptr; }
const Tensor* tensor(const Instance* of) { return of ? &of->tensor : nullptr; }
const StorageShape* shapes(const Instance* of) { return of ? &of->tensor.GetShape() : nullptr; }
Shape* shape(Instance* of) { return of ? &of->tensor.MutableOriginShape() : nullptr; }
ge::DataType dtype(const Instance* of) { return of ? of->desc.GetDataType() : ge::DT_UNDEFINED; }
const AnchorInstanceInfo* run(const Side& side, size_t at) { return at < side.runs.size() ? &side.runs[at] : nullptr; }

fe::PlatFormInfos* the_platform() {
    static fe::PlatFormInfos platform;
    return &platform;
}

template <typename T>
ge::graphStatus set(T& setting, T value, Site* site = nullptr) {
    setting = value;
    if (site) *site = unwound_site();
    return ge::GRAPH_SUCCESS;
}

}  // namespace

const char* ComputeNodeInfo::GetNodeType() const { return node_.type.c_str(); }
const char* ComputeNodeInfo::GetNodeName() const { return node_.type.c_str(); }
size_t ComputeNodeInfo::GetIrInputsNum() const { return node_.inputs.runs.size(); }
size_t ComputeNodeInfo::GetIrOutputsNum() const { return node_.outputs.runs.size(); }
size_t ComputeNodeInfo::GetInputsNum() const { return node_.inputs.instances.size(); }
size_t ComputeNodeInfo::GetOutputsNum() const { return node_.outputs.instances.size(); }
const AnchorInstanceInfo* ComputeNodeInfo::GetInputInstanceInfo(size_t at) const { return run(node_.inputs, at); }
const AnchorInstanceInfo* ComputeNodeInfo::GetOutputInstanceInfo(size_t at) const { return run(node_.outputs, at); }
const CompileTimeTensorDesc* ComputeNodeInfo::GetInputTdInfo(size_t at) const { return desc(node_.inputs.at(at)); }
const CompileTimeTensorDesc* ComputeNodeInfo::GetOutputTdInfo(size_t at) const { return desc(node_.outputs.at(at)); }
const RuntimeAttrs* ComputeNodeInfo::GetAttrs() const { return &node_.attrs; }

const AnchorInstanceInfo* ExtendedKernelContext::GetIrInputInstanceInfo(size_t at) const {
    return run(node_.inputs, at);
}
const AnchorInstanceInfo* ExtendedKernelContext::GetIrOutputInstanceInfo(size_t at) const {
    return run(node_.outputs, at);
}

// Each thing about an input can be asked for in four ways.
#define NPUEMU_INPUT_GETTERS(Result, Context, Thing, read)                                            \
    Result Context::GetInput##Thing(size_t at) const { return read(node_.inputs.at(at)); }            \
    Result Context::GetRequiredInput##Thing(size_t at) const { return read(node_.inputs.at(at, 0)); } \
    Result Context::GetOptionalInput##Thing(size_t at) const { return read(node_.inputs.at(at, 0)); } \
    Result Context::GetDynamicInput##Thing(size_t at, size_t member) const { return read(node_.inputs.at(at, member)); }

NPUEMU_INPUT_GETTERS(const CompileTimeTensorDesc*, ExtendedKernelContext, Desc, desc)
NPUEMU_INPUT_GETTERS(const Shape*, InferShapeContext, Shape, shape)
NPUEMU_INPUT_GETTERS(const Tensor*, InferShapeContext, Tensor, tensor)
NPUEMU_INPUT_GETTERS(ge::DataType, InferDataTypeContext, DataType, dtype)
NPUEMU_INPUT_GETTERS(const StorageShape*, TilingContext, Shape, shapes)
NPUEMU_INPUT_GETTERS(const Tensor*, TilingContext, Tensor, tensor)

const CompileTimeTensorDesc* ExtendedKernelContext::GetOutputDesc(size_t at) const {
    return desc(node_.outputs.at(at));
}
Shape* InferShapeContext::GetOutputShape(size_t at) { return shape(node_.outputs.at(at)); }
ge::DataType InferDataTypeContext::GetOutputDataType(size_t at) const { return dtype(node_.outputs.at(at)); }
const StorageShape* TilingContext::GetOutputShape(size_t at) const { return shapes(node_.outputs.at(at)); }

ge::graphStatus InferDataTypeContext::SetOutputDataType(size_t at, ge::DataType chosen) {
    Instance* output = node_.outputs.at(at);
    if (output) output->desc.SetDataType(chosen);
    return output ? ge::GRAPH_SUCCESS : ge::GRAPH_FAILED;
}

fe::PlatFormInfos* TilingParseContext::GetPlatformInfo() const { return the_platform(); }
void* TilingParseContext::compile_info() const { return node_.compile_info; }

fe::PlatFormInfos* TilingContext::GetPlatformInfo() const { return the_platform(); }
int32_t TilingContext::GetDeterministic() const { return 0; }
const void* TilingContext::GetCompileInfo() const { return node_.compile_info; }
ge::graphStatus TilingContext::SetTilingKey(uint64_t key) { return set(node_.key, key, &node_.key_site); }
uint64_t TilingContext::GetTilingKey() const { return node_.key; }
ge::graphStatus TilingContext::SetBlockDim(uint32_t blocks) { return set(node_.blocks, blocks, &node_.blocks_site); }
uint32_t TilingContext::GetBlockDim() const { return node_.blocks; }
ge::graphStatus TilingContext::SetScheduleMode(uint32_t mode) { return set(node_.schedule_mode, mode); }
uint32_t TilingContext::GetScheduleMode() const { return node_.schedule_mode; }
ge::graphStatus TilingContext::SetNeedAtomic(bool atomic) { return set(node_.needs_atomic, atomic); }
bool TilingContext::NeedAtomic() const { return node_.needs_atomic; }
ge::graphStatus TilingContext::SetLocalMemorySize(uint32_t bytes) { return set(node_.local_memory, bytes); }
uint32_t TilingContext::GetLocalMemorySize() { return node_.local_memory; }
size_t TilingContext::GetWorkspaceNum() const { return node_.workspace_count; }
TilingData* TilingContext::GetRawTilingData() { return &node_.tiling; }

size_t* TilingContext::GetWorkspaceSizes(size_t count) {
    if (count > Node::kMostWorkspaces) return nullptr;
    set(node_.workspace_count, count, &node_.workspace_site);
    return node_.workspaces;
}

void* TilingData::Expand(size_t size) {
    if (size_ > capacity_ || size > capacity_ - size_) return nullptr;
    size_ += size;
    return data_ + size_ - size;
}

}  // namespace gert

namespace Ops::Base {

uint32_t GetAivCoreNum(const gert::ExtendedKernelContext*) { return chip().vector_cores; }
uint32_t GetAicCoreNum(const gert::ExtendedKernelContext*) { return chip().cube_cores; }
uint32_t GetUbBlockSize(const gert::ExtendedKernelContext*) { return kBlockBytes; }
uint32_t GetVRegSize(const gert::ExtendedKernelContext*) { return kVectorBytes; }

uint32_t GetUbSize(const gert::ExtendedKernelContext*) {
    uint64_t bytes = 0;
    platform_ascendc::PlatformAscendC(nullptr).GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
    return bytes;
}

}  // namespace Ops::Base
