// The strength of the edges in each channel of an RGBA image.
kernel void sobel(global uchar4 *out, global const uchar4 *in, int width, int height) {
    int x = get_global_id(0), y = get_global_id(1);
    int at = y * width + x;
    if (x >= 1 && x < width - 1 && y >= 1 && y < height - 1) {
        float4 nw = convert_float4(in[at - width - 1]);
        float4 n = convert_float4(in[at - width]);
        float4 ne = convert_float4(in[at - width + 1]);
        float4 w = convert_float4(in[at - 1]);
        float4 e = convert_float4(in[at + 1]);
        float4 sw = convert_float4(in[at + width - 1]);
        float4 s = convert_float4(in[at + width]);
        float4 se = convert_float4(in[at + width + 1]);
        float4 gx = ne + 2.0f * e + se - nw - 2.0f * w - sw;
        float4 gy = sw + 2.0f * s + se - nw - 2.0f * n - ne;
        out[at] = convert_uchar4_sat(0.5f * sqrt(gx * gx + gy * gy));
    }
}
