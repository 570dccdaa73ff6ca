// A Julia set in colour, one pixel a work-item. The constant `c` chooses the set.
kernel void julia(global uchar4 *pixels, float2 c) {
    int x = get_global_id(0), y = get_global_id(1);
    int width = get_global_size(0), height = get_global_size(1);
    float2 z = (float2)(2 * x - width, height - 2 * y) * (1.6f / width);
    int steps = 0;
    for (; steps < 500 && dot(z, z) < 256.0f; steps++)
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;

    // How far the last step overshot gives a fraction of a step, so that the colours have no bands.
    float depth = sqrt(fmax(steps + 2.0f - log2(log2(fmax(dot(z, z), 2.0f))), 0.0f));
    float3 colour = (0.5f + 0.5f * cos(0.35f * depth + (float3)(2.7f, 3.3f, 4.0f))) * tanh(0.2f * depth);
    pixels[y * width + x] = (uchar4)(convert_uchar3_sat_rte(255.0f * colour), 255);
}
