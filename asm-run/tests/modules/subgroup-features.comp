#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_rotate : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_subgroup_extended_types_int64 : require
#extension GL_EXT_maximal_reconvergence : require
#extension GL_ARB_shader_clock : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer D { uint d[]; };
layout(push_constant) uniform P { uint8_t lane; };
void main() [[maximally_reconverges]] {
    uint i = gl_GlobalInvocationID.x;
    d[i] = uint(subgroupAdd(uint64_t(i))) + subgroupBroadcast(i, uint(lane)) + subgroupClusteredRotate(i, 1, 2) + clock2x32ARB().x;
}
