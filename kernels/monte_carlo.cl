// Counts random points within a circle, by xoroshiro128** seeded with SplitMix64.
typedef struct {
    ulong a, b;
} Generator;

ulong split_mix(ulong z) {
    z *= 0x9e3779b97f4a7c15UL;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9UL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebUL;
    return z ^ (z >> 31);
}

ulong draw(Generator *g) {
    ulong result = rotate(g->a * 5, 7UL) * 9, mixed = g->a ^ g->b;
    g->a = rotate(g->a, 24UL) ^ mixed ^ (mixed << 16);
    g->b = rotate(mixed, 37UL);
    return result;
}

kernel void monte_carlo(global uint *hits, uint seed, int samples) {
    ulong stream = ((ulong)seed << 32) + 2 * get_global_id(0);
    Generator g = {split_mix(stream), split_mix(stream + 1)};
    uint count = 0;
    for (int i = 0; i < samples; i++) {
        ulong x = draw(&g) >> 33;
        ulong y = draw(&g) >> 33;
        if (x * x + y * y < 1UL << 62) count++;
    }
    hits[get_global_id(0)] = count;
}
