// What an Invocation carries from step to step.
#pragma once

#include "operators/node.h"
#include "operators/signature.h"

namespace npuemu::op {

struct Invocation::State {
    // Calls one of the operator's host functions. Throws Refusal.
    template <typename Context>
    void call(const char* title, ge::graphStatus (*function)(Context*));

    void describe_inputs();
    void infer_types();
    void infer_shapes();

    // The output that the caller allocates for `slot`, or null.
    Output* output_of(const Slot& slot);

    Signature signature;
    Node node = {};
    std::vector<Output> outputs = {};
};

}  // namespace npuemu::op
