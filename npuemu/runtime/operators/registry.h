// What an operator's host code has registered.
#pragma once

#include <list>

#include "machine/site.h"
#include "register/op_def_registry.h"
#include "register/tilingdata_base.h"

namespace npuemu::op {

// The types that a parameter may have. Place by place they go with the other parameters', unless they are `free`.
template <typename Kind>
struct Choices {
    std::vector<Kind> kinds;
    bool free = false;
    std::string follows;
};

struct Parameter {
    std::string name;
    ops::Option option = ops::REQUIRED;
    Choices<ge::DataType> dtypes;
    Choices<ge::Format> formats;
    std::string shape_follows;
    bool host_reads_it = false, kernel_gives_shape = false;
    std::vector<ops::ScalarVar> initial;
    ops::OpParamDef setter{*this};
};

// A value is kept as the bytes of its elements.
struct Attribute {
    enum Type { kInt, kFloat, kBool, kString };

    std::string name;
    bool is_required = true, is_list = false;
    Type type = kInt;
    std::string bytes;
    ops::OpAttrDef setter{*this};
};

struct Config {
    std::list<Parameter> inputs, outputs;
    std::map<std::string, std::string> extended;
};

struct Registration {
    bool is_defined = false, launches_when_empty = false;
    Site site = kNoSite;  // Of the first AddConfig, or else of the definition.
    Config base;
    std::list<Attribute> attributes;
    std::map<std::string, Config> socs;

    gert::OpImplRegisterV2::InferShapeKernelFunc infer_shape = nullptr;
    gert::OpImplRegisterV2::InferDataTypeKernelFunc infer_dtype = nullptr;
    gert::OpImplRegisterV2::TilingKernelFunc tiling = nullptr;
    Site tiling_site = kNoSite;
    gert::OpImplRegisterV2::TilingParseFunc parse = nullptr;
    void* (*new_compile_info)() = nullptr;
    std::set<size_t> read_on_host, shaped_by_kernel;

    void (*define)(const char* type) = nullptr;
    std::map<std::string, ops::OpAICoreConfig (*)()> configurers;
};

Registration& registration_of(const std::string& type);

// Runs the operator's definition, the first time.
Registration& defined(const std::string& type);

// By operator type, or by `Type_key` for the class of one tiling key.
std::map<std::string, optiling::TilingDef* (*)()>& tiling_classes();

// The one of that name, which is added if there is none.
template <typename Named>
Named& named(std::list<Named>& all, const std::string& name) {
    auto found = std::find_if(all.begin(), all.end(), [&](const Named& each) { return each.name == name; });
    Named& one = found == all.end() ? all.emplace_back() : *found;
    one.name = name;
    one.setter = decltype(one.setter)(one);
    return one;
}

}  // namespace npuemu::op
