// A step of a chip's temperature, in double, from a local tile with a halo.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#define TILE 16

kernel void hotspot(global double *out, global const double *temp, global const double *power,
                    int cols, int rows, double step) {
    local double tile[TILE + 2][TILE + 2];
    int tx = get_local_id(0) + 1, ty = get_local_id(1) + 1;
    int x = get_global_id(0), y = get_global_id(1);
    int at = y * cols + x;
    bool inside = x < cols && y < rows;
    if (inside) {
        double here = temp[at];
        tile[ty][tx] = here;
        if (tx == 1) tile[ty][0] = x > 0 ? temp[at - 1] : here;
        if (ty == 1) tile[0][tx] = y > 0 ? temp[at - cols] : here;
        if (tx == TILE || x == cols - 1) tile[ty][tx + 1] = x < cols - 1 ? temp[at + 1] : here;
        if (ty == TILE || y == rows - 1) tile[ty + 1][tx] = y < rows - 1 ? temp[at + cols] : here;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (inside) {
        double t = tile[ty][tx];
        out[at] = t + step * (power[at]
                              + (tile[ty][tx - 1] + tile[ty][tx + 1] - 2.0 * t) * 0.1
                              + (tile[ty - 1][tx] + tile[ty + 1][tx] - 2.0 * t) * 0.15
                              + (300.0 - t) * 0.002);
    }
}
