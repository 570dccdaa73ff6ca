// Each work-item works on 16 numbers of `in`.

kernel void components(global int *out, global const int16 *in) {
    int16 v = in[get_global_id(0)];
    out += 24 * get_global_id(0);
    int4 a = v.lo.even, b = v.sfdb9;
    vstore4(a < b, 0, out);
    vstore4(a < b ? a * b : a >> b, 1, out);
    vstore4(shuffle2(a, b, as_uint4(v.s4567)), 2, out);
    a.wx = b.yz;
    vstore4(a, 3, out);
    vstore4(convert_int4(as_char4(v.s1)), 4, out);
    int2 joined = upsample(convert_short2(v.s23), convert_ushort2(v.s45));
    vstore4((int4)(any(b), all(b), joined), 5, out);
}

// The last work-item's vectors end where the buffers do.
kernel void threes(global short *out, global const short *in, global const short3 *padded) {
    size_t i = get_global_id(0);
    vstore3(vload3(i, in + 1).zxy + padded[i], i, out);
}

kernel void halves(global half *out, global const float *in, global const half *stored) {
    size_t i = get_global_id(0);
    out += 8 * i;
    vstore_half(in[i], 0, out);
    vstore_half_rtz(in[i], 1, out);
    vstore_half_rtp(in[i], 2, out);
    vstore_half_rtn(in[i], 3, out);
    vstorea_half3(vloada_half3(i, stored).zyx, 1, out);
}

kernel void geometry(global float *out, global const float *in) {
    size_t i = get_global_id(0);
    float3 u = vload3(2 * i, in), v = vload3(2 * i + 1, in);
    vstore3(cross(u, v), 3 * i, out);
    vstore3(normalize(u), 3 * i + 1, out);
    vstore3((float3)(dot(u, v), length(u), distance(u, v)), 3 * i + 2, out);
}
