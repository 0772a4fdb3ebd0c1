#version 450
// A prefix sum in Workgroup memory, which runs in lockstep.
layout(local_size_x = 256) in;
layout(binding = 0) buffer Data { uint d[]; };
shared uint sums[256];

void main()
{
    uint i = gl_LocalInvocationIndex;
    sums[i] = d[gl_GlobalInvocationID.x];
    for (uint step = 1; step < 256; step *= 2) {
        barrier();
        uint before = i >= step ? sums[i - step] : 0;
        barrier();
        sums[i] += before;
    }
    d[gl_GlobalInvocationID.x] = sums[i];
}
