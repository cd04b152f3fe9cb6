// The basic vector calls in which each result depends on one lane.
#include <cstring>

#include "api/vector_walk.h"
#include "machine/chip.h"
#include "timing/vector_calls.h"

namespace npuemu::vec {
namespace {

enum Trait : uint8_t {
    kPlain = 0,
    kThenRelu = 1,
    kAccumulates = 2,  // src1 may be the running result of the earlier repeats.
    kAddsDst = 4,
    kScalesDst = 8,
    kWidens = 16,  // Also takes half sources for a float dst.
};

struct Row {
    Op op;
    Support support;
    int traits = kPlain;
};

constexpr Types kSigned = kI8 | kI16 | kI32 | kI64, kOnA3 = kI16 | kI32 | kFloats;
constexpr Types kWithScalar = kNumbers & ~(kU16 | kU32), kShifted = kInt16s | kInt32s;

constexpr Row kRows[] = {
    /* Duplicate */ {Op::Copy, {kEveryType, kInt16s | kInt32s | kFloats | kBF16}},
    /* Abs */ {Op::Abs, {kSigned | kFloats, kFloats}},
    /* Neg */ {Op::Neg, {kSigned | kFloats, 0}},
    /* Relu */ {Op::Relu, {kI32 | kI64 | kFloats, kI32 | kFloats}},
    /* Exp */ {Op::Exp, {kFloats, kFloats}},
    /* Ln */ {Op::Ln, {kFloats, kFloats}},
    /* Sqrt */ {Op::Sqrt, {kFloats, kFloats}},
    /* Rsqrt */ {Op::Rsqrt, {kFloats, kFloats}},
    /* Reciprocal */ {Op::Reciprocal, {kFloats | kInt64s, kFloats}},
    /* Not */ {Op::Not, {kIntegers | kFloats, kInt16s}},
    /* Add */ {Op::Add, {kNumbers | kComplex, kOnA3}, kAccumulates},
    /* Sub */ {Op::Sub, {kNumbers | kComplex, kOnA3}, kAccumulates},
    /* Mul */ {Op::Mul, {(kNumbers & ~kInt8s) | kComplex, kOnA3}, kAccumulates},
    /* Div */ {Op::Div, {(kNumbers & ~(kInt8s | kBF16)) | kComplex, kFloats}},
    /* Max */ {Op::Max, {kNumbers, kOnA3}, kAccumulates},
    /* Min */ {Op::Min, {kNumbers, kOnA3}, kAccumulates},
    /* And */ {Op::And, {kIntegers, kInt16s}},
    /* Or */ {Op::Or, {kIntegers, kInt16s}},
    /* ShiftLeft */ {Op::ShiftLeft, {kIntegers, kShifted}},
    /* ShiftRight */ {Op::ShiftRight, {kIntegers, kShifted}},
    /* ShiftRightRounded */ {Op::ShiftRightRounded, {kIntegers, kShifted}},
    /* Prelu */ {Op::Prelu, {kFloats, 0}},
    /* Adds */ {Op::Add, {kWithScalar | kComplex, kOnA3}},
    /* Subs */ {Op::Sub, {(kWithScalar & ~kInt8s) | kComplex, 0}},
    /* Muls */ {Op::Mul, {(kWithScalar & ~kInt8s) | kComplex, kOnA3}},
    /* Divs */ {Op::Div, {kFloats | kInt64s | kComplex, 0}},
    /* Maxs */ {Op::Max, {kWithScalar, kOnA3}},
    /* Mins */ {Op::Min, {kWithScalar, kOnA3}},
    /* Ands */ {Op::And, {kInt16s | kInt64s, 0}},
    /* Ors */ {Op::Or, {kInt16s | kInt64s, 0}},
    /* LeakyRelu */ {Op::Prelu, {kFloats, kFloats}},
    /* AddRelu */ {Op::Add, {kI16 | kFloats | kInt64s, kI16 | kFloats}, kThenRelu | kAccumulates},
    /* SubRelu */ {Op::Sub, {kI16 | kFloats | kInt64s, kI16 | kFloats}, kThenRelu | kAccumulates},
    /* AbsSub */ {Op::AbsSub, {kFloats, 0}},
    /* ExpSub */ {Op::ExpSub, {kFloats, 0}, kWidens},
    /* MulAddDst */ {Op::Fma, {kFloats | kInt64s, kFloats}, kAddsDst | kWidens},
    /* Axpy */ {Op::Fma, {kFloats | kBF16 | kInt64s, kFloats}, kAddsDst | kWidens},
    /* FusedMulAdd */ {Op::Fma, {kFloats | kBF16 | kInt64s, kFloats}, kScalesDst},
    /* MulAddRelu */ {Op::Fma, {kFloats | kInt64s, kFloats}, kScalesDst | kThenRelu},
};
static_assert(std::size(kRows) == static_cast<size_t>(Recipe::MulAddRelu) + 1);

bool is_shift(Op op) { return op == Op::ShiftLeft || op == Op::ShiftRight || op == Op::ShiftRightRounded; }

void check_shift(Op op, const Vector& dst, const Vector& distance) {
    if (op == Op::ShiftRightRounded && chip().is_a5()) {
        fatal(Rule::UnsupportedOnTarget, "A5 does not round a shift. Pass roundEn = false, and add half a step first");
    }
    if (distance.kind == Vector::Kind::Tensor) {
        const Types same_width = types(static_cast<DType>(static_cast<int>(dst.type) & ~1));
        return require_type("src1", distance.type, {same_width, 0});
    }
    const double bits = from_bits<double>(convert_value(DType::F64, distance.type, distance.scalar));
    require_range("scalarValue", std::min(bits, 1e9), 0, chip().is_a5() ? INT32_MAX : bits_in(dst.type));
}

DType part_of(DType complex) { return complex == DType::C32 ? DType::F16 : DType::F32; }

// The real parts, then the imaginary ones, each in the low half of a register.
struct Parts {
    Parts() = default;
    Parts(DType part, const Register& value) { deinterleave(size_of(part), real, imaginary, value, value); }
    Register real, imaginary;
};

// x0 * y0 `join` x1 * y1
Register products(Op join, DType part, const Register& x0, const Register& y0, const Register& x1, const Register& y1) {
    Register left, right;
    lanewise(Op::Mul, part, every_lane(), left, x0, &y0);
    lanewise(Op::Mul, part, every_lane(), right, x1, &y1);
    lanewise(join, part, every_lane(), left, left, &right);
    return left;
}

void compute_complex(Op op, DType type, Register& dst, const Register& a, const Register& b) {
    const DType part = part_of(type);
    if (op == Op::Add || op == Op::Sub) return lanewise(op, part, every_lane(), dst, a, &b);
    const Parts x(part, a), y(part, b);
    const bool divides = op == Op::Div;
    Register results[] = {products(divides ? Op::Add : Op::Sub, part, x.real, y.real, x.imaginary, y.imaginary),
                          products(divides ? Op::Sub : Op::Add, part, x.imaginary, y.real, x.real, y.imaginary)};
    const Register norm = products(Op::Add, part, y.real, y.real, y.imaginary, y.imaginary);
    const uint32_t width = size_of(part);
    for (uint32_t side = 0; side < 2; ++side) {
        if (divides) lanewise(Op::Div, part, every_lane(), results[side], results[side], &norm);
        const Register sparse = results[side];
        shuffle({width, kVectorBytes / 2 / width, side * width, 2 * width, 0, width}, results[side], sparse);
    }
    lanewise(Op::Or, DType::U8, every_lane(), dst, results[0], &results[1]);
}

void map_magnitudes(const Sweep& sweep, const Vector& dst, const Vector& src) {
    require_type("dst", dst.type, {types(part_of(src.type)), 0});
    const Walk walk(sweep, size_of(src.type));
    if (timing::is_on && timing::time_lanes(sweep, walk, dst, {&src},
                                            {timing::work_of(Op::Mul, src.type), timing::work_of(Op::Sqrt, dst.type)}))
        return;
    Strand from("src", walk, src, Touch::Read), to("dst", walk, dst, Touch::Write);
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Parts x(dst.type, from.load(repeat));
        Register result = products(Op::Add, dst.type, x.real, x.real, x.imaginary, x.imaginary);
        lanewise(Op::Sqrt, dst.type, every_lane(), result, result);
        to.store(repeat, result);
    }
}

void duplicate(const Sweep& sweep, const Vector& dst, const Vector& value) {
    const Walk walk(sweep, size_of(dst.type));
    if (timing::is_on && timing::time_lanes(sweep, walk, dst, {&value}, {})) return;
    Strand from("src", walk, value, Touch::Read);
    const Strand to("dst", walk, dst, Touch::Write);
    vector_lanes += walk.repeats * walk.lanes;
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) to.store(repeat, from.load(repeat));
}

}  // namespace

void map_lanes(const char* call, Recipe recipe, const Sweep& sweep, const Vector& dst, const Vector& a, const Vector& b,
               bool keeps_subnormals) {
    const Call scope(call);
    if (on_cube()) return;
    const auto [op, support, traits] = kRows[static_cast<int>(recipe)];
    if (op == Op::Abs && is_complex(a.type)) return map_magnitudes(sweep, dst, a);
    if ((recipe == Recipe::And || recipe == Recipe::Or) && !chip().is_a5() && sweep.by_count &&
        (types(dst.type) & kInt32s)) {
        // A3 lets these through, and counts their halves.
        const auto halves = [](const Vector& whole) { return Vector{whole.kind, DType::U16, whole.operand}; };
        return map_lanes(call, recipe, sweep, halves(dst), halves(a), halves(b));
    }
    require_type("dst", dst.type, support, sweep);
    if (op == Op::Copy) return duplicate(sweep, dst, a);
    const bool widens = (traits & kWidens) && dst.type == DType::F32 && a.type == DType::F16;
    if (!widens) require_type("src", a.type, {types(dst.type), types(dst.type)});
    if (is_shift(op)) check_shift(op, dst, b);

    const Walk walk(sweep, size_of(dst.type));
    if (timing::is_on) {
        const timing::Work none{timing::Port::Staged}, widening = widens && op != Op::ExpSub ? timing::kMove : none;
        const timing::Work work = timing::work_of(op, dst.type, keeps_subnormals);
        const Vector* before = traits & (kAddsDst | kScalesDst) ? &dst : nullptr;
        if (timing::time_lanes(sweep, walk, dst, {&a, &b, before},
                               {widening, widening, work, traits & kThenRelu ? timing::kMove : none}))
            return;
    }
    const bool has_two = b.kind == Vector::Kind::Tensor;
    Strand first(has_two ? "src0" : "src", walk, a, Touch::Read), second("src1", walk, b, Touch::Read);
    Strand before("dst", walk, traits & (kAddsDst | kScalesDst) ? dst : Vector{}, Touch::Read);
    const Strand to("dst", walk, dst, Touch::Write);
    to.check_overlap(first);
    to.check_overlap(second, traits & kAccumulates);

    Active active = every_lane();
    active.subnormals = keeps_subnormals;
    Register result, wide[2];
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Register *x = &first.load(repeat), *y = &second.load(repeat);
        if (widens) {
            convert_densely(dst.type, a.type, Rounding::Even, walk.lanes, wide[0], *x);
            convert_densely(dst.type, a.type, Rounding::Even, walk.lanes, wide[1], *y);
            x = &wide[0], y = &wide[1];
        }
        if (is_complex(dst.type)) {
            compute_complex(op, dst.type, result, *x, *y);
        } else if (traits & kAddsDst) {
            lanewise(op, dst.type, active, result, *x, y, &before.load(repeat));
        } else if (traits & kScalesDst) {
            lanewise(op, dst.type, active, result, *x, &before.load(repeat), y);
        } else {
            lanewise(op, dst.type, active, result, *x, y);
        }
        if (traits & kThenRelu) lanewise(Op::Relu, dst.type, active, result, result);
        to.store(repeat, result);
    }
}

void multiply_wide(const char* call, const Sweep& sweep, const Vector& low, const Vector& high, const Vector& a,
                   const Vector& b) {
    const Call scope(call);
    if (on_cube()) return;
    require_type("dst0", low.type, {kInt32s, 0});
    const Walk walk(sweep, size_of(low.type));
    if (timing::is_on) timing::time_pass(2 * walk.repeats);
    Strand first("src0", walk, a, Touch::Read), second("src1", walk, b, Touch::Read);
    const Strand lows("dst0", walk, low, Touch::Write), highs("dst1", walk, high, Touch::Write);
    require_apart("dst0", low.operand, walk.count * 4, "dst1", high.operand, walk.count * 4);
    Register result;
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        const Register &x = first.load(repeat), &y = second.load(repeat);
        lanewise(Op::Mul, low.type, every_lane(), result, x, &y);
        lows.store(repeat, result);
        lanewise(Op::MulHigh, low.type, every_lane(), result, x, &y);
        highs.store(repeat, result);
    }
}

void count_lanes(const char* call, const Sweep& sweep, const Vector& dst, const Vector& first) {
    const Call scope(call);
    if (on_cube()) return;
    require_type("dst", dst.type, {kSigned | kFloats, kOnA3}, sweep);
    const uint32_t width = size_of(dst.type);
    const Walk walk(sweep, width);
    if (timing::is_on && timing::time_lanes(sweep, walk, dst, {}, {timing::work_of(Op::Add, dst.type)})) return;
    const Strand to("dst", walk, dst, Touch::Write);
    Register indices;
    broadcast(indices, 1, 0);
    for (int64_t repeat = 0; repeat < walk.repeats; ++repeat) {
        for (uint32_t lane = 0; lane < walk.lanes; ++lane) {
            const int64_t step = repeat * walk.lanes + lane;
            const uint64_t bits =
                is_float(dst.type) ? encode(dst.type, decode(dst.type, first.scalar) + step) : first.scalar + step;
            std::memcpy(indices.data + lane * width, &bits, width);
        }
        to.store(repeat, indices);
    }
}

}  // namespace npuemu::vec
