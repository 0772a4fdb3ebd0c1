#version 450
// C = A * B for row-major matrices of any size: A is m x k and B is k x n.
//
// A workgroup computes one TILE_M x TILE_N tile of C, and each of its invocations keeps
// WORK_M x WORK_N sums in registers. With STAGE, the workgroup first copies slices of A and B,
// TILE_K deep, into shared memory.

layout(local_size_x_id = 0, local_size_y_id = 1) in;
layout(constant_id = 2) const uint WORK_M = 1;
layout(constant_id = 3) const uint WORK_N = 1;
layout(constant_id = 4) const uint TILE_K = 8;
layout(constant_id = 5) const bool STAGE = true;
// The workgroup's size again, as an array's length cannot depend on gl_WorkGroupSize here.
layout(constant_id = 6) const uint GROUP_X = 1;
layout(constant_id = 7) const uint GROUP_Y = 1;

const uint TILE_M = GROUP_Y * WORK_M;
const uint TILE_N = GROUP_X * WORK_N;

layout(push_constant) uniform Sizes { uint m, n, k; };
layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) writeonly buffer C { float c[]; };

shared float slice_a[TILE_K * TILE_M];
shared float slice_b[TILE_K * TILE_N];

float load_a(uint row, uint depth)
{
    return row < m && depth < k ? a[row * k + depth] : 0.0;
}

float load_b(uint depth, uint column)
{
    return depth < k && column < n ? b[depth * n + column] : 0.0;
}

void stage_slices(uvec2 corner, uint start)
{
    for (uint i = gl_LocalInvocationIndex; i < TILE_K * TILE_M; i += GROUP_X * GROUP_Y)
        slice_a[i] = load_a(corner.y + i / TILE_K, start + i % TILE_K);
    for (uint i = gl_LocalInvocationIndex; i < TILE_K * TILE_N; i += GROUP_X * GROUP_Y)
        slice_b[i] = load_b(start + i / TILE_N, corner.x + i % TILE_N);
}

void main()
{
    uvec2 corner = gl_WorkGroupID.xy * uvec2(TILE_N, TILE_M);
    uvec2 own = gl_LocalInvocationID.xy;

    float sums[WORK_M * WORK_N];
    for (uint i = 0; i < WORK_M * WORK_N; i++)
        sums[i] = 0.0;

    for (uint start = 0; start < k; start += TILE_K) {
        if (STAGE) {
            stage_slices(corner, start);
            barrier();
        }
        for (uint depth = 0; depth < TILE_K; depth++) {
            float from_b[WORK_N];
            for (uint j = 0; j < WORK_N; j++) {
                uint x = own.x + j * GROUP_X;
                from_b[j] =
                    STAGE ? slice_b[depth * TILE_N + x] : load_b(start + depth, corner.x + x);
            }
            for (uint i = 0; i < WORK_M; i++) {
                uint y = own.y + i * GROUP_Y;
                float from_a =
                    STAGE ? slice_a[y * TILE_K + depth] : load_a(corner.y + y, start + depth);
                for (uint j = 0; j < WORK_N; j++)
                    sums[i * WORK_N + j] += from_a * from_b[j];
            }
        }
        if (STAGE)
            barrier();
    }

    for (uint i = 0; i < WORK_M; i++) {
        for (uint j = 0; j < WORK_N; j++) {
            uvec2 at = corner + own + uvec2(j * GROUP_X, i * GROUP_Y);
            if (at.y < m && at.x < n)
                c[at.y * n + at.x] = sums[i * WORK_N + j];
        }
    }
}
