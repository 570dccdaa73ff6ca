// Numbers of about twice the precision, each held as the sum of two reals.
#pragma once
#include "real.h"

typedef struct {
    real hi, lo;
} Wide;

// a + b exactly, where |a| >= |b| or a is zero.
HELPER Wide ordered_sum(real a, real b) {
    real hi = a + b;
    return (Wide){hi, b - (hi - a)};
}

HELPER Wide exact_product(real a, real b) {
    real hi = a * b;
    return (Wide){hi, fma(a, b, -hi)};
}

HELPER Wide times_real(Wide a, real b) {
    Wide product = exact_product(a.hi, b);
    return (Wide){product.hi, fma(a.lo, b, product.lo)};
}

HELPER Wide times(Wide a, Wide b) {
    Wide product = times_real(a, b.hi);
    return (Wide){product.hi, fma(a.hi, b.lo, product.lo)};
}

HELPER Wide reciprocal(Wide a) {
    real hi = 1 / a.hi;
    return (Wide){hi, hi * fma(-hi, a.lo, fma(-hi, a.hi, 1))};
}
