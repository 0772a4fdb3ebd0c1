# Every later release must still read this.
version: 1
name: scale
shader: scale.comp
sizes: {n: 6}
groups: ["ceil_div(n, WG * PER)", 1, 1]
constants: {0: WG, BIAS: 0.25}
defines: {PER_THREAD: PER}
push: [{u32: n}, {f32: 0.5}]
buffers:
  - {binding: 0, type: f32, count: n, series: [1, 2]}
  - {binding: 1, type: f32, count: n, output: true, expect: [0.75, 1.75, 2.75, 3.75]}
tolerance: {abs: 1.0e-5, rel: 1.0e-4}
tune:
  parameters: {WG: [2, 4, 8], PER: [1]}
  constraints: ["WG * PER <= n"]
  reference: {WG: 4, PER: 1}
