#!/bin/bash
# CPU time and peak memory at a size and at ten times that size, for each kind of input.
# An argument picks the cases whose names contain it. OLD may name an earlier build to compare with.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
gpuprobe=$(realpath "${BUILD:-$here/../../build}/gpuprobe")
exec "${PYTHON:-python3}" -B "$here/scaling.py" "$gpuprobe" "${1:-}"
