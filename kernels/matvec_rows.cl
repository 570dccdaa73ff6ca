// y += A x, with a row for each work-item, summed in global memory.
kernel void matvec_rows(global float *y, global float *a, global float *x, int n) {
    int i = get_global_id(0);
    if (i < n) {
        for (int j = 0; j < n; j++)
            y[i] += a[i * n + j] * x[j];
    }
}
