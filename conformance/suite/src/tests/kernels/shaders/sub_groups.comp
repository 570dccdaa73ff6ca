#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_quad : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 128) in;
layout(binding = 0) buffer Results { uint results[][10]; };
layout(binding = 1) readonly buffer Values { uint values[]; };

void main() {
    uint i = gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID, x = values[i];
    bool has_quads = gl_SubgroupSize >= 4;
    results[i] = uint[10](
        gl_SubgroupSize,
        gl_NumSubgroups,
        subgroupAdd(x),
        subgroupExclusiveMax(x),
        subgroupBroadcastFirst(x),
        subgroupShuffle(x, gl_SubgroupSize - 1 - gl_SubgroupInvocationID),
        subgroupBallotBitCount(subgroupBallot(x % 2 == 1)),
        uint(subgroupAny(x > 900)) + 2 * uint(subgroupElect()),
        has_quads ? subgroupQuadSwapVertical(x) : 0,
        has_quads ? subgroupQuadBroadcast(x, 3) : 0);
}
