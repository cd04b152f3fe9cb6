// The arithmetic that tiling does on lengths and offsets. The host does it here, so the observers see it read them.
// On any other tensor of the device these are ready-made operators, which the emulator does not model.
// A test, whose answer is true or false, may be of any tensor: a binding may check its inputs.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "torch/view.h"

namespace at {

using namespace npuemu::aten;

namespace {

constexpr int64_t kMostOnDevice = 4096;

std::vector<Number> operand(const char* name, const Tensor& tensor, bool is_test = false) {
    if (!is_test && !tensor.is_cpu() && (tensor.is_floating_point() || tensor.numel() > kMostOnDevice)) lacks(name);
    return numbers_of(tensor, is_test);
}

int rank_of(ScalarType type) { return type == kBool ? 0 : isFloatingType(type) ? 2 : 1; }

// A scalar decides the type only where it is of a higher kind than the tensor.
ScalarType common_type(const char* name, const Tensor& left, const Tensor& right) {
    const ScalarType first = left.scalar_type(), second = right.scalar_type();
    if (rank_of(first) != rank_of(second)) {
        const Tensor& higher = rank_of(first) > rank_of(second) ? left : right;
        return higher.dim() == 0 && higher.scalar_type() == kDouble ? kFloat : higher.scalar_type();
    }
    if ((left.dim() == 0) != (right.dim() == 0)) return left.dim() ? first : second;
    if (first != second && left.itemsize() == right.itemsize()) lacks(name);
    return left.itemsize() > right.itemsize() ? first : second;
}

Tensor combine(const char* name, const Tensor& left, const Tensor& right, bool compares,
               Number (*each)(Number, Number)) {
    const Extents sizes = broadcast(left.sizes(), right.sizes());
    std::vector<Number> values = operand(name, left.expand(sizes), compares);
    const std::vector<Number> others = operand(name, right.expand(sizes), compares);
    std::transform(values.begin(), values.end(), others.begin(), values.begin(), each);
    return tensor_of(values, sizes, compares ? kBool : common_type(name, left, right))
        .to((left.is_cpu() ? right : left).device());
}

Tensor reduce(const char* name, const Tensor& tensor, ScalarType type, optional<Number> start,
              Number (*each)(Number, Number)) {
    const std::vector<Number> values = operand(name, tensor, type == kBool);
    TORCH_CHECK(start || !values.empty(), name, " needs at least one element");
    return tensor_of({std::accumulate(values.begin(), values.end(), start ? *start : values[0], each)}, {}, type)
        .to(tensor.device());
}

ScalarType sum_type(const Tensor& tensor) { return tensor.is_floating_point() ? tensor.scalar_type() : kLong; }

}  // namespace

#define EACH(formula) [](Number a, Number b) -> Number { return formula; }
#define BINARY(name, sign, compares)                                          \
    Tensor Tensor::name(const Tensor& other) const {                          \
        return combine("at::" #name, *this, other, compares, EACH(a sign b)); \
    }                                                                         \
    Tensor Tensor::name(const Scalar& other) const { return name(scalar_to_tensor(other)); }
BINARY(add, +, false)
BINARY(sub, -, false)
BINARY(mul, *, false)
BINARY(eq, ==, true)
BINARY(ne, !=, true)
BINARY(lt, <, true)
BINARY(le, <=, true)
BINARY(gt, >, true)
BINARY(ge, >=, true)

Tensor Tensor::min() const { return reduce("at::min", *this, scalar_type(), nullopt, EACH(b < a || b != b ? b : a)); }
Tensor Tensor::max() const { return reduce("at::max", *this, scalar_type(), nullopt, EACH(b > a || b != b ? b : a)); }
Tensor Tensor::sum() const { return reduce("at::sum", *this, sum_type(*this), 0, EACH(a + b)); }
Tensor Tensor::all() const { return reduce("at::all", *this, kBool, 1, EACH(a != 0 && b != 0)); }
Tensor Tensor::any() const { return reduce("at::any", *this, kBool, 0, EACH(a != 0 || b != 0)); }

Tensor Tensor::isfinite() const { return combine("at::isfinite", *this, *this, true, EACH(std::isfinite(a - b))); }
Tensor Tensor::isinf() const { return combine("at::isinf", *this, *this, true, EACH(std::isinf(a + b))); }
Tensor Tensor::isnan() const { return ne(*this); }

Tensor Tensor::cumsum(int64_t dim, optional<ScalarType> type) const {
    if (size(dim) != numel()) lacks("at::cumsum");
    std::vector<Number> values = operand("at::cumsum", *this);
    std::partial_sum(values.begin(), values.end(), values.begin());
    return tensor_of(values, sizes(), type.value_or(sum_type(*this))).to(device());
}

Tensor Tensor::clamp(const optional<Scalar>& lowest, const optional<Scalar>& highest) const {
    std::vector<Number> values = operand("at::clamp", *this);
    for (Number& value : values) {
        if (lowest) value = std::max(value, lowest->to<Number>());
        if (highest) value = std::min(value, highest->to<Number>());
    }
    return tensor_of(values, sizes(), scalar_type()).to(device());
}

}  // namespace at
