// Each work-group sorts 512 keys in local memory.
#define KEYS 512

static inline void order(local uint *a, local uint *b, bool ascending) {
    if ((*a > *b) == ascending) {
        uint t = *a;
        *a = *b;
        *b = t;
    }
}

kernel void bitonic_local(global uint *out, global const uint *in) {
    local uint keys[KEYS];
    uint l = get_local_id(0), base = get_group_id(0) * KEYS;
    keys[l] = in[base + l];
    keys[l + KEYS / 2] = in[base + l + KEYS / 2];
    for (uint size = 2; size <= KEYS; size <<= 1) {
        bool ascending = (l & (size / 2)) == 0;
        for (uint stride = size / 2; stride > 0; stride >>= 1) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint at = 2 * l - (l & (stride - 1));
            order(&keys[at], &keys[at + stride], ascending);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[base + l] = keys[l];
    out[base + l + KEYS / 2] = keys[l + KEYS / 2];
}
