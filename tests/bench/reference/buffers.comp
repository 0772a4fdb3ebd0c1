#version 450
// Short invocations whose every access is checked for races.
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint d[]; };
layout(binding = 1) buffer Histogram { uint bins[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    d[i] = d[i] * 2654435761u + i;
    atomicAdd(bins[d[i] >> 24], 1);
}
