#!/usr/bin/env bash
# `gpuprobe reduce` beside `spirv-reduce -- gpuprobe interesting`, each on the faulty driver alone.
# Both results must still show the bug. It takes some minutes, nearly all of them spirv-reduce's.
#
#   REDUCE_JOBS  a folder of NAME.yaml and NAME.spv [tests/data/shaders/reduce]
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=${BUILD:-$root/build}:$PATH
jobs=$(cd "${REDUCE_JOBS:-$root/tests/data/shaders/reduce}" && pwd)
: "${LAVAPIPE:?run the benchmarks with make bench}" "${SWIFTSHADER:?}"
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

ln -s "$jobs" jobs
printf '%-12s %6s %18s %18s %7s\n' job input 'gpuprobe reduce' spirv-reduce faster
for job in jobs/*.yaml; do
    name=$(basename "$job" .yaml)
    if gpuprobe interesting -q --on "$LAVAPIPE" "$job" 2>/dev/null; then
        compare "$name" "$LAVAPIPE"
    elif gpuprobe interesting -q --on "$SWIFTSHADER" "$job" 2>/dev/null; then
        compare "$name" "$SWIFTSHADER"
    else
        echo "$name: the installed drivers no longer have this bug"
    fi
done
