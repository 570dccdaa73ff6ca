// Adds a batch of an MRI scan's samples to each voxel: a sine and a cosine for each pair.
typedef struct {
    float kx, ky, kz, magnitude;
} Sample;

kernel void mri_q(global float *real, global float *imaginary, global const float *x, global const float *y,
                  global const float *z, constant Sample *samples, int count, int n) {
    int i = get_global_id(0);
    if (i >= n) return;
    float px = x[i], py = y[i], pz = z[i], re = real[i], im = imaginary[i];
    for (int k = 0; k < count; k++) {
        float phase = 2.0f * M_PI_F * (samples[k].kx * px + samples[k].ky * py + samples[k].kz * pz);
        re += samples[k].magnitude * cos(phase);
        im += samples[k].magnitude * sin(phase);
    }
    real[i] = re;
    imaginary[i] = im;
}
