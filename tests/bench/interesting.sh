#!/usr/bin/env bash
# One `interesting` call on two drivers, beside the slower driver's own start-up, compile and run:
# `execute` on that driver alone, without validation. The three commands take turns, and each
# figure is the median of its rounds.
#
#   ROUNDS  [21]
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
gpuprobe=${BUILD:-$root/build}/gpuprobe
shaders=$root/tests/data/shaders
: "${LAVAPIPE:?run the benchmarks with make bench}" "${SWIFTSHADER:?}"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# time_into NAME COMMAND...: "no" is an answer too.
time_into() {
    local name=$1 start=$EPOCHREALTIME
    shift
    "$@" >/dev/null 2>&1 || (($? == 1))
    echo $((${EPOCHREALTIME/./} - ${start/./})) >>"$work/$name.times"
}

median() {
    sort -n "$work/$1.times" | awk '{ times[NR] = $1 } END { print times[int((NR + 1) / 2)] }'
}

measure() {
    local job=$1 module=$2 round
    rm -f "$work"/*.times
    for ((round = 0; round < ${ROUNDS:-21}; round++)); do
        time_into lavapipe "$gpuprobe" execute -q --no-validate --on "$LAVAPIPE" --job "$job" "$module"
        time_into swiftshader "$gpuprobe" execute -q --no-validate --on "$SWIFTSHADER" --job "$job" "$module"
        time_into both "$gpuprobe" interesting --on "$LAVAPIPE" --on "$SWIFTSHADER" --job "$job" "$module"
    done
    echo "$(basename "$job" .yaml) $(median lavapipe) $(median swiftshader) $(median both)" |
        awk '{ printf "%-20s %9.1f %12.1f %12.1f %6.2f\n", $1, $2 / 1e3, $3 / 1e3, $4 / 1e3,
                      $4 / ($2 > $3 ? $2 : $3) }'
}

printf '%-20s %9s %12s %12s %6s\n' 'job (ms)' lavapipe swiftshader interesting ratio
for name in defined/loop_down defined/random_5000 undefined/udiv_zero miscompiled/loop_counter_wrap; do
    cp "$shaders/$name.yaml" "$work"
    module=$work/${name#*/}.spv
    glslc --target-env=vulkan1.1 "$shaders/$name.comp" -o "$module"
    measure "$work/${name#*/}.yaml" "$module"
done
for name in large_29 large_49; do
    measure "$shaders/reduce/$name.yaml" "$shaders/reduce/$name.spv"
done
