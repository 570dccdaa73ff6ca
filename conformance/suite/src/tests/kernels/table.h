// A table is a kernel that stores the value of each of its rows for each input. The tests read the
// rows from the source, so each stands on a line of its own, and a blank line follows the last.

#define BITS(TYPE, VALUE) static __attribute__((overloadable)) ulong bits(TYPE x) { return VALUE; }
BITS(char, x) BITS(uchar, x) BITS(short, x) BITS(ushort, x)
BITS(int, x) BITS(uint, x) BITS(long, x) BITS(ulong, x)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
BITS(half, as_ushort(x)) BITS(float, as_uint(x)) BITS(double, as_ulong(x))

#define ROW(...) *out = bits((__VA_ARGS__)); out += get_global_size(0);

// The rows have the operands `a`, `b` and `c` of the type `T`, and a small integer `n`. Second
// results go to `part` and `whole`.
#define TABLE(ROWS, TYPE, UNSIGNED) \
    kernel void ROWS##_##TYPE(global ulong *out, global const ulong *in) { \
        typedef TYPE T; \
        out += get_global_id(0); \
        in += 3 * get_global_id(0); \
        T a = as_##TYPE((UNSIGNED)in[0]), b = as_##TYPE((UNSIGNED)in[1]); \
        T c = as_##TYPE((UNSIGNED)in[2]), part; \
        int n = get_global_id(0) % 19 - 9, whole; \
        ROWS \
    }
