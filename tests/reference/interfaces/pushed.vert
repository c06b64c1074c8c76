#version 460
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
// Push constants that start at an offset, addresses, and narrow and wide numbers.
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Node { Node next; vec3 point; };
layout(push_constant) uniform Push { layout(offset = 32) mat4 transform; Node head; float16_t scale; } push;
layout(set = 1, binding = 2) readonly buffer Narrow { uint8_t a; f16vec3 b; int16_t c[3]; u8vec4 d; int64_t e; f16mat2x3 f; Node nodes[]; } narrow;

layout(location = 0) in vec3 position;
layout(location = 2) in mat2 turn;
layout(location = 5) in uvec4 ignored;
layout(location = 0) out Varyings { vec2 uv; float fog; } varyings;

void main() {
    gl_Position = push.transform * vec4(position + push.head[1].next.point + narrow.nodes[0].point, push.scale);
    varyings.uv = turn[0];
}
