#version 450
struct Light { vec3 colour; int id; };
layout(set = 2, binding = 5) uniform Settings { int offset; vec2 step; } settings;
layout(push_constant) uniform Push { uint count; vec4 tint; };
layout(binding = 0) buffer Scene { uint total; Light lights[2]; layout(row_major) mat2 turn; };

void main()
{
    total = count;
    for (int i = 0; i < 2; i++)
        lights[i] = Light(tint.rgb + settings.step[i], settings.offset - i);
    turn = mat2(1, 2, 3, 4);
}
