// The logarithm: ln(x) = n ln(2) + ln(1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
#pragma once
#include "wide.h"

HELPER real log_reduced(real f) { return fma(POLYNOMIAL(f, LOG), f * f, f); }

HELPER real natural_log(real x) {
    Parts parts = split(x, SQRT_HALF);
    return fma(parts.exponent, LN2, log_reduced(parts.significand - 1));
}

// ln(1 + x) + doublings * ln(2).
HELPER real log1p_doubled(real x, real doublings) {
    real sum = 1 + x;
    Parts parts = split_normal(sum, SQRT_HALF);
    real n = parts.exponent + doublings, f = parts.significand - 1;
    real lost = (x - (sum - 1)) / sum;
    real result = fma(n, LN2_HI, f) + fma(POLYNOMIAL(f, LOG), f * f, fma(n, LN2_LO, lost));
    result = x < INFINITY ? result : x;
    result = sum == 0 ? -INFINITY : result;
    return sum < 0 ? NAN : result;
}

// ln(x) with enough extra bits to be multiplied up to the end of the exponential's range. It sums
// ln(1 + f) = 2 atanh(s) = 2s + 2s^3/3 + ..., where s = f / (2 + f).
HELPER Wide wide_log(real x) {
    Parts parts = split(x, SQRT_HALF);
    real n = parts.exponent, f = parts.significand - 1;
    real inverse = 1 / (2 + f);
    real s = f * inverse, z = s * s;
    real s_lo = fma(-s, f, fma(-2, s, f)) * inverse;
    // LN2_HI ends in zeros, so its product is exact.
    Wide sum = ordered_sum(n * LN2_HI, 2 * s);
    real rest = fma(s_lo, fma(2, z, 2), fma(n, LN2_LO, sum.lo));
#if BITS == 32
    sum = ordered_sum(sum.hi, fma(s * z, fma(z, POLYNOMIAL(z, ATANH), TWO_THIRDS), rest));
#else
    // The range is wider, so the cubic term needs extra bits as well.
    Wide cube = times_real(exact_product(s, s), s);
    Wide cubic = times(cube, (Wide){TWO_THIRDS, TWO_THIRDS_LO});
    sum = ordered_sum(sum.hi, cubic.hi);
    sum = ordered_sum(sum.hi, fma(cube.hi * z, POLYNOMIAL(z, ATANH), rest + cubic.lo + sum.lo));
#endif
    return (Wide){is_finite(n) ? sum.hi : n, sum.lo};
}
