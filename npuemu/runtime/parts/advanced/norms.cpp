// Normalisations. They differ only in which elements share a mean, and in which share a weight.
#include "parts/advanced/frame.h"

namespace npuemu::advanced {
namespace {

constexpr Support kBoth = {kFloats, kFloats}, kWithBFloat = {kFloats | kBF16, kFloats}, kSingle = {kF32, kF32};

// The index of something, for the element at a row and a column.
struct Index {
    int64_t rows_alike, period;  // Zero rows alike: it is the column.

    int64_t operator()(int64_t row, int64_t column) const { return rows_alike ? row / rows_alike % period : column; }
};

void check_shape(Norm kind, const NormShape& shape, const NormOperands& operands) {
    const auto [rows, pitch, length] = shape.rows;
    const DType type = operands.src.type;
    require_type("inputX", type, kind == Norm::LayerRstd || kind == Norm::Given ? kWithBFloat : kBoth);
    for (const Vector& weight : {operands.gamma, operands.beta}) {
        if (is_given(weight)) require_type("gamma or beta", weight.type, {kF32 | types(type), kF32 | types(type)});
    }
    if (kind == Norm::LayerRstd && is_given(operands.variance) && !on_a5()) {
        fatal(Rule::UnsupportedOnTarget, "A3 cannot give the variance here. Leave isOutputRstd true");
    }
    require_rows(shape.rows, type);
    if (kind == Norm::Deep) require_range("hLength", pitch, 1, 2040);
    if (kind == Norm::Group) {
        require_range("the channels in a group", shape.in_group, 1, shape.channels);
        require_multiple("the number of channels", shape.channels, shape.in_group);
    }
    if (!shape.basic_block) return;
    require_multiple("the length of a row, with isBasicBlock,", pitch, 64);
    require_range("the length of a row, with isBasicBlock,", pitch, 64, 2047);
    require_multiple("the number of rows, with isBasicBlock,", rows, 8);
}

}  // namespace

void normalise(const char* call, Norm kind, const Room& room, const NormShape& shape, const NormOperands& operands) {
    const bool apart = kind == Norm::LayerRstd || kind == Norm::Given || (kind == Norm::Deep && !room.and_source);
    Frame frame(call, apart ? Sharing::Nothing : Sharing::SameStart);
    if (on_cube()) return;
    check_shape(kind, shape, operands);
    const auto [rows, pitch, length] = shape.rows;
    const DType type = operands.src.type;
    if (kind == Norm::Rms && operands.dst.operand.data == operands.gamma.operand.data) {
        fault(Rule::Race, "dst overlaps gamma, which this call does not allow. Give each its own buffer");
    }

    const int64_t sets = kind == Norm::Batch ? pitch : rows / shape.in_group, members = rows * length / sets;
    const Index set_of{kind == Norm::Batch ? 0 : shape.in_group, sets};
    const Index weight_of = kind == Norm::Batch   ? Index{1, rows}
                            : kind == Norm::Group ? Index{1, shape.channels}
                                                  : Index{0, 0};
    // The forms for [A, R] leave padding alone.
    const Grid grid = kind == Norm::LayerRstd || kind == Norm::Given ? trimmed(shape.rows) : padded(shape.rows);
    if (frame.skips(operands.src, grid, operands.dst, rows * pitch)) return;
    const Grid weights = line(weight_of.rows_alike ? weight_of.period : grid.columns);
    const auto each = [&](int64_t columns, auto visit) {
        for (int64_t row = 0; row < grid.rows; ++row) {
            for (int64_t column = 0; column < columns; ++column)
                visit(row * grid.columns + column, set_of(row, column), weight_of(row, column));
        }
    };

    Values x = frame.read("inputX", operands.src, grid), means(sets), variances(sets), rstds(sets);
    const Values gamma = frame.read("gamma", operands.gamma, weights, 1),
                 beta = frame.read("beta", operands.beta, weights);
    if (kind == Norm::Deep) {
        const Values residual = frame.read("gx", operands.residual, grid);
        for (size_t at = 0; at < x.size(); ++at) x[at] = x[at] * operands.alpha + residual[at];
    }
    if (kind == Norm::Given) {
        means = frame.read("inputMean", operands.mean, line(sets));
        variances = frame.read("inputVariance", operands.variance, line(sets));
    } else {
        if (kind != Norm::Rms) each(length, [&](int64_t at, int64_t set, int64_t) { means[set] += x[at]; });
        for (Value& mean : means) mean = mean / members;
        each(length,
             [&](int64_t at, int64_t set, int64_t) { variances[set] += (x[at] - means[set]) * (x[at] - means[set]); });
        for (Value& variance : variances) variance = variance / members;
    }
    for (int64_t set = 0; set < sets; ++set) rstds[set] = rsqrt(variances[set] + operands.epsilon);
    each(grid.columns, [&](int64_t at, int64_t set, int64_t weight) {
        x[at] = (x[at] - means[set]) * rstds[set] * gamma[weight] + beta[weight];
    });

    // Normalize's least depends on the type of its weights.
    const int64_t width =
        size_of(kind == Norm::Given ? (is_given(operands.gamma) ? operands.gamma.type : DType::F32) : type);
    Need need =
        norm_need(kind, rows / shape.in_group, pitch * shape.in_group, width, room.and_source, shape.basic_block);
    if (shape.tiled_floats && 4 * shape.tiled_floats < need.most) need.most = 4 * shape.tiled_floats;
    frame.take(room, kind == Norm::Layer || kind == Norm::Deep ? unless_on_a5(need) : need);
    if (room.and_source && type == DType::F32) frame.consume(operands.src);
    frame.write("output", operands.dst, grid, x);
    frame.write("outputRstd", operands.rstd, line(sets), rstds);
    if (kind == Norm::Given) return;
    frame.write("outputMean", operands.mean, line(sets), means);
    frame.write("outputVariance", operands.variance, line(sets), variances);
}

void norm_gradient(const Room& room, const Rows& shape, const NormGradient& operands) {
    Frame frame("LayerNormGrad", Sharing::SameStart);
    if (on_cube()) return;
    const auto [rows, pitch, length] = shape;
    const DType type = operands.x.type;
    require_type("inputX", type, kBoth);
    require_rows(shape, type);
    Values dx = frame.read("inputDy", operands.dy, padded(shape)), x = frame.read("inputX", operands.x, padded(shape));
    const Values variances = frame.read("inputVariance", operands.variance, line(rows));
    const Values means = frame.read("inputMean", operands.mean, line(rows));
    const Values gamma = frame.read("inputGamma", operands.gamma, line(pitch));
    for (int64_t row = 0; row < rows; ++row) {
        Value *gradient = &dx[row * pitch], *normalised = &x[row * pitch], along, total, drift;
        const Value rstd = rsqrt(variances[row] + operands.epsilon);
        for (int64_t at = 0; at < pitch; ++at) {
            gradient[at] = gradient[at] * gamma[at];
            normalised[at] = (normalised[at] - means[row]) * rstd;
        }
        for (int64_t at = 0; at < length; ++at) {
            along += gradient[at] * normalised[at] / length;
            total += gradient[at] / length;
            drift += normalised[at] / length;  // Zero if the mean is this row's.
        }
        for (int64_t at = 0; at < pitch; ++at)
            gradient[at] = (gradient[at] - total - along * (normalised[at] - drift)) * rstd;
    }
    frame.take(room, norm_gradient_need(rows, pitch, size_of(type), room.and_source));
    if (room.and_source && type == DType::F32) frame.consume(operands.x);
    frame.write("outputPdX", operands.dx, padded(shape), dx);
    frame.write("resForGamma", operands.normalised, padded(shape), x);
}

void weight_gradients(const Room& room, const Rows& shape, const Vector& dgamma, const Vector& dbeta,
                      const Vector& normalised, const Vector& dy) {
    Frame frame("LayerNormGradBeta", Sharing::SameStart);
    if (on_cube()) return;
    require_type("inputDy", dy.type, kBoth);
    require_rows(shape, dy.type);
    const Values x = frame.read("resForGamma", normalised, padded(shape)),
                 gradient = frame.read("inputDy", dy, padded(shape));
    Values by_gamma(shape.pitch), by_beta(shape.pitch);
    for (size_t at = 0; at < x.size(); ++at) {
        by_gamma[at % shape.pitch] += gradient[at] * x[at];
        by_beta[at % shape.pitch] += gradient[at];
    }
    frame.take(room, unless_on_a5(weight_gradients_need(shape.rows, shape.pitch, size_of(dy.type))));
    if (room.and_source && dy.type == DType::F32) frame.consume(dy);
    frame.write("outputPdGamma", dgamma, padded({1, shape.pitch, shape.length}), by_gamma);
    frame.write("outputPdBeta", dbeta, padded({1, shape.pitch, shape.length}), by_beta);
}

void update_moments(const Room& room, const Rows& shape, const Moments& out, const Moments& in, const Vector& x,
                    float weight, bool keeps_padding) {
    Frame frame("WelfordUpdate", Sharing::SameStart);
    if (on_cube()) return;
    require_type("inputX", x.type, kWithBFloat);
    require_type("inputMean", in.mean.type, kSingle);
    require_range("rnLength", shape.rows, 1, 1);
    require_rows(shape, x.type);
    const Grid grid = keeps_padding ? padded(shape) : trimmed(shape);
    Values means = frame.read("inputMean", in.mean, grid), squares = frame.read("inputVariance", in.squares, grid);
    const Values samples = frame.read("inputX", x, trimmed(shape));
    for (int64_t at = 0; at < shape.length; ++at) {
        const Value surprise = single(samples[at] - means[at]);
        means[at] = single(means[at] + single(surprise * weight));
        squares[at] += single(surprise * single(samples[at] - means[at]));
    }
    frame.take(room, moments_need(shape.length, size_of(x.type), room.and_source));
    if (room.and_source) frame.consume(x);
    frame.write("outputMean", out.mean, grid, means);
    frame.write("outputVariance", out.squares, grid, squares);
}

void merge_moments(const Room& room, const Moments& out, const Moments& in, const MomentWeights& weights) {
    Frame frame("WelfordFinalize", Sharing::Nothing);
    if (on_cube()) return;
    require_rows({1, weights.length, weights.length}, DType::F32);
    const bool listed = is_given(weights.counts),
               even = !listed && (weights.tail_count == 0 || weights.tail_length == 0);
    if (!listed)
        require_range("headCountLength + tailCountLength", weights.head_length + weights.tail_length, weights.length,
                      weights.length);
    if (even && !on_a5()) require_range("tailCountLength, with no tailCount,", weights.tail_length, 0, 0);
    const int64_t lanes = even ? weights.head_length : weights.length;
    const Values means = frame.read("inputMean", in.mean, line(lanes)),
                 squares = frame.read("inputVariance", in.squares, line(lanes));
    Values counts = frame.read("counts", weights.counts, line(lanes), weights.steps);
    for (int64_t at = 0; at < lanes && !listed && !even; ++at)
        counts[at] = at < weights.head_length ? weights.head_count : weights.tail_count;
    Value mean, spread;
    for (int64_t at = 0; at < lanes; ++at) mean += even ? means[at] : means[at] * counts[at];
    mean = mean * (!even ? weights.per_element : lanes == weights.length ? weights.per_lane : 1.0 / lanes);
    for (int64_t at = 0; at < lanes; ++at) spread += squares[at] + counts[at] * (means[at] - mean) * (means[at] - mean);
    frame.take(room, merged_moments_need(weights.length));
    frame.write("outputMean", out.mean, line(1), {mean});
    frame.write("outputVariance", out.squares, line(1), {spread * weights.per_degree_of_freedom});
}

}  // namespace npuemu::advanced
