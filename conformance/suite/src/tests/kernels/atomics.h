// The kernels on atomics of the signed type `T`, whose unsigned twin is `U`.

#define CELLS 9

// Every work-item updates every cell.
#define UPDATE(SPACE, cells, x) \
    atom_add(cells, x); \
    atom_sub(cells + 1, x); \
    atom_or(cells + 2, (T)1 << (x & 8 * sizeof(T) - 2)); \
    atom_xor(cells + 3, x); \
    atom_min(cells + 4, x); \
    atom_max(cells + 5, x); \
    atom_max((SPACE U *)cells + 6, (U)x); \
    atom_and(cells + 7, x | ~(T)6); \
    for (T old = 0, seen; (seen = atom_cmpxchg(cells + 8, old, old + x % 5)) != old;) old = seen;

kernel void in_global(global T *out, global const T *in) {
    T x = in[get_global_id(0)];
    UPDATE(global, out, x)
}

kernel void in_local(global T *out, global const T *in) {
    local T cells[CELLS];
    size_t l = get_local_id(0), first = CELLS * get_group_id(0);
    T x = in[get_global_id(0)];
    if (l < CELLS) cells[l] = out[first + l];
    barrier(CLK_LOCAL_MEM_FENCE);
    UPDATE(local, cells, x)
    barrier(CLK_LOCAL_MEM_FENCE);
    if (l < CELLS) out[first + l] = cells[l];
}

// Two cells, then for each work-item what it got from each.
kernel void old_values(global T *out) {
    size_t i = get_global_id(0);
    out[2 + 2 * i] = atom_inc(out);
    out[3 + 2 * i] = atom_xchg(out + 1, (T)i + 1);
}
