// A 7-point stencil in which each work-item climbs a column of the grid.
#define AT(i, j, k) ((i) + nx * ((j) + ny * (k)))

kernel void stencil3d(global float *out, global const float *in, int nx, int ny, int nz, float c0, float c1) {
    int i = get_global_id(0), j = get_global_id(1);
    // One test of all four sides becomes a 4-bit integer in clang 15, which its translator refuses.
    if (i < 1 || i >= nx - 1) return;
    if (j < 1 || j >= ny - 1) return;
    float below = in[AT(i, j, 0)], here = in[AT(i, j, 1)];
    for (int k = 1; k < nz - 1; k++) {
        float above = in[AT(i, j, k + 1)];
        out[AT(i, j, k)] = c1 * (above + below + in[AT(i, j + 1, k)] + in[AT(i, j - 1, k)]
                                 + in[AT(i + 1, j, k)] + in[AT(i - 1, j, k)]) - c0 * here;
        below = here;
        here = above;
    }
}
