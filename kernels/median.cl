// A 3x3 median of a grey image, by half a sort of a private array.
kernel void median(global uchar *out, global const uchar *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height) return;
    uchar window[9];
    int count = 0;
    for (int dy = -1; dy <= 1; dy++)
        for (int dx = -1; dx <= 1; dx++)
            window[count++] = in[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
    for (int i = 0; i < 5; i++)
        for (int j = i + 1; j < 9; j++) {
            uchar low = min(window[i], window[j]);
            window[j] = max(window[i], window[j]);
            window[i] = low;
        }
    out[y * width + x] = window[4];
}
