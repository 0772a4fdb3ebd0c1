shader: buffers.comp
groups: [4096, 1, 1]
buffers:
  - {binding: 0, type: u32, count: 262144, fill: 1}
  - {binding: 1, type: u32, count: 256, fill: 0}
