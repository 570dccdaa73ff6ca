// Hyperbolic functions and their inverses.
#include "exp.h"
#include "log.h"

// From here up, 1 is lost beside x^2.
#define LARGE 0x1p30

// sinh or cosh of a = n ln(2) + r, by the addition theorem. Those of n ln(2) are sums of two powers
// of two.
HELPER real sinh_or_cosh(real a, bool is_sinh) {
    ExpArgument reduced = reduce_exp(at_most(a, BY_WIDTH(100, 730)));
    real r = reduced.r, z = r * r;
    real sinh_r = fma(r * z, POLYNOMIAL(z, SINH), r), cosh_r_less_1 = z * POLYNOMIAL(z, COSH);
    // The lesser power is lost long before n = 64. The rest of n comes last, where it may overflow.
    real rounded = at_most(reduced.rounded, EXPONENT_ROUNDER + 64);
    real rest = power_of_two(reduced.rounded - rounded + EXPONENT_ROUNDER);
    real greater = power_of_two(rounded - 1);
    real lesser = from_bits(2 * bits_of(0.5) - bits_of(greater));
    lesser = is_sinh ? -lesser : lesser;
    real same = greater + lesser, other = greater - lesser;
    return (fma(other, sinh_r, same * cosh_r_less_1) + same) * rest;
}

real ROUTINE(sinh)(real x) { return copysign(sinh_or_cosh(fabs(x), true), x); }

real ROUTINE(cosh)(real x) { return sinh_or_cosh(fabs(x), false); }

real ROUTINE(tanh)(real x) {
    real e = expm1_moderate(2 * at_most(fabs(x), 20));
    return copysign(e / (e + 2), x);
}

real ROUTINE(asinh)(real x) {
    real a = fabs(x);
    real moderate = fma(a, a / (1 + sqrt(fma(a, a, 1))), a);
    return copysign(log1p_doubled(a > LARGE ? a - 1 : moderate, a > LARGE ? 1 : 0), x);
}

real ROUTINE(acosh)(real x) {
    real t = x - 1;
    real moderate = t + sqrt(fma(t, t, 2 * t));
    real result = log1p_doubled(x > LARGE ? t : moderate, x > LARGE ? 1 : 0);
    return x < 1 ? NAN : result;
}

real ROUTINE(atanh)(real x) {
    real a = fabs(x);
    return copysign(0.5 * log1p_doubled(2 * a / (1 - a), 0), x);
}
