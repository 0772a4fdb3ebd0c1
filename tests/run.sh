#!/usr/bin/env bash
# run.sh SUITE...: runs cmocka programs and bats files on all processors, shows what fails, and ends
# with "N passed, N failed". A suite that dies, hangs, skips or holds no test counts as a failure.
set -euo pipefail

suite_time_limit=${SUITE_TIME_LIMIT:-600}

run_suite() {
    local suite=$1 log=$2/${1##*/} status=0 started=$SECONDS
    local command=("$suite")
    [[ $suite == *.bats ]] && command=(bats --tap --print-output-on-failure "$suite")
    CMOCKA_MESSAGE_OUTPUT=TAP timeout -k 10 "$suite_time_limit" "${command[@]}" \
        >"$log.tap" 2>&1 </dev/null || status=$?

    local passed failed
    passed=$(grep -a '^ok ' "$log.tap" | grep -aciv '# skip' || true)
    failed=$(grep -aciE '^not ok |^ok .*# skip' "$log.tap" || true)
    if ((failed == 0 && (status != 0 || passed == 0))); then
        failed=1
    fi
    echo "$passed $failed" >"$log.count"

    if ((failed == 0)); then
        printf 'ok    %-28s %4d tests %4d s\n' "${suite##*/}" "$passed" $((SECONDS - started))
    else
        printf 'FAIL  %s (exit status %d)\n%s\n' "${suite##*/}" "$status" \
            "$(grep -avE '^ok [^#]*$' "$log.tap" | sed 's/^/      /')"
    fi
}

logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# Not background jobs of this shell: those would ignore SIGINT, which some tests send.
export -f run_suite
export suite_time_limit
# shellcheck disable=SC2016
printf '%s\n' "$@" | xargs -d '\n' -P "$(nproc)" -I '{}' bash -c 'run_suite "$1" "$2"' - '{}' "$logs"

awk '{ passed += $1; failed += $2 }
     END { printf "%d passed, %d failed\n", passed, failed; exit failed > 0 }' "$logs"/*.count
