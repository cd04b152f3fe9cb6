// Runs one case through a registered operator. It is the same for every operator, so it is compiled once.
//
// Its arguments are the operator's type, and then a kind, a name and a value for each parameter. A tensor's value is
// as in case.h, and a list's members are named NAME.0 and so on. An attribute's is "-", or "=" and its text.
// Each kernel is given in the same way, as "kernel" or "kernel without branch", a tiling key and a library.
// If there is the argument "plan" at the end, it stops after tiling, and records which kernel is needed.
#include <dlfcn.h>
#include <npuemu/operators/invocation.h>

#include <list>

#include "../case.h"

namespace {

using namespace npuemu::op;
using port_case::require;
using port_case::Tensor;

struct Kernel {
    uint64_t key;
    const char* library;
    bool has_branch;
};

struct Case {
    std::vector<Argument> arguments;
    std::vector<Kernel> kernels;
    std::list<Tensor> inputs, outputs;
};

std::string parameter_of(const std::string& name) { return name.substr(0, name.find('.')); }

void add(Case& given, const std::string& kind, const std::string& name, const char* value) {
    if (kind.rfind("kernel", 0) == 0) return given.kernels.push_back({std::stoull(name), value, kind == "kernel"});
    if (given.arguments.empty() || name == parameter_of(name) || given.arguments.back().name != parameter_of(name))
        given.arguments.push_back({kind, parameter_of(name), {}, *value == '=' ? value + 1 : nullptr});
    if (*value == '=' || *value == '-') return;
    if (kind == "output") {
        const std::vector<int64_t> fields = port_case::integers(value + sizeof("out"));
        return given.arguments.back().tensors.push_back(
            {static_cast<int32_t>(fields.at(0)), {fields.begin() + 2, fields.end()}});
    }
    const Tensor& tensor = given.inputs.emplace_back(name.c_str(), value);
    given.arguments.back().tensors.push_back({tensor.dtype, tensor.shape, tensor.data});
}

// An output keeps its address from the rehearsal, unless its size depends on the data.
Tensor& allocate(Case& given, const Output& output) {
    for (Tensor& tensor : given.outputs) {
        if (tensor.name == output.name && tensor.bytes == output.bytes) return tensor;
    }
    const std::string description = "out " + std::to_string(output.value.dtype) + " " + std::to_string(output.bytes);
    return given.outputs.emplace_back(output.name.c_str(), description);
}

void launch(Invocation& invocation, const std::vector<Kernel>& kernels) {
    for (const Kernel& kernel : kernels) {
        if (kernel.key != invocation.key()) continue;
        void* library = dlopen(kernel.library, RTLD_NOW);
        require(library, std::string("load the kernel: ") + (library ? "" : dlerror()));
        return invocation.launch(reinterpret_cast<Launcher>(dlsym(library, "port_launch")), kernel.has_branch);
    }
    require(false, "go on: the tiling function chooses different keys for one case");
}

void run(const char* type, Case& given, bool rehearsal, bool only_plans) {
    Invocation invocation(type, given.arguments);
    for (Tensor& tensor : given.inputs) {
        tensor.may_change = invocation.updates(parameter_of(tensor.name));
        tensor.load(rehearsal);
    }
    std::vector<Output>& outputs = invocation.infer();
    const bool launches = invocation.tile();
    if (only_plans) return launches ? invocation.record_plan() : void();
    for (Output& output : outputs) {
        Tensor& tensor = allocate(given, output);
        tensor.load(rehearsal);
        output.value.data = tensor.data;
    }
    if (launches) launch(invocation, given.kernels);
    if (rehearsal) return;
    for (const Tensor& tensor : given.inputs) tensor.collect();
    for (const auto& [name, value, bytes] : outputs) {
        port_case::save_shape(name, static_cast<aclDataType>(value.dtype), bytes, value.shape);
        port_case::save_output(name, value.data, bytes);
    }
}

}  // namespace

int main(int argc, char** argv) {
    const bool only_plans = argc % 3 == 0;
    require(argc >= 2 && argc % 3 != 1, "understand its arguments");
    port_case::open_device();
    Case given;
    for (int at = 2; at + 2 < argc; at += 3) add(given, argv[at], argv[at + 1], argv[at + 2]);
    try {
        for (const bool rehearsal : port_case::rounds()) run(argv[1], given, rehearsal, only_plans);
    } catch (const Refusal& refusal) {
        std::fflush(stdout);
        std::fprintf(stderr, "\n%s\n", refusal.reason.c_str());
        return port_case::kRefused;
    }
    return 0;
}
