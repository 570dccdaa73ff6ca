#include "floats.h"

TABLES(double, ulong)

#define widths \
    ROW(convert_double(a)) \
    ROW(convert_double_rtz(a)) \
    ROW(convert_double_rtp(a)) \
    ROW(convert_double_rtn(a)) \
    ROW(convert_float(a)) \
    ROW(convert_float_rtz(a)) \
    ROW(convert_float_rtp(a)) \
    ROW(convert_float_rtn(a))

TABLE(widths, long, ulong) TABLE(widths, ulong, ulong) TABLE(widths, float, uint)
TABLE(widths, double, ulong)
