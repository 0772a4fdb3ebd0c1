#version 450
// One step of heat diffusion on a grid: a five-point stencil, with the edges held by clamping.
//
// Each invocation computes ROWS cells of one column. With STAGE, the workgroup first copies its
// tile and a border of one cell into shared memory.

layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 2) const int GROUP_X = 1;
layout(constant_id = 3) const int GROUP_Y = 1;
layout(constant_id = 4) const int ROWS = 1;
layout(constant_id = 5) const bool STAGE = false;

const int TILE_WIDTH = GROUP_X + 2;
const int TILE_HEIGHT = GROUP_Y * ROWS + 2;

layout(push_constant) uniform Grid { int width, height; float rate; };
layout(binding = 0) readonly buffer Before { float before[]; };
layout(binding = 1) writeonly buffer After { float after[]; };

shared float tile[TILE_WIDTH * TILE_HEIGHT];

ivec2 corner;

float load(ivec2 offset)
{
    ivec2 at = clamp(corner + offset, ivec2(0), ivec2(width - 1, height - 1));
    return before[at.y * width + at.x];
}

float cell(int x, int y)
{
    return STAGE ? tile[(y + 1) * TILE_WIDTH + x + 1] : load(ivec2(x, y));
}

void main()
{
    corner = ivec2(gl_WorkGroupID.xy) * ivec2(GROUP_X, GROUP_Y * ROWS);
    if (STAGE) {
        for (int i = int(gl_LocalInvocationIndex); i < tile.length(); i += GROUP_X * GROUP_Y)
            tile[i] = load(ivec2(i % TILE_WIDTH, i / TILE_WIDTH) - 1);
        barrier();
    }

    int x = int(gl_LocalInvocationID.x);
    int first = int(gl_LocalInvocationID.y) * ROWS;
    float above = cell(x, first - 1);
    float centre = cell(x, first);
    for (int row = 0; row < ROWS; row++) {
        int y = first + row;
        float below = cell(x, y + 1);
        float flow = above + below + cell(x - 1, y) + cell(x + 1, y) - 4.0 * centre;
        ivec2 at = corner + ivec2(x, y);
        if (at.x < width && at.y < height)
            after[at.y * width + at.x] = centre + rate * flow;
        above = centre;
        centre = below;
    }
}
