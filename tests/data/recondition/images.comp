#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer In { int far, minus_one, zero; };
layout(binding = 1) buffer Out { uint o[]; };
layout(binding = 2, r32ui) uniform uimage2D picture;
layout(binding = 3, r32ui) coherent uniform uimageBuffer texels;
layout(binding = 4) uniform usampler2D levels;
void main() {
  o[0] = imageLoad(picture, ivec2(far, zero)).x;
  o[1] = imageLoad(picture, ivec2(zero, minus_one)).x;
  o[2] = imageLoad(picture, ivec2(1, 1)).x;
  o[3] = imageAtomicAdd(picture, ivec2(far), 1u);
  imageStore(picture, ivec2(zero, far), uvec4(99));
  o[4] = imageLoad(texels, minus_one).x;
  o[5] = textureSize(levels, far).x;
  imageStore(texels, far, uvec4(99));
  imageStore(texels, zero + 1, uvec4(8));
  imageStore(picture, ivec2(zero), uvec4(8));
}
