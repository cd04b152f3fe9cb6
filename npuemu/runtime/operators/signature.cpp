#include "operators/signature.h"

#include "machine/chip.h"
#include "machine/report.h"

namespace npuemu::op {
namespace {

constexpr const char* kCheck = "registered operator";

const Argument* find(const std::vector<Argument>& arguments, const std::string& name, bool prefers_output) {
    const Argument* found = nullptr;
    for (const Argument& each : arguments) {
        if (each.name == name && (!found || (each.kind == "output") == prefers_output)) found = &each;
    }
    return found;
}

void declare(Registration& registration, const std::vector<Argument>& arguments) {
    for (const auto& [kind, name, tensors, text] : arguments) {
        if (kind == "input" || kind == "inputs" || kind == "output") {
            Config& base = registration.base;
            named(kind == "output" ? base.outputs : base.inputs, name).option =
                kind == "inputs" ? ops::DYNAMIC : ops::OPTIONAL;
            continue;
        }
        ops::OpAttrDef& attribute = named(registration.attributes, name).setter.AttrType(ops::OPTIONAL);
        if (kind == "int") attribute.Int();
        if (kind == "float") attribute.Float();
        if (kind == "bool") attribute.Bool();
        if (kind == "str") attribute.String();
        if (kind == "ints") attribute.ListInt();
        if (kind == "floats") attribute.ListFloat();
    }
}

const Registration& definition(const std::string& type, const std::vector<Argument>& arguments) {
    Registration& registration = defined(type);
    if (!registration.is_defined) declare(registration, arguments);
    return registration;
}

// A chip's configuration may restate part of a parameter.
Parameter restated(Parameter parameter, const std::list<Parameter>& changes) {
    for (const Parameter& change : changes) {
        if (change.name != parameter.name) continue;
        if (!change.dtypes.kinds.empty()) parameter.dtypes = change.dtypes;
        if (!change.formats.kinds.empty()) parameter.formats = change.formats;
        if (!change.initial.empty()) parameter.initial = change.initial;
        if (change.option != ops::REQUIRED) parameter.option = change.option;
        parameter.host_reads_it |= change.host_reads_it;
        parameter.kernel_gives_shape |= change.kernel_gives_shape;
    }
    return parameter;
}

void assign(Attribute& attribute, const char* text) {
    attribute.bytes = attribute.type == Attribute::kString ? text : "";
    const auto append = [&](auto value) { attribute.bytes.append(reinterpret_cast<char*>(&value), sizeof(value)); };
    for (char* end = nullptr; attribute.type != Attribute::kString && *text; text = end) {
        const long double number = std::strtold(text, &end);
        if (end == text) give_up(kCheck, "the attribute " + attribute.name + " takes numbers, and is given " + text);
        if (attribute.type == Attribute::kInt) append(static_cast<int64_t>(number));
        if (attribute.type == Attribute::kFloat) append(static_cast<float>(number));
        if (attribute.type == Attribute::kBool) append(number != 0);
    }
}

template <typename Kind>
std::vector<Kind> allowed(const Choices<Kind>& choices, size_t column) {
    if (choices.free || choices.kinds.empty()) return choices.kinds;
    return {choices.kinds[std::min(column, choices.kinds.size() - 1)]};
}

// A case's tensors are row-major, which these formats are too.
bool is_plain(ge::Format format) {
    using namespace ge;
    return std::set{FORMAT_ND,   FORMAT_NCHW,  FORMAT_NHWC, FORMAT_NCDHW, FORMAT_NDHWC, FORMAT_NCL,
                    FORMAT_HWCN, FORMAT_DHWCN, FORMAT_CHWN, FORMAT_NC,    FORMAT_CN}
        .count(format);
}

// How well one combination suits the call. Less is better.
struct Misfit {
    int fixed = 0, blocked = 0, expected = 0, named_format = 0;

    auto rank() const { return std::tuple(fixed, blocked, expected, named_format); }
};

Misfit try_column(Signature& signature, size_t column, bool outputs_are_fixed) {
    Misfit misfit;
    for (Slot& slot : signature.slots) {
        const Parameter& parameter = slot.parameter;
        const Slot *dtype_leader = signature.input(parameter.dtypes.follows),
                   *format_leader = signature.input(parameter.formats.follows);
        const auto dtypes = dtype_leader ? std::vector{dtype_leader->dtype} : allowed(parameter.dtypes, column);
        const auto formats = format_leader ? std::vector{format_leader->format} : allowed(parameter.formats, column);
        const auto plain = std::find_if(formats.begin(), formats.end(), is_plain);
        slot.dtype = dtypes.empty() ? ge::DT_FLOAT : dtypes[0];
        slot.format = plain != formats.end() ? *plain : formats.empty() ? ge::FORMAT_ND : formats[0];
        for (const Value& tensor : slot.tensors) {
            const auto dtype = static_cast<ge::DataType>(tensor.dtype);
            const bool fits = dtypes.empty() || std::count(dtypes.begin(), dtypes.end(), dtype);
            if (fits) slot.dtype = dtype;
            (slot.is_output && !outputs_are_fixed ? misfit.expected : misfit.fixed) += !fits;
            misfit.blocked += !is_plain(slot.format);
            misfit.named_format += slot.format != ge::FORMAT_ND;
        }
        if (parameter.initial.size() > 1)
            slot.initial = parameter.initial[std::min(column, parameter.initial.size() - 1)];
        if (parameter.initial.size() == 1) slot.initial = parameter.initial[0];
    }
    return misfit;
}

}  // namespace

Signature::Signature(const std::string& type, const std::vector<Argument>& arguments)
    : type(type), registration(definition(type, arguments)), attributes(registration.attributes) {
    // The first is the target's name today. A3 shares its kernels with A2, whose settings serve if it has none.
    const std::array<std::string, 2> names = {chip().is_a5() ? "ascend950" : "ascend910_93",
                                              chip().is_a5() ? "ascend910_95" : "ascend910b"};
    Config config;
    std::string listed;
    for (const auto& [soc, each] : registration.socs) {
        const bool is_target = soc == names[0] || (soc == names[1] && chip().is_a5());
        if (is_target || (soc == names[1] && !is_for_target)) config = each;
        is_for_target |= is_target;
        listed += (listed.empty() ? " for " : ", ") + soc;
    }
    extended = config.extended;
    if (registration.is_defined && !is_for_target) {
        report(Rule::UnsupportedOnTarget, Severity::Warning, registration.site,
               format("%s is registered%s, so CANN will not build it for the target. Add AddConfig(\"%s\")",
                      type.c_str(), listed.empty() ? " for no chip" : (listed + " only").c_str(), names[0].c_str()));
    }

    for (const bool is_output : {false, true}) {
        size_t index = 0;
        for (const Parameter& declared : is_output ? registration.base.outputs : registration.base.inputs) {
            const Argument* given = find(arguments, declared.name, is_output);
            if (!given)
                give_up(kCheck, "the parameter " + declared.name + " could not be read from the OpDef's source");
            Slot slot{restated(declared, is_output ? config.outputs : config.inputs), given->tensors, is_output};
            slot.parameter.host_reads_it |= !is_output && registration.read_on_host.count(index);
            slot.parameter.kernel_gives_shape |= is_output && registration.shaped_by_kernel.count(index);
            slots.push_back(slot);
            ++index;
        }
    }
    for (Attribute& attribute : attributes) {
        const Argument* given = find(arguments, attribute.name, false);
        if (given && given->text) assign(attribute, given->text);
        if (!given && attribute.is_required)
            give_up(kCheck, "the attribute " + attribute.name + " could not be read from the OpDef's source");
    }
}

const Slot* Signature::input(const std::string& name) const {
    for (const Slot& slot : slots) {
        if (!slot.is_output && slot.parameter.name == name) return &slot;
    }
    return nullptr;
}

void Signature::choose_types(bool outputs_are_fixed) {
    size_t columns = 1;
    for (const Slot& slot : slots) {
        const Parameter& each = slot.parameter;
        columns = std::max({columns, each.dtypes.free ? 1 : each.dtypes.kinds.size(),
                            each.formats.free ? 1 : each.formats.kinds.size()});
    }
    std::vector<decltype(Misfit().rank())> ranks;
    for (size_t column = 0; column < columns; ++column)
        ranks.push_back(try_column(*this, column, outputs_are_fixed).rank());
    const Misfit best =
        try_column(*this, std::min_element(ranks.begin(), ranks.end()) - ranks.begin(), outputs_are_fixed);
    if (best.fixed > 0) {
        std::string types;
        for (const Slot& slot : slots) {
            if (slot.tensors.empty() || (slot.is_output && !outputs_are_fixed)) continue;
            types += (types.empty() ? "" : ", ") + slot.parameter.name + " as " +
                     ge::TypeUtils::DataTypeToSerialString(static_cast<ge::DataType>(slot.tensors[0].dtype));
        }
        throw Refusal{"the OpDef of " + type + " has no combination of types with " + types +
                      (outputs_are_fixed ? ", which is what InferDataType gives" : "")};
    }
    for (const Slot& slot : slots) {
        if (!slot.tensors.empty() && !is_plain(slot.format)) {
            const std::string name = ge::GetFormatName(slot.format);
            give_up(name,
                    "the emulator does not model the format " + name + ", which " + slot.parameter.name + " must have",
                    registration.site);
        }
    }
}

}  // namespace npuemu::op
