# Buffers without bindings, which the shader reaches by their device addresses.
shader: histogram.comp
target_env: vulkan1.2
groups: 4
push: {values: {address: values}, bins: {address: bins}}
buffers:
  - {name: values, type: u32, count: 128, series: [0, 2]}
  - {name: bins, type: u32, expect: [64, 0, 64, 0]}
