#version 450
#include "common.glsl"

layout(binding = 0) uniform X { uvec4 x[16]; } inputs[2];
layout(binding = 0) writeonly buffer Y { uint y[]; } outputs[2];
layout(push_constant) uniform Constants { uint add; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    outputs[1].y[i] = scale(inputs[0].x[i / 4u][i % 4u], add);
}
