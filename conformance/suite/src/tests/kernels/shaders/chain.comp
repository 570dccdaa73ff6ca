#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 1) in;

layout(buffer_reference) buffer Node;
layout(buffer_reference, buffer_reference_align = 8) buffer Node { Node next; uint value; };
layout(binding = 0) buffer Results { uint results[]; };
layout(binding = 1) buffer Start { Node start; };

void main() {
    Node node = start;
    for (uint turn = 0; turn < gl_GlobalInvocationID.x; turn++) node = node.next;
    results[gl_GlobalInvocationID.x] = node.value;
}
