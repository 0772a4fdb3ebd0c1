#!/usr/bin/env bash
# One campaign: where its time goes, and whether its memory grows. It takes some minutes.
#
#   FUZZ_DRIVER  what to give --on [lavapipe]
#   FUZZ_SEEDS   how many [20000]
#   FUZZ_DIR     a new directory to keep the findings in [none is kept]
#   OLD          another gpuprobe, to compare the work on 600 seeds with instead, under its features
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
PATH=${BUILD:-$root/build}:$PATH
driver=${FUZZ_DRIVER:-${LAVAPIPE:?run the benchmarks with make bench}}
seeds=${FUZZ_SEEDS:-${OLD:+600}}
seeds=${seeds:-20000}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
out=${FUZZ_DIR:-$work/out}

# campaign PROGRAM NAME FIRST LAST [OPTION...]. Reducing is cut short, since it is not compared.
campaign() {
    "$1" fuzz -q -j 1 --reduce-time 1ms --on "$driver" -o "$work/$2" --seeds "$3..$4" "${@:5}" \
        >/dev/null || (($? == 1))
}

# The two take turns, so that a change in the machine's load falls on both.
compare_with_old() {
    local first last features
    for ((first = 1; first <= seeds; first = last + 1)); do
        last=$((first + 99 < seeds ? first + 99 : seeds))
        campaign "$OLD" old $first $last
        features=$(jq -r .features "$work/old/campaign.json")
        campaign gpuprobe new $first $last --features "$features"
    done
    printf '%-12s %9s %9s %13s\n' '' new old 'new over old'
    jq -rs '(.[].tally |= (.all_us = .generating_us + .judging_us + .running_us))
        | ("generating", "judging", "running", "all") as $part
        | [$part, .[].tally[$part + "_us"] / 1e6] | @tsv' "$work"/{new,old}/campaign.json |
        awk '{ printf "%-12s %7.2f s %7.2f s %13.2f\n", $1, $2, $3, $2 / $3 }'
}

if [[ -n ${OLD:-} ]]; then
    compare_with_old
    exit
fi

# In kB, of those of the processes that are still there.
resident() {
    local process
    for process in "$@"; do
        cat "/proc/$process/status" 2>/dev/null || true
    done | awk '/^VmRSS/ { sum += $2 } END { print sum + 0 }'
}

# Prints the seeds done, and the memory of gpuprobe and of its drivers, until it ends.
watch_memory() {
    local workers done_so_far
    while sleep 1 && kill -0 "$1" 2>/dev/null; do
        read -ra workers <<<"$(cat /proc/"$1"/task/*/children 2>/dev/null)"
        done_so_far=$(jq '[.done[] | .[1] - .[0] + 1] | add // 0' "$out/campaign.json") || continue
        echo "$done_so_far $(resident "$1") $(resident "${workers[@]}")"
    done
}

median() {
    sort -n | awk '{ value[NR] = $1 } END { printf "%.1f", value[int((NR + 1) / 2)] / 1024 }'
}

# quarter_median QUARTER COLUMN
quarter_median() {
    awk -v seeds="$seeds" -v quarter="$1" -v column="$2" \
        'int(4 * $1 / seeds) == quarter { print $column }' "$work/memory" | median
}

gpuprobe fuzz -q --on "$driver" --seeds "1..$seeds" -o "$out" &
campaign=$!
watch_memory $campaign >"$work/memory"
wait $campaign || (($? == 1))

jq -r '.tally | (.generating_us + .judging_us) as $ours
    | 1000 * $ours / ($ours + .running_us + .reducing_us)
    | "generating and judging: \(round / 10)% of the time"' "$out/campaign.json"
printf '\n%-18s %12s %12s\n' 'median memory' gpuprobe drivers
for quarter in 0 1 2 3; do
    printf '%-18s %8s MiB %8s MiB\n' "up to seed $((seeds * (quarter + 1) / 4))" \
        "$(quarter_median $quarter 2)" "$(quarter_median $quarter 3)"
done
