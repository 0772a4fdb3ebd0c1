shader: addresses.comp
target_env: vulkan1.2
push: [{address: list}, {address: result, offset: 4}]
buffers:
  - {name: list, type: u32, data: [{address: list, offset: 16}, 30, 0, {address: list}, 12, 0]}
  - {name: result, type: u32, expect: [0, 42]}
