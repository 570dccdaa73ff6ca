#version 450
layout(local_size_x = 16) in;
layout(binding = 0) buffer Results { uvec4 results[]; };
layout(binding = 1) readonly buffer Inputs { vec4 inputs[][3]; };

#define REAL(x) results[row++ * inputs.length() + i] = floatBitsToUint(vec4(x));
#define EXACT(x) results[row++ * inputs.length() + i] = uvec4(x);

void main() {
    uint i = gl_GlobalInvocationID.x, row = 0;
    // Each of these lies between -2 and 2, and each of `p` between 0 and 2.
    vec4 a = inputs[i][0], b = inputs[i][1], c = inputs[i][2], p = abs(a), whole;
    ivec4 n = ivec4(a * 4), m = ivec4(b * 1024), power;
    uint word = floatBitsToUint(a.x) ^ uint(m.x) * 40503u;
    REAL(round(a))
    REAL(roundEven(n * 0.5))
    REAL(trunc(a))
    REAL(floor(a))
    REAL(ceil(a))
    REAL(fract(a))
    REAL(sign(vec4(n)))
    REAL(radians(a))
    REAL(degrees(a))
    REAL(sin(a))
    REAL(cos(a))
    REAL(tan(a / 2))
    REAL(asin(a / 2))
    REAL(acos(a / 2))
    REAL(atan(a))
    REAL(atan(a, b))
    REAL(sinh(a))
    REAL(cosh(a))
    REAL(tanh(a))
    REAL(asinh(a))
    REAL(acosh(p + 1))
    REAL(atanh(a / 4))
    REAL(pow(p, b))
    REAL(exp(a))
    REAL(log(p))
    REAL(exp2(a))
    REAL(log2(p))
    REAL(sqrt(p))
    REAL(inversesqrt(p))
    REAL(mod(a, 0.75))
    REAL(modf(a, whole) + 8 * whole)
    REAL(frexp(a, power) + 8 * power)
    REAL(ldexp(b, n))
    REAL(min(a, b) + 8 * max(a, c))
    REAL(clamp(b, -p, p))
    REAL(mix(a, b, c))
    REAL(step(a, b))
    REAL(smoothstep(-p, p, b))
    REAL(fma(a, b, c))
    REAL(length(a))
    REAL(distance(a, b))
    REAL(normalize(a))
    REAL(vec4(cross(a.xyz, b.xyz), 0))
    REAL(faceforward(a, b, c))
    REAL(reflect(a, b))
    REAL(refract(normalize(a), normalize(b), 1.25))
    REAL(unpackSnorm4x8(word))
    REAL(unpackUnorm4x8(word))
    REAL(vec4(unpackSnorm2x16(word), unpackUnorm2x16(word)))
    REAL(unpackHalf2x16(packHalf2x16(a.xy)).yxxy)
    EXACT(packSnorm4x8(a))
    EXACT(packUnorm4x8(a))
    EXACT(packSnorm2x16(a.xy))
    EXACT(packUnorm2x16(a.xy))
    EXACT(packHalf2x16(a.xy))
    EXACT(abs(n) + 16 * sign(n))
    EXACT(min(n, m) + 3 * max(n, m))
    EXACT(min(uvec4(n), uvec4(m)) + 3 * max(uvec4(n), uvec4(m)))
    EXACT(clamp(n, -2, 3))
    EXACT(clamp(uvec4(n), 2u, 5u))
    EXACT(findLSB(n))
    EXACT(findMSB(n))
    EXACT(findMSB(uvec4(n)))
}
