// The cheapest way down some rows of a grid. Groups overlap, as each row spoils a cell at either end.
kernel void pathfinder(global int *out, global const int *start, global const int *wall, int cols, int rows,
                       local int *previous, local int *current) {
    int l = get_local_id(0), size = get_local_size(0);
    int x = (int)get_group_id(0) * (size - 2 * rows) - rows + l;
    bool valid = x >= 0 && x < cols;
    int west = x > 0 ? l - 1 : l, east = x < cols - 1 ? l + 1 : l;
    if (valid) previous[l] = start[x];
    barrier(CLK_LOCAL_MEM_FENCE);
    bool computed = false;
    for (int row = 0; row < rows; row++) {
        computed = valid && l > row && l < size - row - 1;
        if (computed)
            current[l] = min(min(previous[west], previous[east]), previous[l]) + wall[row * cols + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (row == rows - 1) break;
        if (computed) previous[l] = current[l];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (computed) out[x] = current[l];
}
