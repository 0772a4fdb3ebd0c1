#!/bin/bash
# recondition beside spirv-val alone, on modules of 50,000 and 500,000 instructions.
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
gpuprobe=${BUILD:-$root/build}/gpuprobe
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# write_shader FUNCTIONS: each has a loop, indices, divisions and shifts, in about 500 instructions.
write_shader() {
    local function statement
    echo '#version 450'
    echo 'layout(local_size_x = 1) in; layout(binding = 0) buffer Data { uint a[]; };'
    for ((function = 0; function < $1; function++)); do
        echo "void f$function() { uint x = a[0]; for (uint i = 0u; i < a[1]; i++) {"
        for ((statement = 0; statement < 39; statement++)); do
            echo 'x = (x / a[x] << i) + (x ^ i);'
        done
        echo '} a[2] = x; }'
    done
    echo 'void main() {'
    for ((function = 0; function < $1; function++)); do
        echo "f$function();"
    done
    echo '}'
}

printf '%12s %12s %14s %12s %8s\n' instructions recondition --no-validate spirv-val ratio
for functions in 100 1000; do
    module=$work/module.spv
    write_shader "$functions" >"$work/shader.comp"
    glslangValidator -V --target-env vulkan1.1 "$work/shader.comp" -o "$module" >/dev/null
    size=$("$gpuprobe" recondition --json "$module" -o /dev/null | jq .instructions_before)
    hyperfine --shell=none --runs 3 --style none --export-json "$work/times.json" \
        "'$gpuprobe' recondition -q '$module' -o /dev/null" \
        "'$gpuprobe' recondition -q --no-validate '$module' -o /dev/null" \
        "spirv-val --target-env vulkan1.1 '$module'" 2>/dev/null
    read -r whole rewrite validate ratio < <(jq -r \
        '[.results[].median] | . + [.[0] / .[2]] | @tsv' "$work/times.json")
    printf '%12d %10.3f s %12.3f s %10.3f s %8.2f\n' \
        "$size" "$whole" "$rewrite" "$validate" "$ratio"
done
