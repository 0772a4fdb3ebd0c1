#version 450
// Scalar integer code: arithmetic, branches, calls and an array.
layout(local_size_x = 4) in;
layout(binding = 0) buffer Out { uint o[]; };

uint mix_bits(uint x)
{
    x ^= x << 13;
    x ^= x >> 17;
    return x ^ x << 5;
}

void main()
{
    uint counts[8] = uint[8](0, 0, 0, 0, 0, 0, 0, 0);
    uint x = gl_LocalInvocationIndex + 1;
    for (uint i = 0; i < 100000; i++) {
        x = mix_bits(x);
        if (x % 3 == 0)
            counts[x & 7] += i;
    }
    o[gl_LocalInvocationIndex] = x + counts[x & 7];
}
