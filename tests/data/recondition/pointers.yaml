shader: pointers.spvasm
buffers:
  - {binding: 0, type: u32, data: [10, 11]}
  - {binding: 1, type: u32, data: [20, 21, 22, 23]}
  - {binding: 2, type: u32, fill: 9, expect: [11, 23, 11, 23, 21, 43]}
