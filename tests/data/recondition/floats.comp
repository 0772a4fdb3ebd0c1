#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer In { float zero, minus_two, four, huge; };
layout(binding = 1) buffer Out { float o[]; };
void main() {
  int n = 0;
  vec2 root = sqrt(vec2(minus_two, four));
  o[n++] = root.x;  o[n++] = root.y;
  o[n++] = log2(zero);  o[n++] = log(minus_two);  o[n++] = inversesqrt(zero);
  o[n++] = asin(four);  o[n++] = acos(minus_two);  o[n++] = acosh(zero);  o[n++] = atanh(four);
  vec3 power = pow(vec3(minus_two, zero, four), vec3(four, zero, minus_two));
  o[n++] = power.x;  o[n++] = power.y;  o[n++] = power.z;
  o[n++] = atan(zero, zero);  o[n++] = atan(four, four);
  o[n++] = clamp(zero, four, minus_two);  o[n++] = clamp(huge, minus_two, four);
  o[n++] = smoothstep(four, minus_two, zero + 0.5);
  o[n++] = ldexp(four, int(zero) + 500) > 1.0e38 ? 1.0 : 2.0;  o[n++] = ldexp(four, int(minus_two));
  o[n++] = normalize(vec4(zero)).x;
  o[n++] = inverse(mat2(four, four, four, four))[1][1];  o[n++] = inverse(mat2(four))[1][1];
  mat3 flat3 = mat3(four, 1, 2,  3, 5, 7,  7, 6, 9);  // the last column is the sum of the others
  mat4 mixed = mat4(0, four, 0, 0,  0, 0, 0, 2,  1, 0, 0, 0,  0, 0, four, 0);
  o[n++] = inverse(flat3)[2][2];  o[n++] = inverse(mixed)[1][0];
  o[n++] = round(four + 0.5);
  o[n++] = four / zero;  o[n++] = mod(four + 0.5, zero);
  o[n++] = float(int(huge));  o[n++] = float(uint(minus_two));  o[n++] = float(int(minus_two));
  vec4 halves = vec4(0.5, -0.5, 0, huge) + zero;  // 127.5 and 63.5 are ties
  uint bytes = packUnorm4x8(halves), words = packUnorm2x16(halves.xy);
  int signed_bytes = int(packSnorm4x8(halves)), signed_words = int(packSnorm2x16(halves.xy));
  o[n++] = bytes & 255;  o[n++] = bytes >> 24;  o[n++] = words;
  o[n++] = bitfieldExtract(signed_bytes, 8, 8);  o[n++] = signed_words >> 16;
}
