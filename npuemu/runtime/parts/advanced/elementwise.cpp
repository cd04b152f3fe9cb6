// The calls whose every result comes from the elements at its own place.
#include <math.h>

#include "parts/advanced/frame.h"

namespace npuemu::advanced {
namespace {

constexpr double kLargestHalf = 65504;

double sigmoid(double x) { return 1 / (1 + ::exp(-x)); }
double gelu(double x) { return x * sigmoid(1.5957691216057308 * (x + 0.044715 * x * x * x)); }

double faster_gelu_v2(double x) {
    const double short_of_top = fmin(fabs(0.7071 * x), 1.769) - 1.769;
    return x * (copysign(0.5 - 0.1444 * short_of_top * short_of_top, x) + 0.5);
}

// By reflection, then recurrence up to where the asymptotic series holds.
double digamma(double x) {
    if (x <= 0) return x == 0 ? copysign(INFINITY, -x) : x == floor(x) ? NAN : digamma(1 - x) - M_PI / tan(M_PI * x);
    double sum = 0;
    for (; x < 10; ++x) sum -= 1 / x;
    const double y = 1 / (x * x);
    return sum + log(x) - 0.5 / x - y * (1.0 / 12 - y * (1.0 / 120 - y * (1.0 / 252 - y / 240)));
}

double taylor_exp(double x, double terms) {
    if (terms == 0 || !isfinite(x)) return ::exp(x);
    double sum = 1, term = 1;
    for (int order = 1; order <= terms; ++order) sum += term *= (x - floor(x)) / order;
    return ::exp(floor(x)) * sum;
}

// The quotient is a float on the card, so a large one leaves a remainder that is not the exact one.
double float_remainder(double a, double b) { return a - static_cast<float>(truncf(a / b) * b); }

uint64_t whole_power(int64_t base, int64_t exponent) {
    if (exponent < 0 && base != 1 && base != -1) return 0;
    uint64_t product = 1, square = base;
    for (uint64_t rest = exponent < 0 ? -exponent : exponent; rest; rest /= 2, square *= square) {
        if (rest % 2) product *= square;
    }
    return product;
}

enum Trait : uint32_t {
    InPlace = 1,
    ReusesFloats = 2,  // isReuseSource takes effect, for float.
    Bounded = 4,       // The usual algorithm holds only within half's range.
    RoomOnA5 = 8,
    PreciseFloats = 16,  // The slower algorithm takes only float.
    Rereads = 32,        // On A3 the library reads a source after it has written to dst.
    RereadsWords = 64,   // The same, for 32-bit types only. It widens the others into scratch.
};

struct Formula {
    const char* call;
    double (*real)(double, double, double);
    Support types = {kFloats, kFloats};
    uint32_t traits = 0;
    uint64_t (*whole)(int64_t, int64_t) = nullptr;  // For integers, where it is given.
};

constexpr Support kBoth = {kFloats, kFloats}, kA5 = {kFloats, 0}, kA5Floats = {kFloats | kBF16, 0};
constexpr Support kBitwise = {kIntegers, 0}, kLogical = {kNumbers, 0};

#define REAL(...) [](double a, [[maybe_unused]] double b, [[maybe_unused]] double c) -> double { return __VA_ARGS__; }
#define WHOLE(...) [](int64_t a, [[maybe_unused]] int64_t b) -> uint64_t { return __VA_ARGS__; }
constexpr Formula kFormulas[] = {
    {"Acos", REAL(acos(a)), kBoth, Rereads},
    {"Acosh", REAL(acosh(a)), kBoth, Bounded},
    {"Asin", REAL(asin(a)), kBoth, Rereads},
    {"Asinh", REAL(asinh(a)), kBoth, Bounded},
    {"Atan", REAL(atan(a)), kBoth, PreciseFloats},
    {"Atanh", REAL(atanh(a))},
    {"Cos", REAL(cos(a)), kBoth, ReusesFloats | Bounded},
    {"Cosh", REAL(cosh(a))},
    {"Sin", REAL(sin(a)), kBoth, ReusesFloats | Bounded},
    {"Sinh", REAL(sinh(a))},
    {"Tan", REAL(tan(a)), kBoth, Bounded},
    {"Tanh", REAL(tanh(a))},
    {"Erf", REAL(erf(a))},
    {"Erfc", REAL(erfc(a))},
    {"Lgamma", REAL(lgamma(a)), kBoth, ReusesFloats | RoomOnA5 | Rereads},
    {"Digamma", REAL(digamma(a)), kBoth, ReusesFloats | RoomOnA5 | Rereads},
    {"Exp", REAL(taylor_exp(a, b)), kBoth, ReusesFloats | RoomOnA5},
    {"Log", REAL(log(a))},
    {"Log2", REAL(log2(a))},
    {"Log10", REAL(log10(a))},
    {"Ceil", REAL(ceil(a))},
    {"Floor", REAL(floor(a))},
    {"Round", REAL(nearbyint(a)), kBoth, InPlace},
    {"Rint", REAL(nearbyint(a)), kA5},
    {"Trunc", REAL(trunc(a)), kBoth, InPlace},
    {"Frac", REAL(a - trunc(a)), kBoth, RereadsWords},
    {"Sign", REAL((a > 0) - (a < 0)), {kFloats | kI64, kFloats}, Rereads, WHOLE((a > 0) - (a < 0))},
    {"Fmod", REAL(c ? fmod(a, b) : float_remainder(a, b)), kBoth, PreciseFloats | RereadsWords},
    {"Power", REAL(pow(a, b)), {kNumbers & ~kInt64s, kFloats | kI32}, RereadsWords, whole_power},
    {"Hypot", REAL(hypot(a, b)), kA5Floats},
    {"Fma", REAL(a * b + c), kA5},
    {"Axpy", REAL(static_cast<float>(a * b) + c), kBoth, InPlace},
    {"ClampMax", REAL(a > b ? b : a)},
    {"ClampMin", REAL(a < b ? b : a)},
    {"Xor", nullptr, {kInt16s, kInt16s}, Rereads, WHOLE(a ^ b)},
    {"BitwiseAnd", nullptr, kBitwise, 0, WHOLE(a & b)},
    {"BitwiseOr", nullptr, kBitwise, 0, WHOLE(a | b)},
    {"BitwiseXor", nullptr, kBitwise, 0, WHOLE(a ^ b)},
    {"BitwiseNot", nullptr, kBitwise, 0, WHOLE(~a)},
    {"LogicalAnd", REAL(a && b), kLogical},
    {"LogicalAnds", REAL(a && b), kLogical},
    {"LogicalOr", REAL(a || b), kLogical},
    {"LogicalOrs", REAL(a || b), kLogical},
    {"LogicalXor", REAL(!a != !b), kLogical},
    {"LogicalNot", REAL(!a), kLogical},
    {"IsFinite", REAL(isfinite(a)), kA5Floats},
    {"IsInf", REAL(isinf(a)), kA5},
    {"IsNan", REAL(isnan(a)), kA5},
    {"Sigmoid", REAL(sigmoid(a))},
    {"Silu", REAL(a * sigmoid(a)), kBoth, Rereads},
    {"Swish", REAL(a * sigmoid(b * a)), kBoth, Rereads},
    {"Gelu", REAL(gelu(a)), kBoth, InPlace},
    {"FasterGelu", REAL(a * sigmoid(1.702 * a)), kBoth, InPlace},
    {"FasterGeluV2", REAL(faster_gelu_v2(a)), kBoth, InPlace},
    {"GeGLU", REAL(a * gelu(b)), kBoth, RereadsWords},
    {"SwiGLU", REAL(a * b * sigmoid(c * b)), kBoth, RereadsWords},
    {"ReGlu", REAL(a * (b < 0 ? 0 : b)), {kFloats | kBF16, kFloats | kBF16}, RereadsWords},
};
#undef WHOLE
#undef REAL

bool is(const char* call, const char* name) { return __builtin_strcmp(call, name) == 0; }

const Formula& formula_of(const char* call) {
    const Formula* formula = kFormulas;
    while (!is(call, formula->call)) ++formula;
    return *formula;
}

int64_t whole_of(DType type, Cell cell) {
    const int unused = 64 - bits_in(type);
    return types(type) & (kI8 | kI16 | kI32) ? static_cast<int64_t>(cell.bits << unused) >> unused : cell.bits;
}

Sharing sharing_of(const Formula& formula, DType type, bool precise) {
    if (formula.traits & InPlace) return Sharing::SameStart;
    // A5 works in registers, in one pass, but for the exact remainder.
    const bool rereads = on_a5() ? precise && is(formula.call, "Fmod")
                                 : formula.traits & Rereads || (formula.traits & RereadsWords && size_of(type) == 4);
    return rereads ? Sharing::Nothing : Sharing::Borne;
}

Need need_of(const Formula& formula, const Room& room, int64_t count, const Vector& a, const Vector& b, bool precise) {
    const char* call = formula.call;
    const int64_t width = size_of(a.type);
    if (is(call, "Power")) {
        const Need need = power_need(count, width, !is_float(a.type), a.kind == b.kind);
        return precise ? need : unless_on_a5(need);
    }
    if (precise && (is(call, "Sin") || is(call, "Cos"))) return range_reduction_need(count);
    if (!precise && is(call, "Exp")) return {};
    Need need = elementwise_need(call, count, width, room.and_source);
    // The least is for one whole repeat. Fewer elements than that do with less.
    const int64_t bytes = round_up(count * width, kBlockBytes);
    if (bytes < kVectorBytes) need.least = need.least * bytes / kVectorBytes;
    return formula.traits & RoomOnA5 ? need : unless_on_a5(need);
}

}  // namespace

void map_elements(const char* call, const Room& room, int64_t count, const Vector& dst, const Vector& a,
                  const Vector& b, const Vector& c, bool precise) {
    const Formula& formula = formula_of(call);
    const bool accumulates = is(call, "Axpy");
    Frame frame(call, sharing_of(formula, a.type, precise));
    if (on_cube()) return;
    require_type("src", a.type, precise && formula.traits & PreciseFloats ? Support{kF32, 0} : formula.types);
    if (accumulates) require_type("dst", dst.type, {kF32 | types(a.type), kF32 | types(a.type)});
    if (is(call, "Power") && on_a5()) {
        require_type("src", a.type, {precise ? kFloats | kBF16 : formula.types.a5 & ~kBF16, 0});
    }
    const Grid all = line(count);
    if (frame.skips(a, all, dst, count)) return;
    if (formula.whole && !is_float(a.type)) {
        Cells left = frame.load("src0", a, all);
        const Cells right = frame.load("src1", b, all);
        for (int64_t at = 0; at < count; ++at) {
            left[at] = {formula.whole(whole_of(a.type, left[at]), whole_of(a.type, right[at])),
                        lower(left[at].mark, right[at].mark)};
        }
        frame.take(room, need_of(formula, room, count, a, b, precise));
        return frame.store("dst", dst, all, left);
    }
    Values x = frame.read(b.kind == Vector::Kind::Tensor ? "src0" : "src", a, all);
    const Values y = frame.read("src1", b, all), z = frame.read(accumulates ? "dst" : "src2", c, all, precise);
    bool strays = false;
    for (int64_t at = 0; at < count; ++at) {
        strays |= fabs(x[at].number) > kLargestHalf && isfinite(x[at].number) && x[at].mark >= kWritten - 1;
        x[at] = {formula.real(x[at].number, y[at].number, z[at].number),
                 lower(x[at].mark, lower(y[at].mark, z[at].mark))};
    }
    if (strays && formula.traits & Bounded && !precise)
        advise("src holds a value beyond 65504, for which a card's result is not valid");
    frame.take(room, need_of(formula, room, count, a, b, precise));
    if (room.and_source && formula.traits & ReusesFloats && a.type == DType::F32) frame.consume(a);
    frame.write("dst", dst, all, x);
}

void sine_and_cosine(const Room& room, int64_t count, const Vector& sines, const Vector& cosines, const Vector& src) {
    Frame frame("SinCos", Sharing::Nothing);
    if (on_cube()) return;
    require_type("src", src.type, kA5);
    Values first = frame.read("src", src, line(count)), second = first;
    for (Value& value : first) value.number = sin(value.number);
    for (Value& value : second) value.number = cos(value.number);
    frame.take(room, range_reduction_need(count));
    frame.write("dst0", sines, line(count), first);
    frame.write("dst1", cosines, line(count), second);
}

void clamp(int64_t count, const Vector& dst, const Vector& src, const Vector& low, const Vector& high) {
    Frame frame("Clamp", Sharing::Borne);
    if (on_cube()) return;
    const DType type = src.type;
    require_type("src", type, kLogical);
    require_type("min", low.type, {types(type), 0});
    require_type("max", high.type, {types(type), 0});
    Cells cells = frame.load("src", src, line(count));
    const Cells lows = frame.load("min", low, line(count)), highs = frame.load("max", high, line(count));
    for (int64_t at = 0; at < count; ++at) {
        Cell chosen = cells[at];
        if (rank_of(type, chosen) < rank_of(type, lows[at])) chosen = lows[at];
        if (!is_nan(type, chosen) && (rank_of(type, chosen) > rank_of(type, highs[at]) || is_nan(type, highs[at])))
            chosen = highs[at];
        cells[at] = {chosen.bits, lower(cells[at].mark, lower(lows[at].mark, highs[at].mark))};
    }
    frame.store("dst", dst, line(count), cells);
}

void where(int64_t count, const Vector& dst, const Vector& if_true, const Vector& if_false, const Vector& condition) {
    Frame frame("Where", Sharing::Borne);
    if (on_cube()) return;
    require_type("dst", dst.type, kLogical);
    require_type("src0", if_true.type, {types(dst.type), 0});
    require_type("src1", if_false.type, {types(dst.type), 0});
    Cells cells = frame.load("condition", condition, line(count));
    const Cells yes = frame.load("src0", if_true, line(count)), no = frame.load("src1", if_false, line(count));
    for (int64_t at = 0; at < count; ++at) {
        const Cell chosen = cells[at].bits ? yes[at] : no[at];
        cells[at] = {chosen.bits, lower(chosen.mark, cells[at].mark)};
    }
    frame.store("dst", dst, line(count), cells);
}

}  // namespace npuemu::advanced
