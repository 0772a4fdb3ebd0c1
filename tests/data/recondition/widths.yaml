shader: widths.comp
buffers:
  - {binding: 0, type: i32, data: [0, -1, 7, 1000]}
  - binding: 1
    type: i32
    expect: [-128, -32768, -2147483648, 0, 1, 14, 14, 14,
             -128, 0, 255, 0, 60000, -32768, 0, -2147483648, 0, 0, 0,
             30, 20, 99]
