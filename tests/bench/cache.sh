#!/bin/bash
# `cache get` beside the program's bare start, and beside loading the same file in PyYAML.
#
#   TUNING_CACHE  a cache to read [one of 300 entries that is made here]
set -euo pipefail

gpuprobe=${BUILD:-$(cd "$(dirname "$0")/../.." && pwd)/build}/gpuprobe
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

cache=$scratch/cache.yml
if [[ -n ${TUNING_CACHE:-} ]]; then
    cat "$TUNING_CACHE" >"$cache"
else
    for i in {1..300}; do
        printf "kernel%d.py->f:\n  '''x.dtype = torch.float16'', ''n = %d''':\n" "$i" "$i"
        printf '    BLOCK_SIZE_%s: 64\n' M N K X Y Z
    done >"$cache"
fi
entry=$("$gpuprobe" cache list --cache "$cache" --json | jq -rs 'last | [.function, .key] | @sh')

echo "a cache of $(wc -c <"$cache") bytes"
hyperfine --shell=none --warmup 3 --style none --export-json "$scratch/times.json" \
    --command-name 'cache get' "'$gpuprobe' cache get --cache '$cache' $entry" \
    --command-name 'start alone' "'$gpuprobe' --version" \
    --command-name PyYAML \
    "${PYTHON:-python3} -c 'import sys, yaml; yaml.safe_load(open(sys.argv[1]))' '$cache'" \
    2>"$scratch/warnings" || { cat "$scratch/warnings" >&2 && exit 1; }
jq -r '.results | .[0].median as $get | .[] | [.command, .median * 1000, .median / $get] | @tsv' \
    "$scratch/times.json" | awk -F '\t' '{ printf "%-12s %8.2f ms  %7.2f times\n", $1, $2, $3 }'
