#version 450
#extension GL_EXT_scalar_block_layout : require
layout(local_size_x = 4) in;

struct Spaced { float x; vec3 v; };
layout(binding = 0, std430) buffer Results { float picked[4][8]; Spaced copies[20]; layout(row_major) mat2x3 turned; };
layout(binding = 1, std140) uniform Wide { float row[4]; layout(row_major) mat3x2 across; mat2 down; Spaced spaced[20]; };
layout(binding = 2, scalar) readonly buffer Tight { float head; vec3 points[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    mat3x2 whole = across;
    vec2 column = across[i % 3];
    picked[i] = float[8](row[i], across[i % 3][i % 2], whole[2][1], column.y, down[i / 2][i % 2],
                         spaced[i].v.z, points[i].y, points.length());
    if (i == 0) {
        copies = spaced;
        turned = mat2x3(1, 2, 3, 4, 5, 6);
    }
}
