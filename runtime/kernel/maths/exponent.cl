// Functions that read or change a number's exponent. All are exact, or rounded once.
#include "real.h"

real ROUTINE(logb)(real x) { return split(fabs(x), 1).exponent; }

int ROUTINE(ilogb)(real x) {
    real exponent = ROUTINE(logb)(x);
    int special = x == 0 ? INT_MIN : INT_MAX;
    return is_finite(exponent) ? (int)exponent : special;
}

// As `frexp`: zeros, infinities and NaNs stay as they are, with the exponent 0.
HELPER Parts split_signed(real x) {
    Parts parts = split(fabs(x), 0.5);
    bool is_number = is_finite(parts.exponent);
    return (Parts){is_number ? copysign(parts.significand, x) : x, is_number ? parts.exponent : 0};
}

real ROUTINE(frexp_fraction)(real x) { return split_signed(x).significand; }

int ROUTINE(frexp_exponent)(real x) { return split_signed(x).exponent; }

real ROUTINE(ldexp)(real x, int n) {
    Parts parts = split_signed(x);
    real exponent = at_least(at_most(parts.exponent + n, BIAS + 64), -BIAS - 64);
    return scale(parts.significand, exponent + EXPONENT_ROUNDER);
}
