shader: loops.comp
buffers:
  - {binding: 0, type: u32, data: [1]}
  - {binding: 1, type: u32, expect: [10, 20000, 20001, 3, 3, 3]}
