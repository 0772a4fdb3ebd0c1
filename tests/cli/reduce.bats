#!/usr/bin/env bats
# The planted bugs strike modules that hold an OpBitCount, so they do not depend on a real one.

load helpers
load ../layer/layer

BIT_COUNT=205

setup() {
    common_setup
    cp "$ROOT/examples/checksum.comp" .
    sed -i '/salt/d' checksum.comp # the real bug
}

instructions() {
    spirv-dis --no-header "$1" | wc -l
}

@test "the report fails on the faulty driver only, and says how" {
    plant wrong,driver=swiftshader,opcode=$BIT_COUNT,value=99
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --on "$LAVAPIPE" checksum.comp -o 'new dir/a bug.spv'
    cd 'new dir'
    (($(instructions 'a bug.spv') <= 30))
    grep -q OpBitCount 'a bug.spvasm'
    grep -q 'void main' 'a bug.comp'
    grep -q 'SwiftShader Device' 'a bug.md'
    grep -qE 'expected [0-9].*, actual 99' 'a bug.md'
    grep -A2 'Drivers that pass' 'a bug.md' | grep -q llvmpipe
    for file in 'a bug.yaml' 'a bug.amber'; do
        run -1 gpuprobe execute --on "$SWIFTSHADER" "$file"
        run -0 gpuprobe execute --on "$LAVAPIPE" --on reference "$file"
    done
    run -1 bash -c "$(grep '^    gpuprobe execute' 'a bug.md')"
    [[ -z $(ls -A "$TMPDIR") ]]
}

@test "the result does not depend on -j, and one worker serves a thread throughout" {
    plant wrong,opcode=$BIT_COUNT
    patient=(--on "$SWIFTSHADER" --no-witnesses --timeout 10m) # so that a busy machine loses no candidate
    run -0 gpuprobe reduce "${patient[@]}" -j1 --json -q checksum.comp -o one.spv
    jq -e '.complete and .confirmed and .instructions < .first_instructions' <<<"$output"
    [[ $(layer_count instance) == 2 ]] # and a fresh one to confirm
    run -0 gpuprobe reduce "${patient[@]}" -j3 checksum.comp -o three.spv
    cmp one.spv three.spv
}

@test "a crash keeps its signature, although another crash needs less" {
    plant abort,opcode=$BIT_COUNT,say=first-bug crash
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-spirv-reduce checksum.comp -o bug.spv
    grep -q OpBitCount bug.spvasm
    grep -q first-bug bug.md
}

@test "a command that leads to another driver each time does not shift the blame" {
    plant wrong,opcode=$BIT_COUNT
    serve='exec gpuprobe execute --stdio --on'
    run -1 gpuprobe reduce -j1 --no-spirv-reduce checksum.comp -o bug.spv \
        --on "exec:mkdir first && $serve $SWIFTSHADER; $serve $LAVAPIPE"
    assert_output "did not repeat in a fresh process"
    grep -q 'Driver: *SwiftShader' bug.md
}

# Folding its sum gives a constant of 27, which a second planted bug can strike.
write_sum() {
    cat >sum.yaml <<'YAML'
shader:
  glsl: |
    #version 450
    layout(binding = 0) buffer Data { uint word; };
    void main() { word = bitCount(word) + 20u; }
buffers: [{binding: 0, type: u32, data: [127]}]
YAML
}

reduce_sum() {
    gpuprobe reduce --no-spirv-reduce --on "$SWIFTSHADER" sum.yaml -o bug.spv "$@"
}

@test "a driver that was right stays right, whether or not --on names it" {
    plant wrong,driver=swiftshader,opcode=$BIT_COUNT wrong,constant=27
    write_sum
    run -0 reduce_sum --no-witnesses
    run ! grep -q OpBitCount bug.spvasm
    run -0 reduce_sum --no-witnesses --on "$LAVAPIPE"
    grep -q OpBitCount bug.spvasm
    run -0 reduce_sum
    assert_output "passes on llvmpipe"
    run -0 gpuprobe execute --on "$LAVAPIPE" bug.yaml
    run -1 gpuprobe execute --on "$SWIFTSHADER" bug.yaml
}

@test "a switch of the user's table keeps the bug its own, and is reported" {
    plant wrong,opcode=$BIT_COUNT,unless=NO_COUNTS wrong,constant=27
    write_sum
    mkdir -p "$XDG_CONFIG_HOME/gpuprobe"
    printf -- '- driver: swiftshader\r\n  switches: [NO_COUNTS=1, IDLE+=flag]\r\n' \
        >"$XDG_CONFIG_HOME/gpuprobe/switches.yaml"
    IDLE=before run -0 reduce_sum
    assert_output "vanishes with NO_COUNTS=1"
    grep -q OpBitCount bug.spvasm
    grep -A2 'Switches that make it vanish' bug.md | grep -q NO_COUNTS=1
    grep -A2 'Switches with which it still fails' bug.md | grep -q IDLE=before,flag
    grep -q 'Settings: *IDLE=before$' bug.md
}

@test "a driver's own crash does not become one that spirv-opt has too" {
    plant crash,driver=swiftshader,phase=compile,opcode=$BIT_COUNT \
        crash,driver=swiftshader,phase=compile,constant=27
    write_sum
    mkdir bin
    cat >bin/spirv-opt <<SCRIPT
#!/bin/sh
for word; do case \$word in *.spv) spirv-dis "\$word" | grep -q ' 27\$' && kill -SEGV \$\$; break; esac; done
exec $(command -v spirv-opt) "\$@"
SCRIPT
    chmod +x bin/spirv-opt
    run -0 reduce_sum
    run ! grep -q OpBitCount bug.spvasm
    PATH=$PWD/bin:$PATH run -0 reduce_sum
    grep -q OpBitCount bug.spvasm
}

@test "a mistake in a table of switches is placed, before any work" {
    echo '- {driver: radv, switches: [RADV_DEBUG=a,b]}' >table.yaml
    run -2 gpuprobe reduce --switches table.yaml --on "$SWIFTSHADER" checksum.comp -o bug.spv
    assert_output "table.yaml:1:42: write NAME=value"
}

@test "without any witness, the wrong value keeps the bug its own" {
    plant wrong,opcode=$BIT_COUNT,value=1 wrong,constant=27,value=2
    write_sum
    run -0 reduce_sum --no-witnesses
    grep -q OpBitCount bug.spvasm
    grep -q 'actual 1$' bug.md
}

@test "a crash's report can be filed as it is" {
    plant "crash,driver=swiftshader,opcode=$BIT_COUNT,say=cannot read $PWD/private/file.c for x /= 2"
    write_sum
    printf 'driver: swiftshader\nsettings: WIDTH\ndump: VK_LOADER_DEBUG=driver\n' >table.yaml
    SECRET=hunter2 WIDTH=8 run -0 gpuprobe reduce --no-spirv-reduce --switches table.yaml \
        --on "$SWIFTSHADER" --seed 41 "$PWD/sum.yaml" -o "$PWD/bug.spv"
    grep -q "Processor: *$(uname -m)" bug.md
    grep -q 'Seed: *41,' bug.md
    grep -q 'Dispatch of 1 x 1 x 1 workgroups, each of 1 x 1 x 1 invocations' bug.md
    grep -A1 'binding 0 is' bug.md | grep -qw 127
    grep -A3 '^## Backtrace' bug.md | grep -qE '#1 +lib.*\.so\+0x'
    grep -q '^    WIDTH=8 amber -d -v 1.1 bug.amber$' bug.md
    grep -q 'amber -d' bug.amber
    sed -n "/compiler's dump/,\$p" bug.md | grep -q 'vk_swiftshader_icd.json'
    grep -q 'cannot read file.c for x /= 2' bug.md
    run ! grep -E "hunter2|$PWD|$(dirname "$SWIFTSHADER")" bug.{md,yaml,amber,spvasm}
}

@test "a report's inputs hold the device addresses, what they point to, and the samplers" {
    plant crash,phase=compile,opcode=62 # OpStore
    reduce=(gpuprobe reduce -j1 --no-spirv-reduce --no-witnesses --time 0.001s --on "$LAVAPIPE")
    run -0 "${reduce[@]}" "$ROOT/docs/driver-bugs/address-cast.yaml" -o address.spv
    grep -qE '^ +but at byte 0 the address of byte 0 of resource [01]$' address.md
    grep -qE '^    Resource [01]: 4 bytes' address.md
    run -0 "${reduce[@]}" "$ROOT/docs/driver-bugs/cube-edges.yaml" -o cube.spv
    grep -q 'sampler: {filter: linear' cube.md
}

@test "an undefined input gives a defined result without needless guards" {
    plant wrong,opcode=134 # OpUDiv
    run -0 gpuprobe reduce --on "$SWIFTSHADER" "$DATA/shaders/undefined/udiv_zero.yaml" -o bug.spv
    run -0 gpuprobe execute --on reference bug.yaml
    run ! grep -E 'OpSelect|OpUndef' bug.spvasm
}

@test "the dispatch, the workgroup and the buffers shrink too" {
    plant wrong,opcode=$BIT_COUNT
    cat >wide.comp <<'GLSL'
#version 450
layout(local_size_x = 16) in;
layout(constant_id = 0) const uint OFFSET = 1;
layout(binding = 0) buffer Data { uint words[]; };
void main() { words[gl_GlobalInvocationID.x] = bitCount(gl_GlobalInvocationID.x + OFFSET); }
GLSL
    printf 'shader: wide.comp\ngroups: [8]\nconstants: {0: 7}\nbuffers: [{binding: 0, type: u32, count: 128}]' >wide.yaml
    run -0 gpuprobe reduce --on "$SWIFTSHADER" wide.yaml -o bug.spv
    grep -q 'LocalSize 1 1 1' bug.spvasm
    run ! grep SpecId bug.spvasm
    run -0 gpuprobe execute --on reference --json bug.yaml
    run -0 "$PYTHON" -c 'import yaml
job = yaml.safe_load(open("bug.yaml"))
buffer = job["buffers"][0]
print(job.get("groups", [1])[0], buffer.get("count") or len(buffer["data"]))'
    [[ $output == "1 1" ]]
}

@test "an image shrinks to the texels that are used" {
    plant crash,opcode=99 # OpImageWrite
    cat >image.comp <<'GLSL'
#version 450
layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0, r32ui) uniform uimage2D image;
void main() { imageStore(image, ivec2(gl_GlobalInvocationID.xy), uvec4(7)); }
GLSL
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --groups 5,3 image.comp -o bug.spv
    grep -qF 'size: [1, 1]' bug.yaml
    run -0 gpuprobe execute --on reference bug.yaml
}

@test "spirv-reduce cannot trade an image for OpUndef where the reference does not see it" {
    plant crash,opcode=96 # OpImageGather
    cat >gather.comp <<'GLSL'
#version 450
layout(binding = 0) uniform sampler2D image;
layout(binding = 1) buffer Data { vec4 texels; };
void main() { texels = textureGather(image, vec2(0.3)); }
GLSL
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-reference gather.comp -o bug.spv
    run ! grep OpUndef bug.spvasm
}

@test "harmless edits cost one run together, and go singly when the failure needs one left out" {
    cat >branch.comp <<'GLSL'
#version 450
layout(constant_id = 0) const uint SHIFT = 1;
layout(binding = 0) buffer Data { uint word; };
void main() { if (word == 7u) word = bitCount(word); else word = ~(word << SHIFT); }
GLSL
    reduce=(gpuprobe reduce -j1 -v --on "$SWIFTSHADER" --buffer "0=u32:3" branch.comp -o bug.spv)
    plant wrong,opcode=200 # OpNot
    run -0 "${reduce[@]}"
    [[ $output == *"after 1 candidates: prune"* && $output != *"freeze specialization"* ]]

    plant wrong,opcode=$BIT_COUNT
    run -0 "${reduce[@]}"
    assert_output "freeze specialization"
    grep -q OpBitCount bug.spvasm
    run ! grep SpecId bug.spvasm
}

@test "a buffer never gets smaller than its block" {
    plant wrong,opcode=$BIT_COUNT
    cat >wide.comp <<'GLSL'
#version 450
layout(binding = 0) buffer Data { uint word; uint unused; };
void main() { word = bitCount(word); }
GLSL
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-spirv-reduce wide.comp -o bug.spv
    run -1 gpuprobe execute --on "$SWIFTSHADER" bug.yaml

    printf '#!amber\nSHADER compute shader GLSL FILE wide.comp\nBUFFER data DATA_TYPE uint32 DATA 7 END
PIPELINE compute short\nATTACH shader\nBIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0\nEND
RUN short 1 1 1\n' >short.amber
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-spirv-reduce short.amber -o bug.spv
    grep -q 'partial: true' bug.yaml
    run -1 bash -c "$(grep '^    gpuprobe execute' bug.md)"
}

@test "a script loses the steps and shaders that do not matter" {
    plant wrong,opcode=$BIT_COUNT
    for name in harmless faulty; do
        [[ $name == faulty ]] && value='bitCount(word)' || value='word + 1u'
        printf 'SHADER compute %s GLSL\n#version 450\nlayout(binding = 0) buffer B { uint word; };
void main() { word = %s; }\nEND\n' $name "$value"
        printf 'BUFFER %s_data DATA_TYPE uint32 DATA 7 END\nPIPELINE compute %s_pipeline\nATTACH %s
BIND BUFFER %s_data AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN %s_pipeline 1 1 1\n' \
            $name $name $name $name $name
    done | sed '1i #!amber' >two.amber
    run -0 gpuprobe reduce --on "$SWIFTSHADER" two.amber -o bug.spv
    [[ $(grep -c '^SHADER' bug.amber) == 1 ]]
    run -1 gpuprobe execute --on "$SWIFTSHADER" bug.yaml
}

@test "without the reference, two drivers keep differing" {
    plant wrong,driver=swiftshader,opcode=$BIT_COUNT
    run -0 gpuprobe reduce --no-reference --no-spirv-reduce --on "$LAVAPIPE" --on "$SWIFTSHADER" \
        checksum.comp -o bug.spv
    (($(instructions bug.spv) <= 40))
    grep -q '^# Drivers differ' bug.md
    grep -q 'did not check this run' bug.md
    run -1 gpuprobe execute --on "$SWIFTSHADER" bug.yaml
}

@test "an input that does not fail is described, and nothing is written" {
    run -1 gpuprobe reduce --on "$SWIFTSHADER" checksum.comp -o bug.spv
    assert_output "nothing to reduce: swiftshader agrees with the reference"
    run -1 gpuprobe reduce --on "$SWIFTSHADER" "$DATA/shaders/undefined/data_race.yaml" -o bug.spv
    assert_output race
    run ! compgen -G 'bug.*'
}

@test "a failure that shows only once is not reduced" {
    plant "wrong,once=$PWD/happened"
    run -1 gpuprobe reduce --on "$SWIFTSHADER" checksum.comp -o bug.spv
    assert_output "nothing to reduce"
    assert_output flaky
    [[ ! -e bug.spv && ! -e bug.md ]]
}

@test "an input is never overwritten" {
    echo 'shader: checksum.comp' >job.yaml
    run -2 gpuprobe reduce job.yaml -o job.spv
    assert_output "job.yaml is one of the job's inputs"
}

@test "-o must name files" {
    run -2 gpuprobe reduce checksum.comp
    for name in - . new/ /dev/null; do
        run -2 gpuprobe reduce checksum.comp -o $name
        assert_output "-o OUT.spv"
    done
}

@test "a source file named like the result survives, unlike an earlier report's GLSL" {
    plant wrong,opcode=$BIT_COUNT
    cp checksum.comp source
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-spirv-reduce checksum.comp -o checksum.spv
    assert_output "did not write checksum.comp"
    cmp checksum.comp source
    grep -q 'void main' checksum.md
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-spirv-reduce checksum.spv -o bug.spv
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-spirv-reduce checksum.spv -o bug.spv
    refute_output "did not write"
}

@test "--no-validate never lets an invalid candidate through" {
    plant crash
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-validate --no-spirv-reduce \
        "$DATA/shaders/defined/copymem.yaml" -o bug.spv
    spirv-val --target-env vulkan1.1 bug.spv
    sed 's/OpReturn/OpKill/' bug.spvasm >invalid.spvasm
    run -2 gpuprobe reduce --on "$SWIFTSHADER" --no-validate --no-reference invalid.spvasm -o other.spv
    assert_output "does not validate"
}

@test "--recondition always adds no guard to the result" {
    plant wrong,opcode=134 # OpUDiv
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --recondition always --no-spirv-reduce \
        "$DATA/shaders/undefined/udiv_zero.yaml" -o bug.spv
    run ! grep -E 'OpSelect|OpArrayLength' bug.spvasm
}

@test "a failure that needs a used worker is given up for a larger one that does not" {
    plant wrong,opcode=$BIT_COUNT wrong,after=4
    run -0 gpuprobe reduce --on "$SWIFTSHADER" -j1 --no-spirv-reduce --json -q checksum.comp -o bug.spv
    jq -e '.confirmed and .instructions < .first_instructions - 20' <<<"$output"
    grep -q OpBitCount bug.spvasm
}

@test "promises that the failure does not need are dropped" {
    plant wrong,opcode=246 # OpLoopMerge
    run -0 gpuprobe reduce --on "$SWIFTSHADER" "$DATA/reduce/promises.spvasm" -o bug.spv
    grep -q 'OpLoopMerge.* DontUnroll$' bug.spvasm
    run ! grep -wE 'Const|Uniform' bug.spvasm
}

@test "a failure that needs a promise keeps it, and is reduced" {
    plant wrong,opcode=332 # OpDecorateId
    sed 's/OpDecorate %next Uniform/OpDecorateId %next UniformId %scope/' \
        "$DATA/reduce/promises.spvasm" >needed.spvasm
    run -0 gpuprobe reduce --on "$SWIFTSHADER" needed.spvasm -o bug.spv
    grep -q UniformId bug.spvasm
    (($(instructions bug.spv) < 35))
}

@test "an image that is never read keeps the sign of its format" {
    plant crash,opcode=98 # OpImageRead
    cat >image.comp <<'GLSL'
#version 450
layout(binding = 0, r32i) uniform iimage2D image;
layout(binding = 1) buffer Data { uint word; };
void main() { if (word == 777u) word = uint(imageLoad(image, ivec2(0)).x); }
GLSL
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --no-spirv-reduce image.comp -o bug.spv
    grep -q 'OpTypeImage %int .* R32i' bug.spvasm
}

@test "spirv-reduce leaves no struct empty" {
    plant wrong,opcode=80 # OpCompositeConstruct
    run -0 gpuprobe reduce --on "$SWIFTSHADER" "$DATA/reduce/calls.comp" -o bug.spv
    run ! grep 'OpTypeStruct$' bug.spvasm
}

@test "of two pipelines that differ only in a constant, the harmless one goes" {
    plant abort,spec=0:1
    {
        printf '#!amber\nSHADER compute shader GLSL\n#version 450
layout(constant_id = 0) const uint N = 0;\nlayout(binding = 0) buffer B { uint word; };
void main() { word = N; }\nEND\nBUFFER data DATA_TYPE uint32 DATA 7 END\n'
        printf 'PIPELINE compute with%s\nATTACH shader SPECIALIZE 0 AS uint32 %s
BIND BUFFER data AS storage DESCRIPTOR_SET 0 BINDING 0\nEND\nRUN with%s 1 1 1\n' 1 1 1 2 2 2
    } >two.amber
    run -0 gpuprobe reduce --on "$SWIFTSHADER" -j1 --no-spirv-reduce two.amber -o bug.spv
    [[ $(grep -c '^RUN' bug.amber) == 1 ]]
}

@test "a report says when spirv-opt alone does what the driver did" {
    plant crash,phase=compile,opcode=$BIT_COUNT
    write_sum
    run -0 reduce_sum
    grep -q 'spirv-opt -O. alone does not reproduce it' bug.md
    mkdir bin
    printf '#!/bin/sh\nkill -SEGV $$\n' >bin/spirv-opt
    chmod +x bin/spirv-opt
    PATH=$PWD/bin:$PATH run -0 reduce_sum
    grep -q '^## spirv-opt alone reproduces it' bug.md
}

@test "without spirv-reduce and spirv-cross it says so and goes on" {
    plant wrong,opcode=$BIT_COUNT
    glslc checksum.comp -o checksum.spv
    run -0 env PATH=/nowhere "$BUILD/gpuprobe" reduce --on "$SWIFTSHADER" checksum.spv -o bug.spv
    assert_output "spirv-reduce is not on PATH"
    assert_output "spirv-cross is not installed"
    grep -A4 'As GLSL' bug.md | grep -q 'spirv-cross is not installed'
    (($(instructions bug.spv) <= 30))
}

@test "--time leaves a confirmed result" {
    plant wrong,opcode=$BIT_COUNT slow=100
    run -0 gpuprobe reduce --on "$SWIFTSHADER" --time 150ms checksum.comp -o bug.spv
    assert_output "out of time"
    run -1 gpuprobe execute --on "$SWIFTSHADER" bug.yaml
}

# Starts a reduction whose spirv-reduce never ends, and waits until that has begun.
start_stuck_reduction() {
    plant wrong,opcode=$BIT_COUNT
    mkdir -p bin
    printf '#!/bin/sh\necho $$ >"%s/stuck"\nexec sleep 600\n' "$PWD" >bin/spirv-reduce
    chmod +x bin/spirv-reduce
    PATH=$PWD/bin:$PATH gpuprobe reduce --on "$SWIFTSHADER" checksum.comp -o bug.spv >log 2>&1 3>&- &
    reduction=$!
    wait_until test -s stuck
}

is_gone() {
    [[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

@test "Ctrl-C leaves the best result, and no process or temporary file" {
    start_stuck_reduction
    kill -INT $reduction
    wait $reduction || status=$?
    [[ $status == 130 ]]
    grep -q 'best result so far' log
    (($(instructions bug.spv) <= 30))
    run -1 gpuprobe execute --on "$SWIFTSHADER" bug.yaml
    is_gone "$(<stuck)"
    [[ -z $(ls -A "$TMPDIR") ]]
}

@test "the next run clears what SIGKILL left" {
    start_stuck_reduction
    kill -KILL $reduction
    wait_until is_gone "$(<stuck)"
    [[ -n $(ls -A "$TMPDIR") ]]
    run -0 gpuprobe reduce --on "$SWIFTSHADER" checksum.comp -o bug.spv
    [[ -z $(ls -A "$TMPDIR") ]]
}

@test "a broken executor stops the reduction, loudly" {
    plant wrong,opcode=$BIT_COUNT
    run -2 gpuprobe reduce -j2 checksum.comp -o bug.spv \
        --on "exec:mkdir started && exec gpuprobe execute --stdio --on $SWIFTSHADER"
    assert_output "stopped with the best result so far"
    grep -q 'not confirmed' bug.md
}
