shader: integers.comp
buffers:
  - {binding: 0, type: u32, count: 4, output: true}
