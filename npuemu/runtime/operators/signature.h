// An operator's parameters on the target, and the combinations of types that its definition allows.
#pragma once

#include <optional>

#include "npuemu/operators/invocation.h"
#include "operators/registry.h"

namespace npuemu::op {

// A parameter with its tensors in one call. Only a list has more than one, and an absent parameter has none.
struct Slot {
    Parameter parameter;
    std::vector<Value> tensors;
    bool is_output;

    // Of the chosen combination, so an absent parameter has them too.
    ge::DataType dtype = ge::DT_FLOAT;
    ge::Format format = ge::FORMAT_ND;
    std::optional<ops::ScalarVar> initial = {};
};

struct Signature {
    // Warns if the definition leaves the target out.
    Signature(const std::string& type, const std::vector<Argument>& arguments);

    // Chooses a combination for the inputs, if possible one with the outputs' types too. Throws Refusal.
    void choose_types(bool outputs_are_fixed);

    const Slot* input(const std::string& name) const;

    std::string type;
    const Registration& registration;
    bool is_for_target = false;
    std::map<std::string, std::string> extended;
    std::vector<Slot> slots;  // The inputs, then the outputs.
    std::list<Attribute> attributes;
};

}  // namespace npuemu::op
