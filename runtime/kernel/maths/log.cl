// Logarithms.
#include "log.h"

real ROUTINE(log)(real x) { return natural_log(x); }

real ROUTINE(log2)(real x) {
    Parts parts = split(x, SQRT_HALF);
    real f = parts.significand - 1;
    return fma(f, LOG2_E, f * fma(POLYNOMIAL(f, LOG), f * LOG2_E, LOG2_E_LO)) + parts.exponent;
}

real ROUTINE(log10)(real x) {
    Parts parts = split(x, SQRT_HALF);
    real n = parts.exponent, f = parts.significand - 1;
    real small = f * fma(POLYNOMIAL(f, LOG), f * LOG10_E, LOG10_E_LO);
    // Both parts of log10(2) are positive, so an infinite n keeps its sign.
    return fma(n, LOG10_2_HI, fma(f, LOG10_E, fma(n, LOG10_2_LO, small)));
}

real ROUTINE(log1p)(real x) {
    real result = log1p_doubled(x, 0);
    return x == 0 ? x : result;
}
