#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
// The integer, conversion and index rules at 8, 16 and 64 bits.
layout(local_size_x = 1) in;
layout(binding = 0) buffer In { int zero, minus_one, seven, big; };
layout(binding = 1) buffer Out { int o[]; };
void main() {
  int n = 0;
  o[n++] = int(int8_t(zero - 128) / int8_t(minus_one));
  o[n++] = int((i16vec2(zero - 32768, seven) / i16vec2(minus_one, zero)).x);
  o[n++] = int((int64_t(minus_one) << 63) / int64_t(minus_one) >> 32);
  o[n++] = int(uint64_t(seven) % uint64_t(zero));
  o[n++] = int(int8_t(minus_one) % int8_t(seven));
  o[n++] = int(uint8_t(seven) << uint8_t(seven + 2));
  o[n++] = int(uint16_t(seven) << uint64_t(seven + 10));
  o[n++] = int(uint64_t(seven) << uint8_t(seven + 58));

  float f = float(zero);
  o[n++] = int(int8_t(f - 128.5));  o[n++] = int(int8_t(f - 129.0));
  o[n++] = int(uint8_t(f + 255.5));  o[n++] = int(uint8_t(f + 256.0));
  o[n++] = int(float16_t(f + 60000.0));
  o[n++] = int(int16_t(float16_t(f - 32768.0)));  o[n++] = int(int16_t(float16_t(f + 32768.0)));
  o[n++] = int(double(zero) - 2147483648.5lf);  o[n++] = int(double(zero) - 2147483649.0lf);
  o[n++] = int(int64_t(f + 1.0e19) >> 32);
  o[n++] = int(sqrt(double(minus_one)) + packDouble2x32(uvec2(zero, minus_one)));

  int table[3] = {10, 20, 30};
  o[n++] = table[int8_t(minus_one)];  o[n++] = table[uint16_t(zero + 1)];
  o[n + int16_t(big)] = 99;
}
