#version 450
// Adds up an array of integers. Each invocation sums PER values, the workgroup combines those,
// and one atomic adds the workgroup's sum to the total.
//
// METHOD is a define, as the subgroup method needs a capability that not every device has.
#define TREE 1
#define SUBGROUP 2
#define ATOMIC 3

#if METHOD == SUBGROUP
#extension GL_KHR_shader_subgroup_arithmetic : require
#endif

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint GROUP = 1;
layout(constant_id = 2) const uint PER = 1;
layout(constant_id = 3) const bool STRIDED = true;

layout(push_constant) uniform Sizes { uint n; };
layout(binding = 0) readonly buffer Values { uint values[]; };
layout(binding = 1) buffer Total { uint total; };

shared uint partial[GROUP];

uint sum_own_values(uint own)
{
    uint first = gl_WorkGroupID.x * GROUP * PER;
    uint sum = 0;
    for (uint i = 0; i < PER; i++) {
        uint at = first + (STRIDED ? i * GROUP + own : own * PER + i);
        sum += at < n ? values[at] : 0;
    }
    return sum;
}

// Leaves the workgroup's sum in partial[0].
void combine(uint own, uint sum)
{
#if METHOD == TREE
    partial[own] = sum;
    for (uint width = GROUP / 2; width > 0; width /= 2) {
        barrier();
        if (own < width)
            partial[own] += partial[own + width];
    }
#else
    if (own == 0)
        partial[0] = 0;
    barrier();
#if METHOD == SUBGROUP
    sum = subgroupAdd(sum);
    if (subgroupElect())
#endif
        atomicAdd(partial[0], sum);
#endif
    barrier();
}

void main()
{
    uint own = gl_LocalInvocationID.x;
    combine(own, sum_own_values(own));
    if (own == 0)
        atomicAdd(total, partial[0]);
}
