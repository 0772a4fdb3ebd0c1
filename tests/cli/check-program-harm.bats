#!/usr/bin/env bats
# `check -- PROGRAM` leaves the program its streams, signals and status, and leaves nothing behind.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load helpers
load processes
load ../layer/layer
load ../program/program

setup() {
    common_setup
    use_driver "$SWIFTSHADER"
}

assert_nothing_left() {
    [[ -z $(ls -A "$TMPDIR") ]]
}

# start_checking SCENARIO: in a process group of its own, as at a terminal. Returns once it sleeps.
start_checking() {
    in_background setsid gpuprobe check -o found -- "$SCENARIOS" --overrun "$1" >out 2>report
    wait_until grep -q sleeping out
}

assert_ends_with_report() {
    wait_until have_ended "$started"
    grep -q out-of-range report
    jq -e ".checked == $1" found/summary.json
    assert_nothing_left
}

@test "the streams are the program's, and the report comes after its own words" {
    head -c 100000 /dev/urandom >input
    "$SCENARIOS" streams <input >alone 2>/dev/null
    gpuprobe check -- "$SCENARIOS" streams <input >checked 2>report
    cmp alone checked
    [[ $(head -1 report) == "the program's own complaint" && $(wc -l <report) -gt 1 ]]
    assert_nothing_left
}

@test "the program's signals are as they would be, and it has no child that it did not make" {
    for setting in --default-signal --ignore-signal=INT,PIPE,HUP --block-signal=USR1,TERM; do
        alone=$(env "$setting" "$SCENARIOS" signals)
        run -0 --separate-stderr env "$setting" gpuprobe check -- "$SCENARIOS" signals
        [[ $output == "$alone" ]]
    done
}

@test "the status is the program's own, unless there is an error or no dispatch" {
    run -7 gpuprobe check -- sh -c '"$0" plain; exit 7' "$SCENARIOS"
    run -1 gpuprobe check -- sh -c '"$0" --overrun plain; exit 7' "$SCENARIOS"
    run -2 gpuprobe check -- "$SCENARIOS" idles
    assert_output "no dispatch"
    run -2 gpuprobe check -- true
    run -2 gpuprobe check -- ./absent
    assert_output absent
    assert_nothing_left
}

@test "a program that ends abruptly still gets its report, and no driver is accused" {
    for ending in vanishes:0 aborts:134 is-killed:137; do
        check_scenarios -- "${ending%:*}"
        assert_status "${ending#*:}"
        assert_summary '[.dispatches, .compared, .findings] == [1, 1, []]'
        assert_nothing_left
    done
}

@test "a child that never uses Vulkan changes nothing" {
    assert_all_compared forks
}

@test "programs that a script starts in turn are all checked" {
    run -0 gpuprobe check --all -o found -- sh -c '"$0" plain && "$0" chain' "$SCENARIOS"
    assert_summary '[.dispatches, .compared] == [4, 4]'
}

@test "Ctrl-C ends the program and gives the report, and scratch files are private meanwhile" {
    start_checking sleeps
    [[ -n $(ls -A "$TMPDIR") && -z $(find "$TMPDIR" -mindepth 1 -maxdepth 1 -perm /077) ]]
    kill -INT -- "-$started"
    assert_ends_with_report 1
}

@test "a program that handles Ctrl-C is checked to its end" {
    start_checking handles-interrupt
    kill -INT -- "-$started"
    assert_ends_with_report 2
    grep -q "handles-interrupt right" out
}

@test "a signal to gpuprobe alone reaches the program" {
    start_checking sleeps
    mapfile -t others < <(descendants "$started")
    kill -TERM "$started"
    assert_ends_with_report 1
    have_ended "${others[@]}"
}

@test "the dispatch that hangs is named at Ctrl-C" {
    plant "hang,say=stuck,constant=$LITERAL"
    in_background setsid gpuprobe check --timeout 1s -o found -- "$SCENARIOS" constants >out
    wait_until grep -q stuck out
    kill -INT -- "-$started"
    wait_until have_ended "$started"
    jq -e '[.findings[].dispatch] == [2]' found/summary.json
}

@test "memory does not grow with the length of the run" {
    peak() {
        ROUNDS=$1 "$PYTHON" - gpuprobe check -o "found-$1" -- "$SCENARIOS" --overrun runs-long <<'PYTHON'
import resource, subprocess, sys
subprocess.run(sys.argv[1:], capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
PYTHON
    }
    # The sanitizer's own hoard of freed memory would grow.
    export ASAN_OPTIONS=quarantine_size_mb=1
    short=$(peak 50) long=$(peak 500)
    echo "$short MiB, then $long MiB"
    jq -e '.checked == 500 and .findings[0].count == 500' found-500/summary.json
    ((long < short + 150 && $(du -sm found-500 | cut -f1) < 10))
}

@test "there is progress on a terminal, and none in a file" {
    export ROUNDS=20
    plant slow=50
    run -0 script -qec "gpuprobe check -- '$SCENARIOS' runs-long" /dev/null
    [[ $output =~ $'\r'[^$'\n'] ]]
    run -0 gpuprobe check -- "$SCENARIOS" runs-long
    refute_output $'\r'
}

@test "Ctrl-Z gives the shell the whole terminal, and fg takes the last row again" {
    cat >session <<'END'
set -m
stty rows 24 cols 80
await_takings() {
    until (($(grep -ao ';23r' screen | wc -l) == $1)); do sleep 0.05; done
}
gpuprobe check -- "$1" sleeps &
group=$!
(await_takings 1; kill -TSTP -- -$group; await_takings 2; kill -INT -- -$group) &
fg %1
echo "the shell's turn"
fg %1
END
    TERM=xterm timeout 60 script -qfc "bash session '$SCENARIOS'" screen >/dev/null || true
    [[ $(<screen) == *';23r'*$'\e[r'*"the shell's turn"*';23r'*$'\e[r'* ]]
}
