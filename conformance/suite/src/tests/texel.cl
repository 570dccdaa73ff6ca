kernel void texel(global uint *out, read_only image2d_t image, sampler_t sampler) {
    *out = read_imageui(image, sampler, (int2)(1, 0)).x;
}
