// The reciprocal square root, the cube root and the hypotenuse.
#include "wide.h"

real ROUTINE(rsqrt)(real x) { return 1 / sqrt(x); }

real ROUTINE(cbrt)(real x) {
    // |x| = 8^n a, where a = 2^rest significand and rest is -1, 0 or 1.
    Parts parts = split(fabs(x), SQRT_HALF);
    real rounded = fma(parts.exponent, 1.0 / 3, EXPONENT_ROUNDER);
    real rest = fma(rounded - EXPONENT_ROUNDER, -3, parts.exponent);
    real a = parts.significand * power_of_two(rest + EXPONENT_ROUNDER);
    // y approaches a^(-1/3), which Newton's method refines without dividing.
    real y = POLYNOMIAL(parts.significand - 1, INVERSE_CBRT) * POLYNOMIAL(rest, INVERSE_CBRT_2);
#if BITS == 64
    real miss = fma(-a * y, y * y, 1);
    y = fma(y * miss, fma(miss, 2.0 / 9, 1.0 / 3), y);
#endif
    real root = a * (y * y);
    Wide square = exact_product(root, root);
    root = fma(fma(-square.lo, root, fma(-square.hi, root, a)), y * y * (1.0 / 3), root);
    root = copysign(root * power_of_two(rounded), x);
    return is_finite(parts.exponent) ? root : x;
}

real ROUTINE(hypot)(real x, real y) {
    real a = fabs(x), b = fabs(y);
    // A power of two brings the squares into range.
    real factor = a + b > BY_WIDTH(0x1p60, 0x1p500) ? BY_WIDTH(0x1p-70, 0x1p-600) : 1;
    factor = a + b < BY_WIDTH(0x1p-40, 0x1p-400) ? BY_WIDTH(0x1p100, 0x1p700) : factor;
    real inverse = from_bits(2 * bits_of(1) - bits_of(factor));
    real result = sqrt(fma(a * factor, a * factor, (b * factor) * (b * factor))) * inverse;
    return a == INFINITY || b == INFINITY ? INFINITY : result;
}
