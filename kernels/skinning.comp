#version 450
// Each vertex is moved by two matrices of its own choice.
layout(local_size_x = 64) in;
struct Vertex { vec3 position; float weight; vec3 normal; float joints; };
layout(binding = 0) writeonly buffer To { Vertex to[]; };
layout(binding = 1) readonly buffer From { Vertex from[]; };
layout(binding = 2) readonly buffer Joints { mat4 joints[64]; };

void main() {
    Vertex vertex = from[gl_GlobalInvocationID.x];
    uint both = uint(vertex.joints * 4096);
    mat4 blend = joints[both & 63] * vertex.weight + joints[both >> 6] * (1 - vertex.weight);
    vertex.position = (blend * vec4(vertex.position, 1)).xyz;
    vertex.normal = normalize(mat3(blend) * vertex.normal);
    to[gl_GlobalInvocationID.x] = vertex;
}
