#version 450
// Three passes over a row, with two reductions between. A group takes a row.
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(push_constant) uniform Constants { uint n; };
shared float partial[64];

float combine(float value, bool adds) {
    uint own = gl_LocalInvocationID.x;
    barrier();
    partial[own] = value;
    for (uint step = 32; step > 0; step >>= 1) {
        barrier();
        if (own < step) partial[own] = adds ? partial[own] + partial[own + step] : max(partial[own], partial[own + step]);
    }
    barrier();
    return partial[0];
}

void main() {
    uint start = gl_WorkGroupID.x * n, own = gl_LocalInvocationID.x;
    float most = -1e30, sum = 0;
    for (uint k = own; k < n; k += 64) most = max(most, x[start + k]);
    most = combine(most, false);
    for (uint k = own; k < n; k += 64) sum += exp(x[start + k] - most);
    sum = combine(sum, true);
    for (uint k = own; k < n; k += 64) y[start + k] = exp(x[start + k] - most) / sum;
}
