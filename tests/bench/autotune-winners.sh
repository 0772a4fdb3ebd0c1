#!/bin/bash
# Whether autotune's winners are as fast as an exhaustive run's, on lavapipe. It takes minutes.
#
#   JOB   what to tune [the matrix multiply of the examples]
#   RUNS  how many searches [5]
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "$0")/../.." && pwd)
gpuprobe=${BUILD:-$root/build}/gpuprobe
job=${JOB:-$root/examples/tuning/matmul.yaml}
: "${LAVAPIPE:?run the benchmarks with make bench}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# tune NAME OPTION...: a search with a cache of its own, whose result is added to the results.
tune() {
    local start=$SECONDS
    "$gpuprobe" autotune "$job" --on "$LAVAPIPE" --cache "$scratch/$1.yml" --json -q "${@:2}" |
        jq -c --arg name "$1" '.name = $name' >>"$scratch/results"
    echo "$1: $(tail -n 1 "$scratch/results" | jq .evaluations) tried in $((SECONDS - start)) s"
}

tune exhaustive --strategy exhaustive
for ((seed = 1; seed <= ${RUNS:-5}; seed++)); do
    tune "seed-$seed" --seed "$seed"
done

# A space of the winners alone, whose finals measure them side by side.
winners=$(jq -rs 'map(.config | to_entries | map("\(.key) == \(.value)") | join(" && "))
    | unique | join(" || ")' "$scratch/results")
"$gpuprobe" autotune "$job" --on "$LAVAPIPE" --cache "$scratch/again.yml" --constraint "$winners" \
    --rounds 100 --csv "$scratch/again.csv" -q >/dev/null

printf '\n%-12s %-24s %10s  %s\n' run winner ms 'over the exhaustive winner'
jq -r '[.name, (.config | map(tostring) | join(","))] | @tsv' "$scratch/results" |
    while read -r name values; do
        echo "$name $values $(grep "^$values," "$scratch/again.csv" | sed 's/.*,//')"
    done |
    awk 'NR == 1 { base = $3 } { printf "%-12s %-24s %10.3f  %.3f\n", $1, $2, $3, $3 / base }'
