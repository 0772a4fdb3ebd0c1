#!/usr/bin/env bash
# demo.sh DIR: reduces a real driver bug in DIR, with gpuprobe's reducer and then with spirv-reduce.
set -euo pipefail

examples=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"
cp -f "$examples/checksum.comp" .

show() {
    printf '\n$ %s\n' "$*"
    "$@"
}

instructions() {
    spirv-dis --no-header "$1" | wc -l
}

status=0
show gpuprobe reduce checksum.comp -o bug.spv || status=$?
if ((status == 1)); then
    echo
    echo "The installed drivers no longer have this bug. To look for another:"
    echo "    gpuprobe fuzz --seeds 1..1000 -o findings"
    exit 0
fi
((status == 0)) || exit "$status"
[[ -f bug.comp ]] && show cat bug.comp

echo
echo "The same with stock spirv-reduce, which takes longer:"
show glslc --target-env=vulkan1.1 checksum.comp -o checksum.spv
printf '\n$ %s\n' 'spirv-reduce checksum.spv -o reduced.spv -- gpuprobe interesting'
spirv-reduce checksum.spv -o reduced.spv -- gpuprobe interesting >spirv-reduce.log
echo "reduced from $(instructions checksum.spv) to $(instructions reduced.spv) instructions"
show spirv-dis --no-header reduced.spv
show gpuprobe interesting reduced.spv

echo
echo "The bug report is $1/bug.md."
