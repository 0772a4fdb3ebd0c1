#!/usr/bin/env bats
# What must hold for every command: limits under a memory cap, full disks and unwritable places.

load helpers

setup() {
    common_setup
    cp "$ROOT"/examples/jobs/saxpy.{comp,yaml} .
    glslc saxpy.comp -o saxpy.spv
}

# AddressSanitizer reserves terabytes of address space, so there the cap is left off.
capped() {
    (
        [[ -n ${SANITIZE:-} ]] || ulimit -v 1000000
        exec timeout 60 gpuprobe "$@"
    )
}

assert_refused() {
    assert_status 2
    [[ ${#lines[@]} == 1 ]]
    refute_output "out of memory"
    assert_output "$1"
}

@test "an oversized module or id bound is refused under a memory cap" {
    cp saxpy.spv huge.spv
    truncate -s 5G huge.spv
    cp saxpy.spv bound.spv
    printf '\xf0\xff\xff\xff' | dd of=bound.spv bs=1 seek=12 conv=notrunc status=none
    for file in huge.spv bound.spv; do
        run capped execute --on reference $file
        assert_refused limit
        run capped interesting --on "$SWIFTSHADER" $file
        assert_refused limit
        run capped recondition $file -o out.spv
        assert_refused limit
    done
}

@test "a job past a limit is refused under a memory cap" {
    run capped execute --on reference saxpy.yaml --set n=4000000000
    assert_refused saxpy.yaml
    printf 'shader: saxpy.spv\nsizes: %s' "$(printf '[%.0s' {1..5000})" >deep.yaml
    run capped execute --on reference deep.yaml
    assert_refused deep
    {
        echo 'a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1]'
        for i in {1..20}; do echo "a$i: &a$i [*a$((i - 1)), *a$((i - 1)), *a$((i - 1)), *a$((i - 1))]"; done
    } >aliases.yaml
    run capped execute --on reference aliases.yaml
    assert_refused alias
    run capped cache --cache aliases.yaml list
    assert_refused alias
}

# Each writes under the directory `out`, and the tests make that fail.
writing_commands() {
    cat <<COMMANDS
recondition saxpy.spv -o out/kept
execute --on reference saxpy.spv --emit-job out/kept
execute --on reference saxpy.spv --emit-amber out/kept
execute --on reference saxpy.spv --dump 1=out/kept
execute --on reference saxpy.spv --junit out/kept
ptx-extract $DATA/fatbin/good/zstd.fatbin out
cache --cache out/kept set function key NAME=1
fuzz --emit --seeds 1..2 -o out
autotune --replay $DATA/tuning/space.csv --report out/kept
COMMANDS
}

@test "a full disk exits 2, keeps the old file and leaves no new one" {
    mkdir out
    echo 'old: {key: {NAME: 0}}' | tee out/kept >before
    while read -ra command; do
        run -2 bash -c 'ulimit -f 0; exec gpuprobe "$@"' - "${command[@]}" </dev/null
        assert_output "File too large"
        cmp before out/kept
        [[ $(find out -type f ! -name '*.lock') == out/kept ]]
    done < <(writing_commands)
}

@test "a directory that cannot be written in is named" {
    ln -s /proc/self out # which not even root can write in
    while read -ra command; do
        run -2 gpuprobe "${command[@]}" </dev/null
        assert_output " out"
    done < <(writing_commands && echo "reduce saxpy.spv -o out/bug.spv")
}
