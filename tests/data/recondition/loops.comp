#version 450
// The invocations spend their budgets at different rates, then meet in a loop with a barrier.
layout(local_size_x = 3) in;
layout(binding = 0) buffer In { uint odd; };
layout(binding = 1) buffer Out { uint trips[3], rounds[3]; };

void meet() { barrier(); }

void main() {
  uint id = gl_LocalInvocationIndex, n = 0;
  if (id == 0) {
    for (uint i = 0; i < 10; i++) n++;
  } else if (id == 1) {
    while (2 * n != odd) n++;
  } else {
    for (;;) {
      if (2 * ++n == odd) break;
    }
  }
  trips[id] = n;
  for (n = 0; n < 3; n++) meet();
  rounds[id] = n;
}
