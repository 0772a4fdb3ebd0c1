#!/usr/bin/env bats
# `gpuprobe check` on files.

load helpers

setup() {
    common_setup
    cp "$DATA"/check/* .
}

# shader NAME BODY [DECLARATIONS]: four invocations, with the floats y at binding 0.
shader() {
    printf '%s\n' '#version 450' "${3:-}" 'layout(local_size_x = 4) in;' \
        'layout(binding = 0) buffer Y { float y[]; };' \
        'void main() { uint t = gl_GlobalInvocationID.x;' "$2" '}' >"$1"
}

@test "every finding is listed, with its count, its lines and its callers" {
    run -1 gpuprobe check faults.yaml
    assert_output "error: data race on tile[1][3].y, in a workgroup  [race, 6 times]
  read at faults.comp:19 in main, invocation (0, 0, 0) of workgroup (0, 0, 0)
      19 | store(gl_GlobalInvocationID.x, tile[1][3].y);
  earlier write at faults.comp:18 in main, invocation (3, 0, 0) of workgroup (0, 0, 0)
      18 | tile[1][own].y = 2.0;"
    assert_output "of workgroup (1, 0, 0), global (6, 0, 0)
      12 | y[i] = value;
    called from faults.comp:19 in main"
    assert_output "use at faults.comp:21"
    assert_output "read at faults.comp:20"
    assert_output "origin at faults.comp:24"
    assert_output "were 3 and 0"
    [[ ${lines[-1]} == "faults.yaml: 3 errors, 1 warning (2 workgroups)" ]]
}

@test "what follows a ?: keeps its line" {
    shader choice.comp 'y[t + 1] = t > 1 ? y[0] : 0.0;'
    run -1 gpuprobe check choice.comp --buffer '0=f32[4]'
    assert_output "write at choice.comp:6"
}

@test "a warning alone passes, and a sound job gets one line" {
    shader inf.comp 'y[t] = 1.0 / y[t];'
    run -0 gpuprobe check inf.comp --buffer 0=1,2,0,4
    assert_output "warning: an infinity is left in y[2]"
    run -0 gpuprobe check "$ROOT/examples/jobs/saxpy.yaml"
    [[ ${#lines[@]} == 1 ]]
    assert_output "results as expected"
    run -0 gpuprobe check -q "$ROOT/examples/jobs/saxpy.yaml"
    [[ -z $output ]]
}

@test "a finding in a bare shader says which inputs were made up" {
    shader far.comp 'y[t + n] = 1.0;' 'layout(push_constant) uniform P { uint n; };'
    run -1 gpuprobe check far.comp --push 100
    assert_output "far.comp: sizes and values were made up for binding 0; --buffer"
    run -1 gpuprobe check far.comp --push 100 --buffer '0=f32[4]'
    [[ $output != *"made up"* ]]
    run -0 gpuprobe check far.comp
    [[ $output == "far.comp: no errors (1 workgroup)" ]]
    run -2 gpuprobe check far.comp --buffer 'y=f32[4]'
    assert_output "a binding goes by its number; the module uses 0.0 (Y)"
}

@test "a constant with two defaults is named until it is set" {
    printf '%s\n' '#version 450' 'layout(constant_id = 3) const uint SIZE = 32;' \
        'layout(local_size_x_id = 3) in;' 'layout(binding = 0) buffer Y { uint y[]; };' \
        'void main() { y[gl_LocalInvocationIndex] = SIZE; }' >twice.comp
    run -0 gpuprobe check twice.comp
    assert_output "specialization constant 3 is not set, and is declared twice"
    run -0 gpuprobe check twice.comp --const SIZE=8
    [[ $output == "twice.comp: no errors (1 workgroup)" ]]
}

@test "a race between equal values is an error, and says so" {
    shader same.comp 'y[0] = 1.0;'
    run -1 gpuprobe check same.comp
    assert_output "both wrote the same value"
    shader other.comp 'y[0] = float(t);'
    run -1 gpuprobe check other.comp
    refute_output "same value"
}

@test "expectations are held against the concrete result, where execute only warns" {
    shader half.comp 'float16_t a = float16_t(0);
        for (uint i = 0; i < 512; i++) a += float16_t(y[4 + i]);
        y[t] = float(a);' '#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require'
    echo '{shader: half.comp, buffers: [{binding: 0, type: f32, count: 516, fill: 0.3,
           expect: [160]}]}' >half.yaml
    run -1 gpuprobe check half.yaml
    assert_output "expected 160  [expectation]"
    assert_output "expected at half.yaml:2"
    run -0 gpuprobe execute --on reference half.yaml
    assert_output "passes as 160 only because its interval is as wide as"
    run -0 gpuprobe execute --on reference "$ROOT/examples/jobs/saxpy.yaml"
    refute_output "only because"
}

@test "a finding names the subgroup sizes that show it" {
    shader size.comp 'y[t] = float(gl_SubgroupSize < 32);' \
        '#extension GL_KHR_shader_subgroup_basic : require'
    run -1 gpuprobe check size.comp --buffer '{binding: 0, expect: [1, 1, 1, 1]}'
    assert_output "with subgroups of 32, 64 and 128, but not of 4, 8 or 16"
    run -0 gpuprobe check size.comp --buffer '{binding: 0, expect: [1, 1, 1, 1]}' --subgroup-size 8
    run -0 gpuprobe check --json size.comp
    assert_json '.findings[0] | .severity == "warning" and .subgroup_sizes == [32, 64, 128]'
}

@test "a sample says what share it saw, and holds no expectation" {
    shader ones.comp 'y[t] = 1.0;'
    run -0 gpuprobe check ones.comp --groups 100 --sample 5 \
        --buffer '{binding: 0, count: 400, expect: [1, 1, 1, 1, 1, 1]}'
    assert_output "5 of 100 workgroups"
    assert_output "expectations were not checked"
    run -1 gpuprobe check ones.comp --groups 100 --sample 5 --buffer '0=f32[399]'
}

@test "debugPrintfEXT prints, with its invocation" {
    shader print.comp 'if (t == 2) debugPrintfEXT("%d %5.2f %v2u 0x%04x 100%% %s\n", -3, y[t],
        uvec2(t, 7), 255u);' '#extension GL_EXT_debug_printf : require'
    run -0 gpuprobe check print.comp --buffer 0=1,2,3,4
    [[ ${lines[0]} == 'print.comp:'[67]' (2, 0, 0): -3  3.00 2, 7 0x00ff 100% %s' ]]
    run -0 gpuprobe check --json print.comp
    assert_json '.printed[0].global_invocation == [2, 0, 0]'
}

@test "a trace shows one invocation's lines and values" {
    shader twice.comp 'y[t] = y[t] + y[t];'
    run -0 gpuprobe check twice.comp --buffer 0=1,2,3,4 --trace '(2, 0, 0)'
    assert_output "       6 | y[t] = y[t] + y[t];
         |     t is 2; y[2] is 3; y[2] = 6"
    run -0 gpuprobe check twice.comp --trace 4
    assert_output "did not run"
    run -2 gpuprobe check twice.comp --trace 1,2,3,4
}

@test "coverage adds up over files, and shows what never ran" {
    shader branch.comp $'if (t > 9)\ny[t] = 1.0;'
    run -0 gpuprobe check --coverage lcov.info branch.comp branch.comp
    assert_output "2 of 3 lines ran"
    grep -qx "SF:$(realpath branch.comp)" lcov.info
    [[ $(grep -E '^(DA:[67]|FNDA)' lcov.info | xargs) == "FNDA:8,main DA:6,8 DA:7,0" ]]
    run -0 --separate-stderr gpuprobe check --coverage - branch.comp
    [[ ${lines[-1]} == end_of_record ]]
}

@test "written suppressions hide what there is, and nothing new" {
    run -1 gpuprobe check --write-suppressions all.txt faults.yaml
    grep -qx 'race faults.comp:19 with faults.comp:18' all.txt
    mkdir elsewhere
    run -0 env -C elsewhere gpuprobe check --json --suppress ../all.txt ../faults.yaml
    assert_json '.suppressed == 4 and .findings == []'
    sed -i '22s/.*/z[own] = 0.0; z[1] = 0.0; z[9] = 0.0;/; 21s/never_written >/never_written > 0.0 || 1.0 >/' \
        faults.comp
    run -1 gpuprobe check --suppress all.txt faults.yaml
    assert_output "write of z[9]"
}

@test "suppressions name kinds, lines, files and functions, however they were saved" {
    run -0 gpuprobe check -v --suppress known.txt faults.yaml
    assert_output "no errors, 4 suppressed"
    assert_output "known.txt:5: this suppressed nothing"
    printf '\xef\xbb\xbfRace:faults.comp\r\n\r\n*\tfaults.comp:12\r\nrace other.comp\r\n' >windows.txt
    run -1 gpuprobe check --suppress windows.txt faults.yaml
    assert_output "1 error, 1 warning, 2 suppressed"
    printf '%s\n' 'race aults.comp' 'race faults.comp:19 with faults.comp:19' 'race store()' >none.txt
    run -1 gpuprobe check --suppress none.txt faults.yaml
    refute_output "suppressed"
}

@test "a bad suppression is refused with its line" {
    printf '\nuninitialized a.comp\n' >bad.txt
    run -2 gpuprobe check --suppress bad.txt faults.yaml
    assert_output "bad.txt:2: 'uninitialized' is no kind of finding; did you mean 'uninitialised'?"
    echo 'race a.comp:3-9' >bad.txt
    run -2 gpuprobe check --suppress bad.txt faults.yaml
    assert_output "one number"
}

@test "-o writes the summary, and jobs that need no other file" {
    run -1 gpuprobe check -o found faults.yaml
    assert_output "again: gpuprobe check found/003-faults/job.yaml"
    run -1 gpuprobe check -o found --json faults.yaml
    [[ $(jq -S . found/summary.json) == "$(jq -S . <<<"$output")" ]]
    assert_json '[.dispatches, .checked, .compared, .unchecked] == [1, 1, 0, {}]'
    assert_json '.findings[2] | [.severity, .kind, .count, .job, .events[0].callers[0].line] ==
                 ["error", "out-of-range", 2, "003-faults/job.yaml", 19]'
    rm faults.*
    run -1 gpuprobe check found/003-faults/job.yaml
    assert_output "$(cat found/003-faults/report.txt)"
}

@test "large buffers lie beside each saved job" {
    for _ in first again; do
        run -1 gpuprobe check -o found faults.yaml --buffer '1=f32[100000]:random(1,2)'
    done
    mv found/002-faults moved
    rm -r found faults.*
    ls moved/data-*.npy
    run -1 gpuprobe check moved/job.yaml
    assert_output "3 errors"
}

@test "no output replaces a file of the user's" {
    run -1 gpuprobe check -o found faults.yaml
    echo '# mine' >>found/001-faults/job.yaml
    run -2 gpuprobe check -o found faults.yaml
    assert_output "data race"
    grep -q mine found/001-faults/job.yaml
    for option in --coverage --write-suppressions; do
        run -2 gpuprobe check $option known.txt faults.yaml
        run -2 gpuprobe check $option faults.comp faults.yaml
    done
    cmp known.txt "$DATA/check/known.txt"
    cmp faults.comp "$DATA/check/faults.comp"
}

@test "a script's findings have the script's lines, and its dispatch" {
    cat >two.amber <<'SCRIPT'
#!amber
SHADER compute s GLSL
#version 450
layout(binding = 0) buffer Y { uint y[]; };
void main() {
    y[gl_WorkGroupID.x] = 7;
}
END
BUFFER b DATA_TYPE uint32 SIZE 2 FILL 0
PIPELINE compute p
ATTACH s
BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0
END
RUN p 1 1 1
RUN p 3 1 1
EXPECT b IDX 0 EQ 8
EXPECT b IDX 4 EQ 7
EXPECT b IDX 4 EQ 9
SCRIPT
    run -1 gpuprobe check -o found --subgroup-size 16 two.amber
    assert_output "write at two.amber:6 in main"
    assert_output "dispatch 2
       6 | y[gl_WorkGroupID.x] = 7;"
    [[ $(jq -c '[.findings[].events[0].line]' found/summary.json) == "[6,16,18]" ]]
    run -1 gpuprobe check "found/$(jq -r '.findings[0].job' found/summary.json)"
    assert_output "2 errors (2 dispatches"
}

@test "a module without lines is quoted by its instructions, which can be suppressed" {
    glslc faults.comp -o bare.spv
    run -1 gpuprobe check bare.spv --job faults.yaml --write-suppressions bare.txt
    [[ $output =~ bare\.spv@[0-9]+\ in\ store ]]
    assert_output "| OpStore"
    run -0 gpuprobe check bare.spv --job faults.yaml --suppress bare.txt
}

@test "lines are quoted from headers, and from each kind of debug information" {
    mkdir lib
    printf '\n\nvoid put(uint i) { y[i] = 1.0; }\n' >lib/put.glsl
    printf '%s\n' '#version 450' '#extension GL_GOOGLE_include_directive : require' \
        'layout(binding = 0) buffer Y { float y[]; };' '#include "lib/put.glsl"' \
        'void main() { put(9); }' >main.comp
    glslc -g --target-env=vulkan1.0 main.comp -o old.spv
    glslangValidator -V -gVS main.comp -o rich.spv
    for file in main.comp old.spv rich.spv; do
        run -1 gpuprobe check $file --buffer '0=f32[4]'
        assert_output "lib/put.glsl:3 in put"
        assert_output "3 | void put(uint i) { y[i] = 1.0; }"
    done
}

@test "comments outside ASCII do not shift the quoted lines" {
    # One for each place in a word, since the compiler's damage ends with the word.
    local comments=$'// é\n// aé\n// aaé\n// aaaé\n// 注释'
    printf '%s\n' "$comments" 'void put() { y[100] = 1.0; } // déjà' >résumé.glsl
    printf '%s\n' '#version 450' '#extension GL_GOOGLE_include_directive : require' "$comments" \
        'layout(binding = 0) buffer Y { float y[]; };' '#include "résumé.glsl"' 'void main() {' \
        'y[200] = 2.0; // größer' 'put();' '}' '' '' '' >accents.comp
    for last in '' '// é' '// aé' '// aaé' '// aaaé'; do
        { cat accents.comp && printf %s "$last"; } >ended.comp
        run -1 gpuprobe check ended.comp --buffer '0=f32[4]'
        assert_output "11 | y[200] = 2.0; // größer"
        assert_output "write at résumé.glsl:6 in put"
        assert_output "6 | void put() { y[100] = 1.0; } // déjà"
    done

    # A folder's shaders are compiled together.
    mkdir many
    for name in a b c d; do
        shader "many/$name.comp" "y[100000] = 1.0; // $name" "$comments"
    done
    run -1 gpuprobe check -j 1 many
    assert_output "10 | y[100000] = 1.0; // d"

    # Of a module that came damaged, a line is quoted rightly or not at all.
    echo '// The end.' >>résumé.glsl
    glslc -g accents.comp -o accents.spv
    run -1 gpuprobe check accents.spv --buffer '0=f32[4]'
    assert_output "write at accents.comp:11 in main"
    [[ $output != *"11 |"* || $output == *"11 | y[200]"* ]]
}

@test "a shader that ends in a comment outside ASCII can be optimised" {
    for last in '// é' '// aé' '// aaé' '// aaaé'; do
        shader ended.comp 'y[t] = 7.0;'
        echo "$last" >>ended.comp
        run -0 gpuprobe execute --on reference -O ended.comp --buffer '0=f32[4]'
        assert_output "7 7 7 7"
    done
}

@test "a folder gives the same report at any -j, and a JUnit file" {
    cp "$ROOT"/examples/jobs/saxpy.* .
    run -1 gpuprobe check -j1 --junit report.xml .
    one=$output
    run -1 gpuprobe check -j4 .
    [[ $output == "$one" && ${lines[-1]} == "3 errors, 1 warning in 2 files" ]]
    grep -q 'tests="2" failures="1"' report.xml
    grep -q 'if (never_written &gt; 0.0)' report.xml
    run -1 gpuprobe check --json .
    [[ $(jq -r .result <<<"$output" | xargs) == "fail pass" ]]
}

@test "what cannot be checked is never a pass" {
    printf '%s\n' '#!amber' 'SHADER vertex v PASSTHROUGH' 'PIPELINE graphics p' END >draw.amber
    run -77 gpuprobe check draw.amber "$ROOT/examples/jobs/saxpy.yaml"
    assert_output "not checked"
    assert_output "1 more could not be checked"
    run -2 gpuprobe check missing.comp faults.yaml --write-suppressions partial.txt
    [[ ! -e partial.txt ]]
    shader slow.comp 'for (uint i = 0; i < 1000000; i++) y[t] += 1.0;'
    run -2 gpuprobe check --json --timeout 10ms --groups 1000 --buffer '0=f32[4000]' slow.comp
    assert_json '.checked == 0 and ([.unchecked[]] == [1])'
    run -2 gpuprobe check -- true
    assert_output "no dispatch was seen in true"
}

@test "a counter that one workgroup clears races with the others' atomics" {
    shader count.comp 'if (t == 0) n = 0; memoryBarrierBuffer(); barrier(); atomicAdd(n, 1);' \
        'layout(binding = 1) coherent buffer N { uint n; };'
    run -0 gpuprobe check count.comp
    run -1 gpuprobe check count.comp --groups 2
    assert_output "data race on n, between workgroups"
    run -1 gpuprobe execute count.comp --groups 2 --on reference
    assert_output "data race between workgroups"
}

@test "a word that is filled field by field is initialised, but for the bits that it lacks" {
    shader fields.comp 'uint word, part;
        for (int i = 0; i < 8; i++) word = bitfieldInsert(word, t + i, 4 * i, 4);
        words[t] = words[t] & 0xffffff00u | t;
        words[t] = words[t] & 0xffu | t << 8;
        part = bitfieldInsert(part, t, 0, BITS);
        y[t] = word + words[t] + (part & 0x1fu);' 'shared uint words[4];'
    run -0 gpuprobe check -DBITS=5 fields.comp
    run -0 gpuprobe check -DBITS=5 -O fields.comp
    run -1 gpuprobe check -DBITS=4 fields.comp
    assert_output "the uninitialised value of part is left in y[0]"
}

@test "sums that only round otherwise do not depend on the subgroup size" {
    cat >sums.comp <<'GLSL'
#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
layout(local_size_x = 128) in;
layout(binding = 0) readonly buffer X { float x[]; };
layout(binding = 1) writeonly buffer Y { uint bits[]; };
layout(binding = 2) writeonly buffer Z { float residue[]; };
shared float parts[128];
void main() {
    float part = subgroupAdd(x[gl_GlobalInvocationID.x]), sum = 0, plain = 0;
    if (subgroupElect()) parts[gl_SubgroupID] = part;
    barrier();
    if (gl_LocalInvocationID.x != 0) return;
    for (uint i = 0; i < PARTS; i++) sum += parts[i];
    for (uint i = 0; i < 128; i++) plain += x[gl_WorkGroupID.x * 128 + i];
    bits[gl_WorkGroupID.x] = floatBitsToUint(sum);
    residue[gl_WorkGroupID.x] = sum - plain;
}
GLSL
    inputs=(--json --groups 8 --buffer '0=f32[1024]:random(-1,1)' sums.comp)
    run -0 gpuprobe check -DPARTS=gl_NumSubgroups "${inputs[@]}"
    assert_json '.findings == []'
    run -0 gpuprobe check -DPARTS=1 "${inputs[@]}"
    assert_json '[.findings[].kind] == ["subgroup-size", "subgroup-size"]'
}
