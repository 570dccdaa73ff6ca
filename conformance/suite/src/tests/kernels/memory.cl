typedef struct { uchar tag; uint3 triple; ushort pair[2]; ulong last; } padded;
typedef struct __attribute__((packed)) { uchar tag; uint number; ushort last; } tight;

kernel void layouts(global uint *out, global const padded *wide, global const tight *narrow) {
    size_t i = get_global_id(0);
    padded p = wide[i];
    tight t = narrow[i];
    union { ulong whole; uint halves[2]; } u = { p.last };
    vstore4((uint4)(p.tag, p.triple.z, p.pair[i % 2], u.halves[1]), 2 * i, out);
    vstore4((uint4)(t.tag, t.number, t.last, sizeof p + 256 * sizeof t), 2 * i + 1, out);
}

constant uint squares[8] = { 0, 1, 4, 9, 16, 25, 36, 49 };
constant uint *constant ends[2] = { squares, squares + 4 };

kernel void arrays(global uint *out, constant uint *in) {
    uint x = in[get_global_id(0)], counts[16] = { 0 };
    for (int i = 0; i < 32; i += 4) counts[x >> i & 15] += squares[i / 4] + 1;
    out[get_global_id(0)] = counts[x & 15] + 1000 * counts[3] + 1000000 * ends[x % 2][x % 3];
}

static uint bump(uint *p) {
    *p += 5;
    return (to_global(p) != NULL) + 2 * (to_local(p) != NULL) + 4 * (to_private(p) != NULL);
}

kernel void spaces(global uint *out) {
    size_t i = get_global_id(0), l = get_local_id(0);
    local uint shared[64];
    uint own = 20;
    shared[l] = 10;
    uint *choices[3] = { out + 2 * i, shared + l, &own };
    uint space = bump(choices[i % 3]);
    out[2 * i + 1] = space + 10 * shared[l] + 1000 * own;
}

// The indices are a row only until they wrap.
kernel void wrapping(global uint *out, global const uint *in, uint start) {
    uint i = get_global_id(0);
    uchar small = i + start;
    out[i] = in[small] + (in + 128)[(char)small] + in[i + start + 0xFFFFFF00u >> 24];
}

kernel void copies(global uint *out, global const uint *in) {
    local uint stage[50];
    size_t group = get_group_id(0);
    event_t event = async_work_group_strided_copy(stage, in + group, 50, 3, 0);
    wait_group_events(1, &event);
    for (size_t i = get_local_id(0); i < 50; i += get_local_size(0)) stage[i] += i;
    barrier(CLK_LOCAL_MEM_FENCE);
    event = async_work_group_copy(out + 50 * group, stage, 50, 0);
    wait_group_events(1, &event);
}
