kernel void axpy(global uint *y, global const uint *x, uint a) {
    size_t i = get_global_id(0);
    y[i] = y[i] * 3 + a * x[i];
}

kernel void ids(global uint *out) {
    size_t x = get_global_id(0) - get_global_offset(0), y = get_global_id(1) - get_global_offset(1);
    out[y * get_global_size(0) + x] = get_group_id(0) + 64 * get_group_id(1) + 4096 * get_num_groups(1)
        + 262144 * get_local_size(0) + 7 * get_global_id(1);
}

kernel void odd(global uint *out, global const uint *in, uint n) {
    size_t i = get_global_id(0);
    if (i < n && (in[i] & 1)) out[i] = in[i] / 2;
}

kernel void blur(global uint *out, global const uint *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * width + x] = in[max(y - 1, 0) * width + x] + 3 * in[min(y + 1, height - 1) * width + x]
        + 5 * in[y * width + max(x - 1, 0)] + 7 * in[y * width + min(x + 1, width - 1)];
}

kernel void flip(global uint *out, global const uint *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    out[x * height + y] = in[y * width + x];
}

kernel void evens(global uint *out, uint a) {
    out[2 * get_global_id(0)] = a + get_global_id(0);
}

kernel void blocks(global uint *out, global const uint *in, local uint *room) {
    room[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) {
        uint all = 0;
        for (size_t i = 0; i < get_local_size(0); i++) all = all * 31 + room[i];
        out[get_group_id(0)] = all;
    }
}

kernel void gather(global uint *out, global const uint *in, global const uint *at) {
    out[get_global_id(0)] = in[at[get_global_id(0)]];
}

kernel void scatter(global uint *out, global const uint *in, global const uint *at) {
    out[at[get_global_id(0)]] = in[get_global_id(0)];
}

kernel void bump(global uint *out, global const uint *at) {
    out[at[get_global_id(0)]] += 1 + get_global_id(0);
}

kernel void sum(global uint *total, global const uint *x) {
    atomic_add(total, x[get_global_id(0)]);
}

kernel void arrivals(global uint *order, global uint *count) {
    order[atomic_inc(count)] = get_global_id(1) * get_global_size(0) + get_global_id(0);
}
