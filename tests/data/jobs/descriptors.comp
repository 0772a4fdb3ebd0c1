#version 450
layout(binding = 0, r32ui) uniform uimageBuffer texels;
layout(binding = 1) buffer Part { uint value; } parts[3];
layout(binding = 2) uniform sampler2D picture;
layout(binding = 3) buffer Out { uint sum; float middle; };

void main()
{
    sum = imageLoad(texels, 1).x + parts[0].value + parts[1].value + parts[2].value;
    middle = textureLod(picture, vec2(0.5), 0).x;
    imageStore(texels, 0, uvec4(9));
}
