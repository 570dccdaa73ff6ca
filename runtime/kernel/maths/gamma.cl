// The gamma function: by its recurrence near zero, and by Stirling's series further out.
#include "exp.h"
#include "log.h"
#include "trig.h"

// Where the series takes over: past every factorial that a real holds exactly.
#define FAR BY_WIDTH(16, 24)

// gamma(x) = ratio / pole.
typedef struct {
    Wide ratio;
    real pole;
} Gamma;

// For x = n + f, it goes from gamma(1 + f) by factors that are all exact.
HELPER Gamma by_recurrence(real x) {
    real n = rint(x), f = x - n;
    bool is_left = n < 1;
    real steps = is_left ? -n : n - 1, direction = is_left ? -1 : 1;
    Wide product = {1, 0};
    for (real k = 1; k <= steps; k++)
        product = times_real(product, fma(direction, k, f));
    Wide tail = exact_product(f, POLYNOMIAL(f, INVERSE_GAMMA));
    Wide inverse = ordered_sum(1, tail.hi);
    inverse.lo += tail.lo;
    Wide divisor = reciprocal(product);
    product = (Wide){is_left ? divisor.hi : product.hi, is_left ? divisor.lo : product.lo};
    // At zero, the pole keeps the sign of x.
    real pole = n == 0 ? x : f;
    return (Gamma){times(product, reciprocal(inverse)), is_left ? pole : 1};
}

// lgamma(a) - (a - 1/2)(ln(a) - 1).
HELPER real stirling_rest(real a) {
    real t = 1 / a;
    return fma(t, POLYNOMIAL(t * t, STIRLING), STIRLING_CONSTANT);
}

// gamma(x) gamma(-x).
HELPER real reflection(real x) { return -2 * HALF_PI / (x * sine_of_half_turns(x)); }

real ROUTINE(tgamma)(real x) {
    real result;
    if (fabs(x) < FAR) {
        Gamma gamma = by_recurrence(x);
        result = (gamma.ratio.hi + gamma.ratio.lo) / gamma.pole;
    } else {
        real a = at_most(fabs(x), 256);
        Wide log_a = wide_log(a);
        Wide main = times_real((Wide){log_a.hi - 1, log_a.lo}, a - 0.5);
        Wide sum = ordered_sum(main.hi, main.lo + stirling_rest(a));
        sum = (Wide){flip(sum.hi, bits_of(x)), flip(sum.lo, bits_of(x))};
        real reflected = reflection(x);
        result = times_exp(x < 0 ? reflected : 1, clamp_wide_exp_argument(sum));
    }
    return x < 0 && x == rint(x) ? NAN : result;
}

real ROUTINE(lgamma)(real x) {
    real a = fabs(x), result;
    if (a < FAR) {
        Gamma gamma = by_recurrence(x);
        // Next to zero, gamma itself would overflow.
        bool is_tiny = a < 0x1p-64;
        result = natural_log(fabs(gamma.ratio.hi / (gamma.pole * (is_tiny ? 0x1p64 : 1))));
        result += is_tiny ? 64 * LN2 : gamma.ratio.lo / gamma.ratio.hi;
    } else {
        result = fma(a - 0.5, natural_log(a) - 1, stirling_rest(a));
        if (x < 0)
            result = natural_log(fabs(reflection(x))) - result;
    }
    return x < 0 && x == rint(x) ? INFINITY : result;
}

// The sign of gamma(x), or 0 where it has none.
int ROUTINE(lgamma_sign)(real x) {
    real below = floor(x);
    int sign = floor(0.5 * below) == 0.5 * below ? 1 : -1;
    sign = below < x ? sign : 0;
    return x > 0 ? 1 : sign;
}
