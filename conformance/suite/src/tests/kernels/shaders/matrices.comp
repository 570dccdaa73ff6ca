#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Results { mat4 results[][9]; };
layout(binding = 1) readonly buffer Inputs { mat4 inputs[][2]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    mat4 a = inputs[i][0], b = inputs[i][1];
    mat4 padded = mat4(0);
    results[i][0] = a * b;
    results[i][1] = mat4(mat3x2(a) * mat4x3(b));
    results[i][2] = mat4(transpose(mat2x3(a)) * 3.0);
    results[i][3] = mat4(outerProduct(a[0].xyz, b[1].xy));
    padded[0].xy = mat3x2(a) * b[0].xyz;
    padded[1].xyz = b[0].xy * mat3x2(a);
    results[i][4] = padded;
    results[i][5] = mat4(vec4(determinant(mat2(a)), determinant(mat3(a)), determinant(a), 0), padded[3], padded[3], padded[3]);
    results[i][6] = mat4(inverse(mat2(a)) * mat2(a));
    results[i][7] = mat4(inverse(mat3(a)) * mat3(a));
    results[i][8] = inverse(a) * a;
}
