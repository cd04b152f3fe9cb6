// Sums and extremes of tensors. Each sum adds in the order that the API reference gives, and rounds at every step.
#include <cstring>

#include "api/vector_walk.h"
#include "machine/chip.h"
#include "machine/lanes.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {
namespace {

struct Result {
    uint64_t bits = 0, index = 0;
    Mark mark = kDefined;
};

struct LastReductions {
    struct {
        Result result;
        DType type;
        bool set;
    } sum = {}, extreme = {};
};

Result lane_of(const Register& values, uint32_t width, uint32_t lane) {
    Result result{0, lane, range_of(values.marks + lane * width, width).lowest};
    std::memcpy(&result.bits, values.data + lane * width, width);
    return result;
}

void put(Register& values, uint32_t width, uint32_t lane, uint64_t bits, Mark mark) {
    std::memcpy(values.data + lane * width, &bits, width);
    std::memset(values.marks + lane * width, mark, width);
}

bool has_every_lane(const Predicate& lanes, uint32_t width) {
    const Predicate all = first_lanes(1, kVectorBytes / width);
    return std::memcmp(&lanes, &all, sizeof(all)) == 0;
}

// `values` with zeroes in the inactive lanes.
Register only(const Predicate& lanes, uint32_t width, const Register& values) {
    Register kept = values;
    if (has_every_lane(lanes, width)) return kept;
    broadcast(kept, 1, 0);
    select(width, widened(lanes, width), kept, values, kept);
    return kept;
}

// Leaves the sum of each `span` neighbours in the first lanes, by adding pairs, then pairs of pairs.
void add_as_tree(DType type, uint32_t span, Register& values) {
    const uint32_t width = size_of(type), lanes = kVectorBytes / width;
    const bool saturate = type == DType::F16 && !(settings().control & Settings::kKeepInfNan);
    float sums[kVectorBytes / 2];
    widen(type, values.data, sums, lanes);
    for (uint32_t count = lanes / 2; count >= lanes / span; count /= 2) {
        for (uint32_t pair = 0; pair < count; ++pair) sums[pair] = sums[2 * pair] + sums[2 * pair + 1];
        if (type == DType::F32) continue;
        uint32_t words[kVectorBytes / 4];
        narrow(type, sums, words, count, Rounding::Even, saturate);
        std::copy_n(words, count, reinterpret_cast<uint16_t*>(values.data));
        widen(type, values.data, sums, count);
    }
    if (type == DType::F32) std::memcpy(values.data, sums, lanes / span * width);
    const MarkRange range = range_of(values.marks, kVectorBytes);
    for (uint32_t part = 0; part < lanes / span && range.lowest != range.highest; ++part) {
        std::memset(values.marks + part * width, range_of(values.marks + part * span * width, span * width).lowest,
                    width);
    }
}

Result sum_of(DType type, Register values) {
    const uint32_t width = size_of(type), lanes = kVectorBytes / width;
    if (is_float(type)) {
        add_as_tree(type, lanes, values);
        return lane_of(values, width, 0);
    }
    Result sum{0, 0, range_of(values.marks, kVectorBytes).lowest};
    with_integer(type, [&](auto sample) {
        for (uint32_t lane = 0; lane < lanes; ++lane) sum.bits += lanes_of<decltype(sample)>(values)[lane];
    });
    return sum;
}

// A number that is larger for the better value. NaN is best of all.
uint64_t rank_of(Fold fold, DType type, uint64_t bits) {
    const uint64_t sign = 1ULL << (bits_in(type) - 1);
    uint64_t rank = static_cast<int>(type) % 2 ? bits : bits ^ sign;
    if (is_float(type)) {
        const uint64_t magnitude = bits & (sign - 1);
        if (magnitude > (type == DType::F16 ? 0x7C00 : 0x7F800000)) return ~0ULL;
        rank = bits & sign ? sign - magnitude : sign + magnitude;
    }
    return fold == Fold::Max ? rank : ~rank;
}

// The first of the best among the results that it is shown.
class Search {
public:
    Search(Fold fold, DType type) : fold_(fold), type_(type) {}

    void consider(const Result& candidate) {
        const uint64_t rank = rank_of(fold_, type_, candidate.bits);
        const Mark mark = std::min(best_.mark, candidate.mark);
        if (!found_ || rank > rank_) best_ = candidate, rank_ = rank;
        best_.mark = mark;
        found_ = true;
    }

    Result best() const { return best_; }

private:
    Fold fold_;
    DType type_;
    Result best_;
    uint64_t rank_ = 0;
    bool found_ = false;
};

// Floats, which are what kernels reduce in bulk, are compared as they are.
uint32_t best_float(Fold fold, const float* values, const Predicate& active, uint32_t first, uint32_t end) {
    const float sign = fold == Fold::Max ? 1 : -1;
    uint32_t best = first;
    float highest = sign * values[first];
    for (uint32_t lane = first + 1; lane < end && highest == highest; ++lane) {
        if (!(sign * values[lane] <= highest) && test(active, lane)) best = lane, highest = sign * values[lane];
    }
    return best;
}

// `values` has zeroes in its inactive lanes.
Result extreme_of(Fold fold, DType type, const Register& values, const Predicate& active, uint32_t first,
                  uint32_t count) {
    const uint32_t width = size_of(type), end = first + count;
    while (first < end && !test(active, first)) ++first;
    if (first == end) return {encode(type, fold == Fold::Max ? -__builtin_inf() : __builtin_inf())};
    if (is_float(type)) {
        float floats[kVectorBytes / 2];
        widen(type, values.data + first * width, floats + first, end - first);
        Result best = lane_of(values, width, best_float(fold, floats, active, first, end));
        best.mark = range_of(values.marks + first * width, (end - first) * width).lowest;
        return best;
    }
    Search search(fold, type);
    for (uint32_t lane = first; lane < end; ++lane) {
        if (test(active, lane)) search.consider(lane_of(values, width, lane));
    }
    return search.best();
}

// The spans whose results are written. A5 writes them all; A3 skips one that has no active lane.
Predicate written_spans(const Predicate& active, uint32_t lanes, uint32_t span) {
    Predicate spans{};
    for (uint32_t lane = 0; lane < lanes; ++lane) {
        if (!test(active, lane)) continue;
        if (chip().is_a5()) return first_lanes(1, lanes / span);
        set(spans, lane / span);
    }
    return spans;
}

void reduce_parts(Fold fold, Span span, const Walk& walk, Strand& from, Vector dst, int64_t dst_stride) {
    const uint32_t width = size_of(dst.type), size = span == Span::Pair ? 2 : kBlockBytes / width;
    const uint32_t results = walk.lanes / size, unit = results * width;
    const Walk written(results, walk.whole, written_spans(walk.body, walk.lanes, size),
                       written_spans(walk.tail, walk.lanes, size));
    dst.operand = dst.operand.aligned_to(std::min(unit, kBlockBytes));
    const Strand to("dst", written, dst, Touch::Write, 0, dst_stride * unit);
    to.check_overlap(from);
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Register values = only(walk.active(repeat), width, from.load(repeat));
        Register result = values;
        if (fold == Fold::Sum) add_as_tree(dst.type, size, result);
        for (uint32_t part = 0; part < results && fold != Fold::Sum; ++part) {
            const Result best = extreme_of(fold, dst.type, values, walk.active(repeat), part * size, size);
            put(result, width, part, best.bits, best.mark);
        }
        to.store(repeat, result);
    }
}

Result reduce_repeat(Fold fold, DType type, const Walk& walk, Strand& from, int64_t repeat) {
    const Register values = only(walk.active(repeat), size_of(type), from.load(repeat));
    return fold == Fold::Sum ? sum_of(type, values)
                             : extreme_of(fold, type, values, walk.active(repeat), 0, walk.lanes);
}

void write_results(const char* parameter, Vector dst, const std::vector<Result>& results, Outputs outputs,
                   int64_t stride, const Strand* source = nullptr) {
    if (outputs == Outputs::Index) dst.type = DType::U32;
    const bool both = outputs == Outputs::ValueIndex || outputs == Outputs::IndexValue;
    const uint32_t width = size_of(dst.type), unit = width << both;
    const Walk written(1 + both, results.size(), first_lanes(1, 1 + both));
    if (!dst.operand.alignment) dst.operand = dst.operand.aligned_to(unit);
    const Strand to(parameter, written, dst, Touch::Write, 0, stride * unit);
    if (source) to.check_overlap(*source);
    Register fields;
    for (size_t repeat = 0; repeat < results.size(); ++repeat) {
        const Result& result = results[repeat];
        const bool index_first = outputs == Outputs::Index || outputs == Outputs::IndexValue;
        put(fields, width, index_first, result.bits, result.mark);
        put(fields, width, !index_first, result.index, result.mark);
        to.store(repeat, fields);
    }
}

Result best_of_repeats(Fold fold, DType type, const std::vector<Result>& results, int64_t lanes_apart) {
    Search search(fold, type);
    for (size_t repeat = 0; repeat < results.size(); ++repeat) {
        search.consider({results[repeat].bits, results[repeat].index + repeat * lanes_apart, results[repeat].mark});
    }
    return search.best();
}

Result sum_as_tree(DType type, std::vector<Result> terms) {
    const uint32_t width = size_of(type), lanes = kVectorBytes / width;
    while (terms.size() > 1) {
        std::vector<Result> sums;
        for (size_t first = 0; first < terms.size(); first += lanes) {
            Register group;
            broadcast(group, 1, 0);
            for (size_t term = first; term < std::min<size_t>(first + lanes, terms.size()); ++term) {
                put(group, width, term - first, terms[term].bits, terms[term].mark);
            }
            sums.push_back(sum_of(type, group));
        }
        terms.swap(sums);
    }
    return terms[0];
}

Result sum_in_turn(DType type, const std::vector<Result>& terms) {
    Register total;
    broadcast(total, 1, 0);
    Mark mark = kDefined;
    for (const Result& term : terms) {
        lanewise_scalar(Op::Add, type, every_lane(), total, total, term.bits);
        mark = std::min(mark, term.mark);
    }
    return {lane_of(total, size_of(type), 0).bits, 0, mark};
}

// The repeats are added lane by lane, and then the lanes.
Result sum_across(DType type, const Walk& walk, Strand& from) {
    Register total;
    broadcast(total, 1, 0);
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Register term = only(walk.active(repeat), size_of(type), from.load(repeat));
        lanewise(Op::Add, type, every_lane(), total, total, &term);
    }
    return sum_of(type, total);
}

std::vector<Result> reduce_repeats(Fold fold, DType type, const Walk& walk, Strand& from) {
    std::vector<Result> results(walk.repeats);
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat)
        results[repeat] = reduce_repeat(fold, type, walk, from, repeat);
    return results;
}

void check_strides(const Vector& src) {
    require_range("srcBlkStride", src.block_stride, 0, UINT16_MAX);
    require_range("srcRepStride", src.repeat_stride, 0, UINT16_MAX);
}

}  // namespace

void reduce_spans(const char* call, Fold fold, Span span, const Sweep& sweep, const Vector& dst, int64_t dst_stride,
                  const Vector& src, Outputs outputs) {
    const Call scope(call);
    if (on_cube()) return;
    require_type("src", src.type, {span == Span::Repeat ? kFloats | kInt16s | kInt32s : kFloats, kFloats});
    const bool widens = fold == Fold::Sum && types(src.type) & kInt16s;
    const Types result = !widens ? types(src.type) : src.type == DType::I16 ? kI32 : kU32;
    require_type("dst", dst.type, {result, result});
    check_strides(src);
    require_range("dstRepStride", dst_stride, 0, UINT16_MAX);
    const Walk walk(sweep, size_of(src.type));
    if (walk.count < 0) require_range("repeatTime", sweep.repeats, 0, UINT8_MAX);
    if (timing::is_on) {
        const uint32_t group = span == Span::Repeat  ? kVectorBytes
                               : span == Span::Block ? kBlockBytes
                                                     : 2 * size_of(src.type);
        const timing::Work work = timing::work_of_fold(fold == Fold::Sum ? Op::Add : Op::Max, src.type, group);
        const uint32_t bits = bits_in(dst.type) * size_of(src.type);
        if (timing::time_folds(walk, dst, src, work, std::max(1U, bits * walk.lanes / group / 8), dst_stride)) return;
    }
    Strand from("src", walk, src, Touch::Read);
    vector_lanes += walk.repeats * walk.lanes;
    if (span != Span::Repeat) return reduce_parts(fold, span, walk, from, dst, dst_stride);

    const std::vector<Result> results = reduce_repeats(fold, src.type, walk, from);
    write_results("dst", dst, results, fold == Fold::Sum ? Outputs::Value : outputs, dst_stride, &from);
    if (fold == Fold::Sum) return;
    special_registers<LastReductions>().extreme = {best_of_repeats(fold, src.type, results, walk.lanes), src.type,
                                                   true};
}

void reduce_all(const char* call, Fold fold, const Sweep& sweep, const Vector& dst, const Vector& src,
                const Vector& work, bool with_index) {
    const Call scope(call);
    if (on_cube()) return;
    const bool sums = fold == Fold::Sum, is_a5 = chip().is_a5();
    require_type("src", src.type, {kFloats | kInt64s | (sums ? 0 : kInt16s | kInt32s), kFloats}, sweep);
    check_strides(src);
    const uint32_t width = size_of(src.type);
    const Walk walk(sweep, width);
    if (walk.repeats == 0) return;
    LastReductions& last = special_registers<LastReductions>();
    // These forms finish on the scalar unit, and so wait for the vector unit themselves.
    const auto finish = [&](const Result& total) {
        if (!sums || sweep.by_count) (sums ? last.sum : last.extreme) = {total, src.type, true};
        if (sums ? sweep.by_count && is_float(src.type) : with_index && !is_a5) {
            running_core().acquire(Pipe::S, running_core().release(Pipe::V));
        }
    };
    if (timing::is_on && timing::time_reduction(walk, dst, src, sums, with_index)) return finish({});
    Strand from("src", walk, src, Touch::Read);
    vector_lanes += walk.repeats * walk.lanes;

    Result total;
    if (sums && is_a5 && (width == 8 || (walk.count >= 0 && walk.repeats <= 4))) {
        total = sum_across(src.type, walk, from);
    } else {
        const std::vector<Result> results = reduce_repeats(fold, src.type, walk, from);
        const bool in_turn = sums && !is_a5 && sweep.by_count;
        total = !sums     ? best_of_repeats(fold, src.type, results, src.repeat_stride * kBlockBytes / width)
                : in_turn ? sum_in_turn(src.type, results)
                          : sum_as_tree(src.type, results);
        if (is_a5 ? sums && walk.repeats > 1 : !in_turn) {
            Vector staged = work;
            staged.operand = work.operand.aligned_to(kBlockBytes);
            write_results("sharedTmpBuffer", staged, results, sums ? Outputs::Value : Outputs::ValueIndex, 1);
        }
    }
    write_results("dst", dst, {total}, with_index ? Outputs::ValueIndex : Outputs::Value, 1);
    finish(total);
}

Reduced last_reduction(const char* call, bool of_sum, DType type) {
    const Call scope(call);
    if (on_cube()) return {};
    if (!of_sum && chip().is_a5()) refuse(call, "Read the dst of the reduction, or use Reg::Reduce");
    require_type("the result", type, {kFloats, kFloats});
    const LastReductions& all = special_registers<LastReductions>();
    const auto& last = of_sum ? all.sum : all.extreme;
    if (timing::is_dry) return {last.result.bits, last.result.index};
    if (!last.set || last.type != type) {
        fatal(Rule::Uninitialized, "no %s of %s has left a result here",
              of_sum ? "ReduceSum with an element count" : "search for a maximum or minimum", name_of(type));
    }
    if (is_undefined(last.result.mark))
        fault(Rule::Uninitialized, "the result comes from memory that nothing had written");
    return {last.result.bits, last.result.index};
}

}  // namespace npuemu::vec
