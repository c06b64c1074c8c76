struct Particle { float3 position; float mass; float2 spin; };
struct Push { float step; uint count; };

[[vk::binding(0, 0)]] cbuffer Frame { float4x4 view; float3 eye; float time; float2 jitter[2]; };
[[vk::binding(1, 0)]] StructuredBuffer<Particle> before;
[[vk::binding(2, 0)]] RWByteAddressBuffer raw;
[[vk::binding(0, 1)]] Texture2D<float4> field[2];
[[vk::binding(1, 1)]] SamplerState filter;
[[vk::binding(2, 1)]] RWTexture2D<float4> trail;
[[vk::binding(3, 1)]] Buffer<float4> table;
[[vk::push_constant]] ConstantBuffer<Push> push;

[numthreads(8, 8, 1)]
void main(uint3 id : SV_DispatchThreadID) {
    float4 force = field[1].SampleLevel(filter, before[id.x].spin, 0) + table[id.x];
    trail[id.xy] = mul(view, force) * time * push.step;
    raw.Store(0, push.count);
}
