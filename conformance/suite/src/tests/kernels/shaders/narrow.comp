#version 450
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 8) in;

struct Block { float16_t scale; int8_t steps[3]; uint8_t result; uint16_t wide; };
layout(binding = 0) buffer Blocks { Block blocks[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    int step = int(blocks[i].steps[i % 3]);
    blocks[i].result = uint8_t(uint(blocks[i].wide) >> 8);
    blocks[i].scale = float16_t(float(blocks[i].scale) * step);
}
