#version 460
#extension GL_EXT_nonuniform_qualifier : require
// Every kind of descriptor that a fragment shader can have, alone and in arrays.
layout(set = 0, binding = 0) uniform sampler plain;
layout(set = 0, binding = 1) uniform samplerShadow comparing[2];
layout(set = 0, binding = 2) uniform sampler2D combined;
layout(set = 0, binding = 3) uniform samplerCubeArray cubes[3];
layout(set = 0, binding = 4) uniform texture2D separate;
layout(set = 0, binding = 5) uniform utexture2DMS samples;
layout(set = 1, binding = 0, rgba8) uniform readonly image2D stored;
layout(set = 1, binding = 1) uniform writeonly image3D volumes[4];
layout(set = 1, binding = 2) uniform samplerBuffer combined_texels;
layout(set = 1, binding = 3) uniform itextureBuffer texels;
layout(set = 1, binding = 4, r32f) uniform imageBuffer stored_texels;
layout(set = 2, binding = 0, input_attachment_index = 1) uniform subpassInput albedo;
layout(set = 2, binding = 1, input_attachment_index = 2) uniform subpassInputMS depths;
layout(set = 2, binding = 2) uniform Material { vec4 tint; float roughness; } materials[5];
layout(set = 2, binding = 3) readonly buffer Mesh { uint count; vec3 points[]; } meshes[2];
layout(set = 3, binding = 0) uniform texture2D all_textures[];
layout(set = 4, binding = 0) readonly buffer Any { uint words[]; } all_buffers[];
layout(set = 5, binding = 0) uniform sampler2D one[1];

layout(location = 0) in vec2 uv;
layout(location = 1) flat in int index;
layout(location = 1, component = 2) flat in int other;
layout(location = 0) out vec4 color;

void main() {
    color = texture(sampler2D(separate, plain), uv) + texture(combined, uv) + texture(cubes[index], uv.xyxy);
    color += texture(sampler2DShadow(separate, comparing[1]), uv.xyx) + texelFetch(usampler2DMS(samples, plain), ivec2(0), 1);
    color += imageLoad(stored, ivec2(0)) + texelFetch(combined_texels, 0) + texelFetch(texels, 0) + imageLoad(stored_texels, 0);
    color += subpassLoad(albedo) + subpassLoad(depths, 0) + materials[index].tint + meshes[1].points[0].x + texture(one[0], uv);
    color += texture(sampler2D(all_textures[nonuniformEXT(index)], plain), uv) + all_buffers[nonuniformEXT(other)].words[0];
    imageStore(volumes[3], ivec3(0), color);
}
