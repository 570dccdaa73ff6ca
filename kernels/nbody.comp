#version 450
// All pairs of bodies.
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Forces { vec4 forces[]; };
layout(binding = 1) readonly buffer Bodies { vec4 bodies[]; };

void main() {
    vec3 own = bodies[gl_GlobalInvocationID.x].xyz, force = vec3(0);
    for (uint k = 0; k < bodies.length(); k++) {
        vec3 apart = bodies[k].xyz - own;
        float nearness = inversesqrt(dot(apart, apart) + 0.01);
        force += apart * (bodies[k].w * nearness * nearness * nearness);
    }
    forces[gl_GlobalInvocationID.x] = vec4(force, 0);
}
