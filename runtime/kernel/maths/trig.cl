// Sine, cosine and tangent.
#include "trig.h"
#include "wide.h"

// Up to here, three reals hold enough of pi/2 and the rounded quotient is near enough.
#define MODERATE BY_WIDTH(0x1p18, 0x1p45)

// The word of 2/pi that starts at this bit of the table.
HELPER word bits_of_two_over_pi(uint first) {
    uint index = first / BITS, shift = first % BITS;
    return TWO_OVER_PI_BITS[index] << shift | TWO_OVER_PI_BITS[index + 1] >> 1 >> (BITS - 1 - shift);
}

// Payne and Hanek's reduction: the significand times those bits of 2/pi that give neither whole
// turns nor too little to matter. The product is a fraction of a turn, in two words.
HELPER Angle reduce_huge(real a) {
    word significand = (bits_of(a) & FRACTION_MASK) + (FRACTION_MASK + 1);
    int exponent = (int)(bits_of(a) >> FRACTION_BITS) - BIAS - FRACTION_BITS;
    uint first = max(exponent - 2 + BITS, 0);
    word middle = bits_of_two_over_pi(first + BITS);
    word carried = mul_hi(significand, bits_of_two_over_pi(first + 2 * BITS));
    word lo = significand * middle + carried;
    word hi = significand * bits_of_two_over_pi(first) + mul_hi(significand, middle) + (lo < carried);

    // What is left beside the nearest quadrant, as a sign and a magnitude.
    word quadrant = (hi + (SIGN_MASK >> 2)) >> (BITS - 2);
    hi -= quadrant << (BITS - 2);
    word sign = -(hi >> (BITS - 1));
    hi ^= sign;
    lo ^= sign;

    Wide rest = ordered_sum(hi & ~0xfff, hi & 0xfff);
    rest.lo = fma(lo, BY_WIDTH(0x1p-32, 0x1p-64), rest.lo);
    real r = fma(rest.hi, HALF_PI, fma(rest.lo, HALF_PI, rest.hi * HALF_PI_LO));
    // a - a is NaN for an infinity.
    return (Angle){quadrant, fma(flip(r, sign), BY_WIDTH(0x1p-30, 0x1p-62), a - a)};
}

// a - n * step * pi/2, where `step` is 1 or 2.
HELPER real take_right_angles(real a, real n, real step) {
    return fma(n, -step * HALF_PI_LAST, fma(n, -step * HALF_PI_LO, fma(n, -step * HALF_PI, a)));
}

// sin(a - n pi), for the n that leaves about a quarter turn at most. One polynomial over that range
// is quicker than a sine and a cosine over half of it, but its roundings could pass 1.
HELPER real sine_beside(real a, real n) {
    real r = take_right_angles(a, n, 2);
    return at_least(at_most(fma(r * (r * r), POLYNOMIAL(r * r, WIDE_SIN), r), 1), -1);
}

real ROUTINE(sin)(real x) {
    real a = fabs(x), rounded = fma(a, INVERSE_PI, ROUNDER);
    real result = flip(sine_beside(a, rounded - ROUNDER), bits_of(rounded) << (BITS - 1));
    if (a > MODERATE)
        result = sine(reduce_huge(a));
    return flip(result, bits_of(x));
}

real ROUTINE(cos)(real x) {
    // cos(a) = sin(a + pi/2). The sum only chooses the multiple of pi, so it may round.
    real a = fabs(x), rounded = fma(a + HALF_PI, INVERSE_PI, ROUNDER);
    real result = flip(sine_beside(a, rounded - ROUNDER - 0.5), bits_of(rounded) << (BITS - 1));
    if (a > MODERATE)
        result = cosine(reduce_huge(a));
    return result;
}

real ROUTINE(tan)(real x) {
    real a = fabs(x), rounded = fma(a, 2 * INVERSE_PI, ROUNDER);
    Angle angle = {bits_of(rounded), take_right_angles(a, rounded - ROUNDER, 1)};
    if (a > MODERATE)
        angle = reduce_huge(a);
    real s = sin_reduced(angle.r), c = cos_reduced(angle.r);
    bool is_odd = angle.quadrant & 1;
    return flip((is_odd ? c : s) / (is_odd ? s : c), bits_of(x) ^ angle.quadrant << (BITS - 1));
}

real ROUTINE(sinpi)(real x) { return sine_of_half_turns(x); }

real ROUTINE(cospi)(real x) { return cosine(reduce_half_turns(fabs(x))) + 0; }

real ROUTINE(tanpi)(real x) { return ROUTINE(sinpi)(x) / ROUTINE(cospi)(x); }
