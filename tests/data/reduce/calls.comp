#version 450
// Functions with several callers and returns, a switch, structs, workgroup memory, push constants.
layout(local_size_x = 2) in;
layout(binding = 0) restrict buffer Data { uint words[4]; };
layout(push_constant) uniform Push { uint bias; };
struct Pair { uint first; uvec2 rest; };
shared uint tile[2];

uint pick(uint id, Pair pair, uint unused, out uint trips)
{
    for (trips = 0u; trips <= id; trips++) {
        if (trips == 77u + bias)
            return 5u;
    }
    switch (pair.first & 3u) {
    case 0u: return trips;
    case 1u: trips += 1u;
    case 2u: trips += 2u; break;
    default: return pair.rest.y;
    }
    return id;
}

uint twice(uint x) { return x * 2u; }

void main()
{
    uint id = gl_LocalInvocationIndex, trips;
    Pair pair = Pair(id + 1u, uvec2(words[id], 3u));
    tile[id] = pick(id, pair, 9u, trips) + pick(0u, pair, 8u, trips);
    barrier();
    words[id] = twice(tile[1u - id]) + trips;
    if (id == 0u)
        words[2] = atomicAdd(words[3], 5u);
}
