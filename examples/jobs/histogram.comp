#version 450
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 32) in;
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Push { Words values; Words bins; };

void main()
{
    atomicAdd(bins.at[values.at[gl_GlobalInvocationID.x] % 4], 1);
}
