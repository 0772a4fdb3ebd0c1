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

    sed 's/\* factor/*\xc2\xa0factor/' "$SCRIPTS/steps.amber" >pasted.amber
    run -2 gpuprobe check pasted.amber
    assert_output "pasted.amber:11: "
    assert_output "no-break space"

    printf '#!amber\n\nSHADER compute s SPIRV-ASM\nOpCapability Shader\nOpOops\nEND\n' >text.amber
    printf 'PIPELINE compute p\nATTACH s\nEND\n' >>text.amber
    run -2 gpuprobe execute --on reference text.amber
    assert_output "text.amber:5:"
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

@test "a script runs without a promise that it does not list, but never without a feature" {
    sed 's/^void main() {/void main() [[subgroup_uniform_control_flow]] {/
         /^#version/a #extension GL_EXT_subgroup_uniform_control_flow : require' \
        "$SCRIPTS/subgroups.amber" >promise.amber
    run -0 gpuprobe execute --on "$SWIFTSHADER" promise.amber --emit-job promise.yaml
    assert_output "fewer promises about subgroups, since the device lacks"
    grep -v best_effort promise.yaml >strict.yaml
    run -77 gpuprobe execute --on "$SWIFTSHADER" strict.yaml
    run -0 gpuprobe execute --on "$SWIFTSHADER" promise.yaml
    assert_output "fewer promises about subgroups, since the device lacks"
    sed -i 's/EQ 135/EQ 136/' promise.amber
    run -1 gpuprobe execute --on "$SWIFTSHADER" promise.amber
    assert_output "fewer promises about subgroups, since the device lacks"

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

@test "every mip level is filled from the first bytes, and a written one goes back there" {
    cat >levels.amber <<'SCRIPT'
#!amber
SHADER compute read GLSL
#version 450
layout(binding = 0) uniform usampler2D image;
layout(binding = 1) buffer Out { uint seen[3]; };
void main() {
  seen = uint[](texelFetch(image, ivec2(1), 0).x, texelFetch(image, ivec2(1), 1).x,
                texelFetch(image, ivec2(0), 2).x);
}
END
SHADER compute write GLSL
#version 450
layout(binding = 0, r32ui) uniform uimage2D image;
void main() { imageStore(image, ivec2(0), imageLoad(image, ivec2(0)) + 50); }
END
IMAGE image DATA_TYPE uint32 MIP_LEVELS 3 DIM_2D WIDTH 4 HEIGHT 4 SERIES_FROM 1 INC_BY 1
SAMPLER sampler
BUFFER seen DATA_TYPE uint32 SIZE 3 FILL 0
PIPELINE compute reader
  ATTACH read
  BIND BUFFER image AS combined_image_sampler SAMPLER sampler DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER seen AS storage DESCRIPTOR_SET 0 BINDING 1
END
PIPELINE compute writer
  ATTACH write
  BIND BUFFER image AS storage_image DESCRIPTOR_SET 0 BINDING 0 BASE_MIP_LEVEL 2
END
RUN reader 1 1 1
EXPECT seen IDX 0 EQ 6 4 1
RUN writer 1 1 1
EXPECT image IDX 0 EQ 51 2 3
RUN reader 1 1 1
EXPECT seen IDX 0 EQ 6 4 51
SCRIPT
    run -0 gpuprobe execute --on "$LAVAPIPE" --on "$SWIFTSHADER" levels.amber --emit-amber again.amber
    run -0 gpuprobe execute --on "$SWIFTSHADER" again.amber
}

@test "a colour's percentage is of the actual texel" {
    local image expectation status_wanted
    for image in "R8G8B8A8_UNORM FILL 100" "R32G32B32A32_SFLOAT FILL 0.39215686"; do
        for expectation in "0 110 10.5" "1 111 10" "0 90 10.5" "1 89 10.5" "0 0 101" "1 255 150"; do
            read -r status_wanted red percent <<<"$expectation"
            printf '%s\n' "#!amber" "IMAGE i FORMAT ${image/ / DIM_2D WIDTH 2 HEIGHT 2 }" \
                "EXPECT i IDX 0 0 SIZE 2 2 EQ_RGB $red 100 100 TOLERANCE $percent%" >colour.amber
            run "-$status_wanted" gpuprobe execute --on reference colour.amber
        done
    done
    sed -i 's/EQ_RGB .*/EQ_RGB 100 90 100 TOLERANCE 1% 50% 1%/' colour.amber
    run -1 gpuprobe execute --on reference colour.amber
    sed -i 's/EQ_RGB .*/EQ_RGBA 100 90 100 100 TOLERANCE 1% 50% 1% 1%/' colour.amber
    run -0 gpuprobe execute --on reference colour.amber
}
