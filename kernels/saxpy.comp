#version 450
// Streaming: bound by memory bandwidth.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Y { float y[]; };
layout(binding = 1) readonly buffer X { float x[]; };
layout(push_constant) uniform Constants { float a; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i < y.length()) y[i] = a * x[i] + y[i];
}
