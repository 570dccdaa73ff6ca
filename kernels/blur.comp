#version 450
// A 5 by 5 filter on packed pixels, with its weights in a table.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer To { vec4 to[]; };
layout(binding = 1) readonly buffer From { uint from[]; };
layout(push_constant) uniform Constants { ivec2 size; };
const float WEIGHTS[5] = {0.0625, 0.25, 0.375, 0.25, 0.0625};

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0);
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++) {
            ivec2 near = clamp(at + ivec2(x, y) - 2, ivec2(0), size - 1);
            sum += WEIGHTS[x] * WEIGHTS[y] * unpackUnorm4x8(from[near.y * size.x + near.x]);
        }
    to[at.y * size.x + at.x] = sum;
}
