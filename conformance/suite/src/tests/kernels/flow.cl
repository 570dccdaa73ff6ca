// Work-items that run side by side take different paths.

static uint classify(uint x, uint *calls) {
    ++*calls;
    switch (x % 7) {
    case 0: return 100;
    case 1: x += 5;
    case 2: x *= 3; break;
    case 5: return x / 2;
    default: x ^= 9;
    }
    return x + 1;
}

kernel void branches(global uint *out, global const uint *in) {
    uint x = in[get_global_id(0)], sum = 0, calls = 0, i;
    if (x % 11 == 0) return;
    for (i = 0; i < x % 9; i++) {
        if ((x >> i & 3) == 0) continue;
        for (uint j = i; j < 6; j++) {
            sum += classify(x + j, &calls);
            if (sum % 13 == 0) goto done;
            if (sum % 5 == 0) break;
        }
    }
done:
    out[get_global_id(0)] = sum + 1000000 * i + 10000000 * calls;
}

kernel void two_entries(global uint *out, global const uint *in) {
    uint x = in[get_global_id(0)], turns = x % 5;
    if (x & 8) goto second;
first:
    x = 3 * x + 1;
second:
    x ^= x >> 3;
    if (turns--) goto first;
    out[get_global_id(0)] = x;
}

// `absent` is null, and no input reaches 1000.
kernel void untaken(global uint *out, global const uint *in, global uint *absent) {
    size_t i = get_global_id(0);
    uint x = in[i];
    if (x >= 1000) {
        out[0] = *absent;
        atomic_inc(absent);
    }
    if (x % 3 != 0) out[i] = 60 / (x % 3) + in[x % 3 != 0 ? i : (size_t)1 << 40];
    if (x < get_global_size(0) && in[x] % 2 == 0) out[i] += 1000;
}

kernel void print(global uint *out) {
    int i = get_global_id(0);
    if (i % 2 == 0)
        out[i] = 1 + printf("%d|%5.2f|%#x|%s|%v2hld|%%\n", i - 2, i / 4.0f, i + 10, "a", (int2)(i, 7));
}
