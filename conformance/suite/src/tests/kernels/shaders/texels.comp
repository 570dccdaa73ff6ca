#version 450
layout(local_size_x = 8) in;
layout(binding = 0, r32f) uniform writeonly imageBuffer to;
layout(binding = 1) uniform samplerBuffer from;

void main() {
    int i = int(gl_GlobalInvocationID.x);
    imageStore(to, i, 2 * texelFetch(from, textureSize(from) - 1 - i));
}
