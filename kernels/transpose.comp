#version 450
// Moves tiles through shared memory.
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer To { float to[]; };
layout(binding = 1) readonly buffer From { float from[]; };
layout(push_constant) uniform Constants { uint n; };
shared float tile[16][17];

void main() {
    uvec2 own = gl_LocalInvocationID.xy, corner = gl_WorkGroupID.xy * 16;
    tile[own.y][own.x] = from[(corner.y + own.y) * n + corner.x + own.x];
    barrier();
    to[(corner.x + own.y) * n + corner.y + own.x] = tile[own.x][own.y];
}
