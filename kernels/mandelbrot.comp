#version 450
// A loop that each work-item leaves in its own time. `precise` gives every device the same counts.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Counts { uint counts[]; };
layout(push_constant) uniform Constants { uint n; float step; };

void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    precise vec2 c = vec2(at) * step - vec2(2, 1.5), z = vec2(0);
    uint count = 0;
    for (; count < 256; count++) {
        precise vec2 square = z * z;
        if (square.x + square.y > 4) break;
        z = vec2(square.x - square.y, 2 * z.x * z.y) + c;
    }
    counts[at.y * n + at.x] = count;
}
