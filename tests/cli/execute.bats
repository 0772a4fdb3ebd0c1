#!/usr/bin/env bats
# shellcheck disable=SC2154

load helpers
load jobs
load ../layer/layer

QUICK=(--buffer '0=f32:1,2,3' --buffer '1=f32[3]' --push '3,0.5' --groups 3)

@test "a bare module runs with nothing else, and the seed decides its inputs" {
    run -0 execute members.spv
    assert_output 'turn[1][1]: f32 = 4'
    [[ $(values 5 members.spv) == "$(values 5 members.spv --seed 0)" ]]
    [[ $(values 5 members.spv) != "$(values 5 members.spv --seed 1)" ]]
}

@test "options give buffers, constants and push constants" {
    [[ $(values 1 scale.spv "${QUICK[@]}") == '[0.5,1,1.5]' ]]
    [[ $(values 1 scale.spv "${QUICK[@]}" --const BIAS=10 --const 2=true) == '[9.5,9,8.5]' ]]
    [[ $(values 0 scale.spv --buffer 0=-1,2.5) == '[-1,2.5]' ]]
    [[ $(values 1 scale.spv --const 0=4 --push factor=2,n=3 --buffer '0=[4]:series(5,-1)' \
        --buffer '1=f32[4]:-1') == '[10,8,6,-1]' ]]
}

@test "buffers are shown by member, without their padding" {
    run -0 execute members.spv --push 7,1,2,3,4 --buffer '{set: 2, binding: 5,
        data: [{i32: -1}, {at: 8}, {f32: [0.5, 10]}]}'
    [[ $output == 'swiftshader: ok
binding 0 (Scene)
  total: u32 = 7
  lights[0].colour[0]: f32 = 1.5 2.5 3.5
  lights[0].id: i32 = -1
  lights[1].colour[0]: f32 = 11 12 13
  lights[1].id: i32 = -2
  turn[0][0]: f32 = 1
  turn[1][0]: f32 = 3
  turn[0][1]: f32 = 2
  turn[1][1]: f32 = 4' ]]
}

@test "JSON has members, whole 64-bit integers and words for what is no number" {
    execute --json members.spv --push 7,0,0,0,0 | jq -e '.passed and .buffers[0].members.total == [7]'
    run -0 execute --json scale.spv --push 0,0 --buffer 0=u64:18446744073709551615 \
        --buffer 1=f32:nan,-inf,0.1
    assert_output '"values":[18446744073709551615]'
    assert_output '"values":["nan","-inf",0.1]'
}

@test "every kind of file is known on standard input, and SPIR-V in either byte order" {
    spirv-dis scale.spv -o scale.spvasm
    "$PYTHON" -c 'import numpy; numpy.fromfile("scale.spv", "<u4").byteswap().tofile("swapped")'
    echo 'shader: scale.spv' >job.yaml
    for file in scale.spv swapped scale.spvasm "$DATA/jobs/scale.comp" job.yaml; do
        [[ $(values 1 - "${QUICK[@]}" <"$file") == '[0.5,1,1.5]' ]]
    done
}

@test "glslangValidator serves where there is no glslc, with defines and includes" {
    mkdir bin source
    ln -s "$(command -v glslangValidator)" "$(command -v jq)" bin
    echo '#define HALF 20' >source/half.h
    echo '#define HALF 0' >half.h
    cat >source/a.comp <<'END'
#version 450
#extension GL_GOOGLE_include_directive : require
#include "half.h"
layout(binding = 0) buffer B { uint x; };
void main() { x = 2 * HALF + REST; }
END
    [[ $(values 0 source/a.comp -D REST=2) == '[42]' ]]
    [[ $(PATH=$BUILD:$PWD/bin values 0 source/a.comp -D REST=2) == '[42]' ]]
    refused "source/a.comp:5: error: 'REST'" source/a.comp
    run -2 env PATH="$BUILD:$PWD/bin" gpuprobe execute --on reference source/a.comp
    assert_output "source/a.comp:5: 'REST'"
    run -2 env PATH="$BUILD" gpuprobe execute --on reference source/a.comp
    assert_output 'needs glslc or glslangValidator'
}

@test "modules from other producers give the same result" {
    glslangValidator --quiet -V -g "$DATA/jobs/scale.comp" -o lines.spv
    glslangValidator --quiet -V -gVS "$DATA/jobs/scale.comp" -o non-semantic.spv
    glslc -O --target-env=vulkan1.3 "$DATA/jobs/scale.comp" -o optimised.spv
    cat >scale.hlsl <<'END'
[[vk::binding(0)]] StructuredBuffer<float> x;
[[vk::binding(1)]] RWStructuredBuffer<float> y;
struct Push { uint n; float factor; };
[[vk::push_constant]] ConstantBuffer<Push> push;
[numthreads(1, 1, 1)] void main(uint3 i : SV_DispatchThreadID) { y[i.x] = x[i.x] * push.factor; }
END
    for file in lines.spv non-semantic.spv optimised.spv scale.hlsl; do
        [[ $(values 1 "$file" "${QUICK[@]}") == '[0.5,1,1.5]' ]]
    done
    sed 's/void main/void CSMain/' scale.hlsl >named.hlsl
    [[ $(values 1 named.hlsl "${QUICK[@]}") == '[0.5,1,1.5]' ]]
    refused "named.hlsl: it has no function 'Main'" named.hlsl --entry Main
}

@test "decoration groups, BufferBlock and members 32 bytes apart" {
    cat >sparse.spvasm <<'END'
OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %place DescriptorSet 0
OpDecorate %place Binding 3
%place = OpDecorationGroup
OpGroupDecorate %place %buffer
OpDecorate %block BufferBlock
OpMemberDecorate %block 0 Offset 0
OpMemberDecorate %block 1 Offset 32
%void = OpTypeVoid
%signature = OpTypeFunction %void
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%block = OpTypeStruct %int %float
%pointer = OpTypePointer Uniform %block
%buffer = OpVariable %pointer Uniform
%a = OpConstant %int -7
%b = OpConstant %float 2.5
%both = OpConstantComposite %block %a %b
%main = OpFunction %void None %signature
%entry = OpLabel
OpStore %buffer %both
OpReturn
OpFunctionEnd
END
    run -0 execute --on reference sparse.spvasm
    assert_output $'binding 3\n  member0: i32 = -7\n  member1: f32 = 2.5'
}

@test "one of several entry points is chosen by name" {
    for name in one two; do
        echo "#version 450
            layout(binding = 0) buffer B { uint x; }; void main() { x = ${name/one/1}; }" |
            sed 's/= two/= 2/' >$name.comp
        glslangValidator --quiet -V -e $name --source-entrypoint main $name.comp -o $name.spv
    done
    spirv-link one.spv two.spv -o both.spv
    [[ $(values 0 both.spv --entry two) == '[2]' ]]
    refused 'one, two' both.spv
}

@test "an unmet expectation names the place and both values" {
    run -1 execute scale.spv "${QUICK[@]::2}" --push 3,0.5 --groups 3 \
        --buffer '{binding: 1, expect: [0.5, 1.001, 1.5]}'
    assert_output 'binding 1 (Out) y[1]: 1, expected 1.001'
    run -0 execute scale.spv "${QUICK[@]::2}" --push 3,0.5 --groups 3 --tolerance rel=0.01 \
        --buffer '{binding: 1, expect: [0.5, 1.001, 1.5]}'
}

@test "executors side by side show where they differ" {
    run -0 execute --on "$LAVAPIPE" scale.spv "${QUICK[@]}"
    plant wrong,driver=swiftshader,word=2,value=0x40000000
    run -1 execute --on reference scale.spv "${QUICK[@]}"
    assert_output 'swiftshader: differs'
    assert_output 'binding 1 (Out) y[2]: 2, reference allows 1.5'
    run -1 execute --on reference scale.spv "${QUICK[@]}" --json
    jq -e -s '.[0].differences.first[0].offset == 8 and .[1].passed' <<<"$output"
}

@test "a crash exits 1, and a missing feature 77" {
    run -77 execute scale.spv --subgroup-size 128
    assert_output 'unsupported'
    plant crash
    run -1 execute scale.spv
    assert_output 'swiftshader: crash'
    run -1 --separate-stderr execute scale.spv --dump 1=-
    [[ -z $output && $stderr == *crash* ]]
}

@test "the reference names the source line of an undefined value" {
    run -1 gpuprobe execute --on reference "$DATA/shaders/undefined/udiv_zero.yaml"
    assert_output 'reference: undefined'
    assert_output 'udiv_zero.comp:'
}

@test "without a driver the reference runs, with a note" {
    VK_DRIVER_FILES=/dev/null run -0 --separate-stderr gpuprobe execute scale.spv "${QUICK[@]}"
    assert_output 'reference: ok'
    [[ $stderr == *reference* ]]
}

@test "a negative zero keeps its sign through JSON" {
    execute scale.spv --buffer 0=f32:-0.0 --json | "$PYTHON" -c 'import json, sys
assert str(json.load(sys.stdin)["buffers"][0]["values"]) == "[-0.0]"'
}

@test "dumps are raw or .npy, and named by executor where there are several" {
    execute scale.spv "${QUICK[@]}" --dump 1=- >raw
    execute scale.spv "${QUICK[@]}" --on reference --dump Out=y.npy
    "$PYTHON" -c 'import numpy
for y in numpy.fromfile("raw", "f4"), numpy.load("y.reference.npy"), numpy.load("y.swiftshader.npy"):
    assert y.dtype == "f4" and y.tolist() == [0.5, 1, 1.5]'
    execute members.spv --dump 2.5=dot --dump 2:5=colon
    cmp dot colon
    refused "no binding or resource '7'" scale.spv --dump 7=x
    refused 'is no image' scale.spv --dump 1=x.png
    refused "one of the job's inputs" scale.spv --dump 1=scale.spv
}

@test "an emitted job runs alone to the same result" {
    for module in members descriptors invert addresses; do
        gpuprobe execute --on "$LAVAPIPE" $module.spv --seed 3 --emit-job job.yaml --record --json >first
        rm $module.spv
        gpuprobe execute --on "$LAVAPIPE" job.yaml --json >second
        [[ $(jq -c '[.buffers[].values] | sort' first) == "$(jq -c '[.buffers[].values] | sort' second)" ]]
    done
}

@test "expectations recorded from the reference are ranges that a driver meets" {
    gpuprobe execute --on reference scale.spv --buffer 0=f32:0.1,1e-30 --buffer '1=f32[2]' \
        --push 2,0.3 --const BIAS=0.7 --groups 2 --emit-job job.yaml --record
    "$PYTHON" -c 'import yaml
job = yaml.safe_load(open("job.yaml"))
assert job["buffers"][0]["data"] == [0.1, 1e-30]
assert job["buffers"][1]["expect"][0]["min"] < job["buffers"][1]["expect"][0]["max"]'
    execute job.yaml
    plant wrong,value=0x3f3ae200
    run -1 execute job.yaml
}

@test "drivers may differ within what a recorded job allows, and nowhere else" {
    cat >wave.comp <<'SHADER'
#version 450
layout(binding = 0) readonly buffer In { float x; };
layout(binding = 1) buffer Near { float bounded; float unbounded; };
layout(binding = 2) buffer Far { float only_unbounded; };
void main() { bounded = acos(x); unbounded = sin(x * 1e9); only_unbounded = cos(x * 1e9); }
SHADER
    run gpuprobe execute --on reference wave.comp --buffer 0=f32:0.99 --emit-job job.yaml --record
    [[ $(grep -c 'any]$' job.yaml) == 2 ]]
    both=(gpuprobe execute --on "$LAVAPIPE" --on "$SWIFTSHADER")
    run -0 "${both[@]}" job.yaml
    sed -i 's/, any]$/]/' job.yaml
    run -1 "${both[@]}" job.yaml
    assert_output 'differs: 1 value is not'
}

@test "a job is emitted as AmberScript that passes" {
    execute scale.spv "${QUICK[@]}" --emit-amber - --record >script.amber
    execute script.amber
    refused 'do not apply' script.amber --groups 2
}

@test "a bad module gets one line" {
    echo 'hello' >text.spv
    refused 'text.spv: not SPIR-V' text.spv
    cp text.spv text
    refused 'text: not SPIR-V, assembly' text
    cp text.spv text.wgsl
    refused 'compile a shader in another language to SPIR-V' text.wgsl
    refused "a program is checked with 'gpuprobe check -- PROGRAM'" "$BASH"
    : >empty.comp
    refused 'empty.comp: it is empty' empty.comp
    head -c 302 scale.spv >cut.spv
    refused 'cut.spv: ' cut.spv
    refused 'No such file' missing.spv
    echo '#version 450
        void main() {}' >a.frag
    refused 'not a compute shader' a.frag
    printf '#version 450\nvoid\xc2\xa0main() {}' >pasted.comp
    refused 'outside ASCII' pasted.comp
    glslc a.frag -o fragment.spv
    refused 'no compute entry point' fragment.spv
    spirv-dis scale.spv | sed 's/OpFAdd/OpIAdd/' >invalid.spvasm
    refused 'OpIAdd' invalid.spvasm
}

@test "a bad option gets one line" {
    refused 'too small for its block of 64' members.spv --buffer '0=u32[2]'
    refused '--buffer 0: write it as BINDING=' scale.spv --buffer 0
    refused "--buffer 0=float:1: unknown type 'float'" scale.spv --buffer 0=float:1
    refused "no specialization constant 'BAIS'; it has" scale.spv --const BAIS=1
    refused "'n' needs a value too" scale.spv --push factor=1
    refused 'at least 1, not 0' scale.spv --groups 0
    refused "no size or parameter 'n'" scale.spv --set n=1
    refused 'unknown target environment' scale.spv --target-env opengl
}

@test "constants may share an option, and groups and sets have a second spelling" {
    [[ $(values 1 scale.spv "${QUICK[@]}" --const BIAS=10,2=true --groups 3x1) == '[9.5,9,8.5]' ]]
    [[ $(values 1 scale.spv "${QUICK[@]}" --groups 0x2) == '[0.5,1,0]' ]]
    [[ $(values 5 members.spv --buffer 2:5=u32:1,2,3,4) == '[1,2,3,4]' ]]
}

@test "an input or an expectation that would go unheeded is pointed out" {
    run -0 execute scale.spv --buffer 7=1,2
    assert_output 'the module does not use binding 7'
    printf 'shader: scale.spv\nbuffers:\n- binding: 1\n  expect:\n' >job.yaml
    refused 'job.yaml:4:10: this expects nothing' job.yaml
}

@test "two outputs cannot share a file" {
    refused 'a.npy is named for two outputs' scale.spv --dump 0=a.npy --dump 1=a.npy
    refused 'a is named for two outputs' scale.spv --emit-job a --emit-amber ./a
    refused 'only one output can go to standard output' scale.spv --dump 0=- --dump 1=/dev/stdout
}

@test "an executor's dump does not replace the input that an earlier one became" {
    execute scale.spv --on reference --dump 1=y.npy
    refused "y.reference.npy is one of the job's inputs" --on "$SWIFTSHADER" scale.spv \
        --buffer 0=@y.reference.npy --dump 1=y.npy
}

@test "a .npy file needs no @" {
    gpuprobe execute scale.spv --on reference --buffer 0=1,2,3 --push 0,1 --dump 0=x.npy
    gpuprobe execute scale.spv --on reference --buffer 0=x.npy --push 0,1 --dump 0=x.txt
    [[ $(<x.txt) == $'1\n2\n3' ]]
}

@test "a dump to a device or to /dev/stdout keeps that name, and holds nothing else" {
    execute scale.spv --dump 1=file
    execute scale.spv --on reference --dump 1=/dev/stdout >piped
    cmp file piped
    ln -s /dev/null sink
    execute scale.spv --on reference --dump 1=sink
    [[ $(echo sink*) == sink ]]
}

@test "a range keeps its tolerance in AmberScript" {
    run -0 execute scale.spv --buffer 0=f32:3 --push 1,1 --tolerance abs=0.25 \
        --buffer '{binding: 1, type: f32, expect: [{min: 1, max: 2.875}]}' --emit-amber range.amber
    grep -q 'GE 0.75$' range.amber
    grep -q 'LE 3.125$' range.amber
    run -0 execute range.amber
}

@test "a script with no workgroups, or with a buffer short of its block, is written as a job" {
    execute scale.spv "${QUICK[@]}" --emit-amber - | sed 's/^RUN .*/RUN pipeline0 0 1 1/' >none.amber
    execute none.amber --emit-job none.yaml
    [[ $(values 1 none.yaml) == "$(values 1 none.amber)" ]]
    execute members.spv --robust --buffer '0=u32[2]' --emit-amber - | grep -v robustBuffer >short.amber
    run gpuprobe execute --on reference short.amber --emit-job short.yaml
    local first=$status
    grep -q 'partial: true' short.yaml
    run gpuprobe execute --on reference short.yaml
    assert_status "$first"
    assert_output 'out-of-range'
}

@test "a script with two tolerances for a buffer is written as a job file with both" {
    cat >two.amber <<'SCRIPT'
#!amber
SHADER compute shader GLSL
#version 450
layout(binding = 0) buffer Out { vec2 v; };
void main() { v = vec2(10, 1.5); }
END
BUFFER out DATA_TYPE float SIZE 2 FILL 0
PIPELINE compute pipeline
  ATTACH shader
  BIND BUFFER out AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN pipeline 1 1 1
EXPECT out IDX 0 TOLERANCE 5 EQ 8
EXPECT out IDX 4 EQ 1
SCRIPT
    run -1 execute two.amber --emit-job both.yaml
    run -1 execute both.yaml
    assert_output 'v[1]'
    refute_output 'v[0]:'
    sed -i 's/IDX 4/& TOLERANCE 5/' two.amber
    execute two.amber --emit-job two.yaml
    execute two.yaml
}

@test "a script that fails on a buffer that its shader leaves alone gives no job that passes" {
    cat >idle.amber <<'SCRIPT'
#!amber
SHADER compute shader GLSL
#version 450
void main() {}
END
BUFFER bound DATA_TYPE uint32 DATA 1 END
BUFFER loose DATA_TYPE uint32 DATA 2 END
PIPELINE compute pipeline
  ATTACH shader
  BIND BUFFER bound AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN pipeline 1 1 1
EXPECT bound IDX 0 EQ 1
EXPECT loose IDX 0 EQ 2
SCRIPT
    execute idle.amber --emit-job idle.yaml
    execute idle.yaml
    for line in 13 14; do
        sed "${line}s/EQ ./EQ 7/" idle.amber >wrong.amber
        run -1 execute wrong.amber --emit-job "wrong$line.yaml"
        run -1 execute "wrong$line.yaml"
        run -1 execute wrong.amber --emit-amber again.amber
        run -1 execute again.amber
    done
}
