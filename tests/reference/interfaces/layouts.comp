#version 460
#extension GL_EXT_scalar_block_layout : require
// The same members under each set of layout rules.
layout(local_size_x = 8, local_size_y = 4, local_size_z = 2) in;

struct Inner { vec3 direction; float weights[3]; mat2 turn; };
struct Outer { uint id; Inner inner[2]; vec2 last; };
#define MEMBERS float a; vec3 b; float c; vec2 d[3]; mat3 e; layout(row_major) mat2x4 f; \
    layout(row_major) mat4x3 g[2]; Outer h; double i; bool j; int k[2][3]; uvec3 l;

layout(set = 0, binding = 0, std140) uniform Std140 { MEMBERS } std140s;
layout(set = 0, binding = 1, std430) buffer Std430 { MEMBERS } std430s;
layout(set = 1, binding = 0, scalar) buffer Scalar { MEMBERS } scalars;
layout(set = 1, binding = 4, std430, row_major) buffer Rows { mat3x2 a; layout(column_major) mat3x2 b; Inner c; Outer tail[]; } rows;
layout(set = 3, binding = 7) uniform Explicit { layout(offset = 16) float a; layout(offset = 64) vec2 b; };

void main() {
    std430s.a = std140s.a + scalars.a + rows.tail[1].last.x + a;
}
