// Pressure and drag on the particles of a fluid, from a list of neighbours.
typedef struct {
    float4 position; // w is the pressure
    float4 velocity; // w is the mass
} Particle;

kernel void sph_force(global float4 *force, global const Particle *particles, global const int *neighbours,
                      int count, int n, float radius) {
    int i = get_global_id(0);
    if (i >= n) return;
    Particle me = particles[i];
    float3 sum = 0.0f;
    for (int k = 0; k < count; k++) {
        int j = neighbours[k * n + i];
        Particle other = particles[j];
        float3 gap = me.position.xyz - other.position.xyz;
        float squared = dot(gap, gap);
        if (j != i && squared < radius * radius) {
            float r = sqrt(squared), overlap = radius - r;
            float push = 0.5f * (me.position.w + other.position.w) * overlap * overlap / r;
            float3 drag = 0.1f * overlap * (other.velocity.xyz - me.velocity.xyz);
            sum += other.velocity.w * (push * gap + drag);
        }
    }
    force[i] = (float4)(sum, 0.0f);
}
