#version 460
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_demote_to_helper_invocation : require
layout(location = 0) in vec2 uv;
layout(location = 1) flat in int material;
layout(location = 0) out vec4 color;
layout(set = 0, binding = 0) uniform sampler2D textures[];
layout(set = 0, binding = 1) uniform Lights { vec4 position[4]; int count; } lights;
layout(push_constant) uniform Push { float cutoff; } push;

float falloff(vec3 to_light) { return 1.0 / max(dot(to_light, to_light), 0.01); }

void main() {
    vec4 base = textureLodOffset(textures[nonuniformEXT(material)], uv, 1.0, ivec2(1, -1));
    if (base.a < push.cutoff) discard;
    if (base.a < 0.5 && dFdxFine(uv.x) > 0.0) demote;
    float total = 0.0;
    for (int i = 0; i < lights.count; i++) {
        if (lights.position[i].w == 0.0) continue;
        total += falloff(lights.position[i].xyz - gl_FragCoord.xyz);
    }
    switch (material) {
        case 0: total *= 2.0;
        case 1: total += interpolateAtCentroid(uv).x; break;
        default: total = 1.0;
    }
    color = base * total;
    gl_FragDepth = total;
}
