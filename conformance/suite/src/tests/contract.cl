// The kernels that the tests of the contract launch.

// Each work-item counts its runs, and notes all that it knows of the grid, in 26 numbers.
kernel void ids(global ulong *out) {
    global ulong *mine = out + 26 * get_global_linear_id();
    mine[0] += 1;
    mine[1] = get_work_dim();
    for (uint d = 0; d < 3; d++) {
        global ulong *row = mine + 2 + 8 * d;
        row[0] = get_global_id(d);
        row[1] = get_local_id(d);
        row[2] = get_group_id(d);
        row[3] = get_global_size(d);
        row[4] = get_local_size(d);
        row[5] = get_enqueued_local_size(d);
        row[6] = get_num_groups(d);
        row[7] = get_global_offset(d);
    }
}

// The order of two steps shows in the result.
kernel void advance(global uint *x, uint by) {
    x[get_global_id(0)] = 3 * x[get_global_id(0)] + by;
}

kernel void advance_twice(global uint *x, uint by) {
    x[get_global_id(0)] = 9 * x[get_global_id(0)] + 4 * by;
}

kernel void poke(global uint *x, long at, uint who) {
    if (get_global_id(0) == who) x[at] = 0xffffffff;
}

kernel void peek(global uint *out, global const uint *x, long at) {
    *out = x[at];
}

typedef struct {
    uchar small;
    ulong large;
    ushort row[3];
} Mixed;

kernel void values(global ulong *out, uchar a, ushort b, uint3 c, Mixed d, ulong e, float f) {
    ulong all[] = {a, b, c.x, c.y, c.z, d.small, d.large, d.row[0], d.row[2], e, as_uint(f)};
    for (int i = 0; i < 11; i++) out[i] = all[i];
}

kernel void alias(global uint *a, global uint *b, global uint *unused) {
    a[1] = 5;
    b[0] += 2;
    a[2] = a[1];
}

kernel void where(global ulong *out, global uchar *p) {
    out[0] = p == NULL;
    out[1] = (ulong)p;
}

// Each work-item fills a stripe of both arrays, and sums that of its neighbour.
kernel void stage(global uint *out, local uchar *bytes, local uint4 *quads, uint count) {
    uint me = get_local_id(0), size = get_local_size(0), next = (me + 1) % size;
    bytes[me] = me + get_group_id(0);
    for (uint i = me; i < count; i += size) quads[i] = (uint4)(i, 0, 0, get_group_id(0));
    barrier(CLK_LOCAL_MEM_FENCE);
    uint sum = bytes[next] + (uint)((ulong)quads % 16);
    for (uint i = next; i < count; i += size) sum += quads[i].x + quads[i].w;
    out[get_global_id(0)] = sum;
}

typedef struct Node {
    global struct Node *next;
    ulong value;
} Node;

// Makes each value the sum of itself and those before it in the list.
kernel void follow(global Node *node) {
    for (ulong sum = 0; node; node = node->next) node->value = sum += node->value;
}

__attribute__((reqd_work_group_size(4, 1, 1))) kernel void in_fours(global uint *x) {
    x[get_global_id(0)] = 1;
}

// It goes on for as long as `x[0]` is 0.
kernel void spin(volatile global uint *x) {
    while (x[0] == 0) {}
}
