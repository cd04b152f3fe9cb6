// Element types, devices and failed checks.
#include "npuemu/torch/types.h"

#include <cmath>
#include <cstring>

#include "npuemu/numbers.h"
#include "torch/view.h"

namespace npuemu::aten {
namespace {

using c10::ScalarType;

struct Element {
    ScalarType type;
    const char* name;
    DType format;
};

constexpr Element kElements[] = {
    {c10::kByte, "Byte", DType::U8},
    {c10::kChar, "Char", DType::I8},
    {c10::kShort, "Short", DType::I16},
    {c10::kInt, "Int", DType::I32},
    {c10::kLong, "Long", DType::I64},
    {c10::kUInt16, "UInt16", DType::U16},
    {c10::kUInt32, "UInt32", DType::U32},
    {c10::kUInt64, "UInt64", DType::U64},
    {c10::kBool, "Bool", DType::U8},
    {c10::kHalf, "Half", DType::F16},
    {c10::kBFloat16, "BFloat16", DType::BF16},
    {c10::kFloat, "Float", DType::F32},
    {c10::kDouble, "Double", DType::F64},
    {c10::kFloat8_e5m2, "Float8_e5m2", DType::E5M2},
    {c10::kFloat8_e4m3fn, "Float8_e4m3fn", DType::E4M3},
    {ScalarType::Float8_e8m0fnu, "Float8_e8m0fnu", DType::E8M0},
};

const Element* find(ScalarType type) {
    for (const Element& element : kElements) {
        if (element.type == type) return &element;
    }
    return nullptr;
}

DType format_of(ScalarType type) {
    const Element* element = find(type);
    if (!element) lacks("tensors of a complex, quantised or packed type");
    return element->format;
}

template <typename T>
T read(const void* element) {
    T value;
    std::memcpy(&value, element, sizeof(T));
    return value;
}

}  // namespace

Number load(ScalarType type, const void* element) {
    switch (const DType format = format_of(type)) {
        case DType::U8: return read<uint8_t>(element);
        case DType::I8: return read<int8_t>(element);
        case DType::U16: return read<uint16_t>(element);
        case DType::I16: return read<int16_t>(element);
        case DType::U32: return read<uint32_t>(element);
        case DType::I32: return read<int32_t>(element);
        case DType::U64: return read<uint64_t>(element);
        case DType::I64: return read<int64_t>(element);
        case DType::F32: return read<float>(element);
        case DType::F64: return read<double>(element);
        default: return decode(format, size_of(format) == 2 ? read<uint16_t>(element) : read<uint8_t>(element));
    }
}

void store(ScalarType type, void* element, Number value) {
    const DType format = format_of(type);
    uint64_t bits = 0;
    if (type == c10::kBool) {
        bits = value != 0;
    } else if (format == DType::F64) {
        const double wide = value;
        std::memcpy(&bits, &wide, sizeof(wide));
    } else if (format == DType::F32) {
        const float single = value;
        std::memcpy(&bits, &single, sizeof(single));
    } else if (is_float(format)) {
        bits = encode(format, value);
    } else if (value >= -0x1p63L && value < 0x1p64L) {
        bits = value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value)) : static_cast<uint64_t>(value);
    }
    std::memcpy(element, &bits, size_of(format));
}

}  // namespace npuemu::aten

namespace c10 {

using npuemu::aten::find;

const char* toString(ScalarType type) { return find(type) ? find(type)->name : "Undefined"; }
size_t elementSize(ScalarType type) { return size_of(npuemu::aten::format_of(type)); }
bool isFloatingType(ScalarType type) { return find(type) && is_float(find(type)->format); }

bool isIntegralType(ScalarType type, bool includeBool) {
    return type == kBool ? includeBool : find(type) && !isFloatingType(type);
}

void fail_check(const char* condition, const std::string& message) {
    throw Error(message.empty() ? str("expected ", condition) : message);
}

int64_t multiply_integers(IntArrayRef factors) {
    int64_t product = 1;
    for (int64_t factor : factors) TORCH_CHECK(!__builtin_mul_overflow(product, factor, &product), "sizes overflow");
    return product;
}

int64_t maybe_wrap_dim(int64_t dim, int64_t rank) {
    const int64_t limit = std::max<int64_t>(rank, 1);
    TORCH_CHECK(-limit <= dim && dim < limit, "dimension ", dim, " is outside a tensor of ", rank, " dimensions");
    return dim < 0 ? dim + limit : dim;
}

Device::Device(const std::string& name) {
    const size_t colon = name.find(':');
    const std::string kind = name.substr(0, colon);
    const bool is_accelerator = kind == Device(npuemu::aten::kAccelerator).str() || kind == "privateuseone";
    TORCH_CHECK(kind == "cpu" || kind == "meta" || is_accelerator, "no device is ", name);
    type_ = kind == "cpu" ? kCPU : kind == "meta" ? kMeta : npuemu::aten::kAccelerator;
    index_ = colon == name.npos ? -1 : std::stoi(name.substr(colon + 1));
}

std::string Device::str() const {
    const std::string kind = is_cpu() ? "cpu" : is_meta() ? "meta" : is_cuda() ? "cuda" : "npu";
    return has_index() ? kind + ":" + std::to_string(index_) : kind;
}

TensorOptions TensorOptions::merge_in(const TensorOptions& other) const {
    return dtype(other.type_ ? other.type_ : type_)
        .device(other.device_ ? other.device_ : device_)
        .memory_format(other.format_ ? other.format_ : format_);
}

}  // namespace c10
