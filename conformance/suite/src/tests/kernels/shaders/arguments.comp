#version 450
layout(local_size_x = 8) in;

layout(push_constant) uniform Constants { uint first; uvec3 triple; uint after; uint table[3]; };
layout(set = 1, binding = 0) uniform Settings { uint scale; } settings;
layout(set = 0, binding = 7) readonly buffer Pair { uint words[]; } pair[2];
layout(set = 0, binding = 3) readonly buffer Words { uint words[]; };
layout(set = 0, binding = 3) readonly buffer Couples { uvec2 couples[]; };
layout(set = 0, binding = 5) buffer Unused { float unused[64]; };
layout(set = 0, binding = 0) writeonly buffer Results { uint results[]; };

uint scaled(uint x) { return x * settings.scale; }

void main() {
    uint i = gl_GlobalInvocationID.x;
    results[4 * i] = scaled(words[i]) + first;
    results[4 * i + 1] = couples[i / 2].y;
    results[4 * i + 2] = pair[first & 1].words[i] + pair[0].words.length();
    results[4 * i + 3] = triple[i % 3] + 100 * after + 10000 * table[i % 3];
}
