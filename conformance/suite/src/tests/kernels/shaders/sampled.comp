#version 450
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0) buffer Results { vec4 results[][4]; };
layout(binding = 1) uniform sampler2D combined;
layout(binding = 2) uniform texture2D apart[2];
layout(binding = 3) uniform sampler linear;

vec4 gather(sampler2D picture, vec2 at) { return textureGather(picture, at, 1); }

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy), size = textureSize(combined, 0);
    vec2 centre = (at + 0.5) / size, corner = (at + 1.0) / size;
    results[at.y * size.x + at.x] = vec4[4](
        vec4(texture(combined, centre).x, textureLodOffset(combined, centre, 0, ivec2(2, -1)).x,
             textureProjLod(combined, vec3(2 * centre, 2), 0).x, textureQueryLevels(combined)),
        vec4(texelFetchOffset(combined, at / 2, 0, ivec2(1, 2)).xy,
             textureLod(sampler2D(apart[1], linear), corner, 0).x,
             texelFetch(sampler2D(apart[0], linear), at, 0).x),
        gather(combined, corner),
        textureGatherOffset(combined, corner, ivec2(-1, 1)));
}
