#include "floats.h"

TABLES(half, ushort)

#define widths \
    ROW(convert_half(a)) \
    ROW(convert_half_rtz(a)) \
    ROW(convert_half_rtp(a)) \
    ROW(convert_half_rtn(a)) \
    ROW(convert_float(a))

TABLE(widths, int, uint) TABLE(widths, ulong, ulong) TABLE(widths, half, ushort)
TABLE(widths, float, uint)
