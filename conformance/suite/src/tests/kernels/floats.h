// The tables of each type of float.

#include "table.h"

#pragma OPENCL FP_CONTRACT OFF

#define arithmetic \
    ROW(a + b) \
    ROW(a - b) \
    ROW(a * b) \
    ROW(-a) \
    ROW(a / b) \
    ROW(sqrt(a)) \
    ROW(fma(a, b, c)) \
    ROW(a * b - c) \
    ROW((a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b) + 16 * (a == b) + 32 * (a != b)) \
    ROW(isnan(a) + 2 * isinf(a) + 4 * isfinite(a) + 8 * isnormal(a) + 16 * isunordered(a, b)) \
    ROW(fabs(a)) \
    ROW(copysign(a, (T)n)) \
    ROW(floor(a)) \
    ROW(ceil(a)) \
    ROW(trunc(a)) \
    ROW(rint(a)) \
    ROW(round(a)) \
    ROW(fmin(a, b)) \
    ROW(fmax(a, b)) \
    ROW(fdim(a, b)) \
    ROW(step(a, b)) \
    ROW(modf(a, &part)) \
    ROW(part) \
    ROW(frexp(a, &whole)) \
    ROW(whole) \
    ROW(ilogb(a)) \
    ROW(ldexp(a, n)) \
    ROW(fmod(a, b)) \
    ROW(remainder(a, b)) \
    ROW(nextafter(a, b))

#define maths \
    ROW(acos(a)) \
    ROW(acosh(a)) \
    ROW(acospi(a)) \
    ROW(asin(a)) \
    ROW(asinh(a)) \
    ROW(asinpi(a)) \
    ROW(atan(a)) \
    ROW(atanh(a)) \
    ROW(atanpi(a)) \
    ROW(cbrt(a)) \
    ROW(cos(a)) \
    ROW(cosh(a)) \
    ROW(cospi(a)) \
    ROW(erf(a)) \
    ROW(erfc(a)) \
    ROW(exp(a)) \
    ROW(exp2(a)) \
    ROW(exp10(a)) \
    ROW(expm1(a)) \
    ROW(log(a)) \
    ROW(log2(a)) \
    ROW(log10(a)) \
    ROW(log1p(a)) \
    ROW(rsqrt(a)) \
    ROW(sin(a)) \
    ROW(sinh(a)) \
    ROW(sinpi(a)) \
    ROW(tan(a)) \
    ROW(tanh(a)) \
    ROW(tanpi(a)) \
    ROW(tgamma(a)) \
    ROW(atan2(a, b)) \
    ROW(atan2pi(a, b)) \
    ROW(hypot(a, b)) \
    ROW(pow(a, b)) \
    ROW(powr(a, b)) \
    ROW(pown(a, n)) \
    ROW(rootn(a, n))

#define to_integers \
    ROW(convert_int(a)) \
    ROW(convert_ulong(a)) \
    ROW(convert_short_rte(a)) \
    ROW(convert_uint_rtp(a)) \
    ROW(convert_char_sat(a)) \
    ROW(convert_uchar_sat_rte(a)) \
    ROW(convert_short_sat_rtn(a)) \
    ROW(convert_ushort_sat_rtp(a)) \
    ROW(convert_int_sat_rte(a)) \
    ROW(convert_uint_sat(a)) \
    ROW(convert_long_sat_rtn(a)) \
    ROW(convert_ulong_sat_rtp(a))

#define TABLES(TYPE, UNSIGNED) \
    TABLE(arithmetic, TYPE, UNSIGNED) TABLE(maths, TYPE, UNSIGNED) TABLE(to_integers, TYPE, UNSIGNED)
