#version 450
#extension GL_EXT_nonuniform_qualifier : require
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 1) in;
layout(binding = 0) buffer Block { int k; float tail[]; } blocks[3];
layout(binding = 1, rgba8) uniform imageCube cube;
layout(binding = 2, rgba8) uniform imageCubeArray cubes;
layout(binding = 3, rgba8) uniform image2DMSArray multisampled;
layout(binding = 4) uniform sampler2DArray layered[2];
layout(binding = 5) uniform samplerBuffer texels;
layout(binding = 6) uniform sampler2DMS samples;
layout(binding = 7) uniform sampler3D volume;
layout(binding = 8, r32i) uniform iimage1DArray counters[];
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; int fixed_size[4]; int open[]; };
layout(push_constant) uniform Push { Node head; };

void main() {
  int k = blocks[0].k;
  vec4 sum = imageLoad(cube, ivec3(k)) + imageLoad(cubes, ivec3(k)) +
             imageLoad(multisampled, ivec3(k), k) + texelFetch(texels, k) +
             texelFetchOffset(layered[nonuniformEXT(k)], ivec3(k), k, ivec2(1, -1)) +
             texelFetch(samples, ivec2(k), k) + texelFetch(volume, ivec3(k), k);
  imageStore(multisampled, ivec3(k), k, sum);
  imageAtomicAdd(counters[nonuniformEXT(k)], ivec2(k), head.next.fixed_size[k] + head.open[k]);
  blocks[nonuniformEXT(k)].tail[k] = sum.x;
}
