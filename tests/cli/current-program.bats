#!/usr/bin/env bats
# `check -- PROGRAM` with what only a current driver has, such as shader objects.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load ../layer/layer
load ../program/program

NEWER=(bindless update-after-bind second-commands planes inline-modules shader-objects
    descriptor-buffers descriptor-buffer-{array,texels,images,embedded})

setup() {
    common_setup
    use_driver "$LAVAPIPE26"
}

use_current_validation() {
    # Its manifest names the library without a folder.
    mkdir current
    sed "s|libVkLayer|$CURRENT_TOOLS/../lib/&|" \
        "$CURRENT_TOOLS"/../share/vulkan/explicit_layer.d/*validation.json >current/validation.json
    use_validation "$PWD/current"
    export VK_LAYER_PATH=$VK_ADD_LAYER_PATH
}

@test "every scenario is compared on discrete memory, and the validation layer finds nothing" {
    imitate discrete noncoherent write-combined two-queues
    use_current_validation
    assert_all_compared all
    refute_output unsupported
}

@test "a barrier that the validation layer misreads gets no more errors than it does alone" {
    use_current_validation
    alone=$("$SCENARIOS" half-transfer | grep -o 'VUID-[[:alnum:]-]*' | sort -u)
    check_scenarios -- half-transfer
    assert_summary '.compared == 1'
    [[ $(grep -o 'VUID-[[:alnum:]-]*' <<<"$output" | sort -u) == "$alone" ]]
}

@test "a write out of range is found" {
    assert_overruns_found "${NEWER[@]}"
}

@test "a driver's wrong result is found" {
    assert_miscompilations_found "${NEWER[@]}"
}

@test "what may be passed over is not accused" {
    assert_not_accused ycbcr-sampler discarded
}

@test "an image that another queue family had last is not taken for an unbound one" {
    assert_not_accused foreign-image
    assert_report "another queue family's"
}

@test "a mutable descriptor of a second kind is not taken for an unbound one" {
    assert_not_accused mutable-descriptors
    assert_report "several kinds"
}

@test "a copy of a descriptor has its source's immutable sampler" {
    assert_all_compared copied-sampler
}

@test "a command that reads a second command buffer is not recorded again" {
    assert_not_accused preprocessed
    assert_report "cannot record again"
}

@test "a program that keeps its shaders' binaries is not left with a stand-in's" {
    export SHADER_CACHE=$PWD/binary
    gpuprobe check --subgroup-size 32 -- "$SCENARIOS" shader-objects
    [[ -s binary ]]
    "$SCENARIOS" shader-objects
}

@test "each reproducer of a program's fault shows the kind that its row names" {
    PATH=$CURRENT_TOOLS:$PATH
    rows=$(sed -nE 's/.*`([a-z-]+)` \|.*\((program-bugs\/.*yaml)\) \|$/\1 \2/p' "$ROOT/docs/program-bugs.md" | sort -u)
    [[ $(wc -l <<<"$rows") == $(find "$ROOT/docs/program-bugs" -type f | wc -l) ]]
    while read -r kind job; do
        run -1 gpuprobe check --json "$ROOT/docs/$job"
        assert_json "[.findings[].kind] | unique == [\"$kind\"]"
    done <<<"$rows"
}
