#version 450
#extension GL_EXT_buffer_reference2 : require
layout(local_size_x = 8) in;

layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint words[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Word { uint word; };
layout(push_constant) uniform Constants { Words to; uint step; Word from; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    to.words[i] = (from + i * step).word;
}
