#!/bin/bash
# Holds gpuprobe to Amber's own results on a folder of scripts.
#
#   amber.sh FOLDER COLUMN=SPEC...     for example: amber.sh scripts lavapipe-22=lvp_icd.json
#
# FOLDER/results.tsv has a row for each script and a column for each driver, with pass, fail or
# skip. SPEC is as for --on. Each script that Amber passes must pass, and must fail once its last
# expectation is changed. With reference=reference, no script may fail an expectation.
# The job that is written from a script must end as the script does.
set -euo pipefail
export LC_ALL=C

root=$(cd "$(dirname "$0")/../.." && pwd)
gpuprobe=${BUILD:-$root/build}/gpuprobe

give_up() {
    echo "amber: $*" >&2
    exit 2
}

# run_folder FOLDER SPEC: prints each script's name, result, label and reason, sorted.
run_folder() {
    { "$gpuprobe" execute --json --timeout 2m --on "$2" "$1" || true; } |
        jq -r --arg folder "$1/" \
            'select(.file) | [(.file | ltrimstr($folder)), .result, .label, .reason] | @tsv' | sort
}

passed_by_amber() {
    awk -F '\t' -v column="$1" '
        NR == 1 { for (i = 2; i <= NF; i++) if ($i == column) wanted = i; next }
        wanted && $wanted == "pass" { print $1 }' "$folder/results.tsv" | sort
}

# Turns the last EXPECT into one that cannot hold along with it.
change_expectation() {
    { cat "$1" && echo; } | tac | awk '
        !done && $1 == "EXPECT" && $3 == "EQ_BUFFER" {
            print "EXPECT " $2 " RMSE_BUFFER " $4 " TOLERANCE -1"; done = 1; next
        }
        !done && $1 == "EXPECT" && match($0, / EQ +[^ ]+/) {
            split(substr($0, RSTART, RLENGTH), words, " ")
            print substr($0, 1, RSTART) "EQ " (words[2] == 99 ? 1 : 99); done = 1; next
        }
        { print }' | tac
}

make_changed_folder() {
    local script
    cp -R "$folder" "$work/changed"
    chmod -R u+w "$work/changed"
    while read -r script; do
        change_expectation "$folder/$script" >"$work/changed/$script"
        if grep -Eq '^\s*EXPECT .* EQ(_BUFFER)? ' "$folder/$script"; then
            echo "$script"
        fi
    done < <(tail -n +2 "$folder/results.tsv" | cut -f 1) | sort >"$work/changed.list"
}

# check WHAT NAMES RESULTS FIELD VALUE: whether each of NAMES has VALUE in that field of RESULTS.
check() {
    join -t $'\t' -a 1 "$2" "$3" | awk -F '\t' -v what="$1" -v field="$4" -v value="$5" '
        $field == value { good++; next }
        { print "  " $0 }
        END { printf "%s: %d of %d\n", what, good, NR; exit good != NR }'
}

# check_jobs COLUMN SPEC, on the scripts' own results in $work/results.
check_jobs() {
    local script
    mkdir -p "$work/jobs/$1"
    while read -r script; do
        mkdir -p "$(dirname "$work/jobs/$1/$script")"
        "$gpuprobe" execute --timeout 2m --on "$2" "$folder/$script" \
            --emit-job "$work/jobs/$1/${script%.amber}.yaml" &>/dev/null || true
    done < <(cut -f 1 "$work/results")
    run_folder "$work/jobs/$1" "$2" | sed 's/\.yaml\t/.amber\t/' | sort |
        join -t $'\t' -a 1 -o 1.1,1.3,2.3 "$work/results" - | awk -F '\t' -v what="$1" '
            $2 == $3 { good++; next }
            { print "  " $0 }
            END { printf "%s runs a job as its script: %d of %d\n", what, good, NR; exit good != NR }'
}

check_driver() {
    local column=$1 spec=$2 status=0
    passed_by_amber "$column" >"$work/wanted"
    [[ -s $work/wanted ]] || give_up "results.tsv has no passes in a column named $column"
    run_folder "$folder" "$spec" >"$work/results"
    check "$column passes what Amber passes" "$work/wanted" "$work/results" 2 pass || status=1
    check_jobs "$column" "$spec" || status=1
    comm -12 "$work/wanted" "$work/changed.list" >"$work/wanted-changed"
    run_folder "$work/changed" "$spec" >"$work/results"
    check "$column fails a changed expectation" "$work/wanted-changed" "$work/results" 3 failed ||
        status=1
    return "$status"
}

check_reference() {
    run_folder "$folder" reference | tee "$work/results" | awk -F '\t' '
        $2 == "pass" { passed++; next }
        { print "  " $0; failed += $3 == "failed" }
        END {
            printf "reference: %d of %d pass, %d fail an expectation\n", passed, NR, failed
            exit failed > 0 || NR == 0
        }'
}

(($# >= 2)) || give_up "usage: amber.sh FOLDER COLUMN=SPEC..."
folder=${1%/}
shift
[[ -f $folder/results.tsv ]] || give_up "$folder has no results.tsv"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
make_changed_folder

status=0
for pair; do
    if [[ ${pair%%=*} == reference ]]; then
        check_reference || status=1
        check_jobs reference reference || status=1
    else
        check_driver "${pair%%=*}" "${pair#*=}" || status=1
    fi
done
exit "$status"
