#!/bin/bash
# How near to the optimum autotune's search comes on recorded spaces, beside a random search.
#
#   TUNING_SPACES  a folder of CSV files in the form that --replay reads
#   SEEDS          how many searches of each space [20]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
if [[ ! -d ${TUNING_SPACES:-} ]]; then
    echo "autotune-search: set TUNING_SPACES to a folder of recorded search spaces" >&2
    exit 2
fi
exec "${PYTHON:-python3}" "$here/autotune_search.py" "${BUILD:-$here/../../build}/gpuprobe" \
    "${SEEDS:-20}" "$TUNING_SPACES"/*.csv
