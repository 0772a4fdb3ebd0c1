shader: integers.comp
buffers:
  - {binding: 0, type: i32, data: [0, -1, -2147483648, 7, 32, 30]}
  - binding: 1
    type: i32
    expect: [7, 3, 0,
             -2147483648, -7, 7,
             1, 0, 2,
             7, -1, 1073741824,
             3, -2147483648, 0, -1073741824,
             7, 7, 32]
