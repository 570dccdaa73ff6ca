#version 450
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0, rgba8) uniform readonly image2D source;
layout(binding = 1, rgba32f) uniform writeonly image2DArray layers;
layout(binding = 2, r32ui) uniform uimage2D sums;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = imageSize(source);
    vec4 color = imageLoad(source, size - 1 - at);
    imageStore(layers, ivec3(at, imageSize(layers).z - 1), round(255 * color.wzyx));
    imageAtomicAdd(sums, ivec2(at.x % 2, 0), uint(round(255 * color.x)));
    imageAtomicMax(sums, ivec2(0, 1), uint(at.x * at.y));
}
