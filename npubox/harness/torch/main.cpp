// Takes one case through a torch binding. It is the same for every operator, and so is compiled once.
//
// The arguments come in threes: ROLE NAME VALUE. A `tensor` or a `writable` one is described as case.h says. A `member`
// or a `writable-member` joins the `list` before it. `text` is an attribute, `absent` is None, and `result` names the
// next tensor that is returned.
#include <npuemu/torch/results.h>

#include "../case.h"
#include "call.h"

namespace port_torch {
namespace {

struct Format {
    const char* name;
    aclDataType code;
    at::ScalarType type;
};

constexpr Format kFormats[] = {
    {"float32", ACL_FLOAT, at::kFloat},   {"float16", ACL_FLOAT16, at::kHalf}, {"bfloat16", ACL_BF16, at::kBFloat16},
    {"float64", ACL_DOUBLE, at::kDouble}, {"int8", ACL_INT8, at::kChar},       {"uint8", ACL_UINT8, at::kByte},
    {"int16", ACL_INT16, at::kShort},     {"uint16", ACL_UINT16, at::kUInt16}, {"int32", ACL_INT32, at::kInt},
    {"uint32", ACL_UINT32, at::kUInt32},  {"int64", ACL_INT64, at::kLong},     {"uint64", ACL_UINT64, at::kUInt64},
    {"bool", ACL_BOOL, at::kBool},
};

template <typename Test>
const Format& format_that(Test fits) {
    const Format* found = std::find_if(std::begin(kFormats), std::end(kFormats), fits);
    port_case::require(found != std::end(kFormats), "pass a tensor of this dtype");
    return *found;
}

struct Given {
    port_case::Tensor tensor;
    size_t argument;
};

at::Tensor wrap(const port_case::Tensor& tensor) {
    const at::ScalarType type = format_that([&](const Format& each) { return each.code == tensor.dtype; }).type;
    return at::from_blob(tensor.data, tensor.shape, at::TensorOptions(at::kPrivateUse1).dtype(type));
}

void save(const std::string& name, const at::Tensor& result) {
    npuemu::aten::name_result(name.c_str(), result.data_ptr());
    const at::Tensor dense = result.contiguous();
    const aclDataType code = format_that([&](const Format& each) { return each.type == dense.scalar_type(); }).code;
    port_case::save_output(name, dense.data_ptr(), dense.nbytes());
    port_case::save_shape(name, code, dense.nbytes(), dense.sizes().vec());
}

bool is_returned(const port_case::Tensor& tensor, const std::vector<at::Tensor>& results) {
    return std::any_of(results.begin(), results.end(), [&](const at::Tensor& result) {
        return result.defined() && result.data_ptr() == tensor.data && result.nbytes() == tensor.bytes;
    });
}

int refuse(std::string message) {
    std::replace(message.begin(), message.end(), '\n', ' ');
    std::cout.flush();
    std::fflush(nullptr);
    std::fprintf(stderr, "\n%s\n", message.c_str());
    return port_case::kRefused;
}

int run(const std::vector<std::string>& words) {
    std::vector<Argument> arguments;
    std::vector<Given> tensors;
    std::vector<std::string> result_names;
    for (size_t at = 0; at + 2 < words.size(); at += 3) {
        const std::string &role = words[at], &name = words[at + 1], &value = words[at + 2];
        if (role == "result") {
            result_names.push_back(name);
            continue;
        }
        if (role.find("member") == role.npos) arguments.push_back({role != "absent", role == "text" ? value : "", {}});
        if (role == "text" || role == "absent" || role == "list") continue;
        tensors.push_back({port_case::Tensor(name.c_str(), value), arguments.size() - 1});
        tensors.back().tensor.may_change = role.rfind("writable", 0) == 0;
    }

    Frame frame;
    for (bool is_rehearsal : port_case::rounds()) {
        frame = {arguments, {}};
        for (auto& [tensor, argument] : tensors) {
            tensor.load(is_rehearsal);
            frame.arguments[argument].tensors.push_back(wrap(tensor));
        }
        npuemu_begin_operator();
        try {
            call_entry(frame);
        } catch (const std::exception& error) {
            return refuse(error.what());
        } catch (const char* message) {
            return refuse(message);
        } catch (...) {
            return refuse("the operator threw an exception");
        }
        npuemu_end_operator();
        for (const at::Tensor& result : frame.results) {
            if (is_rehearsal) npuemu::aten::drop_result(result.data_ptr());
        }
    }

    frame.results.resize(result_names.size());
    for (size_t index = 0; index < result_names.size(); ++index) {
        if (frame.results[index].defined()) save(result_names[index], frame.results[index]);
    }
    for (const auto& [tensor, argument] : tensors) {
        if (tensor.is_output || !tensor.may_change || !is_returned(tensor, frame.results)) tensor.collect();
    }
    return 0;
}

}  // namespace

std::vector<at::Scalar> Argument::numbers() const {
    std::vector<at::Scalar> found;
    std::istringstream words(text);
    for (std::string word; words >> word;) {
        char *integer_end = nullptr, *real_end = nullptr;
        const int64_t integer = std::strtoll(word.c_str(), &integer_end, 10);
        const double real = std::strtod(word.c_str(), &real_end);
        TORCH_CHECK(*real_end == '\0', word, " is not a number");
        found.push_back(*integer_end == '\0' ? at::Scalar(integer) : at::Scalar(real));
    }
    return found;
}

at::ScalarType Argument::dtype() const {
    if (!text.empty() && std::isdigit(text[0])) return static_cast<at::ScalarType>(std::stoi(text));
    const std::string name = text.substr(text.find('.') + 1);
    const auto is_named = [&](const Format& each) {
        return name == each.name || strcasecmp(name.c_str(), toString(each.type)) == 0;
    };
    return format_that(is_named).type;
}

}  // namespace port_torch

int main(int count, char** words) {
    port_case::open_device();
    return port_torch::run({words + 1, words + count});
}
