#version 450
// A seed for fuzzing: findings and a printout, with source text. debug_info.spv is from
// `glslangValidator -V -gVS`, and debug_lines.spv from `glslc -g`.
#extension GL_EXT_debug_printf : require
layout(local_size_x = 2) in;
layout(binding = 0) buffer Data { vec2 y[]; };
shared struct { float a; uint b[2]; } tile;

float load(uint i) { return tile.a / float(tile.b[i]); }

void main()
{
    uint i = gl_LocalInvocationIndex;
    tile.a = 1;
    y[i + 63].x = load(i + 1);
    debugPrintfEXT("%u: %5.2v2f %x%%", i, y[i], i);
}
