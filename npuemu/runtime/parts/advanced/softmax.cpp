// Softmax row by row. Padding is computed with the row's statistics, and takes no part in them.
#include "parts/advanced/frame.h"

namespace npuemu::advanced {
namespace {

constexpr Support kBoth = {kFloats, kFloats};

// A statistic fills a block for each row, unless it is narrow.
class Statistics {
public:
    Statistics(Frame& frame, const SoftmaxShape& shape)
        : frame_(frame), rows_(shape.rows.rows), narrow_(shape.narrow_statistics) {}

    Values read(const char* name, const Vector& operand) const {
        const int64_t copies = copies_of(operand);
        const Values all = frame_.read(name, operand, line(rows_ * copies));
        Values each(rows_);
        for (int64_t at = rows_ * copies; at-- > 0;)
            each[at / copies] = {all[at].number, lower(all[at].mark, each[at / copies].mark)};
        return each;
    }

    void write(const char* name, const Vector& operand, const Values& each) const {
        const int64_t copies = copies_of(operand);
        Values all(rows_ * copies);
        for (int64_t at = 0; at < rows_ * copies; ++at) all[at] = each[at / copies];
        frame_.write(name, operand, line(rows_ * copies), all);
    }

private:
    int64_t copies_of(const Vector& operand) const { return narrow_ ? 1 : in_block(operand.type); }

    Frame& frame_;
    int64_t rows_;
    bool narrow_;
};

void check_shape(const SoftmaxShape& shape, DType type) {
    const auto [rows, pitch, length] = shape.rows;
    require_type("src", type, kBoth);
    require_rows(shape.rows, type);
    if (shape.nz) require_multiple("srcK of an NZ tensor", pitch, kFractalRows);
    if (shape.nz && shape.narrow_statistics)
        fatal(Rule::OutOfBounds, "an NZ tensor needs statistics that fill a block for each row");
    if (!shape.basic_block || shape.nz) return;
    require_multiple("srcK, with isBasicBlock,", pitch, 64);
    const bool split_evenly = rows % 8 == 0 || (shape.rows_at_once && rows % shape.rows_at_once == 0);
    if (pitch >= 2048 || pitch * size_of(type) < kVectorBytes || !split_evenly) {
        advise("isBasicBlock is set for %ld by %ld. It needs a multiple of 8 rows, each of 256 bytes to 2047 elements",
               rows, pitch);
    }
}

Need need_of(Softmax kind, const SoftmaxShape& shape, DType data, DType statistic) {
    SoftmaxCase given{kind,          shape.rows.rows,   shape.rows.pitch,       size_of(data), size_of(statistic),
                      shape.updates, shape.basic_block, shape.narrow_statistics};
    // Only the later forms tell their host functions the type of the statistics.
    if (kind != Softmax::FlashV2 && kind != Softmax::FlashV3)
        given.statistic_width = kind == Softmax::Simple ? 4 : given.width;
    Need need = softmax_need(given);
    const int64_t row = 4 * row_floats(given);
    if (on_a5()) {
        // Kernels size one buffer for the update, and the first call does with it: it keeps its exponentials in dst.
        given.updates |= kind == Softmax::FlashV2;
        if (const Need later = softmax_need(given); later.least < need.least) need = later;
        need.most = need.least;
        if (kind == Softmax::Simple) need.least = 0;
    } else {
        // The host does not know that the statistics are float, or that a tile has fewer rows than a basic block.
        if (given.rows * row < need.least) need.least = given.rows * row;
        if (given.statistic_width < size_of(statistic)) need.least -= 4 * 8 * (given.updates ? 4 : 1);
        if (shape.rows_at_once) need.most = shape.rows_at_once * row;
    }
    return need;
}

// PASA takes from each part of a row a multiple of how far its mean lies from the row's. Returns the row's mean.
Value shift_parts(Value* row, int64_t length, int64_t parts, double gain) {
    Values means(parts);
    Value mean;
    // The card folds the first 512 elements by blocks, and adds the rest lane by lane.
    for (int64_t at = 0; at < length; ++at) means[at < 512 ? at / 64 : at % 64 / 8] += row[at] / (length / parts);
    for (const Value& part : means) mean += part / parts;
    for (int64_t at = 0; at < length; ++at) row[at] = row[at] - (mean - means[at / (length / parts)]) * gain;
    return mean;
}

}  // namespace

void softmax(const char* call, Softmax kind, const Room& room, const SoftmaxShape& shape,
             const SoftmaxOperands& operands) {
    Frame frame(call, kind == Softmax::Log ? Sharing::Nothing : Sharing::SameStart);
    if (on_cube()) return;
    const auto [rows, pitch, length] = shape.rows;
    const DType type = operands.src.type;
    const bool shifts = kind == Softmax::FlashV3, is_given_all = kind == Softmax::Simple, updates = shape.updates;
    check_shape(shape, type);
    if (is_given(operands.own_max) && !shape.narrow_statistics) {
        fatal(Rule::OutOfBounds,
              "the form with outReduceMax does nothing unless the mode is SOFTMAX_OUTPUT_WITHOUT_BRC");
    }
    if (shifts) {
        require_type("src", type, {kF16, kF16});
        require_type("max", operands.max.type, {kF32, kF32});
        require_range("oriSrcK", length, pitch < 512 ? 512 : pitch, INT32_MAX);
        require_multiple("srcK", pitch, 64);
        require_multiple("srcM", rows, 8);
        require_range("splitMeanCnt", operands.parts, 8, 8);
        if (updates) require_range("loopCnt", operands.step, 1, UINT32_MAX);
    }

    const Statistics statistics(frame, shape);
    const Grid grid = padded(shape.rows, shape.nz);
    if (frame.skips(operands.src, grid, operands.dst, rows * pitch)) return;
    Values x = frame.read("src", operands.src, grid);
    Values maxima(rows), sums(rows), means(rows), own_maxima(rows), decays(rows);
    if (updates || is_given_all) {
        maxima = statistics.read("inMax", operands.in_max);
        sums = statistics.read("inSum", operands.in_sum);
        if (shifts) means = statistics.read("inMean", operands.in_mean);
    }
    for (int64_t index = 0; index < rows; ++index) {
        Value *row = &x[index * pitch], &max = maxima[index], &sum = sums[index], &decay = decays[index];
        Value shift;
        if (shifts) {
            const double gain = operands.alpha / (1 - operands.alpha);
            const Value own = shift_parts(row, length, operands.parts, gain), before = means[index];
            means[index] = updates ? (own + before * (operands.step - 1)) / operands.step : own;
            shift = (own - means[index]) * gain;
            max += (before - means[index]) * gain;
        }
        if (!is_given_all) {
            Value own = row[0];
            for (int64_t at = 1; at < length; ++at) own = greater(own, row[at]);
            own_maxima[index] = own;
            const Value raised = updates ? greater(max, own + shift) : own + shift;
            decay = updates ? exp(max - raised) : 0;
            max = raised;
        }
        const Value base = max - shift;
        for (int64_t at = 0; at < pitch; ++at) row[at] = exp(row[at] - base);
        if (!is_given_all) {
            const Value kept = sum = decay * sum;
            for (int64_t at = 0; at < length; ++at) sum += row[at];
            if (kind == Softmax::Flash) decay = kept / sum;
        }
        for (int64_t at = 0; at < pitch && kind < Softmax::FlashV2; ++at) row[at] = row[at] / sum;
        for (int64_t at = 0; at < pitch && kind == Softmax::Log; ++at) row[at].number = __builtin_log10(row[at].number);
    }

    frame.take(room, need_of(kind, shape, type, is_given(operands.max) ? operands.max.type : DType::F32));
    frame.write("dst", operands.dst, grid, x);
    statistics.write("sum", operands.sum, sums);
    statistics.write("max", operands.max, maxima);
    statistics.write("mean", operands.mean, means);
    if (!updates) return;
    statistics.write("expMax", operands.exp_max, decays);
    statistics.write("outReduceMax", operands.own_max, own_maxima);
}

void softmax_gradient(const char* call, bool front, const Room& room, const SoftmaxShape& shape, const Vector& dst,
                      const Vector& grad, const Vector& src) {
    Frame frame(call, Sharing::SameStart);
    if (on_cube()) return;
    check_shape(shape, src.type);
    const auto [rows, pitch, length] = shape.rows;
    const Grid grid = padded(shape.rows, shape.nz);
    Values dy = frame.read("grad", grad, grid), dots(rows);
    const Values y = frame.read("src", src, grid);
    for (int64_t row = 0; row < rows; ++row) {
        for (int64_t at = row * pitch; at < row * pitch + length; ++at) dots[row] += dy[at] * y[at];
        for (int64_t at = row * pitch; at < row * pitch + pitch; ++at) dy[at] = (dy[at] - dots[row]) * y[at];
    }
    frame.take(room, need_of(front ? Softmax::GradFront : Softmax::Grad, shape, src.type, src.type));
    if (front) return Statistics(frame, shape).write("dst", dst, dots);
    frame.write("dst", dst, grid, dy);
}

bool replace_rows(const SoftmaxShape& shape, const Vector& dst, const Vector& max, uint32_t from, const Vector& to) {
    Frame frame("AdjustSoftMaxRes", Sharing::SameStart);
    if (on_cube()) return false;
    check_shape(shape, dst.type);
    require_type("max", max.type, kBoth);
    const auto [rows, pitch, length] = shape.rows;
    const Grid grid{rows, pitch, pitch, 0, shape.nz};
    const Cells maxima = frame.load("max", max, {rows, 1, shape.narrow_statistics ? 1 : in_block(max.type), 1});
    Cells cells = frame.load("softMaxRes", dst, grid);
    bool found = false;
    uint8_t mark = kWritten;
    for (int64_t row = 0; row < rows; ++row) {
        mark = lower(mark, maxima[row].mark);
        if (maxima[row].bits != (max.type == DType::F16 ? from & 0xFFFF : from)) continue;
        found = true;
        for (int64_t at = 0; at < pitch; ++at) cells[row * pitch + at] = {to.scalar, maxima[row].mark};
    }
    frame.store("softMaxRes", dst, grid, cells);
    hand_to_scalar(mark);
    return found;
}

}  // namespace npuemu::advanced
