#version 450
// Each line has an undefined case and a neighbour that must keep its value.
layout(local_size_x = 1) in;
layout(binding = 0) buffer In { int zero, minus_one, least, seven, n32, n30; };
layout(binding = 1) buffer Out { int o[]; };
void main() {
  int n = 0;
  uvec2 q = uvec2(seven) / uvec2(zero, 2);
  o[n++] = int(q.x);  o[n++] = int(q.y);
  o[n++] = int(uint(seven) % uint(zero));
  ivec3 s = ivec3(least, seven, seven) / ivec3(minus_one, minus_one, zero);
  o[n++] = s.x;  o[n++] = s.y;  o[n++] = s.z;
  ivec3 m = ivec3(minus_one, seven, n30) % ivec3(seven, least, seven);
  o[n++] = m.x;  o[n++] = m.y;  o[n++] = m.z;
  o[n++] = seven << n32;  o[n++] = least >> minus_one;  o[n++] = 1 << n30;
  o[n++] = int(bitfieldExtract(uint(minus_one), n30, seven));
  o[n++] = bitfieldExtract(least, zero, n32);
  o[n++] = bitfieldExtract(least, n32, zero);
  o[n++] = bitfieldInsert(zero, minus_one, n30, minus_one);
  o[n++] = clamp(zero, seven, minus_one);  o[n++] = clamp(n30, minus_one, seven);
  o[n++] = int(clamp(uint(zero), uint(n32), uint(seven)));
}
