#version 450
// Light that is gathered along a ray through a field of distances, with calls and `sin`.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) writeonly buffer Light { float light[]; };
layout(push_constant) uniform Constants { uint n; };

float scene(vec3 p) {
    float ball = length(mod(p, 2.0) - 1) - 0.4, ground = p.y + 1.5 + 0.2 * sin(2 * p.x);
    float blend = clamp(0.5 + (ground - ball), 0, 1);
    return mix(ground, ball, blend) - 0.5 * blend * (1 - blend);
}

void main() {
    uvec2 at = gl_GlobalInvocationID.xy;
    vec3 direction = normalize(vec3(vec2(at) / n - 0.5, 1));
    float glow = 0;
    for (int step = 0; step < 48; step++)
        glow += smoothstep(0.0, 0.5, 0.5 - scene(direction * (0.125 * step)));
    light[at.y * n + at.x] = glow;
}
