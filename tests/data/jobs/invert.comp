#version 450
layout(binding = 0, rgba8) readonly uniform image2D source;
layout(binding = 1, rgba8) writeonly uniform image2D result;

void main()
{
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    imageStore(result, at, vec4(1 - imageLoad(source, at).rgb, 1));
}
