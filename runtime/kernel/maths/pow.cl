// Powers, as e^(y ln(x)) with the product in extra precision.
#include "exp.h"
#include "log.h"

// e^x, with one rounding that matters, so that pow(10, 2) is exactly 100. Zeros and infinities come
// out as `powr` wants them, with NaN for each zero times an infinity.
HELPER real wide_exp(Wide x) {
    x = clamp_wide_exp_argument(x);
    real rounded = fma(x.hi, LOG2_E, EXPONENT_ROUNDER);
    real n = rounded - EXPONENT_ROUNDER;
    Wide parts = {fma(n, -LN2_HI, x.hi), fma(n, -LN2_LO, x.lo)};
    real r = parts.hi + parts.lo;
    Wide linear = ordered_sum(1, parts.hi);
    return scale(linear.hi + fma(r * r, POLYNOMIAL(r, EXP), linear.lo + parts.lo), rounded);
}

HELPER Wide widen(int n) { return ordered_sum(n & ~0xff, n & 0xff); }

real ROUTINE(powr)(real x, real y) { return wide_exp(times_real(wide_log(x), y)); }

real ROUTINE(pow)(real x, real y) {
    real result = wide_exp(times_real(wide_log(fabs(x)), y));
    if (has_sign(x) || is_nan(result)) {
        bool is_integer = rint(y) == y;
        bool is_odd = is_integer && rint(0.5 * y) != 0.5 * y;
        result = y == 0 || x == 1 || (x == -1 && is_integer) ? 1 : result;
        result = is_odd ? copysign(result, x) : result;
        result = !is_integer && x < 0 && is_finite(x) ? NAN : result;
    }
    return result;
}

real ROUTINE(pown)(real x, int n) {
    real result = wide_exp(times(wide_log(fabs(x)), widen(n)));
    result = n & 1 ? copysign(result, x) : result;
    return n == 0 ? 1 : result;
}

real ROUTINE(rootn)(real x, int n) {
    real result = wide_exp(times(wide_log(fabs(x)), reciprocal(widen(n))));
    real even = n == 0 || x < 0 ? NAN : result;
    return n & 1 ? copysign(result, x) : even;
}
