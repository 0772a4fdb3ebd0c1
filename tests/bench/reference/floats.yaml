shader: floats.comp
groups: [8, 8, 1]
buffers:
  - {binding: 0, type: f32, count: 4096, random: [-1, 1]}
  - {binding: 1, type: f32, count: 4096, output: true}
