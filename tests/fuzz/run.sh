#!/usr/bin/env bash
# run.sh TARGET [FLAG...]: runs a libFuzzer target from the seeds that its .seeds file names.
# The corpus grows in TARGET.corpus, and an input that fails is saved beside it.
set -euo pipefail

target=$1
shift
name=${target##*/}
seed_list=$(dirname "$0")/$name.seeds
[[ -f $seed_list ]] || seed_list=$(dirname "$0")/${name#fuzz_}.seeds

mkdir -p "$target.corpus"
while read -r pattern; do
    [[ -z $pattern || $pattern == '#'* ]] && continue
    compgen -G "$pattern" | xargs -d '\n' cp -t "$target.corpus"
done <"$seed_list"

if ! "$target" -timeout=30 -rss_limit_mb=4096 -artifact_prefix="$target-" "$@" "$target.corpus" \
    >"$target.log" 2>&1; then
    tail -n 60 "$target.log"
    echo "FAIL  $name"
    exit 1
fi
printf 'ok    %-28s %s\n' "$name" "$(grep -a '^Done ' "$target.log")"
