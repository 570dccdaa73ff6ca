kernel void collectives(global int *out, global const int *in) {
    local int shared[128];
    int x = in[get_global_id(0)];
    uint lane = get_sub_group_local_id(), size = get_sub_group_size();
    out += 13 * get_global_id(0);
    out[0] = get_max_sub_group_size();
    out[1] = get_num_sub_groups();
    out[2] = get_sub_group_id();
    out[3] = size;
    out[4] = lane;
    out[5] = sub_group_reduce_add(x);
    out[6] = sub_group_scan_inclusive_min(x);
    out[7] = sub_group_broadcast(x, size - 1);
    out[8] = !!sub_group_any(x > 400) + 2 * !!sub_group_all(x > -400);
    out[9] = sub_group_shuffle(x, (lane + 3) % size);
    out[10] = sub_group_ballot(x < 0).x;
    if (x % 2 == 0) out[11] = sub_group_non_uniform_reduce_add(x);
    shared[get_local_id(0)] = x;
    sub_group_barrier(CLK_LOCAL_MEM_FENCE);
    out[12] = shared[get_local_id(0) - lane];
}
