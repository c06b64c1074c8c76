#version 450
layout(location = 0) in vec3 position;
layout(location = 1) in mat4 model;
layout(location = 0) out Varyings { vec3 world; flat int instance; } varyings;

void main() {
    gl_Position = inverse(model) * vec4(position, 1.0);
    varyings.world = position;
    varyings.instance = gl_InstanceIndex;
}
