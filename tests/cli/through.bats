#!/usr/bin/env bats
# Testing tools and compilers. The tools are scripts with planted bugs, so no real one need keep its own.
# shellcheck disable=SC2016,SC2154

load helpers
load ../layer/layer

setup() {
    common_setup
    mkdir bin
    ln -s "$DATA/tools/edit.sh" bin/edit
    ln -s "$DATA/tools/spirv-opt.sh" bin/spirv-opt
    PATH=$PWD/bin:$PATH
    cat >job.yaml <<'END'
shader:
  glsl: |
    #version 450
    layout(local_size_x = 2) in;
    layout(binding = 0) buffer B { uint a, b; float x, y; uint product[2]; float sum[2]; };
    layout(binding = 1) buffer Spare { uint spare; };
    shared uint exchanged[2];
    void main()
    {
        uint me = gl_LocalInvocationIndex;
        uint unused = spare;
        for (uint i = 0u; i < b; i++)
            exchanged[me] = a * b + me;
        barrier();
        product[me] = exchanged[1u - me];
        sum[me] = x / y + x;
    }
buffers:
- {binding: 0, data: [{u32: [7, 5]}, {f32: [0.1, 0.3]}, {u32: [0, 0, 0, 0]}]}
- {binding: 1, data: [{u32: [1]}]}
END
}

# failure_of SED_SCRIPT [OPTION...]: how that edit fails on the job, or "null".
failure_of() {
    gpuprobe interesting --json --through "edit '$1'" "${@:2}" job.yaml | jq -r '.reports[0].failure'
}

@test "wrong values, new undefined behaviour and invalid output are each a kind" {
    export VK_DRIVER_FILES=$PWD/none.json # no driver is needed
    run -0 gpuprobe interesting --through 'edit s/OpIMul/OpIAdd/' job.yaml
    assert_output "edit is wrong"
    assert_output "product[0]: 13, allowed 36"
    [[ $(failure_of s/OpFDiv/OpFMul/) == mismatch ]]
    [[ $(failure_of /OpControlBarrier/d) == undefined ]]
    [[ $(failure_of 's/OpFDiv %float.*/OpUndef %float/') == undefined ]]
    [[ $(failure_of s/OpIMul/OpFMul/) == invalid ]]
    run -0 gpuprobe interesting --through "sh -c 'head -c 101 {in} >{out}'" job.yaml
    assert_output "makes a valid module invalid"
    run -1 gpuprobe interesting --through 'edit s/OpIMul/OpIAdd/' --kind invalid,crash job.yaml
    run -1 gpuprobe interesting --through 'edit s/OpIMul/OpFMul/' --kind mismatch job.yaml
    assert_output "not the failure asked for"
    run -1 gpuprobe interesting --through 'cp {in} {out}' job.yaml
    assert_output "cp agrees with the reference"
    [[ -z $(ls -A "$TMPDIR") ]]
}

@test "a loop that no longer ends, and a loss of most of a float's precision, are the tool's fault" {
    [[ $(failure_of 's/OpULessThan %bool (%[0-9]+) .*/OpIEqual %bool \1 \1/') == undefined ]]
    run -0 gpuprobe interesting --through 'edit "s/OpDecorate %B .*Block/&\n OpDecorate %q RelaxedPrecision/
        s/(%[0-9]+) = (OpFDiv.*)/%q = \2\n \1 = OpCopyObject %float %q/"' job.yaml
    assert_output "sum[0]"
}

@test "a tool may rearrange floats, drop a binding and rename the entry point" {
    reciprocal='s/(%[0-9]+) = OpFDiv %float (%[0-9]+) (%[0-9]+)/%r = OpFDiv %float %one \3\n \1 = OpFMul %float \2 %r/
        s/%float = OpTypeFloat 32/&\n %one = OpConstant %float 1/'
    for script in "$reciprocal" 's/"main"/"other"/' \
        '/OpAccessChain.* %_ /{N; s/.* (%[0-9]+) = OpLoad.*/\1 = OpUndef %uint/}'; do
        run -1 gpuprobe interesting --through "edit '$script'" job.yaml
        assert_output "agrees with the reference"
    done
    run -1 gpuprobe interesting --through "$ROOT/examples/round-trip.sh" job.yaml
    assert_output "round-trip agrees with the reference"
}

@test "a needless division by zero is the tool's fault, but not one by a component that it left undefined" {
    divide='s/%uint = OpTypeInt 32 0/&\n %divisor = DIVISOR/
        s/(%[0-9]+) = OpIMul.*/&\n %needless = OpUDiv %uint \1 %divisor/'
    [[ $(failure_of "${divide/DIVISOR/OpConstantNull %uint}") == undefined ]]
    [[ $(failure_of "${divide/DIVISOR/OpUndef %uint}") == null ]]
}

@test "a tool that refuses, is misspelt or does another job is not accused" {
    refused() {
        run -2 gpuprobe interesting --through "$2" job.yaml
        assert_output "$1"
    }
    refused "exited with status 1: error: unknown flag" 'spirv-opt --unknown'
    refused "cannot run spriv-opt" spriv-opt
    refused "so it cannot be run" "sh -c 'spriv-opt {in} -o {out}'"
    refused "wrote no output" true
    refused "it is source text" spirv-dis
    refused "it is source text" 'spirv-cross --msl {in} --output {out}'
    refused "it is source text" 'spirv-cross --hlsl --shader-model 50 {in} --output {out}'
    refused "binding 9, which the input does not" 'edit "s/Binding 1/Binding 9/"'
    refused "no shell reads" 'spirv-dis | spirv-as'
    refused "is never closed" "edit 's"
    refused "needs a command" ' '
    run -2 gpuprobe interesting --through cp --no-reference job.yaml
    run -2 gpuprobe interesting --kind invalid job.yaml
    run -2 gpuprobe interesting --on 'through:spirv-opt -O' job.yaml
}

@test "a crash counts for any valid module, also one that is undefined or needs its names" {
    sed 's/barrier();//' job.yaml >racy.yaml
    run -1 gpuprobe interesting --through 'edit s/OpIMul/OpIAdd/' racy.yaml
    assert_output "undefined: data race"
    run -0 gpuprobe interesting --through 'spirv-opt --loop-fusion' racy.yaml
    assert_output "spirv-opt crashes"
    run -0 gpuprobe interesting --through 'edit s/OpIMul/OpFMul/' racy.yaml
    script='grep -qa exchanged {in} && { echo Assertion 12 failed >&2; exit 134; }; cp {in} {out}'
    run -0 gpuprobe interesting --json --through "sh -c '$script'" --signature Assert job.yaml
    assert_json '.reports[0].signature == "SIGABRT in sh: Assertion N failed"'
    run -1 gpuprobe interesting --through "sh -c '$script'" --signature other job.yaml
}

@test "a hang counts on request, and a failure that does not repeat is flaky" {
    run -0 gpuprobe interesting --through "sh -c 'sleep 60'" --timeout 0.2 --kind timeout job.yaml
    run -1 gpuprobe interesting --through "sh -c 'sleep 60'" --timeout 0.2 --recondition never job.yaml
    run -1 gpuprobe interesting --through "sh -c 'mkdir once && exit 139; cp {in} {out}'" job.yaml
    assert_output flaky
}

@test "a driver after the tool is blamed for its own faults, and only for those that need the tool" {
    plant wrong,opcode=130,constant=77 # OpISub, with a constant that only the tool adds
    adds='edit "s/%uint = OpTypeInt 32 0/&\n %new = OpConstant %uint 77/
        s/(%[0-9]+) = (OpIMul.*)/%p = \2\n %m = OpIAdd %uint %p %new\n \1 = OpISub %uint %m %new/"'
    run -1 gpuprobe interesting --through "$adds" job.yaml
    run -0 gpuprobe interesting --through "$adds" --on swiftshader job.yaml
    assert_output "swiftshader, given the right output of edit, is wrong"
    run -0 gpuprobe reduce --time 0.001s --through "$adds" --on 'WIDTH=8 swiftshader' job.yaml -o bug.spv
    grep -q "Processor: *$(uname -m)" bug.md
    grep -qx '    Settings:  WIDTH=8' bug.md
    grep -q '^    WIDTH=8 gpuprobe interesting' bug.md
    run -0 gpuprobe interesting --through 'edit s/OpIMul/OpIAdd/' --on swiftshader job.yaml
    assert_output "interesting: edit is wrong"
    plant wrong
    run -1 gpuprobe interesting --through "$adds" --on swiftshader job.yaml
    assert_output "with or without edit"
}

@test "execute takes a tool as an executor" {
    run -1 gpuprobe execute --on reference --on 'through:edit s/OpIMul/OpIAdd/ | swiftshader' job.yaml
    assert_output "edit+swiftshader: differs"
    run -0 gpuprobe execute --on reference --on 'through:A=b cp {in} {out}' job.yaml
}

@test "reduce shrinks the passes too, and shows the module before and after the guilty one" {
    run -0 gpuprobe reduce -j1 --no-spirv-reduce --json -q --through 'spirv-opt --target-env=vulkan1.1 -O' \
        job.yaml -o bug.spv
    assert_json '.guilty_pass == "--ccp" and .confirmed and .instructions < 45'
    grep -qxF "    gpuprobe interesting --through 'spirv-opt --target-env=vulkan1.1 --merge-blocks --ccp' bug.yaml" bug.md
    grep -q 'Pretend-Tools v1' bug.md
    sed -n '/^## .*efore/,/^## After/p' bug.md | grep -q OpIMul
    sed -n '/^## After/,$p' bug.md >after
    grep -q OpIAdd after
    run -1 grep -e OpIMul -e "$PWD" after
    run -0 bash -c "$(grep '^    gpuprobe interesting' bug.md)"
    run -0 gpuprobe interesting --through 'spirv-opt -O' bug.amber
    [[ -z $(ls -A "$TMPDIR") ]]
}

@test "reduce keeps a crash of an undefined module, and a failure that needs the module's names" {
    sed 's/barrier();//' job.yaml >racy.yaml
    run -0 gpuprobe reduce -j1 --no-spirv-reduce --through 'spirv-opt --vector-dce --loop-fusion 2 --ccp' \
        racy.yaml -o crash.spv
    assert_output "spirv-opt --loop-fusion=2"
    grep -q OpIMul crash.spvasm
    tool="sh -c 'grep -qa exchanged {in} && exit 139; cp {in} {out}'"
    run -0 gpuprobe reduce --no-spirv-reduce --json -q --through "$tool" job.yaml -o named.spv
    assert_json '.instructions < 45'
    [[ $(grep -E 'Op(Member)?Name|OpSource' named.spvasm) =~ ^\ *OpName\ %exchanged\ \"exchanged\"$ ]]
    run -0 gpuprobe interesting --through "$tool" named.yaml
}

@test "a candidate that writes nothing is not run, unless the wrong value may be a stray write" {
    printf '%s\n' '#version 450' 'layout(binding = 0) buffer Data { uint word; };' \
        'void main() { word = bitCount(word); }' >count.comp
    tool="sh -c 'spirv-dis {in} | grep -c OpStore >>stores; edit s/OpBitCount/OpNot/ {in} -o {out}'"
    run -0 gpuprobe reduce -j1 --no-spirv-reduce --through "$tool" --buffer 0=u32:7 count.comp -o bug.spv
    run -1 grep -x 0 stores
    sed -i 's/word = bit/if (word == 7u) &/' count.comp
    tool="sh -c 'spirv-dis {in} | grep -c OpStore >>stores; edit s/OpIEqual/OpINotEqual/ {in} -o {out}'"
    run -0 gpuprobe reduce -j1 --no-spirv-reduce --through "$tool" --buffer 0=u32:3 count.comp -o bug.spv
    grep -qx 0 stores
}

@test "a crash is reduced although the tool's words name a new temporary file each time" {
    script='spirv-dis {in} | grep -q OpIMul || exec cp {in} {out}; echo "cannot lower $(mktemp -u)" >&2; exit 134'
    run -0 gpuprobe reduce --no-spirv-reduce --json -q --through "sh -c '$script'" job.yaml -o bug.spv
    assert_json '.confirmed and .instructions < 45'
    grep -qx '    Signature: SIGABRT in sh: cannot lower' bug.md
    grep -A4 '^## Backtrace' bug.md | grep -q 'gdb saw no crash'
}

@test "a tool's report has a backtrace, keeps the tool's words, and names no directory" {
    mkdir -p "home/Ann Lee/include"
    home="$PWD/home/Ann Lee"
    words="/OpNop/d '-I$home/include/a.h' '--cache=$home' file://$PWD/b.txt $TMPDIR/c.txt"
    printf '#version 450\nvoid main() {}\n' >empty.comp
    HOME=$home run -0 gpuprobe reduce --no-spirv-reduce --through "sh -c 'kill -SEGV \$\$' $words" \
        empty.comp -o bug.spv
    grep -A2 '^## Backtrace' bug.md | grep -qE '^    #0 .*kill'
    grep -qxF "    Tool:      sh -c 'kill -SEGV \$\$' /OpNop/d -Ia.h --cache=. file://b.txt c.txt" <(sed "s/'\(-[^ ']*\)'/\1/g" bug.md)
    run -1 grep -e Ann -e Lee -e "$PWD" -e "$TMPDIR" bug.md
    run -0 bash -c "$(grep '^    gpuprobe interesting' bug.md)"
}

@test "fuzz draws passes at random, and each finding says which to repeat it with" {
    run -0 gpuprobe fuzz -j1 --seeds 1..3 --features loops --reduce-time 0.1s --through spirv-opt --random-passes -o bugs
    cd bugs/001-spirv-opt-*
    grep -q 'Pass: *--ccp' reduced.md
    run -0 bash -c "$(grep '^    gpuprobe interesting' reduced.md)"
    cd ../..
    run -1 gpuprobe fuzz --json --seeds 1 --features loops --reduce-time 0.1s --through 'spirv-opt --vector-dce' \
        --known bugs -o later
    assert_json '.known[0] | .standing == "known" and .passes == "--merge-blocks --ccp"'
    run -2 gpuprobe fuzz --seeds 1..3 --features loops --through 'spirv-opt -O' -o bugs
    run -2 gpuprobe fuzz --seeds 1 --through 'cp {in} {out}' --random-passes -o other
    run -2 gpuprobe fuzz --time 1h --through 'spirv-opt --unknown' -o misspelt
    assert_output "unknown flag"
}

@test "RADV compiles for a GPU that is not there, and gives its statistics" {
    radv=(--on 'RADV_FORCE_FAMILY=navi21 radeon')
    unset VK_DRIVER_FILES VK_ICD_FILENAMES
    run -77 gpuprobe execute "${radv[@]}" job.yaml
    assert_output "radeon+navi21: compiled"
    run -0 gpuprobe execute --statistics "${radv[@]}" --on swiftshader job.yaml
    assert_output "Spilled VGPRs"
    assert_output "swiftshader has no statistics"
    run -0 gpuprobe execute --statistics --json --on "RADV_FORCE_FAMILY=polaris10 exec:gpuprobe execute --stdio --on radeon" job.yaml
    assert_json '.only_compiled and (.statistics[] | select(.name == "VGPRs") | .value > 0 and .step == 1)'
    run -2 gpuprobe execute --on 'RADV_FORCE_FAMILY=voodoo radeon' job.yaml
    assert_output "Unknown family"
    RADV_FORCE_FAMILY=navi21 run -0 gpuprobe execute job.yaml
    refute_output radeon # it is never the best device
}

@test "a device that only compiles is judged by its compiler alone" {
    compiler=(--on 'GPUPROBE_COMPILE_ONLY=1 swiftshader')
    plant wrong
    run -1 gpuprobe interesting "${compiler[@]}" job.yaml
    assert_output "it compiles"
    [[ $(layer_count compile) == 1 && $(layer_count submit) == 0 ]]
    plant crash,phase=compile,opcode=132
    run -0 gpuprobe reduce -j1 --no-spirv-reduce "${compiler[@]}" job.yaml -o bug.spv
    grep -q OpIMul bug.spvasm
}
