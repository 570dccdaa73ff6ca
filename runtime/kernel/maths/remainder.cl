// Exact remainders, by long division with digits of nearly a whole significand.
#include "real.h"

// The low bits of the quotient that `remquo` must give.
#define QUOTIENT_BITS 7

typedef struct {
    real quotient, rest;
} Division;

// For a / b < WHOLE. The rounded quotient is at most one too large, and the rest is exact.
HELPER Division divide_once(real a, real b) {
    real quotient = floor(a / b);
    real rest = fma(-quotient, b, a);
    return (Division){rest < 0 ? quotient - 1 : quotient, rest < 0 ? rest + b : rest};
}

// a / b rounded down, of which only QUOTIENT_BITS are kept right. Neither is negative.
HELPER Division divide(real a, real b) {
    real limit = b > 0 ? b * WHOLE : INFINITY;
    if (a >= limit && a < INFINITY) {
        Parts divisor = split(b, 1);
        do {
            real exponent = split_normal(a, 1).exponent - (FRACTION_BITS - 1);
            exponent = at_least(exponent, divisor.exponent + QUOTIENT_BITS);
            a = divide_once(a, scale(divisor.significand, exponent + EXPONENT_ROUNDER)).rest;
        } while (a >= limit);
    }
    Division division = divide_once(a, b);
    // Zero times an infinite b would be NaN.
    return (Division){division.quotient, a < b ? a : division.rest};
}

HELPER Division divide_to_nearest(real a, real b) {
    Division down = divide(a, b);
    bool is_odd = floor(0.5 * down.quotient) != 0.5 * down.quotient;
    bool goes_up = down.rest > b - down.rest || (down.rest == b - down.rest && is_odd);
    return (Division){goes_up ? down.quotient + 1 : down.quotient,
                      goes_up ? down.rest - b : down.rest};
}

real ROUTINE(fmod)(real x, real y) { return copysign(divide(fabs(x), fabs(y)).rest, x); }

real ROUTINE(remainder)(real x, real y) {
    return flip(divide_to_nearest(fabs(x), fabs(y)).rest, bits_of(x));
}

int ROUTINE(remquo_quotient)(real x, real y) {
    Division division = divide_to_nearest(fabs(x), fabs(y));
    int low = bits_of(division.quotient + WHOLE) & ((1 << QUOTIENT_BITS) - 1);
    low = has_sign(x) != has_sign(y) ? -low : low;
    return is_nan(division.rest) ? 0 : low;
}
