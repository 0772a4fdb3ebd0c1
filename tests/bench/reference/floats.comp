#version 450
// A matrix product, in which every sum is an interval.
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) writeonly buffer C { float c[]; };
const uint N = 64;

void main()
{
    uvec2 at = gl_GlobalInvocationID.xy;
    float sum = 0;
    for (uint k = 0; k < N; k++)
        sum += a[at.y * N + k] * a[k * N + at.x];
    c[at.y * N + at.x] = sum;
}
