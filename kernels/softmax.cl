// A row for each work-group, with two reductions by collectives.
kernel void softmax(global float *out, global const float *in, int cols) {
    int l = get_local_id(0), size = get_local_size(0);
    in += get_group_id(0) * cols;
    out += get_group_id(0) * cols;
    float top = -INFINITY;
    for (int c = l; c < cols; c += size)
        top = fmax(top, in[c]);
    top = work_group_reduce_max(top);
    float sum = 0.0f;
    for (int c = l; c < cols; c += size) {
        float e = exp(in[c] - top);
        out[c] = e;
        sum += e;
    }
    float scale = 1.0f / work_group_reduce_add(sum);
    for (int c = l; c < cols; c += size)
        out[c] *= scale;
}
