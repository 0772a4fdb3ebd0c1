#!/bin/bash
# What a warm queue adds to a judgement on warm local workers. One worker's compile time differs from
# another's by as much as is to be measured, so each figure is a mean over several sets of workers.
#
#   GENERATIONS   how often servers and local workers are started afresh [8]
#   ROUNDS        how often each way is timed on them; the median counts [21]
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
build=${BUILD:-$root/build}
shaders=$root/tests/data/shaders
work=$(mktemp -d)
servers=()

stop_servers() {
    ((${#servers[@]} == 0)) || kill "${servers[@]}"
    wait
    servers=()
}
trap 'stop_servers; rm -rf "$work"' EXIT

# time_generation SHADER DRIVER...
time_generation() {
    local shader=$shaders/$1 driver
    shift
    for driver in "$@"; do
        "$build/gpuprobe" execute -q --serve "$work/queue" --on "$driver" &
        servers+=($!)
    done
    glslc --target-env=vulkan1.1 "$shader.comp" -o "$work/module.spv"
    "$build/tests/bench/queue_latency" "$build/gpuprobe" "$work/queue" "${ROUNDS:-21}" \
        "$shader.yaml" "$work/module.spv" "$@"
    stop_servers
}

# measure LABEL SHADER DRIVER...
measure() {
    local label="${2#*/}, $1"
    shift
    for _ in $(seq "${GENERATIONS:-8}"); do
        time_generation "$@"
    done >"$work/medians"
    awk -v label="$label" '
        { here += $1; queued += $2; whole += $3 }
        END { printf "%-30s %13.2f %15.2f %17.2f %9.2f\n", label, here / NR, queued / NR, whole / NR,
                     (whole - here) / NR }' "$work/medians"
}

printf '%-30s %13s %15s %17s %9s\n' ms "local workers" "through a queue" "whole interesting" "more by"
for shader in defined/divconst defined/random_5000 miscompiled/allequal_vector; do
    measure swiftshader "$shader" "${SWIFTSHADER:?}"
    measure both "$shader" "${LAVAPIPE:?}" "$SWIFTSHADER"
done
