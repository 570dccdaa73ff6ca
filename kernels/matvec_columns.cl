// y = x A, with a column for each work-item, summed in global memory.
kernel void matvec_columns(global float *y, global float *a, global float *x, int n) {
    int j = get_global_id(0);
    if (j < n) {
        y[j] = 0.0f;
        for (int i = 0; i < n; i++)
            y[j] += x[i] * a[i * n + j];
    }
}
