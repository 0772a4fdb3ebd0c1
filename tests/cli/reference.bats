#!/usr/bin/env bats
# The reference on the shaders with known answers, and as a sanitizer.

load helpers

@test "it gives the expected result of every defined shader" {
    run gpuprobe execute --on reference "$DATA"/shaders/{defined,miscompiled,reduce}/*.yaml
    assert_status 0
    assert_output " 0 failed, 0 skipped"
}

@test "it flags each undefined shader, or allows what both drivers give" {
    local job name
    for job in "$DATA"/shaders/undefined/*.yaml; do
        name=$(basename "$job" .yaml)
        case $name in
        denormal | float_precision | fma_contraction | round_half)
            run gpuprobe execute --on reference --on "$LAVAPIPE" --on "$SWIFTSHADER" "$job"
            assert_status 0
            assert_output "~"
            ;;
        atomic_order | infinite_loop | nan_payload | subgroup_size)
            run gpuprobe execute --on reference "$job"
            assert_status 1
            assert_output "reference: inconclusive"
            ;;
        *)
            run gpuprobe execute --on reference "$job"
            assert_status 1
            assert_output "reference: undefined"
            ;;
        esac
    done
}

write_racy_shader() {
    cat >sum.comp <<'SHADER'
#version 450
layout(local_size_x = 8) in;
layout(binding = 0) buffer Data { uint data[]; };
shared uint partial[8];
void main() {
    partial[gl_LocalInvocationIndex] = data[gl_LocalInvocationIndex];
    data[gl_LocalInvocationIndex] = partial[7 - gl_LocalInvocationIndex];
}
SHADER
}

@test "a race is shown with the lines of both accesses" {
    write_racy_shader
    run gpuprobe execute --on reference sum.comp
    assert_status 1
    assert_output "data race in a workgroup on byte 28 of the Workgroup variable partial"
    assert_output "read by invocation (0, 0, 0)"
    assert_output "sum.comp:7"
    assert_output "write by invocation (7, 0, 0)"
    assert_output "sum.comp:6"
}

@test "glslang's non-semantic debug information gives the lines too" {
    write_racy_shader
    glslangValidator --quiet -V -gVS sum.comp -o sum.spv
    run gpuprobe execute --on reference sum.spv
    assert_status 1
    assert_output "sum.comp:7"
}

@test "a variable pointer to an array of buffers is indexed by descriptor" {
    # The specification has since ruled such a pointer out.
    run -0 gpuprobe execute --no-validate --on reference --on "$LAVAPIPE" \
        "$DATA/reference/variable_pointers.amber"
}

@test "a normalized byte may be either neighbour, also once it is recorded" {
    cat >pack.comp <<'SHADER'
#version 450
layout(binding = 0) buffer Data { float x; uint bytes; };
void main() { bytes = packUnorm4x8(vec4(x, 0, 1, x)); }
SHADER
    gpuprobe execute --on reference pack.comp --buffer 0=f32:0.5,0 --record --emit-job job.yaml
    grep -q "min: 127, max: 128" job.yaml
    run gpuprobe execute --on reference --on "$LAVAPIPE" --on "$SWIFTSHADER" job.yaml
    assert_status 0
    sed -i "s/min: 127, max: 128/min: 129, max: 130/" job.yaml
    run gpuprobe execute --on reference job.yaml
    assert_status 1
    assert_output "127 to 128, expected 129 to 130"
}

@test "a driver that starts a subgroup with each row is not accused" {
    cat >rows.comp <<'SHADER'
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 2, local_size_y = 2) in;
layout(binding = 0) buffer Data { uint sums[4]; };
void main() { sums[gl_LocalInvocationIndex] = subgroupAdd(1u); }
SHADER
    run gpuprobe interesting --on "$LAVAPIPE" --on "$SWIFTSHADER" rows.comp
    assert_status 1
    assert_output "not interesting"
}

@test "an expectation that only a wide interval meets gets a note" {
    cat >half.comp <<'SHADER'
#version 450
#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require
layout(binding = 0) buffer Y { float y; };
void main() {
    float16_t sum = float16_t(y);
    for (int i = 0; i < 5000; i++) sum += float16_t(i % 2 == 0 ? 0.3 : -0.3);
    y = sum;
}
SHADER
    run gpuprobe execute --on reference half.comp --buffer '{binding: 0, data: [0], expect: [60]}'
    assert_status 0
    assert_output "passes as 60 only because its interval is as wide as"
    run gpuprobe execute --on reference half.comp --buffer '{binding: 0, data: [0], expect: [0]}'
    assert_status 0
    [[ $output != *wide* ]]
}
