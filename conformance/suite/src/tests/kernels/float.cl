#include "floats.h"

TABLES(float, uint)

#define widths \
    ROW(convert_uchar(a)) \
    ROW(convert_short(a)) \
    ROW(convert_uint(a)) \
    ROW(convert_long(a)) \
    ROW(convert_char_sat(a)) \
    ROW(convert_uchar_sat(a)) \
    ROW(convert_short_sat(a)) \
    ROW(convert_ushort_sat(a)) \
    ROW(convert_int_sat(a)) \
    ROW(convert_uint_sat(a)) \
    ROW(convert_long_sat(a)) \
    ROW(convert_ulong_sat(a)) \
    ROW(convert_float(a)) \
    ROW(convert_float_rtz(a)) \
    ROW(convert_float_rtp(a)) \
    ROW(convert_float_rtn(a))

TABLE(widths, char, uchar) TABLE(widths, ushort, ushort) TABLE(widths, int, uint)
TABLE(widths, uint, uint) TABLE(widths, long, ulong) TABLE(widths, ulong, ulong)
