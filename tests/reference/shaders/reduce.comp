#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_debug_printf : require
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint STRIDE = 4;
layout(buffer_reference) buffer Node;
layout(buffer_reference, std430) buffer Node { Node next; uint value; };
layout(binding = 0) buffer Data { Node first; uint total; float16_t halves[8]; double wide; uint64_t big; } data;
shared uint partial[STRIDE * 2];

void main() {
    uint sum = 0;
    Node node = data.first;
    do { sum += node.value; node = node.next; } while (sum < 100);
    partial[gl_LocalInvocationIndex] = subgroupAdd(sum);
    barrier();
    atomicAdd(data.total, partial[0] + uint(data.halves[1]) + uint(data.wide) + uint(data.big >> 40));
    debugPrintfEXT("sum %u", sum);
}
