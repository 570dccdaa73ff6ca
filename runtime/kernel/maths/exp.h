// The exponential: e^x = 2^n e^r, with an integer n and |r| <= ln(2) / 2.
#pragma once
#include "wide.h"

// Far past overflow and underflow, and within the reach of `scale`.
#define EXP_LIMIT BY_WIDTH(160.0, 1300.0)

typedef struct {
    // n + EXPONENT_ROUNDER.
    real rounded;
    real r;
} ExpArgument;

HELPER real clamp_exp_argument(real x) { return at_least(at_most(x, EXP_LIMIT), -EXP_LIMIT); }

HELPER ExpArgument reduce_exp(real x) {
    real rounded = fma(x, LOG2_E, EXPONENT_ROUNDER);
    real n = rounded - EXPONENT_ROUNDER;
    return (ExpArgument){rounded, fma(n, -LN2_LO, fma(n, -LN2_HI, x))};
}

HELPER real exp_reduced(real r) { return fma(fma(POLYNOMIAL(r, EXP), r, 1), r, 1); }

HELPER real expm1_reduced(real r) { return fma(POLYNOMIAL(r, EXPM1), r * r, r); }

// e^x - 1, where e^x is normal and not in the last binade.
HELPER real expm1_moderate(real x) {
    ExpArgument reduced = reduce_exp(x);
    real power = power_of_two(reduced.rounded);
    return fma(power, expm1_reduced(reduced.r), power - 1);
}

// factor * e^x for |x| <= EXP_LIMIT, even if e^x alone would overflow or underflow.
HELPER real times_exp(real factor, Wide x) {
    ExpArgument reduced = reduce_exp(x.hi);
    return scale(factor * exp_reduced(reduced.r + x.lo), reduced.rounded);
}

// x within EXP_LIMIT. Past it the low part means nothing, and may be NaN.
HELPER Wide clamp_wide_exp_argument(Wide x) {
    return (Wide){clamp_exp_argument(x.hi), fabs(x.hi) < EXP_LIMIT ? x.lo : 0};
}
