#version 450
// `pow`, `exp` and `log` on each pixel.
layout(local_size_x = 64) in;
layout(binding = 0) writeonly buffer To { vec4 to[]; };
layout(binding = 1) readonly buffer From { vec4 from[]; };
layout(push_constant) uniform Constants { float exposure; float gamma; };

void main() {
    vec4 pixel = from[gl_GlobalInvocationID.x];
    float light = dot(pixel.rgb, vec3(0.2126, 0.7152, 0.0722)) + 0.01;
    vec3 mapped = 1 - exp(-exposure * (pixel.rgb + 0.01) * log(1 + light) / light);
    to[gl_GlobalInvocationID.x] = vec4(pow(mapped, vec3(1 / gamma)), pixel.a);
}
