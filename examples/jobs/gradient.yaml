# A shader in the job itself, and an image. Look at it with --dump 0=gradient.png.
sizes: {side: 64}
groups: [side / 8, side / 8]
images:
  - binding: 0
    size: [side, side]
    expect: [[0, 0, 255, 255], [4, 0, 255, 255]]
    tolerance: {abs: 1}
shader:
  glsl: |
    #version 450
    layout(local_size_x = 8, local_size_y = 8) in;
    layout(binding = 0, rgba8) writeonly uniform image2D picture;

    void main()
    {
        ivec2 at = ivec2(gl_GlobalInvocationID.xy);
        imageStore(picture, at, vec4(vec2(at) / imageSize(picture), 1, 1));
    }
