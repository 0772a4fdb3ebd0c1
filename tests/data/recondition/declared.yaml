shader: declared.spvasm
buffers:
  - {binding: 0, type: u32, fill: 77, expect: [9, 0x80000000, 9, 3, 0]}
