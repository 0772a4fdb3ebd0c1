# Each warp takes a tile of its own. There is one tile, and warps of 16 make two of the workgroup.
shader:
  glsl: |
    #version 450
    layout(local_size_x = 32) in;
    layout(binding = 0) buffer Values { float values[32]; };
    const uint WARP = 16u, TILE = 32u;
    shared float tiles[TILE];
    void main() {
        uint i = gl_LocalInvocationID.x;
        tiles[i] = values[i];
        barrier();
        uint column = i / WARP * TILE + i % WARP * 2u;
        float sum = tiles[column] + tiles[column + 1u];
        if (column < TILE)
            values[i] = sum;
    }
buffers:
  - {binding: 0, type: f32, count: 32}
