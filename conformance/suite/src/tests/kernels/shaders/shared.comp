#version 450
#extension GL_EXT_null_initializer : require
layout(local_size_x = 12) in;
layout(binding = 0) buffer Results { uint total; int least; uint results[]; };
layout(binding = 1) readonly buffer Values { uint values[]; };

shared uint tile[12];
shared uint bins[30] = {};

void main() {
    uint i = gl_GlobalInvocationID.x, own = gl_LocalInvocationID.x;
    uint value = i < values.length() ? values[i] : 0;
    tile[own] = value;
    atomicAdd(bins[value % 3 * 14], 1);
    memoryBarrierShared();
    barrier();
    if (i < values.length()) results[i] = tile[11 - own] + 1000 * bins[own % 3 * 14];
    atomicAdd(total, value);
    atomicMin(least, -int(value));
}
