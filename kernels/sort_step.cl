// A step of a bitonic sort in global memory, with a pair of keys for each work-item.
kernel void sort_step(global uint *out, global const uint *in, uint stage, uint pass) {
    uint id = get_global_id(0);
    uint gap = 1 << (stage - pass);
    uint left = id % gap + id / gap * 2 * gap, right = left + gap;
    uint a = in[left], b = in[right];
    uint lesser = a < b ? a : b, greater = a < b ? b : a;
    if ((id >> stage) % 2 == 0) {
        out[left] = lesser;
        out[right] = greater;
    } else {
        out[left] = greater;
        out[right] = lesser;
    }
}
