#!/usr/bin/env bats
# execute --serve, and its clients.
# shellcheck disable=SC2154

load helpers
load processes
load ../layer/layer

serve() {
    in_background gpuprobe execute --serve queue "$@" 2>>server.log
}

queue_is_empty() {
    [[ -z $(ls -A queue) ]]
}

queue_has() {
    compgen -G "queue/*.$1" >/dev/null
}

has_answer() {
    queue_has report || have_ended "$1"
}

@test "one server with two drivers gives two reports, and the wrong one is named" {
    plant wrong,driver=swiftshader
    serve -v --on "$LAVAPIPE" --on "$SWIFTSHADER"
    run -0 gpuprobe interesting --queue queue case-7 2 "$JOB"
    assert_output "swiftshader@"
    wait_until queue_is_empty
    grep "lavapipe: case-7: ok" server.log
    [[ $(stat -c %a queue) == 700 ]]
}

@test "too few reports exit 2 and say who answered" {
    serve --on reference
    GPUPROBE_QUEUE=queue run -0 gpuprobe execute --on queue:queue "$JOB"
    GPUPROBE_QUEUE=queue run -2 gpuprobe interesting --timeout 500ms id 2 "$JOB"
    assert_output "1 of 2 reports came within 0.5 s, and reference@"
    queue_is_empty
}

@test "a server that lacks a feature does not crowd out a slower one that has it" {
    plant slow=500
    serve --on "$LAVAPIPE"
    local slower=$started
    in_background gpuprobe execute --on queue:queue "$DATA/shaders/defined/i64.yaml"
    local client=$started
    wait_until has_dispatched
    kill -STOP "$slower"
    serve --on "$SWIFTSHADER"
    wait_until has_answer "$client"
    kill -CONT "$slower"
    wait "$client"
}

@test "a hang on a server is a timeout, and the server goes on" {
    plant "hang,once=$PWD/hung"
    serve --on "$SWIFTSHADER" --timeout 300ms
    run -1 gpuprobe execute --on queue:queue "$JOB"
    assert_output "after 0.3 s"
    run -0 gpuprobe execute --on queue:queue "$JOB"
}

@test "a killed server's job is taken by the next" {
    plant "hang,once=$PWD/hung"
    serve --on "$SWIFTSHADER"
    local server=$started
    in_background gpuprobe execute --on queue:queue "$JOB"
    local client=$started
    wait_until has_dispatched
    kill -KILL "$server"
    serve --on "$SWIFTSHADER"
    wait "$client"
    wait_until queue_is_empty
}

@test "a killed client's job neither blocks a server nor stays" {
    plant "hang,once=$PWD/hung"
    serve --on "$SWIFTSHADER"
    in_background gpuprobe execute --on queue:queue --timeout 10m "$JOB"
    wait_until has_dispatched
    kill -KILL "$started"
    run -0 gpuprobe execute --on queue:queue "$JOB"
    wait_until queue_is_empty
}

@test "Ctrl-C takes a client's job away, and ends a server" {
    in_background gpuprobe interesting --queue queue id 1 "$JOB"
    wait_until queue_has job
    kill -INT "$started"
    wait_until have_ended "$started"
    queue_is_empty

    serve --on "$SWIFTSHADER"
    wait_until grep -q "serving queue as swiftshader@" server.log
    local worker
    worker=$(descendants "$started")
    kill -INT "$started"
    wait_until have_ended "$started" "$worker"
}

@test "a queue that is no directory is an error" {
    touch file
    run -2 gpuprobe execute --serve file --on reference
    run -2 gpuprobe interesting --queue file id 1 "$JOB"
    assert_output file
}

@test "clients get right verdicts while servers are killed and restarted" {
    CALLS=64 run -0 "$ROOT/tests/bench/queue-stress.sh"
    assert_output "64 calls"
    assert_output ": 0 wrong verdicts, 0 files left"
}

@test "a job that cannot be written whole leaves no file" {
    run -2 bash -c "ulimit -f 1; gpuprobe execute --on queue:queue '$JOB' --buffer '1=u32[9000]'"
    assert_output "File too large"
    queue_is_empty
}
