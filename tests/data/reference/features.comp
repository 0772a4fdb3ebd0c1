#version 460
// A seed for the fuzz target, with some of each family of instructions:
//   glslc --target-env=vulkan1.1 features.comp -o features.spv
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 6) in;
struct Item { mat2 m; uvec2 v; };
layout(binding = 0) buffer Data { Item item; uint total; uint words[]; } data[2];
layout(binding = 1, r32ui) uniform uimage2D counts;
layout(binding = 2) uniform sampler2D colours;
layout(push_constant) uniform Push { uint n; };
layout(constant_id = 0) const uint SIZE = 3;
shared uint scratch[SIZE * 2];

uint pick(uint x, inout Item item)
{
    switch (x & 3) {
    case 0: item.v.x++;
    case 1: return item.v[x & 1];
    }
    return uint(abs(determinant(item.m)) > 1e9);
}

void main()
{
    uint id = gl_LocalInvocationIndex;
    Item item = data[0].item;
    scratch[id] = pick(id, item);
    barrier();
    uint x = subgroupInclusiveAdd(scratch[5 - id]) + subgroupShuffleXor(id, 1);
    for (uint i = 0; i < (n & 3) && i < id; i++)
        x += subgroupBallotBitCount(subgroupBallot(subgroupAllEqual(i)));
    data[1].words[id] = x + atomicAdd(data[1].total, data[0].words.length());
    imageAtomicMax(counts, ivec2(0), imageSize(counts).x);
    data[0].words[id] = floatBitsToUint(textureLod(colours, vec2(0.5), 0).x * sin(float(id)));
}
