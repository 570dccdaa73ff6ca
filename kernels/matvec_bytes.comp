#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// A matrix of packed bytes times a vector. A group takes a row.
layout(local_size_x = 32) in;
layout(binding = 0) writeonly buffer Y { float y[]; };
layout(binding = 1) readonly buffer Weights { uint weights[]; };
layout(binding = 2) readonly buffer X { vec4 x[]; };
shared float totals[32];

void main() {
    uint row = gl_WorkGroupID.x, words = x.length();
    float sum = 0;
    for (uint k = gl_LocalInvocationID.x; k < words; k += 32)
        sum += dot(unpackUnorm4x8(weights[row * words + k]), x[k]);
    sum = subgroupAdd(sum);
    if (subgroupElect()) totals[gl_SubgroupID] = sum;
    barrier();
    if (gl_LocalInvocationID.x == 0) {
        sum = 0;
        for (uint part = 0; part < gl_NumSubgroups; part++) sum += totals[part];
        y[row] = sum;
    }
}
