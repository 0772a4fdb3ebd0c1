#version 450
// What a module must go on declaring, and constants that are more than values.
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 2, local_size_x_id = 0) in;
layout(constant_id = 1) const uint STEP = 3u;
struct Row { uint cells[5]; };
layout(binding = 0) buffer Data { uint16_t half_word; uint count; Row rows[]; };

void main()
{
    uint id = gl_LocalInvocationIndex;
    atomicAdd(count, subgroupAdd(id) + 1000u);
    bool agree = subgroupAll(id < 9u);
    if (id == 0u)
        half_word *= uint16_t(STEP * 2u);
    rows[0].cells[id] = uint(agree);
}
