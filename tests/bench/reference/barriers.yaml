shader: barriers.comp
groups: [128, 1, 1]
buffers:
  - {binding: 0, type: u32, count: 32768, fill: 1}
