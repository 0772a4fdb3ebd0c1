shader: memory.comp
constants: {0: 5}
buffers:
  - {binding: 0, type: i32, data: [1000, -1, 0, 10, 20, 30]}
  - {binding: 1, type: i32, expect: [2, 3, 4, 3, 30, 30, 20, 30, 5, 0, 0, 1000, 0, 99]}
