#!/usr/bin/env bats
# Finding drivers, and naming them with --on.
# shellcheck disable=SC2030,SC2031,SC2154

load helpers
load ../layer/layer

setup() {
    common_setup
    export VK_DRIVER_FILES=$LAVAPIPE:$SWIFTSHADER
    JOB=$DATA/shaders/defined/copymem.yaml
}

names() {
    gpuprobe devices --json | jq -rs 'map(.name) | join(" ")'
}

executors_for() {
    gpuprobe execute --json "$JOB" "$@" | jq -rs 'map(.executor // empty) | join(" ")'
}

write_manifest() {
    printf '{"file_format_version": "1.0.0", "ICD": {"library_path": "%s", "api_version": "1.3.0"}}' \
        "$2" >"$1"
}

@test "each device is listed with its index, and the reference last" {
    run -0 gpuprobe devices
    [[ ${lines[0]} == "0 "*lavapipe*cpu*llvmpipe*Mesa* ]]
    [[ ${lines[1]} == "1 "*swiftshader*cpu*SwiftShader* ]]
    [[ ${lines[2]} == "2 "*reference* ]]
    run -0 gpuprobe devices -v
    assert_output shaderInt64
    assert_output "invocations"
    run -2 gpuprobe devices extra
}

@test "--json gives limits, features and the way to name a device" {
    gpuprobe devices --json >devices.json
    jq -es '.[0] | .type == "cpu" and .limits.workgroup_invocations >= 128
        and (.features | index("shaderInt64"))' devices.json
    [[ $(executors_for --on "$(jq -rs '.[1].spec' devices.json)") == swiftshader ]]
}

@test "VK_DRIVER_FILES and VK_ICD_FILENAMES replace the search, and GPUPROBE_DRIVERS adds to it" {
    [[ $(VK_DRIVER_FILES=$LAVAPIPE names) == "lavapipe reference" ]]
    unset VK_DRIVER_FILES
    export VK_ICD_FILENAMES=$SWIFTSHADER
    [[ $(names) == "swiftshader reference" ]]
    [[ $(GPUPROBE_DRIVERS=$LAVAPIPE:$SWIFTSHADER names) == "swiftshader lavapipe reference" ]]
}

@test "the loader's search path is searched" {
    unset VK_DRIVER_FILES VK_ICD_FILENAMES
    mkdir -p data/vulkan/icd.d
    cp "$LAVAPIPE" data/vulkan/icd.d/mine.json
    XDG_DATA_DIRS=/nowhere:$PWD/data run -0 gpuprobe devices -v
    assert_output "$(pwd -P)/data/vulkan/icd.d/mine.json"
}

@test "--on takes an index, a name in any case, part of a name, and each executor once" {
    [[ $(executors_for --on 1) == swiftshader ]]
    [[ $(executors_for --on LLVMpipe) == lavapipe ]]
    [[ $(executors_for --on mesa) == lavapipe ]]
    [[ $(executors_for --on ref) == reference ]]
    [[ $(executors_for) == lavapipe ]]
    [[ $(executors_for --on swiftshader --on all --on "$LAVAPIPE") == "swiftshader lavapipe" ]]
}

@test "a name that fits no device, or several, is an error that lists them" {
    run -2 gpuprobe execute --on voodoo "$JOB"
    assert_output "no executor matches 'voodoo'; 'gpuprobe devices' shows lavapipe, swiftshader"
    run -2 gpuprobe execute --on 22 "$JOB"
    run -2 gpuprobe execute --on ' ' "$JOB"
    assert_output "matches several executors"
}

@test "a manifest that is missing, damaged or without its library is named" {
    echo '{"ICD": 3}' >damaged.json
    write_manifest lost.json ./lost.so
    write_manifest foreign.json ./damaged.json
    run -2 gpuprobe execute --on missing.json "$JOB"
    assert_output "missing.json: No such file"
    run -2 gpuprobe execute --on damaged.json "$JOB"
    assert_output "damaged.json: not a Vulkan driver manifest"
    run -2 gpuprobe execute --on lost.json "$JOB"
    assert_output "cannot read its library"
    run -2 gpuprobe execute --on foreign.json "$JOB"
    assert_output "no library for this processor"
    run -2 gpuprobe execute --on "$SWIFTSHADER#2" "$JOB"
    assert_output "it has 1 device"
}

@test "a driver that does not load is left out, with the reason" {
    write_manifest broken_icd.json libno-such-driver.so
    export GPUPROBE_DRIVERS=broken_icd.json
    [[ $(names) == "lavapipe swiftshader reference" ]]
    [[ $(executors_for --on all) == "lavapipe swiftshader" ]]
    run -0 gpuprobe devices -v
    assert_output "broken_icd.json: vkCreateInstance returned VK_ERROR_INCOMPATIBLE_DRIVER"
}

@test "without a driver, execute falls back on the reference and says so" {
    export VK_DRIVER_FILES=$PWD/none.json
    run -0 gpuprobe devices
    assert_output "no Vulkan device was found"
    run -0 gpuprobe execute "$JOB"
    assert_output "so the reference interpreter is used"
    run -2 gpuprobe execute --on all "$JOB"
    assert_output "install a driver"
}

@test "a driver's second device has its own name and worker" {
    export VK_DRIVER_FILES=$SWIFTSHADER
    imitate twins
    [[ $(names) == "swiftshader swiftshader#2 reference" ]]
    [[ $(executors_for --on 0 --on 'swiftshader#2') == "swiftshader swiftshader#2" ]]
    imitate minor-version=0
    run -0 gpuprobe devices
    assert_output "no device with Vulkan 1.1"
}

@test "variables before an executor are set for it alone" {
    plant crash
    run -1 gpuprobe execute --json "$JOB" --on lavapipe --on 'TEST_LAYER_FAULTS= lavapipe' \
        --on "TEST_LAYER_FAULTS=crash TEST_LAYER_FAULTS='say=two words;abort' 0" \
        --on 'TEST_LAYER_FAULTS=hang,phase=run exec:gpuprobe execute --stdio' --timeout 2
    jq -es 'map(select(.executor)) | map(.outcome) == ["crash", "ok", "crash", "timeout"]
        and .[1].executor == "lavapipe+TEST_LAYER_FAULTS"' <<<"$output"
    assert_output "two words"
}

@test "variables that cannot take effect are refused" {
    run -2 gpuprobe execute "$JOB" --on 'A=b reference'
    assert_output "A=b cannot be set for the reference"
    run -2 gpuprobe execute "$JOB" --on 'A=b queue:q'
    run -2 gpuprobe execute "$JOB" --on "VK_DRIVER_FILES=$SWIFTSHADER lavapipe"
    assert_output "give --on the manifest itself"
    run -2 gpuprobe execute "$JOB" --on "A='b lavapipe"
    assert_output "a quote in the command is never closed"
    cp "$LAVAPIPE" a=b.json
    [[ $(executors_for --on a=b.json) == lavapipe ]]
}
