#!/usr/bin/env bats
# AmberScript on real drivers, and the reproducers that --emit-amber writes.

load helpers

SCRIPTS=$DATA/amber

@test "every script passes on both drivers" {
    run gpuprobe execute --on "$LAVAPIPE" --on "$SWIFTSHADER" "$SCRIPTS"
    assert_status 0
    assert_output "lavapipe: 9 passed, 0 failed, 0 skipped"
    assert_output "swiftshader: 9 passed, 0 failed, 0 skipped"
    assert_output "subgroups.amber: "
}

@test "the reference passes the scripts that it can run, and says why it cannot run the rest" {
    run gpuprobe execute --on reference "$SCRIPTS"
    assert_status 0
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
    sed 's/$/\r/; s/  /\t/' "$SCRIPTS/steps.amber" | iconv -t UTF-16 >"é 1.AMBER"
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

@test "emitted scripts stand alone, and pass" {
    mkdir emitted
    for script in "$SCRIPTS"/*.amber; do
        gpuprobe execute -q --on "$SWIFTSHADER" "$script" --emit-amber "emitted/${script##*/}"
    done
    run env PATH="$BUILD" gpuprobe execute --on "$SWIFTSHADER" emitted
    assert_status 0
    assert_output "9 passed"
}
