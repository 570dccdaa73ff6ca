#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer Results { double results[]; };
layout(binding = 1) readonly buffer Inputs { double x; };

void main() {
    uvec2 words = unpackDouble2x32(x);
    results[0] = packDouble2x32(words + uvec2(1, 1 << 20));
    results[1] = determinant(dmat2(x, 1, 2, 4));
}
