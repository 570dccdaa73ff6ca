// What every routine builds on. Each source is compiled twice: with BITS set to 32, when `real` and
// every literal are floats, and with BITS set to 64.
#pragma once
#pragma OPENCL FP_CONTRACT OFF

#if BITS == 32
typedef float real;
typedef uint word;
#define BY_WIDTH(for_float, for_double) for_float
#else
typedef double real;
typedef ulong word;
#define BY_WIDTH(for_float, for_double) for_double
#endif

// Names a routine for `maths::routine`.
#define ROUTINE(name) raddle_##name
#define HELPER static inline __attribute__((always_inline))

// The optimizer sees through these, and would keep a branch round a call to a built-in function.
#define copysign BY_WIDTH(__builtin_copysignf, __builtin_copysign)
#define fabs BY_WIDTH(__builtin_fabsf, __builtin_fabs)
#define floor BY_WIDTH(__builtin_floorf, __builtin_floor)
#define fma BY_WIDTH(__builtin_fmaf, __builtin_fma)
#define rint BY_WIDTH(__builtin_rintf, __builtin_rint)
#define sqrt BY_WIDTH(__builtin_sqrtf, __builtin_sqrt)

#define FRACTION_BITS BY_WIDTH(23, 52)
#define BIAS BY_WIDTH(127, 1023)
#define SIGN_MASK ((word)1 << (BITS - 1))
#define FRACTION_MASK (((word)1 << FRACTION_BITS) - 1)
#define SMALLEST_NORMAL BY_WIDTH(0x1p-126, 0x1p-1022)
// 2^FRACTION_BITS. Every number from here up is an integer.
#define WHOLE BY_WIDTH(0x1p23, 0x1p52)
// Adding this rounds a small number to an integer, and leaves that in the low bits of the sum.
#define ROUNDER (1.5 * WHOLE)
// As ROUNDER, for an exponent that goes to `scale`.
#define EXPONENT_ROUNDER (ROUNDER + 2 * BIAS)

#include "coefficients.h"

HELPER word bits_of(real x) { return __builtin_astype(x, word); }
HELPER real from_bits(word bits) { return __builtin_astype(bits, real); }

HELPER bool is_nan(real x) { return x != x; }
HELPER bool is_finite(real x) { return fabs(x) < INFINITY; }
HELPER bool has_sign(real x) { return bits_of(x) >= SIGN_MASK; }

// x, negated if the top bit of `bits` is set.
HELPER real flip(real x, word bits) { return from_bits(bits_of(x) ^ (bits & SIGN_MASK)); }

// These keep a NaN in x.
HELPER real at_most(real x, real limit) { return x > limit ? limit : x; }
HELPER real at_least(real x, real limit) { return x < limit ? limit : x; }

// A small integer as a real. Most vector units cannot convert 64-bit integers.
HELPER real to_real(word small) {
    return BY_WIDTH((int)small, from_bits(small | bits_of(WHOLE)) - WHOLE);
}

// 2^n, where `rounded` is n + EXPONENT_ROUNDER and the result is normal.
HELPER real power_of_two(real rounded) {
    return from_bits((bits_of(rounded) - BIAS) << FRACTION_BITS);
}

// x * 2^n, where `rounded` is n + EXPONENT_ROUNDER and |n| <= 2 * BIAS - 2. The power is split into
// two normal factors, so that for x near 1 only the last product can round, underflow or overflow.
HELPER real scale(real x, real rounded) {
    word first = (bits_of(rounded) << (FRACTION_BITS - 1)) & ~FRACTION_MASK;
    word second = (bits_of(rounded) << FRACTION_BITS) - first;
    return x * from_bits(first) * from_bits(second);
}

// A number as significand * 2^exponent.
typedef struct {
    real significand, exponent;
} Parts;

// Splits a positive normal x so that the significand lies in [least, 2 * least).
HELPER Parts split_normal(real x, real least) {
    word biased = bits_of(x) + (bits_of(1) - bits_of(least));
    return (Parts){from_bits((biased & FRACTION_MASK) + bits_of(least)),
                   to_real(biased >> FRACTION_BITS) - BIAS};
}

// Splits any x. Where its logarithm is an infinity or NaN, so is the exponent.
HELPER Parts split(real x, real least) {
    Parts parts = split_normal(x, least);
    if (bits_of(x) - bits_of(SMALLEST_NORMAL) >= bits_of(INFINITY) - bits_of(SMALLEST_NORMAL)) {
        parts = split_normal(x * WHOLE, least);
        parts.exponent = x < SMALLEST_NORMAL ? parts.exponent - FRACTION_BITS : x;
        parts.exponent = x == 0 ? -INFINITY : parts.exponent;
        parts.exponent = x < 0 ? NAN : parts.exponent;
    }
    return parts;
}

// c[0] + c[1] x + c[2] x^2 + ..., unrolled. The upper terms of a long one run as two chains, the
// even and the odd, which halves the latency.
#define POLYNOMIAL(x, c) SCALED_POLYNOMIAL(x, c, 1)
// The same times a constant power of two, which goes into the coefficients at no cost.
#define SCALED_POLYNOMIAL(x, c, factor) polynomial(x, c, sizeof(c) / sizeof(real), factor)
HELPER real polynomial(real x, constant real *c, int count, real factor) {
    int next = count - 1;
    real sum = factor * c[next--];
    if (count > 10) {
        real lower = factor * c[next--];
#pragma unroll
        for (; next > 3; next -= 2) {
            sum = fma(sum, x * x, factor * c[next]);
            lower = fma(lower, x * x, factor * c[next - 1]);
        }
        sum = fma(sum, x, lower);
    }
#pragma unroll
    for (; next >= 0; next--)
        sum = fma(sum, x, factor * c[next]);
    return sum;
}
