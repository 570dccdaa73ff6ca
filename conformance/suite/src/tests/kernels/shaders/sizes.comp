#version 450
layout(local_size_x = 2, local_size_x_id = 0, local_size_y = 3) in;
layout(constant_id = 1) const uint LENGTH = 2;
layout(constant_id = 2) const bool DOUBLES = false;
layout(binding = 0) buffer Results { uvec4 results[]; };

void main() {
    uint steps[2 * LENGTH];
    for (uint k = 0; k < steps.length(); k++) steps[k] = DOUBLES ? 2 * k : k;
    uvec3 size = gl_NumWorkGroups * gl_WorkGroupSize;
    results[gl_GlobalInvocationID.y * size.x + gl_GlobalInvocationID.x] = uvec4(
        100 * gl_WorkGroupID.y + gl_WorkGroupID.x + 10000 * gl_NumWorkGroups.y,
        100 * gl_LocalInvocationID.y + gl_LocalInvocationID.x,
        gl_LocalInvocationIndex,
        steps[steps.length() - 1 - gl_LocalInvocationID.y]);
}
