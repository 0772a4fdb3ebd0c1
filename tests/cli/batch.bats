#!/usr/bin/env bats
# `execute` over many files.

load helpers

# script NAME EXPECTED: a script that passes if EXPECTED is 7.
script() {
    printf '#!amber\nBUFFER b DATA_TYPE int32 DATA 7 END\nEXPECT b IDX 0 EQ %s\n' "$2" >"$1"
}

# glsl_script NAME STATEMENT: a script that expects STATEMENT to leave 7 in `value`.
glsl_script() {
    cat >"$1" <<END_OF_SCRIPT
#!amber
SHADER compute s GLSL
#version 450
layout(binding = 0) buffer Out { int value; };
void main() { $2; }
END
BUFFER b DATA_TYPE int32 DATA 0 END
PIPELINE compute p
  ATTACH s
  BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN p 1 1 1
EXPECT b IDX 0 EQ 7
END_OF_SCRIPT
}

setup() {
    common_setup
    mkdir -p all/deep all/.hidden
    script all/a.amber 7
    script all/deep/b.AMBER 8
    script all/.hidden/c.amber 8
    printf '#!amber\nPIPELINE graphics p\n' >all/graphics.amber
    echo 'not a shader' >all/part.comp
}

@test "a directory's scripts are run in order, whatever -j is" {
    for jobs in 1 3; do
        run gpuprobe execute --on reference -j "$jobs" all
        assert_status 1
        [[ ${lines[0]} == "PASS all/a.amber" ]]
        [[ ${lines[1]} == "FAIL all/deep/b.AMBER: failed: "* ]]
        [[ ${lines[2]} == "SKIP all/graphics.amber:2: PIPELINE graphics"* ]]
        [[ ${lines[3]} == "reference: 1 passed, 1 failed, 1 skipped in "* ]]
    done
}

@test "the status is that of the worst result, and 77 only if nothing ran" {
    run -0 gpuprobe execute --on reference all/a.amber all/graphics.amber
    run -77 gpuprobe execute --on reference all/graphics.amber all/graphics.amber
    run -2 gpuprobe execute -q --on reference all missing.amber
    assert_output "ERROR missing.amber"
    assert_output "1 passed, 1 failed, 1 skipped, 1 in error"
    refute_output PASS
    mkdir empty
    run -2 gpuprobe execute --on reference empty
    assert_output "empty holds no script, job or shader"
}

@test "--json gives an object for each result, and one for the summary" {
    run -1 gpuprobe execute --json --on reference all
    [[ $(jq -sc 'map(.result // .passed)' <<<"$output") == '["pass","fail","skip",1]' ]]
}

@test "--junit writes well-formed XML whatever the files are called" {
    script $'all/<&"\x01\xff\xef\xbf\xbf.amber' 9
    run -1 gpuprobe execute --on reference --on "$SWIFTSHADER" --junit report.xml all
    run -0 "$PYTHON" -c '
import xml.etree.ElementTree as xml
root = xml.parse("report.xml").getroot()
print(*(root.get(key) for key in ("tests", "failures", "skipped")), root[1].get("name"))
print(root[0][0].get("name"), root[0][0][0].tag)'
    [[ ${lines[0]} == "8 4 2 swiftshader" ]]
    [[ ${lines[1]} == 'all/<&"???.amber failure' ]]
}

@test "--junit does not replace an input" {
    run -2 gpuprobe execute --on reference --junit all/graphics.amber all
    grep -q PIPELINE all/graphics.amber
}

@test "glslc starts once for all the sound shaders, and a broken one keeps its own message" {
    mkdir bin glsl
    printf '#!/bin/sh\necho >>"%s/starts"\nexec %s "$@"\n' "$PWD" "$(command -v glslc)" >bin/glslc
    chmod +x bin/glslc
    glsl_script glsl/a.amber 'value = 7'
    glsl_script glsl/b.amber 'value = 8'
    glsl_script glsl/c.amber 'value += 7'
    PATH=$PWD/bin:$PATH run -1 gpuprobe execute --on reference glsl
    assert_output "FAIL glsl/b.amber"
    assert_output "2 passed, 1 failed"
    [[ $(wc -l <starts) == 1 && -z $(ls tmp) ]]

    glsl_script glsl/b.amber 'value = oops'
    run -2 gpuprobe execute --on reference glsl
    assert_output "glsl/b.amber:5: "
    assert_output "2 passed, 0 failed"
}

@test "a module that glslc left unfinished is compiled again" {
    mkdir bin glsl
    # shellcheck disable=SC2016
    printf '#!/bin/sh\n%s "$@" || exit\n[ "$1" != -c ] || truncate -s -4 ./*.spv\n' \
        "$(command -v glslc)" >bin/glslc
    chmod +x bin/glslc
    glsl_script glsl/a.amber 'value = 7'
    glsl_script glsl/b.amber 'value += 7'
    PATH=$PWD/bin:$PATH run -0 gpuprobe execute --on reference glsl
    assert_output "2 passed, 0 failed"
}

@test "a hang costs one file" {
    glsl_script all/a.amber 'while (atomicAdd(value, 0) == 0) {}'
    glsl_script all/b.amber 'value = 7'
    run -1 gpuprobe execute --on "$SWIFTSHADER" -j 1 --timeout 3s all/a.amber all/b.amber
    assert_output "FAIL all/a.amber: timeout"
    assert_output "PASS all/b.amber"
}

@test "executors must agree" {
    mkdir shaders
    cat >shaders/size.comp <<'END'
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(binding = 0) buffer Out { uint size; };
void main() { size = gl_SubgroupSize; }
END
    LP_NATIVE_VECTOR_WIDTH=256 run -1 gpuprobe execute --on "$LAVAPIPE" --on "$SWIFTSHADER" shaders
    assert_output "FAIL shaders/size.comp on swiftshader: differs: against lavapipe"
}

@test "an invalid module is trouble, as it is on its own, and no failure of the executor" {
    printf 'OpCapability Shader\n' >invalid.spvasm
    run -2 gpuprobe execute --on reference invalid.spvasm
    run -2 gpuprobe execute --on reference invalid.spvasm all/a.amber
    [[ ${lines[0]} == "ERROR invalid.spvasm: invalid SPIR-V"* ]]
    assert_output "1 passed, 0 failed, 0 skipped, 1 in error"
}

@test "--junit - puts nothing but the report on standard output" {
    run -1 --separate-stderr gpuprobe execute --on reference --junit - all
    [[ ${lines[0]} == '<?xml'* && ${lines[-1]} == '</testsuites>' ]]
    run -2 gpuprobe execute --on reference --junit - --json all
}

@test "a directory's .glsl and .hlsl files are run, and a shader that is not run is named" {
    mkdir d
    printf '%s\n' '#version 450' '#extension GL_GOOGLE_include_directive : require' \
        '#include "used.glsl"' 'void main() {}' >d/a.glsl
    echo '[numthreads(1, 1, 1)] void main() {}' >d/b.hlsl
    echo 'const int K = 1;' | tee d/used.glsl >d/unused.glsl
    run -0 gpuprobe execute --on reference d
    assert_output 'PASS d/a.glsl'
    assert_output 'PASS d/b.hlsl'
    assert_output 'd/unused.glsl was not run'
    refute_output d/used.glsl
    echo 'shader: a.glsl' >d/job.yaml
    run -0 gpuprobe execute --on reference --json d
    assert_json '.passed == 1 and .not_run == ["d/b.hlsl", "d/unused.glsl"]'

    touch d/z{1..9}.comp
    run -0 gpuprobe execute --on reference d
    assert_output 'the same goes for 6 more'
    refute_output d/z9.comp
    run -0 gpuprobe execute -v --on reference d
    assert_output 'd/z9.comp was not run'
}
