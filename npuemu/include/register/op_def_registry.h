// An operator's definition. Settings that only steer the graph compiler or the generated API are taken and dropped.
#pragma once

#include "register/op_impl_registry.h"
#include "tiling/platform/platform_ascendc.h"

namespace npuemu::op {
struct Parameter;
struct Attribute;
struct Config;
}  // namespace npuemu::op

namespace ge {
class Operator;
}

namespace ops {

enum Option { IGNORE = 0, OPTIONAL = 1, REQUIRED = 2, DYNAMIC = 3, VIRTUAL = 4 };
enum class FollowType : uint32_t { ALL, DTYPE, FORMAT, SHAPE };
enum class DependScope : uint32_t { ALL, TILING };
enum class FormatCheckOption : uint32_t { DEFAULT, STRICT };
enum class CommentSection : uint32_t { CATEGORY, BRIEF, CONSTRAINTS, RESTRICTIONS, SEE, THIRDPARTYFWKCOMPAT };
enum class ScalarType : uint32_t { UINT64, INT64, UINT32, INT32, UINT16, INT16, UINT8, INT8, FLOAT32, FLOAT16 };

union ScalarNum {
    uint64_t value_u64;
    int64_t value_i64;
    float value_f32;
};

struct ScalarVar {
    ScalarVar() = default;

    template <typename Number, typename = std::enable_if_t<std::is_arithmetic_v<Number>>>
    ScalarVar(ScalarType type, Number number) : scalar_type(type) {
        if (type >= ScalarType::FLOAT32) {
            scalar_num.value_f32 = number;
        } else {
            scalar_num.value_i64 = number;
        }
    }

    ScalarType scalar_type = ScalarType::UINT64;
    ScalarNum scalar_num = {};
};

class OpParamDef {
public:
    explicit OpParamDef(npuemu::op::Parameter& parameter) : parameter_(&parameter) {}
    OpParamDef& ParamType(Option type);
    OpParamDef& DataType(std::vector<ge::DataType> types);
    OpParamDef& DataTypeList(std::vector<ge::DataType> types);
    OpParamDef& Format(std::vector<ge::Format> formats);
    OpParamDef& FormatList(std::vector<ge::Format> formats);
    OpParamDef& Follow(const char* name, FollowType type = FollowType::ALL);
    OpParamDef& ValueDepend(Option option, DependScope scope = DependScope::ALL);
    OpParamDef& OutputShapeDependOnCompute();
    OpParamDef& InitValue(uint64_t value);
    OpParamDef& InitValue(const ScalarVar& value);
    OpParamDef& InitValue(const std::vector<ScalarVar>& values);

    OpParamDef& UnknownShapeFormat(std::vector<ge::Format>) { return *this; }
    OpParamDef& DataTypeForBinQuery(std::vector<ge::DataType>) { return *this; }
    OpParamDef& FormatForBinQuery(std::vector<ge::Format>) { return *this; }
    OpParamDef& AutoContiguous() { return *this; }
    OpParamDef& IgnoreContiguous() { return *this; }
    OpParamDef& Scalar() { return *this; }
    OpParamDef& ScalarList() { return *this; }
    OpParamDef& To(ge::DataType) { return *this; }
    OpParamDef& To(const char*) { return *this; }
    OpParamDef& Version(uint32_t) { return *this; }
    OpParamDef& Comment(const char*) { return *this; }

private:
    npuemu::op::Parameter* parameter_;
};

class OpAttrDef {
public:
    explicit OpAttrDef(npuemu::op::Attribute& attribute) : attribute_(&attribute) {}
    OpAttrDef& AttrType(Option type);
    OpAttrDef& Bool(bool value = false);
    OpAttrDef& Float(float value = 0);
    OpAttrDef& Int(int64_t value = 0);
    OpAttrDef& String(const char* value = "");
    OpAttrDef& ListBool(std::vector<bool> values = {});
    OpAttrDef& ListFloat(std::vector<float> values = {});
    OpAttrDef& ListInt(std::vector<int64_t> values = {});

    OpAttrDef& Version(uint32_t) { return *this; }
    OpAttrDef& Comment(const char*) { return *this; }

private:
    npuemu::op::Attribute* attribute_;
};

class OpAICoreConfig {
public:
    OpAICoreConfig();
    explicit OpAICoreConfig(const char*) : OpAICoreConfig() {}
    OpAICoreConfig(const OpAICoreConfig& other);
    OpAICoreConfig& operator=(const OpAICoreConfig& other);
    ~OpAICoreConfig();
    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    OpAICoreConfig& ExtendCfgInfo(const char* key, const char* value);

    OpAICoreConfig& DynamicCompileStaticFlag(bool) { return *this; }
    OpAICoreConfig& DynamicFormatFlag(bool) { return *this; }
    OpAICoreConfig& DynamicRankSupportFlag(bool) { return *this; }
    OpAICoreConfig& DynamicShapeSupportFlag(bool) { return *this; }
    OpAICoreConfig& NeedCheckSupportFlag(bool) { return *this; }
    OpAICoreConfig& PrecisionReduceFlag(bool) { return *this; }

private:
    friend class OpAICoreDef;

    npuemu::op::Config* config_;
};

class OpAICoreDef {
public:
    using GraphQuery = ge::graphStatus (*)(const ge::Operator&, ge::AscendString&);

    explicit OpAICoreDef(npuemu::op::Registration& registration) : registration_(&registration) {}
    OpAICoreDef& SetTiling(gert::OpImplRegisterV2::TilingKernelFunc function);
    OpAICoreDef& AddConfig(const char* soc);
    OpAICoreDef& AddConfig(const char* soc, OpAICoreConfig& config);
    OpAICoreDef& LaunchWithZeroEleOutputTensors(bool launches);

    OpAICoreDef& SetCheckSupport(GraphQuery) { return *this; }
    OpAICoreDef& SetOpSelectFormat(GraphQuery) { return *this; }
    OpAICoreDef& SetOpSupportInfo(GraphQuery) { return *this; }
    OpAICoreDef& SetOpSpecInfo(GraphQuery) { return *this; }

private:
    npuemu::op::Registration* registration_;
};

class OpDef {
public:
    explicit OpDef(const char* type);
    OpParamDef& Input(const char* name);
    OpParamDef& Output(const char* name);
    OpAttrDef& Attr(const char* name);
    OpDef& SetInferShape(gert::OpImplRegisterV2::InferShapeKernelFunc function);
    OpDef& SetInferDataType(gert::OpImplRegisterV2::InferDataTypeKernelFunc function);
    OpAICoreDef& AICore() { return core_; }

    OpDef& SetInferShapeRange(gert::OpImplRegisterV2::InferShapeRangeKernelFunc) { return *this; }
    OpDef& FormatMatchMode(FormatCheckOption) { return *this; }
    OpDef& EnableFallBack() { return *this; }
    OpDef& Comment(CommentSection, const char*) { return *this; }

private:
    npuemu::op::Registration* registration_;
    OpAICoreDef core_;
};

}  // namespace ops

namespace npuemu::op {

// Definitions are made once every unit is loaded, since one may use constants of another.
bool enrol(const char* type, void (*define)(const char* type));
bool enrol(const char* type, const char* soc, ops::OpAICoreConfig (*configure)());

}  // namespace npuemu::op

#define OP_ADD(op_type, ...)                                         \
    static const bool NPUEMU_JOIN(npuemu_definition_, __COUNTER__) = \
        ::npuemu::op::enrol(#op_type, [](const char* type) { op_type definition(type); })

#define REGISTER_OP_AICORE_CONFIG(op_type, soc, configure) \
    static const bool NPUEMU_JOIN(npuemu_config_, __COUNTER__) = ::npuemu::op::enrol(#op_type, #soc, configure)
