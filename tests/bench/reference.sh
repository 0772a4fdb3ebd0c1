#!/bin/bash
# The reference's speed with all checks on, and a whole `execute` on it beside one on lavapipe.
#
#   REDUCE_JOBS  a folder of jobs of the size that a reducer judges [tests/data/shaders/reduce]
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
build=${BUILD:-$root/build}
: "${LAVAPIPE:?run the benchmarks with make bench}"

# The best of five, in seconds. A driver may fail these jobs' expectations.
time_command() {
    local round start
    for ((round = 0; round < 5; round++)); do
        start=$EPOCHREALTIME
        "$build/gpuprobe" execute -q --on "$1" "$2" >/dev/null 2>&1 || (($? == 1))
        echo "$start $EPOCHREALTIME"
    done | awk 'NR == 1 || $2 - $1 < best { best = $2 - $1 } END { print best }'
}

printf '%-12s %10s %9s %10s %26s\n' job steps ms 'M steps/s' 'command, over lavapipe'
jobs=("$root"/tests/bench/reference/*.yaml "${REDUCE_JOBS:-$root/tests/data/shaders/reduce}"/*.yaml)
for job in "${jobs[@]}"; do
    alone=$("$build/tests/bench/reference_speed" "$job")
    ours=$(time_command reference "$job")
    theirs=$(time_command "$LAVAPIPE" "$job")
    echo "$(basename "$job" .yaml) $alone $ours $theirs" |
        awk '{ printf "%-12s %10d %9.2f %10.0f %26.2f\n",
                      $1, $2, $3 * 1e3, $2 / $3 / 1e6, $4 / $5 }'
done
