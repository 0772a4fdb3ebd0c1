# For tests of job files: `load jobs`. The shaders of tests/data/jobs are compiled once for a file.
# shellcheck disable=SC2154

setup_file() {
    (cd "$DATA/jobs" && cp ./*.comp "$BATS_FILE_TMPDIR")
    (cd "$BATS_FILE_TMPDIR" && glslc --target-env=vulkan1.1 -c ./*.comp)
}

setup() {
    common_setup
    local module
    for module in "$BATS_FILE_TMPDIR"/*.spv; do
        cp "$module" "$(basename "$module" .comp.spv).spv"
    done
}

# SwiftShader starts and compiles several times faster than lavapipe.
execute() {
    gpuprobe execute --on "$SWIFTSHADER" "$@"
}

# values BINDING ARGUMENT...: the binding's final values, as a JSON list.
values() {
    execute --json "${@:2}" | jq -c ".buffers[] | select(.binding == $1) | .values"
}

# refused WORDS ARGUMENT...: execute exits 2, with one line on standard error that has the words.
refused() {
    run --separate-stderr gpuprobe execute --on reference "${@:2}"
    assert_status 2
    [[ -z $output && ${#stderr_lines[@]} == 1 && $stderr == *"$1"* ]] ||
        show_last_run "expected one line with: $1"
}
