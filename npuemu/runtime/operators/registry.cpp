#include "operators/registry.h"

#include <utility>

namespace npuemu::op {

Registration& registration_of(const std::string& type) {
    static auto& all = *new std::map<std::string, Registration>;
    return all[type];
}

Registration& defined(const std::string& type) {
    Registration& found = registration_of(type);
    if (auto define = std::exchange(found.define, nullptr)) define(type.c_str());
    for (const auto& [soc, configure] : std::exchange(found.configurers, {})) {
        ops::OpAICoreConfig config = configure();
        ops::OpAICoreDef(found).AddConfig(soc.c_str(), config);
    }
    return found;
}

std::map<std::string, optiling::TilingDef* (*)()>& tiling_classes() {
    static auto& all = *new std::map<std::string, optiling::TilingDef* (*)()>;
    return all;
}

bool enrol(const char* type, void (*define)(const char*)) { return (registration_of(type).define = define); }
bool enrol(const char* type, optiling::TilingDef* (*create)()) { return (tiling_classes()[type] = create); }

bool enrol(const char* type, const char* soc, ops::OpAICoreConfig (*configure)()) {
    return (registration_of(type).configurers[soc] = configure);
}

namespace {

// The calls further out are the registration's own, and would tell a reader nothing.
Site calling_line() {
    Trace trace;
    trace.returns[0] = trace_of(unwound_site()).returns[0];
    return intern(trace);
}

template <typename Element, typename Values>
ops::OpAttrDef& hold(Attribute& attribute, Attribute::Type type, bool is_list, const Values& values) {
    attribute.type = type;
    attribute.is_list = is_list;
    attribute.bytes.clear();
    for (const Element value : values) attribute.bytes.append(reinterpret_cast<const char*>(&value), sizeof(value));
    return attribute.setter;
}

}  // namespace
}  // namespace npuemu::op

using namespace npuemu;
using namespace npuemu::op;

namespace ops {

OpParamDef& OpParamDef::ParamType(Option type) {
    parameter_->option = type;
    return *this;
}

OpParamDef& OpParamDef::DataType(std::vector<ge::DataType> types) {
    parameter_->dtypes = {types, false, ""};
    return *this;
}

OpParamDef& OpParamDef::DataTypeList(std::vector<ge::DataType> types) {
    parameter_->dtypes = {types, true, ""};
    return *this;
}

OpParamDef& OpParamDef::Format(std::vector<ge::Format> formats) {
    parameter_->formats = {formats, false, ""};
    return *this;
}

OpParamDef& OpParamDef::FormatList(std::vector<ge::Format> formats) {
    parameter_->formats = {formats, true, ""};
    return *this;
}

OpParamDef& OpParamDef::Follow(const char* name, FollowType type) {
    if (type == FollowType::ALL || type == FollowType::DTYPE) parameter_->dtypes.follows = name;
    if (type == FollowType::ALL || type == FollowType::FORMAT) parameter_->formats.follows = name;
    if (type == FollowType::ALL || type == FollowType::SHAPE) parameter_->shape_follows = name;
    return *this;
}

OpParamDef& OpParamDef::ValueDepend(Option option, DependScope) {
    parameter_->host_reads_it = option != IGNORE;
    return *this;
}

OpParamDef& OpParamDef::OutputShapeDependOnCompute() {
    parameter_->kernel_gives_shape = true;
    return *this;
}

OpParamDef& OpParamDef::InitValue(uint64_t value) { return InitValue(ScalarVar(ScalarType::UINT64, value)); }
OpParamDef& OpParamDef::InitValue(const ScalarVar& value) { return InitValue(std::vector<ScalarVar>{value}); }

OpParamDef& OpParamDef::InitValue(const std::vector<ScalarVar>& values) {
    parameter_->initial = values;
    return *this;
}

OpAttrDef& OpAttrDef::AttrType(Option type) {
    attribute_->is_required = type == REQUIRED;
    return *this;
}

OpAttrDef& OpAttrDef::Bool(bool value) { return hold<bool>(*attribute_, Attribute::kBool, false, std::array{value}); }
OpAttrDef& OpAttrDef::Float(float value) {
    return hold<float>(*attribute_, Attribute::kFloat, false, std::array{value});
}
OpAttrDef& OpAttrDef::Int(int64_t value) {
    return hold<int64_t>(*attribute_, Attribute::kInt, false, std::array{value});
}
OpAttrDef& OpAttrDef::String(const char* value) {
    return hold<char>(*attribute_, Attribute::kString, false, std::string(value));
}
OpAttrDef& OpAttrDef::ListBool(std::vector<bool> values) {
    return hold<bool>(*attribute_, Attribute::kBool, true, values);
}
OpAttrDef& OpAttrDef::ListFloat(std::vector<float> values) {
    return hold<float>(*attribute_, Attribute::kFloat, true, values);
}
OpAttrDef& OpAttrDef::ListInt(std::vector<int64_t> values) {
    return hold<int64_t>(*attribute_, Attribute::kInt, true, values);
}

OpAICoreConfig::OpAICoreConfig() : config_(new Config) {}
OpAICoreConfig::OpAICoreConfig(const OpAICoreConfig& other) : config_(new Config(*other.config_)) {}
OpAICoreConfig::~OpAICoreConfig() { delete config_; }

OpAICoreConfig& OpAICoreConfig::operator=(const OpAICoreConfig& other) {
    *config_ = *other.config_;
    return *this;
}

OpParamDef& OpAICoreConfig::Input(const char* name) { return named(config_->inputs, name).setter; }
OpParamDef& OpAICoreConfig::Output(const char* name) { return named(config_->outputs, name).setter; }

OpAICoreConfig& OpAICoreConfig::ExtendCfgInfo(const char* key, const char* value) {
    config_->extended[key] = value;
    return *this;
}

OpAICoreDef& OpAICoreDef::SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function) {
    registration_->tiling = function;
    registration_->tiling_site = calling_line();
    return *this;
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc) {
    OpAICoreConfig plain;
    return AddConfig(soc, plain);
}

OpAICoreDef& OpAICoreDef::AddConfig(const char* soc, OpAICoreConfig& config) {
    if (registration_->socs.empty()) registration_->site = calling_line();
    registration_->socs[soc] = *config.config_;
    return *this;
}

OpAICoreDef& OpAICoreDef::LaunchWithZeroEleOutputTensors(bool launches) {
    registration_->launches_when_empty = launches;
    return *this;
}

OpDef::OpDef(const char* type) : registration_(&registration_of(type)), core_(*registration_) {
    registration_->is_defined = true;
    registration_->site = calling_line();
}

OpParamDef& OpDef::Input(const char* name) { return named(registration_->base.inputs, name).setter; }
OpParamDef& OpDef::Output(const char* name) { return named(registration_->base.outputs, name).setter; }
OpAttrDef& OpDef::Attr(const char* name) { return named(registration_->attributes, name).setter; }

OpDef& OpDef::SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function) {
    registration_->infer_shape = function;
    return *this;
}

OpDef& OpDef::SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function) {
    registration_->infer_dtype = function;
    return *this;
}

}  // namespace ops

namespace gert {

OpImplRegisterV2::OpImplRegisterV2(const char* op_type) : registration_(&registration_of(op_type)) {}

OpImplRegisterV2& OpImplRegisterV2::InferShape(InferShapeKernelFunc function) {
    registration_->infer_shape = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InferDataType(InferDataTypeKernelFunc function) {
    registration_->infer_dtype = function;
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::Tiling(TilingKernelFunc function, size_t) {
    ops::OpAICoreDef(*registration_).SetTiling(function);
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::InputsDataDependency(std::initializer_list<int32_t> inputs) {
    registration_->read_on_host.insert(inputs.begin(), inputs.end());
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::TilingInputsDataDependency(std::initializer_list<int32_t> inputs,
                                                               std::initializer_list<TilingPlacement>) {
    return InputsDataDependency(inputs);
}

OpImplRegisterV2& OpImplRegisterV2::OutputShapeDependOnCompute(std::initializer_list<int32_t> outputs) {
    registration_->shaped_by_kernel.insert(outputs.begin(), outputs.end());
    return *this;
}

OpImplRegisterV2& OpImplRegisterV2::parse_with(TilingParseFunc function, void* (*create)()) {
    registration_->parse = function;
    registration_->new_compile_info = create;
    return *this;
}

}  // namespace gert
