# y = a * x + y. Try another length with --set n=100000, and see all of y with -v.
shader: saxpy.comp
sizes: {n: 1000}
groups: ["ceil_div(n, 64)"]
push: {n: n, a: 0.1}
buffers:
  - {binding: 0, count: n, series: [0, 10]}
  - {binding: 1, count: n, fill: 1, expect: [1, 2, 3, 4]}
tolerance: {rel: 1.0e-6}
