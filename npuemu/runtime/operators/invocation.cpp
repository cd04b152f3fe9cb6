// The host's steps: an operator's types, shapes and tiling.
#include "machine/report.h"
#include "npuemu/watch.h"
#include "operators/host_copies.h"
#include "operators/state.h"

namespace npuemu::op {
namespace {

constexpr const char* kCheck = "registered operator";

int64_t count_of(const std::vector<int64_t>& shape) {
    int64_t count = 1;
    for (int64_t extent : shape) {
        if (__builtin_mul_overflow(count, extent, &count)) return INT64_MAX / 128;
    }
    return std::min(count, INT64_MAX / 128);
}

size_t bytes_of(const Value& value) {
    return ge::GetSizeInBytes(count_of(value.shape), static_cast<ge::DataType>(value.dtype));
}

Instance instance_of(const Slot& slot, const Value& value, gert::TensorPlacement placement = gert::kOnDeviceHbm) {
    gert::StorageShape shapes;
    for (int64_t extent : value.shape) shapes.MutableOriginShape().AppendDim(extent);
    shapes.MutableStorageShape() = shapes.GetOriginShape();
    Instance made{{}, {shapes, {slot.format, slot.format, {}}, placement, slot.dtype, value.data}};
    made.desc.SetDataType(slot.dtype);
    made.desc.SetOriginFormat(slot.format);
    made.desc.SetStorageFormat(slot.format);
    return made;
}

std::vector<Slot*> output_slots(Signature& signature) {
    std::vector<Slot*> found;
    for (Slot& slot : signature.slots) {
        if (slot.is_output) found.push_back(&slot);
    }
    return found;
}

// Each output has a place whether it is asked for or not, as in a graph, and no shape yet.
Side blank_outputs(Signature& signature) {
    Side side;
    for (const Slot* slot : output_slots(signature)) {
        side.runs.emplace_back(side.instances.size(), 1);
        side.instances.push_back(instance_of(*slot, {}));
    }
    return side;
}

// A shape that is left blank, or that has unknown extents, is the caller's to give.
std::optional<std::vector<int64_t>> if_known(const gert::Shape& shape) {
    std::vector<int64_t> extents;
    for (size_t index = 0; index < shape.GetDimNum(); ++index) {
        if (extents.emplace_back(shape.GetDim(index)) < 0) return std::nullopt;
    }
    return extents.empty() ? std::nullopt : std::optional(extents);
}

std::string quoted(const std::string& word) {
    std::string text;
    for (char each : word) text += each == '"' || each == '\\' || static_cast<uint8_t>(each) < ' ' ? ' ' : each;
    return '"' + text + '"';
}

template <typename Items, typename Spell>
std::string listed(Items& items, Spell spell) {
    std::string text;
    for (auto& item : items) text += (text.empty() ? "" : ",") + spell(item);
    return "[" + text + "]";
}

std::string described(optiling::TilingDef& data) {
    const std::string fields = listed(data.npuemu_fields(), [&](const optiling::TilingDef::Field& field) {
        return "{\"type\":" + quoted(field.type) + ",\"name\":" + quoted(field.name) +
               ",\"count\":" + std::to_string(field.count) +
               ",\"nested\":" + (field.nested ? described(data.npuemu_nested(field)) : "null") + "}";
    });
    return "{\"name\":" + quoted(data.GetTilingClassName()) + ",\"fields\":" + fields + "}";
}

}  // namespace

template <typename Context>
void Invocation::State::call(const char* title, ge::graphStatus (*function)(Context*)) {
    Context context(node);
    logged_error().clear();
    npuemu_begin_operator();
    const ge::graphStatus status = function(&context);
    npuemu_end_operator();
    if (status == ge::GRAPH_SUCCESS) return;
    const std::string code = status == ge::GRAPH_FAILED          ? "GRAPH_FAILED"
                             : status == ge::GRAPH_PARAM_INVALID ? "GRAPH_PARAM_INVALID"
                                                                 : std::to_string(status);
    throw Refusal{std::string(title) + " returned " + code + (logged_error().empty() ? "" : ": " + logged_error())};
}

// Host code is given the data of an input that it has declared it depends on. Of any other it gets a device address.
void Invocation::State::describe_inputs() {
    for (const Slot& slot : signature.slots) {
        if (slot.is_output) continue;
        if (slot.tensors.empty() && slot.parameter.option == ops::REQUIRED)
            throw Refusal{"the OpDef requires the input " + slot.parameter.name};
        node.inputs.runs.emplace_back(node.inputs.instances.size(), slot.tensors.size());
        for (Value value : slot.tensors) {
            if (slot.parameter.host_reads_it) value.data = copy_to_host(value, count_of(value.shape), bytes_of(value));
            node.inputs.instances.push_back(
                instance_of(slot, value, slot.parameter.host_reads_it ? gert::kOnHost : gert::kOnDeviceHbm));
        }
    }
}

void Invocation::State::infer_types() {
    if (!signature.registration.infer_dtype) return;
    node.outputs = blank_outputs(signature);
    call("InferDataType", signature.registration.infer_dtype);
    const Instance* inferred = node.outputs.instances.data();
    for (Slot* slot : output_slots(signature)) {
        const ge::DataType dtype = inferred++->desc.GetDataType();
        const bool is_free = dtype == ge::DT_UNDEFINED || signature.input(slot->parameter.name);
        for (Value& tensor : slot->tensors) tensor.dtype = is_free ? slot->dtype : dtype;
    }
    signature.choose_types(true);
}

void Invocation::State::infer_shapes() {
    node.outputs = blank_outputs(signature);
    if (signature.registration.infer_shape) call("InferShape", signature.registration.infer_shape);
    int64_t most_elements = 1;
    for (const Instance& input : node.inputs.instances) {
        const gert::Shape& shape = input.tensor.GetOriginShape();
        most_elements = std::max<int64_t>(most_elements, shape.GetShapeSize() * std::max<size_t>(shape.GetDimNum(), 1));
    }
    Instance* next = node.outputs.instances.data();
    for (Slot* slot : output_slots(signature)) {
        const Parameter& parameter = slot->parameter;
        Instance& instance = *next++;
        if (signature.input(parameter.name)) {
            if ((instance.is_present = !slot->tensors.empty())) instance = instance_of(*slot, slot->tensors[0]);
            continue;
        }
        auto shape = if_known(instance.tensor.GetOriginShape());
        const Slot* leader = signature.input(parameter.shape_follows);
        if (!signature.registration.infer_shape && leader && !leader->tensors.empty()) shape = leader->tensors[0].shape;
        const bool is_open = !shape && parameter.kernel_gives_shape;
        // CANN treats a scalar and a single element alike.
        if (!slot->tensors.empty() && (!shape || (count_of(*shape) == 1 && count_of(slot->tensors[0].shape) == 1)))
            shape = slot->tensors[0].shape;
        if (!shape && parameter.option != ops::OPTIONAL) {
            give_up(kCheck, "the shape of the output " + parameter.name +
                                " is not known: the operator does not infer it, and the reference does not return it");
        }
        if (!(instance.is_present = shape.has_value())) continue;
        const Value value{slot->dtype, *shape};
        instance = instance_of(*slot, value);
        // A caller cannot know such a shape, and leaves room for an index of each element of the inputs.
        const size_t room = is_open ? bytes_of({slot->dtype, {most_elements}}) : 0;
        outputs.push_back({parameter.name, value, std::max(bytes_of(value), room)});
    }
}

Output* Invocation::State::output_of(const Slot& slot) {
    for (Output& output : outputs) {
        if (slot.is_output && output.name == slot.parameter.name) return &output;
    }
    return nullptr;
}

Invocation::Invocation(const std::string& type, const std::vector<Argument>& arguments)
    : state_(new State{Signature(type, arguments)}) {
    state_->node.type = type;
    for (const Attribute& attribute : state_->signature.attributes) state_->node.add(attribute);
}

Invocation::~Invocation() = default;

bool Invocation::updates(const std::string& input) const {
    const auto slots = output_slots(state_->signature);
    return std::any_of(slots.begin(), slots.end(), [&](const Slot* slot) { return slot->parameter.name == input; });
}

std::vector<Output>& Invocation::infer() {
    Signature& signature = state_->signature;
    const auto has = [&](auto test) { return std::any_of(signature.slots.begin(), signature.slots.end(), test); };
    if (has([](const Slot& slot) { return slot.is_output && slot.parameter.option == ops::DYNAMIC; }) &&
        has([](const Slot& slot) { return slot.tensors.size() > 1; })) {
        give_up(kCheck, "an output that is a list is run with one tensor in it, and this case may need more");
    }
    signature.choose_types(false);
    state_->describe_inputs();
    state_->infer_types();
    state_->infer_shapes();
    return state_->outputs;
}

bool Invocation::tile() {
    Node& node = state_->node;
    const Registration& registration = state_->signature.registration;
    const auto is_empty = [&](const Instance& each) { return !each.is_present || each.tensor.GetShapeSize() == 0; };
    const bool is_open = std::any_of(state_->outputs.begin(), state_->outputs.end(),
                                     [](const Output& output) { return output.bytes > 0; });
    const std::vector<Instance>& outputs = node.outputs.instances;
    if (!registration.launches_when_empty && !is_open && !outputs.empty() &&
        std::all_of(outputs.begin(), outputs.end(), is_empty)) {
        return false;
    }
    if (!registration.tiling) {
        give_up(
            kCheck,
            "no tiling function is registered for " + node.type + " in its folder, by SetTiling or IMPL_OP_OPTILING",
            registration.site);
    }
    if (registration.parse) {
        node.compile_info = registration.new_compile_info();
        state_->call("TilingParse", registration.parse);
    }
    state_->call("the tiling function", registration.tiling);
    return true;
}

uint64_t Invocation::key() const { return state_->node.key; }

void Invocation::record_plan() const {
    Signature& signature = state_->signature;
    const auto slot_record = [](const Slot& slot) {
        return "{\"name\":" + quoted(slot.parameter.name) +
               ",\"dtype\":" + quoted(ge::TypeUtils::DataTypeToSerialString(slot.dtype)) +
               ",\"format\":" + quoted(ge::GetFormatName(slot.format)) +
               ",\"gives_shape\":" + std::to_string(slot.parameter.kernel_gives_shape) + "}";
    };
    // A class for one key is registered as `Type_key`.
    std::string classes;
    for (const auto& [name, create] : tiling_classes()) {
        const size_t end = signature.type.size();
        const bool is_own =
            name == signature.type || (name.rfind(signature.type + "_", 0) == 0 && std::isdigit(name[end + 1]));
        // A struct of another operator's may be named in a kernel that the two share.
        const std::string label = is_own ? name.substr(end) : name;
        classes += (classes.empty() ? "" : ",") + quoted(label) + ":" + described(*create());
    }
    Record("plan")
        .number("key", key())
        .number("is_for_target", signature.is_for_target)
        .text("file", signature.extended["opFile.value"])
        .text("function", signature.extended["opInterface.value"])
        .json("parameters", listed(signature.slots, slot_record))
        .json("classes", "{" + classes + "}")
        .site("site", state_->node.key_site ? state_->node.key_site : signature.registration.tiling_site);
}

}  // namespace npuemu::op
