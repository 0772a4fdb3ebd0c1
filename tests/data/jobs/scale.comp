#version 450
layout(local_size_x_id = 0) in;
layout(constant_id = 1) const float BIAS = 0.0;
layout(constant_id = 2) const bool NEGATE = false;
layout(push_constant) uniform Push { uint n; float factor; };
layout(binding = 0) readonly buffer In { float x[]; };
layout(binding = 1) buffer Out { float y[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i < n)
        y[i] = (NEGATE ? -x[i] : x[i]) * factor + BIAS;
}
