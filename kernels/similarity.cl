// The cosine between a query and each row, with a row for each sub-group, of whatever size.
#define ROWS_PER_GROUP 32

kernel void similarity(global float *out, global const float *rows, global const float *query, int dimensions, int n) {
    int first = get_group_id(0) * ROWS_PER_GROUP, end = min(first + ROWS_PER_GROUP, n);
    int lane = get_sub_group_local_id(), lanes = get_sub_group_size();
    for (int row = first + get_sub_group_id(); row < end; row += get_num_sub_groups()) {
        float product = 0.0f, row_norm = 0.0f, query_norm = 0.0f;
        for (int d = lane; d < dimensions; d += lanes) {
            float r = rows[row * dimensions + d], q = query[d];
            product += r * q;
            row_norm += r * r;
            query_norm += q * q;
        }
        product = sub_group_reduce_add(product);
        float norms = sub_group_reduce_add(row_norm) * sub_group_reduce_add(query_norm);
        if (lane == 0) out[row] = product * rsqrt(norms);
    }
}
