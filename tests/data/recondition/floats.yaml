shader: floats.comp
tolerance: {abs: 1.0e-3}
buffers:
  - {binding: 0, type: f32, data: [0, -2, 4, 1.0e+30]}
  - binding: 1
    type: f32
    expect: [0, 2, 0, 0, 1,
             0, 1.5708, 0, 0,
             1, 1, 0.0625,
             0, 0.7854,
             4, 4, 0.5,
             1, 1, 0.5, 1, 0.25, 1, 0.25, 4,
             4, 0.5,
             0, 0, -2,
             128, 255, 32768,
             -64, -16384]
