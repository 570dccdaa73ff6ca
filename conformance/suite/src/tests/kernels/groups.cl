// What the work-item to the right holds.
static uint from_right(local uint *shared, uint value) {
    size_t l = get_local_id(0);
    shared[l] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    value = shared[(l + 1) % get_local_size(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    return value;
}

// The turns differ among groups, and a private array lives across the barriers.
kernel void turns(global uint *out, global const uint *in) {
    local uint shared[128];
    uint group = get_group_id(0), x = in[get_global_id(0)], kept[4] = { 0 };
    for (uint turn = 0;; turn++) {
        if (turn % 3 != 1)
            for (uint inner = 0; inner <= turn % 2; inner++) x = from_right(shared, x) + inner;
        kept[x % 4] += x;
        if (turn == 2 * group + 1) break;
    }
    out[get_global_id(0)] = kept[0] + 2 * kept[1] + 3 * kept[2] + 4 * kept[3];
}

// The second half of `out` gets the first, with each group's part reversed.
kernel void mirror(global uint *out, global const uint *in) {
    size_t i = get_global_id(0), l = get_local_id(0);
    if (get_group_id(0) == 1) return;
    out[i] = in[i];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[get_global_size(0) + i] = out[i - l + get_local_size(0) - 1 - l];
}

kernel void collectives(global int *out, global const int *in) {
    int x = in[get_global_id(0)];
    out += 8 * get_global_id(0);
    out[0] = work_group_reduce_add(x);
    out[1] = work_group_reduce_min(x);
    out[2] = work_group_reduce_max((uint)x);
    out[3] = work_group_scan_inclusive_add((float)x);
    out[4] = work_group_scan_exclusive_add((long)x << 32) >> 32;
    out[5] = work_group_scan_exclusive_max(x);
    out[6] = work_group_broadcast(x, get_local_size(0) / 2);
    out[7] = !!work_group_any(x > 450) + 2 * !!work_group_all(x > -450);
}
