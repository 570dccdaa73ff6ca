kernel void sub_groups(global uint *out) {
    out[get_global_id(0)] = get_sub_group_id();
}
