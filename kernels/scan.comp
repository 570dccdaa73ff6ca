#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
// Prefix sums within each group, by sub-groups.
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer Sums { uint sums[]; };
layout(binding = 1) readonly buffer X { uint x[]; };
shared uint totals[64];

void main() {
    uint i = gl_WorkGroupID.x * 64 + gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID;
    uint sum = subgroupInclusiveAdd(x[i] & 0xff);
    if (gl_SubgroupInvocationID == gl_SubgroupSize - 1) totals[gl_SubgroupID] = sum;
    barrier();
    for (uint before = 0; before < gl_SubgroupID; before++) sum += totals[before];
    sums[i] = sum;
}
