// Takes one call of a registered operator through the toolkit's steps: types and shapes, tiling, then the launch.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace npuemu::op {

struct Value {
    int32_t dtype;
    std::vector<int64_t> shape;
    void* data = nullptr;
};

// What the caller says of one parameter. `kind` is as in kernelsrc/bundle.py. An output's value is what it expects.
struct Argument {
    std::string kind, name;
    std::vector<Value> tensors;
    const char* text = nullptr;  // An attribute's value, unless it is left to its default.
};

// An output for the caller to allocate. One that updates an input is not among these.
struct Output {
    std::string name;
    Value value;
    size_t bytes;
};

// The operator turned the call down.
struct Refusal {
    std::string reason;
};

using Launcher = void (*)(uint32_t blocks, uint32_t dynamic_ub, uint8_t** arguments);

// The steps are called in this order. `infer` and `tile` throw Refusal.
class Invocation {
public:
    // If the operator has no OpDef, the arguments stand for one.
    Invocation(const std::string& type, const std::vector<Argument>& arguments);
    ~Invocation();

    bool updates(const std::string& input) const;
    std::vector<Output>& infer();

    // False if there is nothing to launch, as every output is empty.
    bool tile();

    // Records all that the kernel's build depends on.
    void record_plan() const;
    uint64_t key() const;

    // Afterwards, an output whose shape the kernel decides has that shape.
    void launch(Launcher launcher, bool has_branch_for_key);

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace npuemu::op
