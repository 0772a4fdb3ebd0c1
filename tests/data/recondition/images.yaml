shader: images.comp
buffers:
  - {binding: 0, type: i32, data: [1000, -1, 0]}
  - {binding: 1, type: u32, expect: [3, 4, 5, 6, 30, 2]}
  - {binding: 3, format: r32ui, data: [10, 20, 30], expect: [10, 8, 30]}
images:
  - {binding: 2, size: [3, 2], data: [1, 2, 3, 4, 5, 6], expect: [8, 2, 3, 4, 5, 7]}
  - {binding: 4, format: r32ui, size: [8, 8], mip_levels: 3, fill: 0}
