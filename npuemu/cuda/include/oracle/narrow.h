// What half and bfloat16 have in common. Each includes this once, having named its type ORACLE_ONE and its pair
// ORACLE_TWO. ORACLE_NAMED(before, after) makes a name with the word for the type in it.

#define CUDA_ORACLE_INTEGERS(each)                                                                           \
    each(short) each(unsigned short) each(int) each(unsigned) each(long) each(unsigned long) each(long long) \
        each(unsigned long long)
#define CUDA_ORACLE_FROM_INTEGER(Integer) \
    ORACLE_ONE(Integer value) : ORACLE_ONE(exactly(value)) {}
#define CUDA_ORACLE_TO_INTEGER(Integer) \
    operator Integer() const { return cuda_oracle::to_integer<Integer>(cuda_oracle::Round::rz, float(*this)); }

struct alignas(2) ORACLE_ONE_RAW {
    unsigned short x;
};
struct alignas(4) ORACLE_TWO_RAW {
    unsigned short x, y;
};

struct ORACLE_ONE;
template <>
inline constexpr bool cuda_oracle::kIsNarrow<ORACLE_ONE> = true;

struct alignas(2) ORACLE_ONE {
    ORACLE_ONE() = default;
    constexpr ORACLE_ONE(const ORACLE_ONE_RAW& raw) : __x(raw.x) {}
    CUDA_ORACLE_INLINE ORACLE_ONE(float value) : __x(cuda_oracle::nearest<CUDA_ORACLE_FRACTION>(value)) {}
    ORACLE_ONE(double value) : ORACLE_ONE(exactly(value)) {}
    CUDA_ORACLE_INTEGERS(CUDA_ORACLE_FROM_INTEGER)
    template <class Other, class = std::enable_if_t<!std::is_same_v<Other, ORACLE_ONE>>,
              class = std::enable_if_t<cuda_oracle::kIsNarrow<Other>>>
    explicit ORACLE_ONE(Other other) : ORACLE_ONE(float(other)) {}

    volatile ORACLE_ONE& operator=(const ORACLE_ONE_RAW& raw) volatile { return __x = raw.x, *this; }
    ORACLE_ONE& operator=(const ORACLE_ONE_RAW& raw) { return __x = raw.x, *this; }

    operator ORACLE_ONE_RAW() const volatile { return {__x}; }
    CUDA_ORACLE_INLINE operator float() const { return cuda_oracle::widened<CUDA_ORACLE_FRACTION>(__x); }
    constexpr operator bool() const { return __x & 0x7fff; }
    CUDA_ORACLE_INTEGERS(CUDA_ORACLE_TO_INTEGER)
    CUDA_ORACLE_TO_INTEGER(char)
    CUDA_ORACLE_TO_INTEGER(signed char)
    CUDA_ORACLE_TO_INTEGER(unsigned char)

    static ORACLE_ONE_RAW exactly(long double value, cuda_oracle::Round mode = cuda_oracle::Round::rn) {
        if (mode == cuda_oracle::Round::rn && float(value) == value)
            return {cuda_oracle::nearest<CUDA_ORACLE_FRACTION>(value)};
        return {cuda_oracle::narrow(mode, value, CUDA_ORACLE_FRACTION)};
    }

protected:
    unsigned short __x;
};

struct alignas(4) ORACLE_TWO {
    ORACLE_ONE x, y;

    ORACLE_TWO() = default;
    constexpr ORACLE_TWO(const ORACLE_ONE& x, const ORACLE_ONE& y) : x(x), y(y) {}
    constexpr ORACLE_TWO(const ORACLE_TWO_RAW& raw) : x(ORACLE_ONE_RAW{raw.x}), y(ORACLE_ONE_RAW{raw.y}) {}
    operator ORACLE_TWO_RAW() const { return cuda_oracle::bits_as<ORACLE_TWO_RAW>(*this); }
};

namespace cuda_oracle {
template <>
inline constexpr Dtype kDtypeOf<ORACLE_ONE> = Dtype::CUDA_ORACLE_DTYPE;
template <>
inline constexpr Dtype kDtypeOf<ORACLE_TWO> = Dtype::CUDA_ORACLE_DTYPE;
}  // namespace cuda_oracle

CUDA_ORACLE_INLINE ORACLE_ONE ORACLE_NAMED(__float2, )(float a) { return a; }
CUDA_ORACLE_INLINE float ORACLE_NAMED(__, 2float)(ORACLE_ONE a) { return a; }
inline ORACLE_ONE ORACLE_NAMED(__double2, )(double a) { return a; }
inline ORACLE_TWO ORACLE_NAMED(make_, 2)(ORACLE_ONE a, ORACLE_ONE b) { return {a, b}; }
inline ORACLE_TWO ORACLE_NAMED(__halves2, 2)(ORACLE_ONE a, ORACLE_ONE b) { return {a, b}; }
inline ORACLE_TWO ORACLE_NAMED(__floats2, 2_rn)(float a, float b) { return {a, b}; }
inline ORACLE_TWO ORACLE_NAMED(__float2, 2_rn)(float a) { return {a, a}; }
inline ORACLE_TWO ORACLE_NAMED(__float22, 2_rn)(float2 a) { return {a.x, a.y}; }
inline float2 ORACLE_NAMED(__, 22float2)(ORACLE_TWO a) { return {a.x, a.y}; }
inline ORACLE_ONE ORACLE_NAMED(__low2, )(ORACLE_TWO a) { return a.x; }
inline ORACLE_ONE ORACLE_NAMED(__high2, )(ORACLE_TWO a) { return a.y; }
inline ORACLE_TWO ORACLE_NAMED(__low2, 2)(ORACLE_TWO a) { return {a.x, a.x}; }
inline ORACLE_TWO ORACLE_NAMED(__high2, 2)(ORACLE_TWO a) { return {a.y, a.y}; }
inline ORACLE_TWO ORACLE_NAMED(__lows2, 2)(ORACLE_TWO a, ORACLE_TWO b) { return {a.x, b.x}; }
inline ORACLE_TWO ORACLE_NAMED(__highs2, 2)(ORACLE_TWO a, ORACLE_TWO b) { return {a.y, b.y}; }
inline ORACLE_TWO __lowhigh2highlow(ORACLE_TWO a) { return {a.y, a.x}; }
inline float __low2float(ORACLE_TWO a) { return a.x; }
inline float __high2float(ORACLE_TWO a) { return a.y; }
CUDA_ORACLE_BITS(ORACLE_NAMED(__, _as_short), short, ORACLE_ONE)
CUDA_ORACLE_BITS(ORACLE_NAMED(__, _as_ushort), unsigned short, ORACLE_ONE)
CUDA_ORACLE_BITS(ORACLE_NAMED(__short_as_, ), ORACLE_ONE, short)
CUDA_ORACLE_BITS(ORACLE_NAMED(__ushort_as_, ), ORACLE_ONE, unsigned short)
inline signed char ORACLE_NAMED(__, 2char_rz)(ORACLE_ONE a) { return a; }
inline unsigned char ORACLE_NAMED(__, 2uchar_rz)(ORACLE_ONE a) { return a; }

#define CUDA_ORACLE_NARROW_INTEGER(mode, word, Integer)                              \
    inline ORACLE_ONE ORACLE_NAMED(__##word##2, _##mode)(Integer a) {                \
        return ORACLE_ONE::exactly(a, cuda_oracle::Round::mode);                     \
    }                                                                                \
    inline Integer ORACLE_NAMED(__, 2##word##_##mode)(ORACLE_ONE a) {                \
        return cuda_oracle::to_integer<Integer>(cuda_oracle::Round::mode, float(a)); \
    }
#define CUDA_ORACLE_NARROW_MODE(mode)                                              \
    inline ORACLE_ONE ORACLE_NAMED(__float2, _##mode)(float a) {                   \
        return cuda_oracle::Round::mode == cuda_oracle::Round::rn                  \
                   ? ORACLE_ONE(a)                                                 \
                   : ORACLE_ONE(ORACLE_ONE::exactly(a, cuda_oracle::Round::mode)); \
    }                                                                              \
    CUDA_ORACLE_NARROW_INTEGER(mode, short, short)                                 \
    CUDA_ORACLE_NARROW_INTEGER(mode, ushort, unsigned short)                       \
    CUDA_ORACLE_NARROW_INTEGER(mode, int, int)                                     \
    CUDA_ORACLE_NARROW_INTEGER(mode, uint, unsigned)                               \
    CUDA_ORACLE_NARROW_INTEGER(mode, ll, long long)                                \
    CUDA_ORACLE_NARROW_INTEGER(mode, ull, unsigned long long)
CUDA_ORACLE_NARROW_MODE(rn)
CUDA_ORACLE_NARROW_MODE(rz)
CUDA_ORACLE_NARROW_MODE(ru)
CUDA_ORACLE_NARROW_MODE(rd)

// A float has over twice the digits, so rounding to it first changes no sum, product or quotient.
#define CUDA_ORACLE_NARROW_UNARY(name, pair_name, result) \
    inline ORACLE_ONE name(ORACLE_ONE operand) {          \
        const float a = operand;                          \
        return float(result);                             \
    }                                                     \
    inline ORACLE_TWO pair_name(ORACLE_TWO a) { return {name(a.x), name(a.y)}; }
#define CUDA_ORACLE_NARROW_BINARY(name, suffix, result)                 \
    inline ORACLE_ONE name##suffix(ORACLE_ONE left, ORACLE_ONE right) { \
        const float a = left, b = right;                                \
        return float(result);                                           \
    }                                                                   \
    inline ORACLE_TWO name##2##suffix(ORACLE_TWO a, ORACLE_TWO b) {     \
        return {name##suffix(a.x, b.x), name##suffix(a.y, b.y)};        \
    }
#define CUDA_ORACLE_NARROW_OPERATOR(Type, op, name)                              \
    inline Type operator op(const Type& a, const Type& b) { return name(a, b); } \
    inline Type& operator op## = (Type & a, const Type& b) { return a = name(a, b); }
#define CUDA_ORACLE_NARROW_ARITHMETIC(name, op)  \
    CUDA_ORACLE_NARROW_BINARY(name, , a op b)    \
    CUDA_ORACLE_NARROW_BINARY(name, _rn, a op b) \
    CUDA_ORACLE_NARROW_BINARY(name, _sat, __saturatef(a op b))
#define CUDA_ORACLE_NARROW_FUNCTION(name, result) CUDA_ORACLE_NARROW_UNARY(h##name, h2##name, result)
#define CUDA_ORACLE_NARROW_TEST(name, result)                                                                    \
    inline bool __h##name(ORACLE_ONE left, ORACLE_ONE right) {                                                   \
        const float a = left, b = right;                                                                         \
        return result;                                                                                           \
    }                                                                                                            \
    inline ORACLE_TWO __h##name##2(ORACLE_TWO a, ORACLE_TWO b) {                                                 \
        return {float(__h##name(a.x, b.x)), float(__h##name(a.y, b.y))};                                         \
    }                                                                                                            \
    inline bool __hb##name##2(ORACLE_TWO a, ORACLE_TWO b) { return __h##name(a.x, b.x) && __h##name(a.y, b.y); } \
    inline unsigned __h##name##2_mask(ORACLE_TWO a, ORACLE_TWO b) {                                              \
        return __h##name(a.x, b.x) * 0xffffu | __h##name(a.y, b.y) * 0xffff0000u;                                \
    }
#define CUDA_ORACLE_NARROW_TESTS(name, op)                    \
    CUDA_ORACLE_NARROW_TEST(name, a == a && b == b && a op b) \
    CUDA_ORACLE_NARROW_TEST(name##u, a != a || b != b || a op b)

CUDA_ORACLE_NARROW_ARITHMETIC(__hadd, +)
CUDA_ORACLE_NARROW_ARITHMETIC(__hsub, -)
CUDA_ORACLE_NARROW_ARITHMETIC(__hmul, *)
CUDA_ORACLE_NARROW_BINARY(__hmax, , a == b && signbit(a) ? b : a == b ? a : fmaxf(a, b))
CUDA_ORACLE_NARROW_BINARY(__hmin, , a == b && signbit(a) ? a : a == b ? b : fminf(a, b))
CUDA_ORACLE_NARROW_BINARY(__hmax, _nan, a != a || b != b ? NAN : float(__hmax(left, right)))
CUDA_ORACLE_NARROW_BINARY(__hmin, _nan, a != a || b != b ? NAN : float(__hmin(left, right)))
inline ORACLE_ONE __hdiv(ORACLE_ONE a, ORACLE_ONE b) { return float(a) / float(b); }
inline ORACLE_TWO __h2div(ORACLE_TWO a, ORACLE_TWO b) { return {__hdiv(a.x, b.x), __hdiv(a.y, b.y)}; }
inline ORACLE_ONE __hfma(ORACLE_ONE a, ORACLE_ONE b, ORACLE_ONE c) {
    return cuda_oracle::sum_to_odd(double(float(a)) * float(b), float(c));
}
inline ORACLE_ONE __hfma_sat(ORACLE_ONE a, ORACLE_ONE b, ORACLE_ONE c) { return __saturatef(__hfma(a, b, c)); }
inline ORACLE_ONE __hfma_relu(ORACLE_ONE a, ORACLE_ONE b, ORACLE_ONE c) {
    return __hmax_nan(__hfma(a, b, c), ORACLE_ONE(0.0f));
}
inline ORACLE_TWO __hfma2(ORACLE_TWO a, ORACLE_TWO b, ORACLE_TWO c) {
    return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)};
}
inline ORACLE_TWO __hfma2_sat(ORACLE_TWO a, ORACLE_TWO b, ORACLE_TWO c) {
    return {__hfma_sat(a.x, b.x, c.x), __hfma_sat(a.y, b.y, c.y)};
}
inline ORACLE_TWO __hfma2_relu(ORACLE_TWO a, ORACLE_TWO b, ORACLE_TWO c) {
    return {__hfma_relu(a.x, b.x, c.x), __hfma_relu(a.y, b.y, c.y)};
}
CUDA_ORACLE_NARROW_UNARY(__hneg, __hneg2, -a)
CUDA_ORACLE_NARROW_UNARY(__habs, __habs2, fabsf(a))
CUDA_ORACLE_NARROW_FUNCTION(sqrt, sqrtf(a))
CUDA_ORACLE_NARROW_FUNCTION(rsqrt, rsqrtf(a))
CUDA_ORACLE_NARROW_FUNCTION(rcp, 1 / a)
CUDA_ORACLE_NARROW_FUNCTION(exp, expf(a))
CUDA_ORACLE_NARROW_FUNCTION(exp2, exp2f(a))
CUDA_ORACLE_NARROW_FUNCTION(exp10, exp10f(a))
CUDA_ORACLE_NARROW_FUNCTION(log, logf(a))
CUDA_ORACLE_NARROW_FUNCTION(log2, log2f(a))
CUDA_ORACLE_NARROW_FUNCTION(log10, log10f(a))
CUDA_ORACLE_NARROW_FUNCTION(sin, sinf(a))
CUDA_ORACLE_NARROW_FUNCTION(cos, cosf(a))
CUDA_ORACLE_NARROW_FUNCTION(ceil, ceilf(a))
CUDA_ORACLE_NARROW_FUNCTION(floor, floorf(a))
CUDA_ORACLE_NARROW_FUNCTION(trunc, truncf(a))
CUDA_ORACLE_NARROW_FUNCTION(rint, rintf(a))
// Later versions of CUDA have this too. Programs for earlier ones define it, and theirs is preferred to a template.
template <class = void>
ORACLE_ONE htanh(ORACLE_ONE a) {
    return tanhf(a);
}
template <class = void>
ORACLE_TWO h2tanh(ORACLE_TWO a) {
    return {tanhf(a.x), tanhf(a.y)};
}
CUDA_ORACLE_NARROW_TESTS(eq, ==)
CUDA_ORACLE_NARROW_TESTS(ne, !=)
CUDA_ORACLE_NARROW_TESTS(lt, <)
CUDA_ORACLE_NARROW_TESTS(le, <=)
CUDA_ORACLE_NARROW_TESTS(gt, >)
CUDA_ORACLE_NARROW_TESTS(ge, >=)
inline bool __hisnan(ORACLE_ONE a) { return isnan(float(a)); }
inline ORACLE_TWO __hisnan2(ORACLE_TWO a) { return {float(__hisnan(a.x)), float(__hisnan(a.y))}; }
inline int __hisinf(ORACLE_ONE a) { return isinf(float(a)) ? (float(a) > 0 ? 1 : -1) : 0; }

#define CUDA_ORACLE_NARROW_COMPARISON(Type, op, name) \
    inline bool operator op(const Type& a, const Type& b) { return name(a, b); }
#define CUDA_ORACLE_NARROW_OPERATORS(Type, all, two, divide)    \
    CUDA_ORACLE_NARROW_OPERATOR(Type, +, __hadd##two)           \
    CUDA_ORACLE_NARROW_OPERATOR(Type, -, __hsub##two)           \
    CUDA_ORACLE_NARROW_OPERATOR(Type, *, __hmul##two)           \
    CUDA_ORACLE_NARROW_OPERATOR(Type, /, divide)                \
    CUDA_ORACLE_NARROW_COMPARISON(Type, ==, __h##all##eq##two)  \
    CUDA_ORACLE_NARROW_COMPARISON(Type, !=, __h##all##neu##two) \
    CUDA_ORACLE_NARROW_COMPARISON(Type, <, __h##all##lt##two)   \
    CUDA_ORACLE_NARROW_COMPARISON(Type, <=, __h##all##le##two)  \
    CUDA_ORACLE_NARROW_COMPARISON(Type, >, __h##all##gt##two)   \
    CUDA_ORACLE_NARROW_COMPARISON(Type, >=, __h##all##ge##two)  \
    inline Type operator+(const Type& a) { return a; }          \
    inline Type operator-(const Type& a) { return __hneg##two(a); }
#ifdef ORACLE_ONE_COMPUTES
CUDA_ORACLE_NARROW_OPERATORS(ORACLE_ONE, , , __hdiv)
inline ORACLE_ONE& operator++(ORACLE_ONE& a) { return a += ORACLE_ONE(1.0f); }
inline ORACLE_ONE& operator--(ORACLE_ONE& a) { return a -= ORACLE_ONE(1.0f); }
inline ORACLE_ONE operator++(ORACLE_ONE& a, int) { return std::exchange(a, a + ORACLE_ONE(1.0f)); }
inline ORACLE_ONE operator--(ORACLE_ONE& a, int) { return std::exchange(a, a - ORACLE_ONE(1.0f)); }
#endif
#ifdef ORACLE_TWO_COMPUTES
CUDA_ORACLE_NARROW_OPERATORS(ORACLE_TWO, b, 2, __h2div)
#endif

CUDA_ORACLE_SHUFFLES(ORACLE_ONE)
CUDA_ORACLE_SHUFFLES(ORACLE_TWO)
CUDA_ORACLE_ATOMIC_AS(atomicAdd, ORACLE_ONE, __hadd(old, value))
CUDA_ORACLE_ATOMIC_AS(atomicAdd, ORACLE_TWO, __hadd2(old, value))

#undef ORACLE_ONE
#undef ORACLE_ONE_RAW
#undef ORACLE_ONE_COMPUTES
#undef ORACLE_TWO
#undef ORACLE_TWO_RAW
#undef ORACLE_TWO_COMPUTES
#undef ORACLE_NAMED
#undef CUDA_ORACLE_FRACTION
#undef CUDA_ORACLE_DTYPE
