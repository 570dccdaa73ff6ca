// A step of the wave equation, in double, to fourth order in space.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

constant double weights[3] = {-5.0 / 2.0, 4.0 / 3.0, -1.0 / 12.0};

kernel void wave3d(global double *next, global const double *now, global const double *before,
                   int nx, int ny, int nz, double courant) {
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int plane = nx * ny, at = z * plane + y * nx + x;
    if (x < 2 || x >= nx - 2 || y < 2 || y >= ny - 2 || z < 2 || z >= nz - 2) {
        next[at] = 0.0;
        return;
    }
    double laplacian = 3.0 * weights[0] * now[at];
    for (int r = 1; r <= 2; r++)
        laplacian += weights[r] * (now[at - r] + now[at + r] + now[at - r * nx] + now[at + r * nx]
                                   + now[at - r * plane] + now[at + r * plane]);
    next[at] = 2.0 * now[at] - before[at] + courant * courant * laplacian;
}
