# The hit takes the inner back edge 3 times and the outer test once. The miss spends the other
# 19,996, finds the budget empty on the trip after that, and leaves with zeros.
shader: loop_exits.spvasm
buffers:
  - {binding: 0, type: u32, fill: 77, expect: [19997, 4, 14, 0]}
