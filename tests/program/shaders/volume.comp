#version 450
#include "common.glsl"

layout(binding = 0) uniform usampler3D x;
layout(binding = 1) writeonly buffer Y { uint y[]; };
layout(push_constant) uniform Constants { uint add; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    y[i] = scale(texelFetch(x, ivec3(i % 4u, i / 4u % 4u, i / 16u), 0).r, add);
    if (overruns())
        y[y.length()] = 0u;
}
