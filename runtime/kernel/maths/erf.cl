// The error function and its complement, each by one formula over its whole range.
#include "exp.h"

// erf(a) = 1 - e^(a p(a)). Where erf is near 1, p needs few digits.
real ROUTINE(erf)(real x) {
    real a = at_most(fabs(x), BY_WIDTH(4, 6));
    return copysign(expm1_moderate(a * POLYNOMIAL(a, ERF)), x);
}

// erfc(a) = e^(-a^2) u p(a u - 1/2), where u = 1 / (a + ERFC_SHIFT).
real ROUTINE(erfc)(real x) {
    real a = at_most(fabs(x), BY_WIDTH(10.25, 27.5));
    real u = 1 / (a + ERFC_SHIFT);
    // 2^n may be denormal, so it is made 2^96 times too large, and e^r that much too small.
    real rounder = EXPONENT_ROUNDER + 96, shrink = 0x1p-96;
    real rounded = fma(a * a, -LOG2_E, rounder), n = rounded - rounder;
    real r = fma(n, -LN2_LO, fma(-a, a, n * -LN2_HI));
    real exp_r = fma(fma(SCALED_POLYNOMIAL(r, EXP, shrink), r, shrink), r, shrink);
    real result = u * POLYNOMIAL(fma(a, u, -0.5), ERFC) * exp_r * power_of_two(rounded);
    return x < 0 ? 2 - result : result;
}
