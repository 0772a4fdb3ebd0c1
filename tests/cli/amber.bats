#!/usr/bin/env bats
# AmberScript on real drivers, and the reproducers that --emit-amber writes.

load helpers
load ../layer/layer

SCRIPTS=$DATA/amber

@test "every script passes on both drivers" {
    run gpuprobe execute --on "$LAVAPIPE" --on "$SWIFTSHADER" "$SCRIPTS"
    assert_status 0
    assert_output "lavapipe: 9 passed, 0 failed, 0 skipped"
    assert_output "swiftshader: 9 passed, 0 failed, 0 skipped"
    assert_output "subgroups.amber: "
}

@test "the reference passes the scripts that it can judge, and fails no expectation" {
    run gpuprobe execute --on reference "$SCRIPTS"
    refute_output ": failed"
    for name in bindings copy_only images languages layouts steps subgroups; do
        assert_output "PASS $SCRIPTS/$name.amber"
    done
}

@test "an expectation between runs fails with its line" {
    sed 's/EQ 2 0 -2$/EQ 2 0 -3/' "$SCRIPTS/steps.amber" >changed.amber
    run gpuprobe execute --on "$LAVAPIPE" changed.amber
    assert_status 1
    assert_output "changed.amber:$(grep -n -m 1 'EQ 2 0 -3' changed.amber | cut -d : -f 1)"
}

@test "a compiler's complaint has the script's line" {
    sed 's/\* factor/* undeclared/' "$SCRIPTS/steps.amber" >broken.amber
    run gpuprobe execute --on reference broken.amber
    assert_status 2
    assert_output "broken.amber:11: "
    assert_output "undeclared"
}

@test "a script is read as Windows saves it, and from standard input" {
    sed 's/$/\r/; s/  /\t/' "$SCRIPTS/steps.amber" | iconv -f UTF-8 -t UTF-16 >"é 1.AMBER"
    run gpuprobe execute --on reference "é 1.AMBER"
    assert_status 0
    run gpuprobe execute --on reference - <"$SCRIPTS/copy_only.amber"
    assert_status 0
}

@test "a missing feature is unsupported, by name" {
    sed '1a DEVICE_FEATURE shaderFloat64' "$SCRIPTS/copy_only.amber" >needy.amber
    run gpuprobe execute --on "$SWIFTSHADER" needy.amber
    assert_status 77
    assert_output shaderFloat64
}

@test "a script that needs more than it lists is tried, and is unsupported if that goes badly" {
    sed 's/^void main() {/void main() [[subgroup_uniform_control_flow]] {/
         /^#version/a #extension GL_EXT_subgroup_uniform_control_flow : require' \
        "$SCRIPTS/subgroups.amber" >promise.amber
    run -0 gpuprobe execute --on "$SWIFTSHADER" promise.amber
    assert_output "despite this: the device lacks"
    sed -i 's/EQ 135/EQ 136/' promise.amber
    run -1 gpuprobe execute --on "$SWIFTSHADER" promise.amber
    assert_output "despite this: the device lacks"

    sed 's/int(addend)/int(double(addend) + double(values[0]))/' "$SCRIPTS/steps.amber" >wide.amber
    run -77 gpuprobe execute --on "$SWIFTSHADER" wide.amber
    assert_output shaderFloat64
}

@test "a buffer that is shorter than its block is bound as it is" {
    sed 's/int values\[\]/int values[64]/' "$SCRIPTS/steps.amber" >short.amber
    run -0 gpuprobe execute --on "$SWIFTSHADER" short.amber
}

@test "on the reference, an expectation passes if it holds at every subgroup size" {
    sed 's/atomicAdd(total, members)/atomicMax(total, members)/' \
        "$SCRIPTS/subgroups.amber" >size.amber
    sed 's/EQ 135/GE 4/' size.amber >always.amber
    run -0 gpuprobe execute --on reference always.amber
    sed 's/EQ 135/GE 8/' size.amber >sometimes.amber
    run -1 gpuprobe execute --on reference sometimes.amber
    assert_output inconclusive
    run -1 gpuprobe execute --on reference size.amber
    assert_output failed
}

@test "a script is judged and reduced, and its reproducer fails where it did" {
    plant wrong,driver=swiftshader,opcode=132
    run -0 gpuprobe reduce --on "$SWIFTSHADER" "$SCRIPTS/steps.amber" -o small.spv
    run -1 gpuprobe execute --on "$SWIFTSHADER" small.amber
    assert_output failed
    run -0 gpuprobe execute --on "$LAVAPIPE" small.amber
}

@test "emitted scripts stand alone, and pass" {
    mkdir emitted
    for script in "$SCRIPTS"/*.amber; do
        gpuprobe execute -q --on "$SWIFTSHADER" "$script" --emit-amber "emitted/${script##*/}"
    done
    run env PATH="$BUILD" gpuprobe execute --on "$SWIFTSHADER" emitted
    assert_status 0
    assert_output "9 passed"
}
