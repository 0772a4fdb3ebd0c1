#!/usr/bin/env bats
# What must hold for every command: limits under a memory cap, newer formats, full disks,
# unwritable places, closed pipes and signals.
# shellcheck disable=SC2154

load helpers
load processes

setup() {
    common_setup
    cp "$ROOT"/examples/jobs/saxpy.{comp,yaml} .
    glslc saxpy.comp -o saxpy.spv
    ln -s "$DATA" data # for the lists of commands, which are split at spaces
}

teardown() {
    stop_background
}

# AddressSanitizer reserves terabytes of address space, so there the cap is left off.
capped() {
    (
        [[ -n ${SANITIZE:-} ]] || ulimit -v 200000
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
    truncate -s 250M huge.spv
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

@test "a file, buffer, script or space past a limit is refused under a memory cap" {
    truncate -s 3G huge.{yaml,amber,spvasm,comp,csv,npy}
    printf '#!amber\nBUFFER b DATA_TYPE uint32 SIZE 400000000 FILL 0\n' >buffer.amber
    while read -ra command; do
        run capped "${command[@]}" </dev/null
        assert_refused limit
    done <<COMMANDS
execute --on reference huge.yaml
execute --on reference huge.amber
execute --on reference huge.spvasm
execute --on reference huge.comp
execute --on reference buffer.amber
execute --on reference saxpy.spv --buffer 0=@huge.npy
execute --on reference saxpy.spv --buffer 0=u32[600000000]
execute --on reference saxpy.spv --groups 65535,65535,65535
cache --cache huge.yaml list
autotune --replay huge.csv
autotune --command true{A} --param A=1..4000000000
ptx-extract -q data/fatbin/damaged/usize-huge-lz4.fatbin out
ptx-extract -q data/fatbin/damaged/usize-huge-zstd.fatbin out
COMMANDS
}

tune() {
    gpuprobe autotune --command 'echo {A}' --metric '([0-9])' --param A=1,2 --repeats 1 "$@"
}

@test "a newer version of each stored format is refused by its number, and left alone" {
    mkdir stored stored/campaign
    printf 'novelty: 1\nversion: 7\n' >stored/job.yaml
    printf '{"version": 7}' >stored/campaign/campaign.json
    cp "$DATA/tuning/cache.yml" stored/meta.yml
    printf '{"gpuprobe_cache_meta": 7}' >stored/meta.yml.meta
    tune --cache stored/journal.yml
    sed -i 's/"gpuprobe_journal":1/"gpuprobe_journal":7/' stored/journal.yml.journal/*
    cp "$DATA/wire/version-1.frames" stored/frames
    printf '\7' | dd of=stored/frames bs=1 seek=8 conv=notrunc status=none
    cp -r stored before
    while read -ra command; do
        run -2 "${command[@]}" <stored/frames
        [[ $output =~ version\ \'?7 ]] || show_last_run "expected the version"
        diff -r --exclude='*.lock' before stored
    done <<COMMANDS
gpuprobe execute --on reference stored/job.yaml
gpuprobe execute --on reference --stdio
gpuprobe fuzz --on $SWIFTSHADER --seeds 1..1 -o stored/campaign
gpuprobe cache --cache stored/meta.yml set function key NAME=1
tune --cache stored/journal.yml --resume
gpuprobe cache --cache merged.yml merge stored/journal.yml
COMMANDS
    [[ -z $(find . -path './merged.yml.journal/*') ]]
}

@test "a journal whose first line was torn gets its version again" {
    tune --cache cache.yml
    truncate -s 9 cache.yml.journal/*
    tune --cache cache.yml --resume
    grep -q '^{"gpuprobe_journal":1,' cache.yml.journal/*
}

# Each writes under the directory `out`, and the tests make that fail.
writing_commands() {
    cat <<COMMANDS
recondition saxpy.spv -o out/kept
execute --on reference saxpy.spv --emit-job out/kept
execute --on reference saxpy.spv --emit-amber out/kept
execute --on reference saxpy.spv --dump 1=out/kept
execute --on reference saxpy.spv --junit out/kept
ptx-extract data/fatbin/good/zstd.fatbin out
cache --cache out/kept set function key NAME=1
fuzz --emit --seeds 1..2 -o out
autotune --replay data/tuning/space.csv --report out/kept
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

@test "a closed pipe ends every command quietly" {
    mkfifo pipe
    local reader writer
    # shellcheck disable=SC2094
    exec {reader}<>pipe {writer}>pipe {reader}<&-
    while read -ra command; do
        status=0
        gpuprobe -q "${command[@]}" 1>&"$writer" 2>errors </dev/null || status=$?
        [[ $status == 141 && ! -s errors && -z $(ls -A tmp) ]] || show_last_run "${command[*]}"
    done <<COMMANDS
execute --json --on reference saxpy.spv
execute --json --on reference saxpy.yaml saxpy.comp
execute --on reference --stdio
interesting --json --on $SWIFTSHADER saxpy.spv
fuzz --json --on $SWIFTSHADER --seeds 1..1 -o campaign
autotune --json --replay data/tuning/space.csv
recondition saxpy.spv -o -
ptx-extract --stdout data/fatbin/good/zstd.fatbin
cache --cache data/tuning/cache.yml list
COMMANDS
}

# Without a terminal, since an exec: command that has one stays in the terminal's process group.
@test "what a compiler, an executor or a tuned program has started ends with the command" {
    mkdir bin
    printf '#!/bin/sh\nsleep 600 &\necho $! >"%s/grandchild"\nwait\n' "$PWD" >bin/glslc
    chmod +x bin/glslc
    local signal
    for signal in KILL TERM; do
        while read -ra command; do
            rm -f grandchild
            PATH=$PWD/bin:$PATH in_background setsid gpuprobe "${command[@]}" </dev/null
            wait_until test -s grandchild
            kill "-$signal" "$started"
            wait_until have_ended "$started" "$(<grandchild)"
        done <<COMMANDS
recondition saxpy.comp -o out.spv
execute --on exec:bin/glslc saxpy.spv
autotune --command bin/{NAME} --param NAME=glslc
COMMANDS
    done
}
