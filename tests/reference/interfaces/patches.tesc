#version 460
layout(vertices = 3) out;
layout(set = 0, binding = 1) uniform Levels { float inner; float outer[3]; };
layout(push_constant) uniform Push { vec3 eye; } push;
layout(location = 0) in vec3 normals[];
layout(location = 0) patch out vec3 centre;

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    gl_TessLevelInner[0] = inner;
    centre = normals[0] + push.eye;
}
