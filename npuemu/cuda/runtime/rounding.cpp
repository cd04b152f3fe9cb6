// Arithmetic in each rounding mode.
#include <cuda_runtime.h>
#include <fenv.h>

namespace cuda_oracle {

// Operands and results are volatile, so that the compiler leaves the work between the two changes of mode.
template <class Result, class Work>
static Result in_mode(Round mode, Work work) {
    static const int kModes[] = {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD, FE_DOWNWARD};
    if (mode == Round::rn) return work();
    fesetround(kModes[int(mode)]);
    const volatile Result result = work();
    fesetround(FE_TONEAREST);
    return result;
}

template <class Real>
static Real calculate(Round mode, char op, volatile Real a, volatile Real b, volatile Real c) {
    return in_mode<Real>(mode, [&]() -> Real {
        switch (op) {
            case '+': return a + b;
            case '-': return a - b;
            case '*': return a * b;
            case '/': return a / b;
            case 's': return sqrt(a);
            default: return fma(a, b, c);
        }
    });
}

float rounded(Round mode, char op, float a, float b, float c) { return calculate<float>(mode, op, a, b, c); }
double rounded(Round mode, char op, double a, double b, double c) { return calculate<double>(mode, op, a, b, c); }

float to_float(Round mode, volatile long double exact) {
    return in_mode<float>(mode, [&] { return float(exact); });
}
double to_double(Round mode, volatile long double exact) {
    return in_mode<double>(mode, [&] { return double(exact); });
}

uint16_t narrow(Round mode, long double exact, int fraction_bits) {
    const int bias = (1 << (14 - fraction_bits)) - 1, infinity = (2 * bias + 1) << fraction_bits;
    const int sign = signbit(exact) ? 0x8000 : 0;
    if (isnan(exact)) return 0x7fff;
    if (isinf(exact)) return sign | infinity;
    if (exact == 0) return sign;
    const int exponent = max(ilogbl(exact), 1 - bias);
    const long double units = scalbnl(fabsl(exact), fraction_bits - exponent);
    const bool away = mode == (sign ? Round::rd : Round::ru);
    const long whole = mode == Round::rn ? rintl(units) : away ? ceill(units) : floorl(units);
    // The leading bit of `whole` adds the last one to the exponent.
    const long magnitude = (long(exponent + bias - 1) << fraction_bits) + whole;
    return sign | (magnitude < infinity ? magnitude : mode == Round::rn || away ? infinity : infinity - 1);
}

double inverse_erfc(double y) {
    if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
    if (y > 1) return -inverse_erfc(2 - y);
    // Newton's method on the logarithm, which is concave, from a start beyond the root.
    long double x = sqrtl(-logl(y));
    for (int step = 0; step < 8; ++step) x += logl(erfcl(x) / y) * erfcl(x) * expl(x * x) / M_2_SQRTPIl;
    return x;
}

}  // namespace cuda_oracle
