#version 450
// A tree of sums, with a barrier at each level.
layout(local_size_x = 256) in;
layout(binding = 0) writeonly buffer Sums { float sums[]; };
layout(binding = 1) readonly buffer X { float x[]; };
shared float partial[256];

void main() {
    uint own = gl_LocalInvocationID.x;
    partial[own] = x[gl_GlobalInvocationID.x];
    for (uint step = 128; step > 0; step >>= 1) {
        barrier();
        if (own < step) partial[own] += partial[own + step];
    }
    if (own == 0) sums[gl_WorkGroupID.x] = partial[0];
}
