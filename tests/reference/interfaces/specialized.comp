#version 460
// Lengths and the local size come from specialization constants.
layout(local_size_x = 16, local_size_x_id = 3, local_size_y = 2, local_size_z_id = 5) in;
layout(constant_id = 0) const int COUNT = 6;
layout(constant_id = 1) const float GAIN = 0.1;
layout(constant_id = 2) const bool IS_ON = true;
layout(constant_id = 7) const int BIAS = -3;

layout(binding = 0) buffer Data { float first; vec2 items[COUNT]; } data;
layout(binding = 1) uniform sampler2D pictures[COUNT];
shared float sums[COUNT * 2 + 1];

void main() {
    sums[0] = GAIN + BIAS + gl_WorkGroupSize.x;
    if (IS_ON) data.items[1] = textureLod(pictures[1], vec2(sums[0]), 0).xy;
}
