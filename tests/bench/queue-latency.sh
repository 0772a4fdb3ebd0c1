#!/bin/bash
# What a warm queue adds to a judgement on warm local workers, with both drivers.
#
#   ROUNDS   how often each is timed; the median counts [100]
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
build=${BUILD:-$root/build}
work=$(mktemp -d)
servers=()
trap 'kill "${servers[@]}"; wait; rm -rf "$work"' EXIT

for driver in "${LAVAPIPE:?}" "${SWIFTSHADER:?}"; do
    "$build/gpuprobe" execute -q --serve "$work/queue" --on "$driver" &
    servers+=($!)
done

printf '%-14s %13s %15s %17s %12s\n' "median, ms" "local workers" "through a queue" \
    "whole interesting" "more by"
for name in divconst random_5000; do
    glslc --target-env=vulkan1.1 "$root/tests/data/shaders/defined/$name.comp" -o "$work/$name.spv"
    printf '%-14s ' "$name"
    "$build/tests/bench/queue_latency" "$build/gpuprobe" "$work/queue" "${ROUNDS:-100}" \
        "$root/tests/data/shaders/defined/$name.yaml" "$work/$name.spv" "$LAVAPIPE" "$SWIFTSHADER"
done
