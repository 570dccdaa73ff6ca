// The sine and cosine of an angle that has been reduced to an eighth of a turn.
#pragma once
#include "real.h"

// quadrant * pi/2 + r. Only the two low bits of the quadrant count.
typedef struct {
    word quadrant;
    real r;
} Angle;

HELPER real sin_reduced(real r) { return fma(r * (r * r), POLYNOMIAL(r * r, SIN), r); }

HELPER real cos_reduced(real r) { return fma(r * r, POLYNOMIAL(r * r, COS), 1); }

HELPER real sine(Angle angle) {
    real even = sin_reduced(angle.r), odd = cos_reduced(angle.r);
    return flip(angle.quadrant & 1 ? odd : even, angle.quadrant << (BITS - 2));
}

HELPER real cosine(Angle angle) { return sine((Angle){angle.quadrant + 1, angle.r}); }

// The angle pi * x. Whole turns and quadrants come off exactly.
HELPER Angle reduce_half_turns(real x) {
    real turn = fma(-2, rint(0.5 * x), x);
    real rounded = fma(turn, 2, ROUNDER);
    real rest = fma(rounded - ROUNDER, -0.5, turn);
    return (Angle){bits_of(rounded), fma(rest, 2 * HALF_PI, rest * (2 * HALF_PI_LO))};
}

// Adding zero makes the zero at each integer positive, before it takes the sign of x.
HELPER real sine_of_half_turns(real x) {
    return flip(sine(reduce_half_turns(fabs(x))) + 0, bits_of(x));
}
