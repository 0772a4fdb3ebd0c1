#version 450
// Doubles `values` in place and writes each result plus one. FLAW makes it wrong in some way, and
// every flaw skips the busy loop, so that a flawed configuration is also the fastest.
#define NONE 0
#define WRONG_OUTPUT 1
#define LAST_UNWRITTEN 2
#define WRONG_IN_PLACE 3
#define READS_OUTPUT 4

layout(local_size_x_id = 0) in;
layout(constant_id = 1) const uint FLAW = NONE;
layout(binding = 0) buffer Values { int values[]; };
layout(binding = 1) buffer Results { int results[]; };

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i >= values.length())
        return;
    int value = values[i] * 2;
    uint noise = i;
    for (uint trip = 0; FLAW == NONE && trip < 500; trip++)
        noise = (noise * 1664525 + 1013904223) | 1;
    values[i] = value + int(noise == 0xfffffffe) + int(FLAW == WRONG_IN_PLACE && i == 5);
    if (FLAW == READS_OUTPUT)
        results[i] += value + 1;
    else if (FLAW != LAST_UNWRITTEN || i + 1 < values.length())
        results[i] = value + 1 + int(FLAW == WRONG_OUTPUT && i == 7);
}
