# Following the processes that a test has started: `load processes`.
# shellcheck disable=SC2034,SC2154

# For a test that is about the processes, and not about what they run.
JOB=$DATA/shaders/defined/copymem.yaml

teardown() {
    stop_background
}

# descendants PID: the ids of its children, theirs, and so on.
descendants() {
    local child
    for child in $(ps -o pid= --ppid "$1"); do
        echo "$child"
        descendants "$child"
    done
}

# A process that waits to be reaped by init has ended.
have_ended() {
    local states
    states=$(IFS=, && ps -o stat= -p "$*") || true
    ! grep -q '^[^Z]' <<<"$states"
}

# in_background COMMAND...: starts it with SIGINT at its default, and sets $started.
# stop_background kills those that are left.
in_background() {
    env --default-signal=INT "$@" 3>&- &
    started=$!
    echo "$started" >>"$BATS_TEST_TMPDIR/background"
}

stop_background() {
    local id
    [[ -f $BATS_TEST_TMPDIR/background ]] || return 0
    while read -r id; do
        if [[ $(ps -o ppid= -p "$id") -eq $BASHPID ]]; then
            kill -KILL "$id"
            wait "$id" || true
        fi
    done <"$BATS_TEST_TMPDIR/background" 2>/dev/null
}

# For use with the test layer.
has_dispatched() {
    (($(layer_count dispatch) >= ${1:-1}))
}
