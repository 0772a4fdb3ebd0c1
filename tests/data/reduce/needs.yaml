shader: needs.comp
target_env: vulkan1.3
constants: {0: 4, 1: 7}
