#!/bin/bash
# What a warm queue adds to a judgement on warm local workers. SwiftShader alone shows it best: on
# lavapipe, one worker's compile time differs from another's by as much as is to be measured.
#
#   ROUNDS   how often each is timed; the median counts [100]
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
build=${BUILD:-$root/build}
shaders=$root/tests/data/shaders/defined
work=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}"; wait; rm -rf "$work"' EXIT

# measure LABEL DRIVER...
measure() {
    local label=$1 queue=$work/$1 driver name
    shift
    for driver in "$@"; do
        "$build/gpuprobe" execute -q --serve "$queue" --on "$driver" &
        servers+=($!)
    done
    for name in divconst random_5000; do
        glslc --target-env=vulkan1.1 "$shaders/$name.comp" -o "$work/$name.spv"
        printf '%-24s ' "$name, $label"
        "$build/tests/bench/queue_latency" "$build/gpuprobe" "$queue" "${ROUNDS:-100}" \
            "$shaders/$name.yaml" "$work/$name.spv" "$@"
    done
}

printf '%-24s %13s %15s %17s %12s\n' "median, ms" "local workers" "through a queue" \
    "whole interesting" "more by"
measure swiftshader "${SWIFTSHADER:?}"
measure both "${LAVAPIPE:?}" "$SWIFTSHADER"
