#!/bin/bash
# Whether autotune's winners are as fast as an exhaustive run's, on lavapipe. Most of the time goes
# into compiling some 1,150 pipelines, so the searches run side by side, with one thread each.
#
#   JOB    what to tune [the matrix multiply of the examples]
#   SIZES  its sizes [m=128 n=128 k=64 for the matrix multiply, else the job's own]
#   RUNS   how many searches [5]
#   LANES  how many at once [one for each core]; with 1, lavapipe keeps all its threads
set -euo pipefail
shopt -s inherit_errexit

root=$(cd "$(dirname "$0")/../.." && pwd)
: "${LAVAPIPE:?run the benchmarks with make bench}"
if [[ -z ${JOB:-} ]]; then
    JOB=$root/examples/tuning/matmul.yaml
    : "${SIZES:=m=128 n=128 k=64}"
fi
runs=${RUNS:-5}
lanes=${LANES:-$(nproc)}
shards=$((4 * lanes))
if ((lanes > 1)); then
    export LP_NUM_THREADS=1
fi
autotune=("${BUILD:-$root/build}/gpuprobe" autotune "$JOB" --on "$LAVAPIPE" --json -q)
for size in ${SIZES:-}; do
    autotune+=(--set "$size")
done
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
exhaustive=(--cache "$scratch/exhaustive.yml" --strategy exhaustive)

# The options of each search, on a line for xargs.
list_searches() {
    for ((seed = 1; seed <= runs; seed++)); do
        echo "--cache '$scratch/seed-$seed.yml' --seed $seed"
    done
    for ((shard = 1; shard <= shards; shard++)); do
        echo "${exhaustive[*]@Q} --finalists 0 --shard $shard/$shards"
    done
}

list_searches | xargs -L 1 -P "$lanes" "${autotune[@]}" >/dev/null
"${autotune[@]}" "${exhaustive[@]}" >/dev/null # the finals among the best of all shards
for name in exhaustive $(seq -f 'seed-%g' "$runs"); do
    "${autotune[0]}" cache list --cache "$scratch/$name.yml" --json |
        jq -c --arg name "$name" '.name = $name'
done >"$scratch/results"

# A space of the winners alone, whose finals measure them side by side.
winners=$(jq -rs 'map(.config | to_entries | map("\(.key) == \(.value)") | join(" && "))
    | unique | join(" || ")' "$scratch/results")
"${autotune[@]}" --cache "$scratch/again.yml" --constraint "$winners" --rounds 100 \
    --csv "$scratch/again.csv" >/dev/null

echo "$(basename "$JOB")${SIZES:+ $SIZES}, $lanes at once, $SECONDS s in all"
printf '%-12s %6s  %-24s %10s  %s\n' run tried winner ms 'over the exhaustive winner'
jq -r '[.name, .evaluations, (.config | map(tostring) | join(","))] | @tsv' "$scratch/results" |
    while read -r name tried values; do
        echo "$name $tried $values $(grep "^$values," "$scratch/again.csv" | sed 's/.*,//')"
    done |
    awk 'NR == 1 { base = $4 }
        { printf "%-12s %6d  %-24s %10.3f  %.3f\n", $1, $2, $3, $4, $4 / base }'
