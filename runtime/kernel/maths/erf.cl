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
    real result = times_exp(u * POLYNOMIAL(fma(a, u, -0.5), ERFC), exact_product(-a, a));
    return x < 0 ? 2 - result : result;
}
