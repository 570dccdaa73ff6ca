#version 450
// Atomics on shared memory, and then on a buffer.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Counts { uint counts[256]; };
layout(binding = 1) readonly buffer Words { uint words[]; };
shared uint own[256];

void main() {
    own[gl_LocalInvocationID.x] = 0;
    barrier();
    for (uint i = gl_GlobalInvocationID.x; i < words.length(); i += gl_NumWorkGroups.x * 256)
        atomicAdd(own[words[i] >> 24], 1);
    barrier();
    atomicAdd(counts[gl_LocalInvocationID.x], own[gl_LocalInvocationID.x]);
}
