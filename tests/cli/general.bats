#!/usr/bin/env bats
# What all commands share: the command line's conventions, help, manual and completions.

load helpers

commands() {
    gpuprobe --help | sed -n '/^Commands:/,/^$/s/^  \([a-z-]*\) .*/\1/p'
}

# The long options of one command's help, without those that all have.
options_in_help() {
    gpuprobe "$1" --help | sed -n '/^General:/q; s/^  \(-., \|    \)--\([a-z-]*\).*/\2/p' | sort -u
}

options_in_manual() {
    sed 's/\\-/-/g' "$ROOT/man/gpuprobe-$1.1" | grep -E "$2" | grep -oE '\bFl -[a-z][a-z-]*' |
        cut -c5- | grep -vxE 'quiet|verbose|help|version' | sort -u
}

@test "the version is the header's" {
    run -0 gpuprobe --version
    grep -qF "\"${output#gpuprobe }\"" "$ROOT/include/gpuprobe/version.h"
}

@test "every command has help with examples, and a manual page that lists the same options" {
    [[ $(commands | wc -l) == 12 ]]
    for command in $(commands); do
        run -0 gpuprobe "$command" --help
        assert_output "Examples:"
        grep -q "Xr gpuprobe-$command 1" "$ROOT/man/gpuprobe.1"
        missing=$(comm -23 <(options_in_help "$command") <(options_in_manual "$command" .))
        extra=$(comm -13 <(options_in_help "$command") <(options_in_manual "$command" '^\.It'))
        echo "$command: missing from the manual: $missing; only in the manual: $extra"
        [[ -z $missing && -z $extra ]]
    done
}

@test "each shell's completions name every option" {
    for shell in bash zsh fish; do gpuprobe completion $shell >completion.$shell; done
    for command in $(commands); do
        for option in $(options_in_help "$command"); do
            grep -qE "^    $command:-\*\) .* --$option\b" completion.bash
            sed -n "/^$command)/,/;;/p" completion.zsh | grep -qE -e "--$option=?\["
            grep -qE "runs $command' -l $option " completion.fish
        done
    done
}

complete_line() {
    # shellcheck disable=SC1090
    source <(gpuprobe completion bash)
    COMP_WORDS=("$@")
    COMP_CWORD=$(($# - 1))
    _gpuprobe
    echo "${COMPREPLY[*]}"
}

@test "bash completes commands, options, choices and verbs" {
    [[ $(complete_line gpuprobe red) == reduce ]]
    [[ $(complete_line gpuprobe reduce --no-r) == --no-reference ]]
    [[ $(complete_line gpuprobe interesting --recondition a) == "auto always" ]]
    [[ $(complete_line gpuprobe completion z) == zsh ]]
    [[ $(complete_line gpuprobe -v exe) == execute ]]
    [[ $(complete_line gpuprobe help exe) == execute ]]
    [[ $(complete_line gpuprobe autotune --strategy = ex) == exhaustive ]]
    [[ $(complete_line gpuprobe autotune --strategy =) == "model exhaustive random" ]]
    [[ $(complete_line gpuprobe cache --cache my.yml g) == get ]]
    [[ -z $(complete_line gpuprobe cache --cache g) ]]
    [[ -z $(complete_line gpuprobe cache get cache g) ]]
}

@test "a mistyped command or option gets the nearest right one" {
    run -2 gpuprobe exceute
    assert_output "did you mean 'execute'?"
    run -2 gpuprobe interesting --signatur x file
    assert_output "did you mean --signature?"
    run -2 gpuprobe zzzzzzzz
    refute_output "did you mean"
    run -2 gpuprobe
    assert_output "usage:"
}

@test "a program's option without -- gets advice" {
    run -2 gpuprobe check ./program -i x
    assert_output "unknown option -i; put '--' before a program"
    run -2 gpuprobe execute job.yaml -i x
    assert_output "unknown option -i (see"
}

@test "bad values say what is wanted" {
    run -2 gpuprobe reduce --time soon
    assert_output "--time takes a duration such as 500ms, 10s or 5m, not 'soon'"
    run -2 gpuprobe reduce -j0
    assert_output "--jobs takes a whole number from 1 to 256"
    run -2 gpuprobe execute --seed 18446744073709551615 shader.spv
    assert_output "--seed takes a whole number from 0 to 9223372036854775807"
    run -2 gpuprobe reduce --recondition=maybe
    assert_output "auto, always or never"
    run -2 gpuprobe reduce --json=yes
    assert_output "takes no value"
    run -2 gpuprobe reduce -o
    assert_output "--output needs a value"
    run -2 gpuprobe autotune --command 'true {A}' --param A=1 --cache ''
    assert_output "--cache needs a value"
}

@test "options may follow operands, and -- ends them" {
    cp "$DATA/fatbin/good/lz4.fatbin" ./-v
    run -0 gpuprobe -q ptx-extract ./-v --prefix=after out
    [[ -f out/after-0000-00.ptx ]]
    run -0 gpuprobe ptx-extract --prefix ended -- -v out
    [[ -f out/ended-0000-00.ptx ]]
}

@test "a closed pipe is quiet, and a full disk is not" {
    run -0 "$PYTHON" -c 'import os, subprocess
reader, writer = os.pipe()
os.close(reader)
print(subprocess.run(["gpuprobe", "--help"], stdout=writer).returncode)'
    [[ $output == -13 ]]
    run -2 bash -c 'gpuprobe --help >/dev/full'
    assert_output "No space left"
}
