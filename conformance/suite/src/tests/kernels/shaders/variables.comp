#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Results { uint results[]; };

const uint SQUARES[2][3] = {{1, 4, 9}, {16, 25, 36}};
uint calls = 100;
uint counts[3] = {1, 2, 3};

void count(uint which, inout uint sum) {
    calls++;
    sum += counts[which % 3]++;
}

void main() {
    uint i = gl_GlobalInvocationID.x, sum = 0;
    uint changed[3] = {7, 8, 9};
    for (uint k = 0; k <= i % 4; k++) count(i * k, sum);
    changed[i % 3] = 0;
    results[i] = calls + 1000 * sum + 100000 * SQUARES[i % 2][i % 3] + 10000000 * changed[i % 2];
}
