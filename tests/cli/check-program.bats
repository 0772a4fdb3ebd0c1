#!/usr/bin/env bats
# `check -- PROGRAM` sees each way in which programs use Vulkan, and finds what is wrong.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load helpers
load ../layer/layer
load ../program/program

setup() {
    common_setup
    use_driver "$LAVAPIPE"
}

@test "every dispatch is compared on lavapipe, and the validation layer finds nothing" {
    use_validation /usr/share/vulkan/explicit_layer.d
    assert_all_compared all
}

@test "every dispatch is compared on SwiftShader" {
    VK_DRIVER_FILES=$SWIFTSHADER assert_all_compared all
}

@test "every dispatch is compared with discrete, non-coherent memory and two queues" {
    imitate discrete noncoherent write-combined two-queues
    assert_all_compared all
    assert_output "queues right"
    (($(layer_count device-memory) > 0))
}

@test "a command buffer that was cut is still valid when it is submitted again as it is" {
    use_validation /usr/share/vulkan/explicit_layer.d
    check_scenarios -- secondary-graphics
    [[ $output == "secondary-graphics right 4" ]]
    assert_summary '[.compared, .repeats] == [2, 2]'
}

@test "a stencil image is not copied on a queue that cannot draw" {
    imitate discrete no-graphics
    check_scenarios -- stencil-image sampled-images
    assert_status 0
    assert_summary '.compared == 2 and [.unchecked[]] == [1]'
}

@test "a write out of range is found in every dispatch, and its job shows it too" {
    assert_overruns_found all
}

@test "a driver's wrong result is found, however the shader reaches its data" {
    assert_miscompilations_found plain two-sets inline-block dynamic-offsets push-descriptors in-place \
        linked-addresses texel-buffers image-views swizzled-images indirect base \
        secondary wait-before-signal oldest-vulkan
}

@test "the job of a driver's wrong result fails on that driver alone" {
    assert_miscompilations_found plain
    assert_report llvmpipe
    job=$(first_job)
    mv found elsewhere
    run -0 gpuprobe interesting --on "$LAVAPIPE" "elsewhere/${job#found/}"
    unset TEST_LAYER_FAULTS
    run -1 gpuprobe interesting --on "$LAVAPIPE" "elsewhere/${job#found/}"
}

@test "a wrong result that the job does not repeat accuses no driver" {
    plant "miscompile,constant=$MARK,once=$PWD/struck"
    check_scenarios -- plain
    assert_output "plain wrong"
    assert_summary '.findings != [] and all(.findings[]; .kind != "driver-mismatch")'
    assert_report "inside the program"
}

@test "the first dispatch that the driver gets wrong is named" {
    plant "miscompile,constant=$LITERAL"
    check_scenarios -- chain constants
    assert_status 1
    assert_summary '[.findings[] | [.kind, .dispatch]] == [["driver-mismatch", 5]]'
}

@test "the layer needs only the C library, and exports only its entry point" {
    # shellcheck disable=SC2016
    run -2 gpuprobe check -- sh -c 'cp "${GPUPROBE_LAYER_SOCKET%/*}"/*.so layer.so'
    [[ $(nm -D --defined-only -j layer.so) == vkNegotiateLoaderLayerInterfaceVersion ]]
    objdump -p layer.so | awk '$1 == "NEEDED" { print $2 }' >needed
    grep -q '^libc\.' needed
    run -1 grep -vE '^(lib(c|m|dl|pthread)\.so|ld-)' needed
}

@test "a dispatch that does nothing, or that may be passed over, is not accused" {
    assert_not_accused no-groups discarded shared-query host-event
    VK_DRIVER_FILES=$SWIFTSHADER assert_not_accused ycbcr-sampler
}

@test "a finding has the program's names and labels, and the source line" {
    check_scenarios -- --overrun names
    assert_status 1
    for part in tone_map "frame 7" lighting activations scale.comp:12 "y[y.length()] = 0u;"; do
        assert_report "$part"
    done
    [[ $stderr != *"finished pass"* && $(first_job) == found/001-tone_map/job.yaml ]]
}

@test "a name is only text" {
    check_scenarios -- --overrun odd-names
    assert_status 1
    [[ $stderr != *$'\e'* && $(first_job) =~ ^found/001-[[:alnum:]_.-]+/job.yaml$ ]]
    run -1 gpuprobe check "$(first_job)"
}

@test "repeats are passed over, unless all are asked for" {
    export ROUNDS=10
    check_scenarios -- repeats
    assert_summary '[.dispatches, .checked, .unchecked] == [10, 1, {}]'
    check_scenarios --all -- repeats
    assert_summary '[.dispatches, .checked, .compared] == [10, 10, 10]'
    check_scenarios -- runs-long
    assert_summary '[.dispatches, .checked, .compared] == [10, 10, 10]'
}

@test "a finding can be suppressed" {
    check_scenarios --write-suppressions known.txt -- --overrun plain
    check_scenarios --suppress known.txt -- --overrun plain
    assert_status 0
    check_scenarios --suppress known.txt -- --overrun plain arrays
    assert_status 1
}

@test "the dispatch that lost the device is named" {
    plant "lost,constant=$LITERAL"
    check_scenarios -- chain constants
    assert_status 1
    assert_report "the device is lost"
    assert_summary '[.findings[] | [.kind, .dispatch]] == [["driver-crash", 5]]'
    run -0 gpuprobe interesting --on "$LAVAPIPE" "$(first_job)"
}

@test "the dispatch that killed the program is named, and so is a pipeline whose compiler crashed" {
    for phase in run compile; do
        plant "crash,phase=$phase,constant=$LITERAL"
        check_scenarios -- chain constants
        assert_status 1
        assert_summary '[.findings[].kind] == ["driver-crash"] and .checked >= 3'
        run -0 gpuprobe interesting --on "$LAVAPIPE" "$(first_job)"
    done
}

@test "a dispatch with very many findings leaves jobs for the faults after it" {
    cc "$ROOT/examples/program/passes.c" -lvulkan -o passes
    local head=('#version 450' 'layout(binding = 0) buffer Words { uint words[]; };' 'void main() {')
    { printf '%s\n' "${head[@]}" && seq -f 'words[1000%g] = 1u;' 120 && echo '}'; } >many.comp
    printf '%s\n' "${head[@]}" 'words[77777] = 1u;' '}' >later.comp
    glslc -g -c many.comp later.comp
    run -1 gpuprobe check -j 1 -o found -- ./passes many.comp.spv later.comp.spv
    assert_output "the jobs of this dispatch's earlier findings show it too"
    [[ $(find found -name job.yaml | wc -l) == 11 ]]
    run -1 gpuprobe check found/*later*/job.yaml
    assert_output 'words[77777]'
}

@test "the demo names the driver and the dispatch, and ends with a bug report" {
    run -0 "$ROOT/examples/demo.sh" demo
    assert_output llvmpipe
    jq -e '[.findings[] | [.kind, .dispatch]] == [["driver-mismatch", 2]]' demo/found/summary.json
    [[ -s demo/bug.md ]]
    run -0 gpuprobe interesting --on "$LAVAPIPE" demo/bug.yaml
    run -1 gpuprobe interesting --on "$SWIFTSHADER" demo/bug.yaml
}
