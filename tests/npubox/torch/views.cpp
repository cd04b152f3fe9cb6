// Views, casts and copies, for comparison with NumPy's.
#include <ATen/ATen.h>
#include <torch/library.h>

std::vector<at::Tensor> views(const at::Tensor& x) {
    const at::Tensor order = at::tensor({1, 0, 1}, at::kLong);
    at::Tensor scattered = at::zeros_like(x);
    scattered.index_copy_(1, order.slice(0, 0, 2), x.narrow(1, 1, 2));
    at::Tensor assigned = x.clone();
    assigned[0] = x[1];
    return {x.permute({2, 0, 1}),
            x.transpose(0, 2).reshape({-1, 2}),
            x.slice(2, -3, c10::nullopt, 2).unsqueeze(1).expand({-1, 2, -1, -1}),
            x.movedim(0, 2).flatten(0, 1),
            x.select(1, -1).view({2, 2, 2}),
            x.chunk(3, 2)[1].to(at::kBFloat16),
            x.to(at::kHalf).view(at::kByte),
            x.to(at::kInt).to(at::kBool),
            at::cat({x, x.index({order})}, 0),
            at::stack({x[0], x[1]}, -1),
            at::constant_pad_nd(x, {1, 2, 0, 1}, 0.5),
            scattered,
            assigned,
            at::arange(2, 11, 3, x.options().dtype(at::kInt)).cumsum(0).clamp_max(9)};
}

std::tuple<at::Tensor, int64_t, at::Tensor> echo(at::TensorList parts, const c10::optional<at::Tensor>& absent,
                                                 int64_t count, double ratio, bool flag, at::IntArrayRef dims,
                                                 const at::Scalar& scalar, c10::optional<int64_t> limit,
                                                 at::OptionalIntArrayRef window, std::string mode) {
    const std::vector<double> seen = {1.0 * absent.has_value(),
                                      1.0 * count,
                                      ratio,
                                      1.0 * flag,
                                      1.0 * dims.size(),
                                      1.0 * dims.back(),
                                      scalar.toDouble(),
                                      1.0 * limit.value_or(-1),
                                      1.0 * window->at(1),
                                      1.0 * (mode == "a b")};
    return {at::tensor(seen), 7, at::cat(parts)};
}

TORCH_LIBRARY(demo, m) {
    m.def("views(Tensor x) -> Tensor[]", views);
    m.def(
        "echo(Tensor[] parts, Tensor? absent, int count, float ratio, bool flag, int[] dims, Scalar scalar, *, "
        "int? limit=None, int[2]? window=3, str mode=\"a b\") -> (Tensor seen, int, Tensor joined)",
        &echo);
}
