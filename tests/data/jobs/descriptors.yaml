shader: descriptors.comp
buffers:
  - {binding: 0, data: [1, 2], expect: [9, 2]}
  - {binding: 1, name: shared, count: 128, series: [10, 10]}
  - {binding: 1, element: 1, same_as: shared, offset: 256, range: 4}
  - {binding: 1, element: 2, data: [3000]}
  - {binding: 3, expect: [{u32: 3662}, {f32: {min: 1.9, max: 2.1}}]}
images:
  - {binding: 2, format: r32f, size: [2, 1], data: [1, 3], sampler: {filter: linear}}
