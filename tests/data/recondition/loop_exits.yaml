# The hit makes 4 trips of the inner loop and 1 of the outer. The miss spends the rest, 19,995,
# and one more that finds the budget empty; it leaves with zeros.
shader: loop_exits.spvasm
buffers:
  - {binding: 0, type: u32, fill: 77, expect: [19996, 4, 14, 0]}
