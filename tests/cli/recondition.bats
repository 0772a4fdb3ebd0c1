load helpers

# passes_guarded JOB EXECUTOR...: the job meets its expectations once its shader is reconditioned.
passes_guarded() {
    local job=$1 executor
    shift
    gpuprobe recondition -q "$job" -o safe.spv
    for executor; do
        run gpuprobe execute --on "$executor" --job "$job" safe.spv
        assert_status 0
    done
}

# The job is undefined as it stands, and has the documented values everywhere with its guards.
check_rules() {
    local job=$DATA/recondition/$1.yaml
    run gpuprobe execute --on reference "$job"
    assert_status 1
    passes_guarded "$job" reference "$LAVAPIPE" "$SWIFTSHADER"
}

@test "division, shifts, bit fields and integer clamps" {
    check_rules integers
}

@test "8, 16 and 64 bits" {
    passes_guarded "$DATA/recondition/widths.yaml" reference "$LAVAPIPE"
}

@test "float domains and conversions" {
    check_rules floats
}

@test "indices and unwritten memory" {
    check_rules memory
}

@test "OpUndef, shuffles, OpUnreachable and specialization constants" {
    check_rules declared
}

@test "variable pointers stay in their arrays" {
    local job=$DATA/recondition/pointers.yaml
    run -1 gpuprobe execute --on reference "$job"
    passes_guarded "$job" reference "$LAVAPIPE"
}

# pointer_relay N: a SPIR-V 1.4 module that hands a variable pointer through N functions.
pointer_relay() {
    cat <<'END'
; Version: 1.4
OpCapability Shader OpCapability VariablePointers OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main" %array OpExecutionMode %main LocalSize 1 1 1
%void = OpTypeVoid %action = OpTypeFunction %void %u32 = OpTypeInt 32 0 %one = OpConstant %u32 1
%words = OpTypeArray %u32 %one %to_words = OpTypePointer Workgroup %words
%to_word = OpTypePointer Workgroup %u32 %array = OpVariable %to_words Workgroup
%step = OpTypeFunction %to_word %to_word
END
    seq "$1" | sed 's/.*/%f& = OpFunction %to_word None %step %from& = OpFunctionParameter %to_word\
%l& = OpLabel %to& = OpPtrAccessChain %to_word %from& %one OpReturnValue %to& OpFunctionEnd/'
    echo '%main = OpFunction %void None %action %l = OpLabel %p = OpAccessChain %to_word %array %one'
    seq "$1" | sed 's/.*/%r& = OpFunctionCall %to_word %f& %p/'
    echo 'OpReturn OpFunctionEnd'
}

@test "pointers through many functions enter the interface, in little memory" {
    pointer_relay 3 >few.spvasm
    gpuprobe recondition -q few.spvasm -o few.spv
    spirv-val --target-env vulkan1.2 few.spv
    pointer_relay 15000 >many.spvasm
    # AddressSanitizer reserves terabytes of address space.
    [[ -n ${SANITIZE:-} ]] || ulimit -v 500000
    gpuprobe recondition -q --no-validate many.spvasm -o many.spv
}

@test "storage images and texel buffers" {
    check_rules images
}

@test "every kind of image and descriptor array stays valid" {
    local shader=$DATA/recondition/descriptors.comp
    gpuprobe recondition --json --no-validate "$shader" -o out.spv >report
    spirv-val --target-env vulkan1.1 out.spv
    [[ $(jq .rules.image report) == 9 ]]
}

@test "endless loops end, and barriers stay uniform" {
    passes_guarded "$DATA/recondition/loops.yaml" reference "$LAVAPIPE" "$SWIFTSHADER"
}

@test "loops without a test on every trip get a new exit" {
    passes_guarded "$DATA/recondition/loop_exits.yaml" reference "$LAVAPIPE" "$SWIFTSHADER"
}

@test "--loop-budget lets a long loop finish" {
    local job=$DATA/shaders/miscompiled/loop_cap.yaml
    gpuprobe recondition -q "$job" -o short.spv
    run -1 gpuprobe execute --on "$SWIFTSHADER" --job "$job" short.spv
    gpuprobe recondition -q --loop-budget 100000 "$job" -o long.spv
    run -0 gpuprobe execute --on "$SWIFTSHADER" --job "$job" long.spv
}

@test "every defined shader keeps its result" {
    local job
    for job in "$DATA"/shaders/defined/*.yaml; do
        passes_guarded "$job" reference
    done
}

@test "debug information and numbering make no difference" {
    local shader=$DATA/recondition/memory.comp
    glslangValidator -V --target-env vulkan1.1 "$shader" -o plain.spv
    glslangValidator -V --target-env vulkan1.1 -g "$shader" -o lines.spv
    spirv-dis plain.spv | spirv-as --target-env vulkan1.1 -o renumbered.spv -
    gpuprobe recondition plain.spv -o expected.spv
    for variant in lines renumbered; do
        run -1 cmp plain.spv "$variant.spv"
        gpuprobe recondition "$variant.spv" -o got.spv
        cmp expected.spv got.spv
    done
}

@test "modules from other producers stay valid" {
    local shader=$DATA/recondition/loops.comp
    glslangValidator -V -gVS "$shader" -o rich.spv
    glslangValidator -V --target-env vulkan1.3 "$DATA/recondition/memory.comp" -o newest.spv
    sed '1a #pragma use_vulkan_memory_model' "$DATA/recondition/memory.comp" >model.comp
    glslangValidator -V --target-env vulkan1.2 model.comp -o model.spv
    glslc -O "$shader" -o optimised.spv
    for module in rich newest model optimised; do
        gpuprobe recondition --keep-debug --no-validate "$module.spv" -o out.spv
        spirv-val --target-env vulkan1.3 out.spv
    done
}

@test "the report counts guards, and -v shows where" {
    local shader=$DATA/shaders/undefined/udiv_zero.comp
    run -0 gpuprobe recondition -v "$shader" -o out.spv
    assert_output "2  division"
    assert_output "OpUDiv"
    run -0 gpuprobe recondition --json --skip index "$shader" -o out.spv
    [[ $(jq -c '[.guards, .rules.division, .rules.index]' <<<"$output") == '[2,2,0]' ]]
    run -0 gpuprobe recondition --only shift,loop "$shader" -o out.spv
    assert_output "no guard was needed"
}

@test "the module goes to a pipe or to assembly" {
    local shader=$DATA/recondition/loops.comp
    gpuprobe recondition -g "$shader" -o out.spvasm
    grep -q '%loop_budget = OpVariable' out.spvasm
    gpuprobe recondition "$shader" -o out.spv
    gpuprobe recondition - -o - <"$shader" 2>report | cmp - out.spv
    grep -q 'loop' report
}

@test "bad input gets one line and no output file" {
    printf 'OpCapability Shader\n' >invalid.spvasm
    run -2 gpuprobe recondition invalid.spvasm -o out.spv
    assert_output "invalid.spvasm: invalid SPIR-V"
    head -c 102 "$DATA/shaders/reduce/large_29.spv" >short.spv
    run -2 gpuprobe recondition short.spv -o out.spv
    assert_output "truncated"
    run -2 gpuprobe recondition --skip lop invalid.spvasm -o out.spv
    assert_output "did you mean 'loop'"
    run -2 gpuprobe recondition invalid.spvasm
    assert_output "-o OUT"
    [[ ! -e out.spv ]]
}

@test "a module can be reconditioned in place, but source text cannot" {
    cp "$ROOT/examples/checksum.comp" .
    run -2 gpuprobe recondition checksum.comp -o ./checksum.comp
    cmp checksum.comp "$ROOT/examples/checksum.comp"
    glslc checksum.comp -o checksum.spv
    run -0 gpuprobe recondition checksum.spv -o checksum.spv
}
