#!/usr/bin/env bash
# `gpuprobe reduce` beside `spirv-reduce -- gpuprobe interesting`, each on the faulty driver alone.
# Both results must still show the bug. It takes some minutes, nearly all of them spirv-reduce's.
#
#   REDUCE_JOBS  a folder of NAME.yaml and NAME.spv [tests/data/shaders/reduce]
#   OLD          another gpuprobe, to time `reduce` beside in place of spirv-reduce
#   REDUCE_RUNS  of each, in turn, of which the median counts [3]
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=${BUILD:-$root/build}:$PATH
jobs=$(cd "${REDUCE_JOBS:-$root/tests/data/shaders/reduce}" && pwd)
: "${LAVAPIPE:?run the benchmarks with make bench}" "${SWIFTSHADER:?}"
OLD=${OLD:+$(realpath "$OLD")}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

instructions() {
    spirv-dis --no-header "$1" | wc -l
}

# spirv-reduce does not quote its arguments, so its test gets short names in this directory.
compare() {
    local name=$1 driver=$2 started ours_done theirs_done
    local test=(gpuprobe interesting -q --on "$driver" --job "jobs/$name.yaml")
    started=$EPOCHREALTIME
    gpuprobe reduce -q --on "$driver" "jobs/$name.yaml" -o ours.spv >/dev/null
    ours_done=$EPOCHREALTIME
    spirv-reduce "jobs/$name.spv" -o theirs.spv -- "${test[@]}" >/dev/null 2>&1
    theirs_done=$EPOCHREALTIME
    "${test[@]}" theirs.spv
    gpuprobe interesting -q --on "$driver" --recondition never ours.yaml
    echo "$name $(instructions "jobs/$name.spv") $(instructions ours.spv) $(instructions theirs.spv)" \
        "$started $ours_done $theirs_done" |
        awk '{ printf "%-12s %6d %8d %7.1f s %8d %7.1f s %7.1f\n", $1, $2, $3, $6 - $5, $4, $7 - $6,
                      ($7 - $6) / ($6 - $5) }'
}

# Adds a line to FILE: the instructions left, the seconds, and the processor's, its drivers' included.
time_reduction() {
    local program=$1 name=$2 driver=$3 file=$4 TIMEFORMAT='%R %U %S' times
    times=$({ time "$program" reduce -q --on "$driver" "jobs/$name.yaml" -o "$file.spv" &>/dev/null; } 2>&1)
    echo "$(instructions "$file.spv") $times" | awk '{ print $1, $2, $3 + $4 }' >>"$file"
}

medians() {
    local column
    for column in 1 2 3; do
        cut -d' ' -f$column "$1" | sort -n | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
    done
}

compare_with_old() {
    local name=$1 driver=$2 run
    rm -f new old
    for ((run = 0; run < ${REDUCE_RUNS:-3}; run++)); do
        time_reduction gpuprobe "$name" "$driver" new
        time_reduction "$OLD" "$name" "$driver" old
    done
    { medians new && medians old; } | xargs echo "$name" |
        awk '{ printf "%-12s %4d %5.2f s %5.2f s  %4d %5.2f s %5.2f s  %6.2f %6.2f\n",
                      $1, $2, $3, $4, $5, $6, $7, $3 / $6, $4 / $7 }'
}

ln -s "$jobs" jobs
if [[ -n $OLD ]]; then
    comparison=compare_with_old
    printf '%-12s %20s  %20s  %13s\n' job 'new: left, wall, cpu' 'old: left, wall, cpu' 'new over old'
else
    comparison=compare
    printf '%-12s %6s %18s %18s %7s\n' job input 'gpuprobe reduce' spirv-reduce faster
fi
for job in jobs/*.yaml; do
    name=$(basename "$job" .yaml)
    if gpuprobe interesting -q --on "$LAVAPIPE" "$job" 2>/dev/null; then
        $comparison "$name" "$LAVAPIPE"
    elif gpuprobe interesting -q --on "$SWIFTSHADER" "$job" 2>/dev/null; then
        $comparison "$name" "$SWIFTSHADER"
    else
        echo "$name: the installed drivers no longer have this bug"
    fi
done
