#include "table.h"

#define operators \
    ROW((T)(a + b)) \
    ROW((T)(a - b)) \
    ROW((T)(a * b)) \
    ROW((T)-a) \
    ROW((T)(a / b)) \
    ROW((T)(a % b)) \
    ROW((T)(a / 7 + a % 8)) \
    ROW((T)(a & b | ~a ^ c)) \
    ROW((T)(a << (b & 8 * sizeof(T) - 1))) \
    ROW((T)(a >> (b & 8 * sizeof(T) - 1))) \
    ROW((a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b) + 16 * (a == b) + 32 * (a != b)) \
    ROW((a && b) + 2 * (a || c) + 4 * !a)

#define functions \
    ROW((T)abs(a)) \
    ROW((T)abs_diff(a, b)) \
    ROW(add_sat(a, b)) \
    ROW(sub_sat(a, b)) \
    ROW(mad_sat(a, b, c)) \
    ROW(hadd(a, b)) \
    ROW(rhadd(a, b)) \
    ROW(clamp(a, min(b, c), max(b, c))) \
    ROW(mul_hi(a, b)) \
    ROW(mad_hi(a, b, c)) \
    ROW(clz(a)) \
    ROW(ctz(a)) \
    ROW(popcount(a)) \
    ROW(rotate(a, b)) \
    ROW(bitselect(a, b, c)) \
    ROW(select(a, b, c)) \
    ROW((T)mad24((int)a >> 8, (int)b >> 8, (int)c))

#define TABLES(TYPE, UNSIGNED) TABLE(operators, TYPE, UNSIGNED) TABLE(functions, TYPE, UNSIGNED)
TABLES(char, uchar) TABLES(uchar, uchar) TABLES(short, ushort) TABLES(ushort, ushort)
TABLES(int, uint) TABLES(uint, uint) TABLES(long, ulong) TABLES(ulong, ulong)
