// Inverse sines, cosines and tangents. Each finds a number of right angles and a small angle to add.
#include "real.h"

typedef enum { RADIANS, HALF_TURNS } Unit;

HELPER real assemble(real right_angles, real radians, Unit unit) {
    if (unit == RADIANS)
        return fma(right_angles, HALF_PI, fma(right_angles, HALF_PI_LO, radians));
    return fma(radians, INVERSE_PI, fma(radians, INVERSE_PI_LO, 0.5 * right_angles));
}

// asin(a) up to 1/2. Above that it is acos(a), which is 2 asin(sqrt((1 - a) / 2)).
HELPER real asin_or_acos(real a) {
    real square = a * a, folded = fma(a, -0.5, 0.5), root = 2 * sqrt(folded);
    real z = a > 0.5 ? folded : square, s = a > 0.5 ? root : a;
    return fma(s * z, POLYNOMIAL(z, ASIN), s);
}

HELPER real arc_sine(real x, Unit unit) {
    real a = fabs(x), angle = asin_or_acos(a);
    return copysign(assemble(a > 0.5 ? 1 : 0, a > 0.5 ? -angle : angle, unit), x);
}

HELPER real arc_cosine(real x, Unit unit) {
    real a = fabs(x), angle = flip(asin_or_acos(a), bits_of(x));
    real nearest_end = x < 0 ? 2 : 0;
    return assemble(a > 0.5 ? nearest_end : 1, a > 0.5 ? angle : -angle, unit);
}

// For |t| <= 1.
HELPER real atan_reduced(real t) { return fma(t * (t * t), POLYNOMIAL(t * t, ATAN), t); }

HELPER real arc_tangent(real x, Unit unit) {
    real a = fabs(x), inverse = -1 / a;
    return copysign(assemble(a > 1 ? 1 : 0, atan_reduced(a > 1 ? inverse : a), unit), x);
}

HELPER real angle_of_point(real y, real x, Unit unit) {
    real a = fabs(y), b = fabs(x);
    bool is_steep = a > b;
    real slope = flip((is_steep ? -b : a) / (is_steep ? a : b), bits_of(x));
    real nearest_end = has_sign(x) ? 2 : 0;
    // The quotient of two zeros or two infinities is NaN, but each has an exact angle.
    real diagonal = has_sign(x) ? 1.5 : 0.5;
    real level = a == 0 ? nearest_end : diagonal;
    real right_angles = is_steep ? 1 : nearest_end;
    real radians = atan_reduced(slope);
    return copysign(assemble(a == b ? level : right_angles, a == b ? 0 : radians, unit), y);
}

real ROUTINE(asin)(real x) { return arc_sine(x, RADIANS); }
real ROUTINE(asinpi)(real x) { return arc_sine(x, HALF_TURNS); }
real ROUTINE(acos)(real x) { return arc_cosine(x, RADIANS); }
real ROUTINE(acospi)(real x) { return arc_cosine(x, HALF_TURNS); }
real ROUTINE(atan)(real x) { return arc_tangent(x, RADIANS); }
real ROUTINE(atanpi)(real x) { return arc_tangent(x, HALF_TURNS); }
real ROUTINE(atan2)(real y, real x) { return angle_of_point(y, x, RADIANS); }
real ROUTINE(atan2pi)(real y, real x) { return angle_of_point(y, x, HALF_TURNS); }
