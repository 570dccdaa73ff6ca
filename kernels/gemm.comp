#version 450
// A product of matrices, by tiles in shared memory.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer C { float c[]; };
layout(binding = 1) readonly buffer A { float a[]; };
layout(binding = 2) readonly buffer B { float b[]; };
layout(push_constant) uniform Constants { uint n; };
shared float left[16][16], right[16][16];

void main() {
    uvec2 own = gl_LocalInvocationID.xy, at = gl_GlobalInvocationID.xy;
    float sum = 0;
    for (uint start = 0; start < n; start += 16) {
        left[own.y][own.x] = a[at.y * n + start + own.x];
        right[own.y][own.x] = b[(start + own.y) * n + at.x];
        barrier();
        for (uint k = 0; k < 16; k++) sum += left[own.y][k] * right[k][own.x];
        barrier();
    }
    c[at.y * n + at.x] = sum;
}
