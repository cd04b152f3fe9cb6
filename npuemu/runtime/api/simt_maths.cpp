#include <cmath>

#include "machine/floats.h"
#include "npuemu/numbers.h"

namespace npuemu::simt {
namespace {

// The argument is reduced exactly first, so that whole numbers give zeros.
double sin_pi(double x) {
    const double turn = std::remainder(x, 2), folded = std::fabs(turn) > 0.5 ? std::copysign(1, turn) - turn : turn;
    return folded == 0 ? std::copysign(0, x) : std::sin(M_PI * folded);
}

double cos_pi(double x) { return std::sin(M_PI * (0.5 - std::fabs(std::remainder(x, 2)))); }

// Newton's method on the logarithm, which is concave, and so converges from any start.
double inverse_erfc(double y) {
    if (!(y > 0 && y < 2)) return y == 0 ? INFINITY : y == 2 ? -INFINITY : NAN;
    if (y > 1) return -inverse_erfc(2 - y);
    double x = std::sqrt(-std::log(y));
    for (int step = 0; step < 8; ++step) x += std::log(std::erfc(x) / y) * std::erfc(x) * std::exp(x * x) / M_2_SQRTPI;
    return x;
}

double bessel_i(int order, double x) {
    double term = order ? x / 2 : 1, sum = term;
    for (int index = 1; std::fabs(term) > 1e-17 * std::fabs(sum) && std::isfinite(sum); ++index)
        sum += term *= x * x / (4.0 * index * (index + order));
    return sum;
}

double length(double a, double b, double c = 0, double d = 0) { return std::hypot(std::hypot(a, b), std::hypot(c, d)); }

}  // namespace

float sinpif(float x) { return sin_pi(x); }
float cospif(float x) { return cos_pi(x); }
float tanpif(float x) { return sin_pi(x) / cos_pi(x); }
float erfinvf(float x) { return std::fabs(x) < 1e-4 ? x / M_2_SQRTPI : inverse_erfc(1.0 - x); }
float erfcinvf(float x) { return inverse_erfc(x); }
float normcdff(float x) { return std::erfc(-M_SQRT1_2 * x) / 2; }
float normcdfinvf(float x) { return 0 - M_SQRT2 * inverse_erfc(2.0 * x); }
float cyl_bessel_i0f(float x) { return std::isnan(x) ? x : bessel_i(0, x); }
float cyl_bessel_i1f(float x) { return bessel_i(1, x); }
float bessel_j(int order, float x) { return jn(order, x); }
float bessel_y(int order, float x) { return yn(order, x); }
float power_of_tenf(float x) { return std::pow(10.0, x); }
float rsqrtf(float x) { return 1 / std::sqrt(double{x}); }
float rcbrtf(float x) { return 1 / std::cbrt(double{x}); }
float rhypotf(float x, float y) { return 1 / length(x, y); }
float norm3df(float a, float b, float c) { return length(a, b, c); }
float rnorm3df(float a, float b, float c) { return 1 / length(a, b, c); }
float norm4df(float a, float b, float c, float d) { return length(a, b, c, d); }
float rnorm4df(float a, float b, float c, float d) { return 1 / length(a, b, c, d); }
float whole(float value, Rounding rounding) { return round_by(rounding, value); }

float erfcxf(float x) {
    const double square = double{x} * x;
    if (!(x > 25)) return std::exp(square) * std::erfc(double{x});
    return M_2_SQRTPI / 2 / x * (1 - 0.5 / square + 0.75 / square / square);
}

uint16_t fused(DType type, float x, float y, float z) { return encode(type, double{x} * y + z); }
float greater(float x, float y) { return x == y ? (std::signbit(x) ? y : x) : std::fmax(x, y); }
float lesser(float x, float y) { return x == y ? (std::signbit(x) ? x : y) : std::fmin(x, y); }

}  // namespace npuemu::simt
