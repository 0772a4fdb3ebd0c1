#!/bin/bash
# How near to the optimum autotune's search comes on recorded spaces, beside a random search.
#
#   TUNING_SPACES  a folder of CSV files in the form that --replay reads
#   SEEDS          how many searches of each space [20]
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
if [[ -z ${TUNING_SPACES:-} ]]; then
    cat <<'END'
Not measured, for want of recorded search spaces. Record one with
    gpuprobe autotune JOB --strategy exhaustive --csv DIR/NAME.csv
or convert those of https://github.com/AutoTuningAssociation/benchmark_hub to that form, then run
    make bench BENCHMARKS=autotune-search TUNING_SPACES=DIR
END
    exit 0
fi
if ! compgen -G "$TUNING_SPACES/*.csv" >/dev/null; then
    echo "autotune-search: $TUNING_SPACES holds no CSV file" >&2
    exit 2
fi
exec "${PYTHON:-python3}" "$here/autotune_search.py" "${BUILD:-$here/../../build}/gpuprobe" \
    "${SEEDS:-20}" "$TUNING_SPACES"/*.csv
