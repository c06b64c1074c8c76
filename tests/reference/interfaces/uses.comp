#version 460
// Each buffer is used in one way only.
layout(local_size_x = 64) in;

layout(binding = 0) buffer ByAtomic { uint count; } by_atomic;
layout(binding = 1) readonly buffer InCallee { vec4 values[]; } in_callee;
layout(binding = 2) buffer ByLength { uint header; float items[]; } by_length;
layout(binding = 3) writeonly buffer Written { float result; };
layout(binding = 4) buffer Never { int nothing; } never;
layout(binding = 5) buffer InDeadFunction { int dead; } in_dead_function;
layout(binding = 6, r32ui) uniform uimage2D by_image_atomic;
layout(binding = 7) uniform sampler2D by_size;
layout(binding = 8) uniform sampler2D as_argument;
layout(binding = 9) uniform sampler2D never_sampled;
layout(push_constant) uniform NeverPushed { float gain; } never_pushed;
shared vec3 tile[64];
shared uint flag;

float leaf() { return in_callee.values[0].x; }
float middle(sampler2D picture) { return leaf() + textureLod(picture, vec2(0), 0).x; }
int dead_function() { return in_dead_function.dead; }

void main() {
    flag = atomicAdd(by_atomic.count, 1) + imageAtomicAdd(by_image_atomic, ivec2(0), 1);
    tile[0].x = leaf();
    result = middle(as_argument) + by_length.items.length() + textureSize(by_size, 0).x;
}
