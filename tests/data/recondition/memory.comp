#version 450
// Indices of every kind, and memory that nothing has written.
layout(local_size_x = 4) in;
layout(constant_id = 0) const int length = 2;
layout(binding = 0) buffer In { int far, minus_one, zero; int tail[]; };
layout(binding = 1) buffer Out { int o[]; };
struct Cell { bool flag; ivec3 rows[20]; };
shared Cell cells[3];
shared int sized[length];
int never_written[2];

int maybe(int x) {
  int result;
  if (x > 0) result = x;
  return result;
}

void main() {
  if (gl_LocalInvocationIndex == 1) sized[far] = 5;
  barrier();
  if (gl_LocalInvocationIndex != 3) return;
  int n = 0;
  int table[2][2] = {{1, 2}, {3, 4}};
  mat2 matrix = mat2(1, 2, 3, 4);
  o[n++] = table[zero][far];  o[n++] = table[minus_one][zero];
  o[n++] = int(matrix[far][minus_one]);  o[n++] = (ivec3(1, 2, 3) + zero)[far];
  o[n++] = tail[far];  o[n++] = tail[minus_one];  o[n++] = tail[1];  o[n++] = tail[100];
  o[n++] = sized[4 + zero];  o[n++] = sized[3 + zero];
  o[n++] = cells[far].rows[far].z + int(cells[1].flag) + never_written[far];
  o[n++] = maybe(far);  o[n++] = maybe(zero);
  o[far] = 99;
}
