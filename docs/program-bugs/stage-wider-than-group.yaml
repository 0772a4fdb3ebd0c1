# The last stage of the sort pairs keys four apart, but a workgroup and its barrier span only four.
shader:
  glsl: |
    #version 450
    layout(local_size_x = 4) in;
    layout(binding = 0) coherent buffer Keys { int keys[8]; };
    void main() {
        uint own = gl_GlobalInvocationID.x;
        for (uint gap = 1u; gap <= 4u; gap *= 2u) {
            uint other = own ^ gap;
            if (other > own) {
                int low = keys[own], high = keys[other];
                keys[own] = min(low, high);
                keys[other] = max(low, high);
            }
            memoryBarrierBuffer();
            barrier();
        }
    }
groups: 2
buffers:
  - {binding: 0, type: i32, data: [8, 7, 6, 5, 4, 3, 2, 1]}
