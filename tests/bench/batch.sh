#!/bin/bash
# A folder of scripts in one `execute`, beside one process for each script.
#
#   AMBER_SCRIPTS  the folder [eight variants of each of the project's own scripts]
#   ROUNDS         how often each is timed; the median counts [3]
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
gpuprobe=${BUILD:-$root/build}/gpuprobe
rounds=${ROUNDS:-3}

# Each variant has shaders of its own, so that nothing compiled for one serves another.
make_variants() {
    local variant
    mkdir "$1"
    for variant in {1..8}; do
        cp -R "$root/tests/data/amber" "$1/$variant"
        sed -i "s/void main() {/& int variant = $variant;/" "$1/$variant"/*.amber
    done
}

# Each contestant prints how many scripts passed, so that none can win by doing less.
one_by_one() {
    local script passed=0
    for script in "${scripts[@]}"; do
        if "$gpuprobe" execute -q --on "$1" "$script" >/dev/null 2>&1; then
            passed=$((passed + 1))
        fi
    done
    echo "$passed"
}

batch() {
    { "$gpuprobe" execute -q --on "$1" -j "$2" "$folder" 2>/dev/null || true; } |
        sed -n 's/.*: \([0-9]*\) passed, .*/\1/p'
}

# time_once NAME COMMAND...: adds its seconds to NAME's, and its count to all the others.
time_once() {
    local name=$1 start=$EPOCHREALTIME
    shift
    "$@" >>"$work/passed"
    awk "BEGIN { print $EPOCHREALTIME - $start }" >>"$work/$name"
}

median() {
    sort -g "$work/$1" | sed -n "$(((rounds + 1) / 2))p"
}

measure() {
    local name=$1 driver=$2 round
    rm -f "$work"/{apart,serial,parallel,passed}
    for ((round = 0; round < rounds; round++)); do
        time_once apart one_by_one "$driver"
        time_once serial batch "$driver" 1
        time_once parallel batch "$driver" "$(nproc)"
    done
    if [[ $(sort -u "$work/passed" | wc -l) != 1 ]]; then
        echo "batch: the runs on $name passed different numbers of scripts" >&2
        exit 1
    fi
    awk -v name="$name" -v passed="$(head -n 1 "$work/passed")" -v apart="$(median apart)" \
        -v serial="$(median serial)" -v parallel="$(median parallel)" 'BEGIN {
        printf "%-12s %6d %9.2f s %7.2f s %5.1fx %7.2f s %5.1fx\n", name, passed, apart,
            serial, apart / serial, parallel, apart / parallel
    }'
}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
folder=${AMBER_SCRIPTS:-$work/scripts}
[[ -n ${AMBER_SCRIPTS:-} ]] || make_variants "$folder"
mapfile -t scripts < <(find "$folder" -name '*.amber' | sort)
echo "${#scripts[@]} scripts, $(nproc) processors"
printf '%-12s %6s %11s %16s %16s\n' driver passed 'one by one' 'batch, -j 1' "batch, -j $(nproc)"
measure lavapipe "${LAVAPIPE:?run the benchmark with make bench}"
measure swiftshader "${SWIFTSHADER:?run the benchmark with make bench}"
