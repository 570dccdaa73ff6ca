// Stand-ins for `fma`, division and `sqrt`, on a device whose own are not rounded correctly.
#include "real.h"

// significand * 2^exponent, where the significand's top bit is bit 62.
typedef struct {
    ulong significand;
    int exponent;
} Unpacked;

typedef struct {
    ulong high, low;
} Wide;

// Bits of a quotient or a root: the result's, one to round by, and two that may be leading zeros.
#define STEPS (FRACTION_BITS + 4)

HELPER int leading_zeros(ulong x) { return __builtin_clzl(x | 1); }

HELPER bool is_ordinary(real x) { return (bits_of(x) & ~SIGN_MASK) - 1 < bits_of(INFINITY) - 1; }

HELPER Unpacked unpack(real x) {
    int biased = (bits_of(x) & ~SIGN_MASK) >> FRACTION_BITS;
    ulong significand = (bits_of(x) & FRACTION_MASK) | (ulong)(biased != 0) << FRACTION_BITS;
    int shift = leading_zeros(significand) - 1;
    return (Unpacked){significand << shift, biased + (biased == 0) - BIAS - FRACTION_BITS - shift};
}

// The nearest real to significand * 2^exponent, with the top bit of `sign`. The significand is not
// 0, and its lowest bit stands for all that were dropped below it.
HELPER real pack(word sign, ulong significand, int exponent) {
    int zeros = leading_zeros(significand);
    int biased = exponent + 63 - zeros + BIAS, normal = biased < 1 ? 1 : biased;
    int shift = 61 - FRACTION_BITS + normal - biased;
    significand <<= zeros;
    ulong kept = shift > 63 ? 1 : significand >> shift | (significand << (64 - shift) != 0);
    word rounded = (kept + 1 + (kept >> 2 & 1)) >> 2;
    word bits = biased > 2 * BIAS ? bits_of(INFINITY) : rounded + ((word)(normal - 1) << FRACTION_BITS);
    return from_bits(bits | (sign & SIGN_MASK));
}

// Of two numbers below 2^63.
HELPER Wide product(ulong x, ulong y) {
    ulong low = (ulong)(uint)x * (uint)y, middle = (x >> 32) * (uint)y + (y >> 32) * (uint)x;
    return (Wide){(x >> 32) * (y >> 32) + ((middle + (low >> 32)) >> 32), x * y};
}

// The lowest bit is set if any bit is lost. x is below 2^127.
HELPER Wide shift_right(Wide x, int count) {
    count = count > 127 ? 127 : count;
    x = (Wide){count > 63 ? 0 : x.high, count > 63 ? x.high | (x.low != 0) : x.low};
    count &= 63;
    ulong lost = x.low << 1 << (63 - count);
    return (Wide){x.high >> count, x.high << 1 << (63 - count) | x.low >> count | (lost != 0)};
}

HELPER Wide negate_if(bool condition, Wide x) {
    return (Wide){condition ? ~x.high + (x.low == 0) : x.high, condition ? -x.low : x.low};
}

real ROUTINE(fma)(real x, real y, real z) {
    Unpacked a = unpack(x), b = unpack(y), c = unpack(z);
    int of_product = a.exponent + b.exponent, of_addend = c.exponent - 63;
    int exponent = of_product > of_addend ? of_product : of_addend;
    word sign = bits_of(x) ^ bits_of(y);
    Wide p = shift_right(product(a.significand, b.significand), exponent - of_product);
    Wide q = shift_right((Wide){c.significand >> 1, 0}, exponent - of_addend);
    q = negate_if((sign ^ bits_of(z)) >= SIGN_MASK, q);
    Wide sum = {p.high + q.high + (p.low + q.low < p.low), p.low + q.low};
    bool is_flipped = (long)sum.high < 0;
    sum = negate_if(is_flipped, sum);
    int excess = sum.high == 0 ? 0 : 64 - leading_zeros(sum.high);
    ulong significand = shift_right(sum, excess).low;
    real result = significand == 0 ? 0 : pack(is_flipped ? ~sign : sign, significand, exponent + excess);
    result = is_ordinary(z) ? result : z == 0 ? x * y : z;
    return is_ordinary(x) && is_ordinary(y) ? result : x * y + z;
}

real ROUTINE(divide)(real x, real y) {
    Unpacked a = unpack(x), b = unpack(y);
    ulong quotient = 0, rest = a.significand;
#pragma nounroll
    for (int step = 0; step < STEPS; step++) {
        bool fits = rest >= b.significand;
        quotient = quotient << 1 | fits;
        rest = (fits ? rest - b.significand : rest) << 1;
    }
    real result = pack(bits_of(x) ^ bits_of(y), quotient << 1 | (rest != 0), a.exponent - b.exponent - STEPS);
    // Where either is 0, an infinity or a NaN, the size of the other does not matter.
    real special = (is_ordinary(x) ? copysign(1, x) : x) / (is_ordinary(y) ? copysign(1, y) : y);
    return is_ordinary(x) && is_ordinary(y) ? result : special;
}

real ROUTINE(sqrt)(real x) {
    Unpacked a = unpack(x);
    ulong digits = a.significand >> (a.exponent & 1), root = 0, rest = 0;
#pragma nounroll
    for (int step = 0; step < STEPS; step++, digits <<= 2) {
        rest = rest << 2 | digits >> 62;
        ulong trial = root << 2 | 1;
        root = root << 1 | (rest >= trial);
        rest = rest >= trial ? rest - trial : rest;
    }
    real result = pack(0, root << 1 | (rest != 0), ((a.exponent + 1) >> 1) + 31 - STEPS);
    return x < 0 ? NAN : is_ordinary(x) ? result : x;
}

// As exact as the device's own division is where the divisor has a normal reciprocal.
real ROUTINE(scaled_divide)(real x, real y) {
    real factor = fabs(y) > 1 / SMALLEST_NORMAL ? 0.25 : 1;
    return x * factor / (y * factor);
}

// What rounding took from `sum`, which is x + y.
#define SUM_ERROR(x, y, sum) ((x - (sum - (sum - x))) + (y - (sum - x)))

// The upper half of x's digits, rounded, so that products of halves are exact.
HELPER real upper_half(real x) {
    word unit = (word)1 << (FRACTION_BITS + 2) / 2;
    return from_bits((bits_of(x) + unit / 2) & -unit);
}

// An `fma` that is exact where its result needs no rounding, and otherwise off by little more than
// half an ulp, unless the product overflows or underflows. That is all that the library needs.
real ROUTINE(rough_fma)(real x, real y, real z) {
    real a = upper_half(x), b = upper_half(y), p = x * y, sum = p + z;
    real lost = a * b - p + a * (y - b) + (x - a) * b + (x - a) * (y - b);
    real correction = SUM_ERROR(p, z, sum) + lost;
    return correction != 0 && is_finite(correction) ? sum + correction : sum;
}

#if BITS == 32
// A sum that is rounded to odd can be rounded again with no harm.
float ROUTINE(fma_in_doubles)(float x, float y, float z) {
    double p = (double)x * y, addend = z, sum = p + addend, error = SUM_ERROR(p, addend, sum);
    long bits = __builtin_astype(sum, long), is_over = (bits ^ __builtin_astype(error, long)) >> 63;
    return __builtin_astype(__builtin_fabs(error) > 0 ? (bits + is_over) | 1 : bits, double);
}
#endif
