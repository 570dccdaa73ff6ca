// Two operations a round on each four bytes.
kernel void churn(global float *x, int rounds) {
    float v = x[get_global_id(0)];
    for (int i = 0; i < rounds; i++) v = v * 0.5f + 1.0f;
    x[get_global_id(0)] = v;
}
