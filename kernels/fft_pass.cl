// A radix-4 pass of Stockham's FFT, which joins transforms of length `span`, a power of two.
float2 twiddle(float2 a, float angle) {
    float c, s = sincos(angle, &c);
    return (float2)(a.x * c - a.y * s, a.x * s + a.y * c);
}

kernel void fft_pass(global float2 *out, global const float2 *in, int span) {
    int i = get_global_id(0), quarter = get_global_size(0);
    int k = i & (span - 1);
    float angle = -M_PI_F * k / (2 * span);
    float2 a = in[i];
    float2 b = twiddle(in[i + quarter], angle);
    float2 c = twiddle(in[i + 2 * quarter], 2.0f * angle);
    float2 d = twiddle(in[i + 3 * quarter], 3.0f * angle);
    float2 turned = (b - d).yx * (float2)(1.0f, -1.0f);
    out += ((i - k) << 2) + k;
    out[0] = (a + c) + (b + d);
    out[span] = (a - c) + turned;
    out[2 * span] = (a + c) - (b + d);
    out[3 * span] = (a - c) - turned;
}
