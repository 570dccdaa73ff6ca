// Exponentials.
#include "exp.h"

real ROUTINE(exp)(real x) {
    ExpArgument reduced = reduce_exp(clamp_exp_argument(x));
    return scale(exp_reduced(reduced.r), reduced.rounded);
}

real ROUTINE(exp2)(real x) {
    x = clamp_exp_argument(x);
    real rounded = x + EXPONENT_ROUNDER;
    real r = x - (rounded - EXPONENT_ROUNDER);
    return scale(fma(POLYNOMIAL(r, EXP2), r, 1), rounded);
}

real ROUTINE(exp10)(real x) {
    x = at_least(at_most(x, EXP_LIMIT / 3), -EXP_LIMIT / 3);
    real rounded = fma(x, LOG2_10, EXPONENT_ROUNDER);
    real n = rounded - EXPONENT_ROUNDER;
    real r = fma(n, -LOG10_2_LO, fma(n, -LOG10_2_HI, x));
    return scale(fma(POLYNOMIAL(r, EXP10), r, 1), rounded);
}

real ROUTINE(expm1)(real x) {
    ExpArgument reduced = reduce_exp(at_least(at_most(x, BY_WIDTH(89, 710)), -40));
    // Half the result, since 2^n can overflow where the result does not.
    real power = power_of_two(reduced.rounded - 1);
    real result = 2 * fma(power, expm1_reduced(reduced.r), power - 0.5);
    return fabs(x) < 0x1p-60 ? x : result;
}
