#!/usr/bin/env bats
# `gpuprobe check --as`, and --subgroup-size for a program.
# shellcheck disable=SC2016,SC2154

load helpers
load ../layer/layer
load ../program/program

setup() {
    common_setup
    use_driver "$LAVAPIPE"
    cat >wide.comp <<'GLSL'
#version 450
#extension GL_KHR_shader_subgroup_basic : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Y { uint y[]; };
shared uint pool[WORDS];
void main() {
    uint t = gl_LocalInvocationID.x;
    pool[t] = t / (64 / gl_SubgroupSize);
    y[t] = pool[t];
}
GLSL
}

@test "a file is checked for each profile, and its saved jobs record theirs" {
    run -1 gpuprobe check --as all -o found --junit r.xml -DWORDS=8192 wide.comp
    assert_output "It does not test any vendor's driver."
    grep -E '^nvidia +1 +0 +0 +0$' <<<"$output"
    grep -E '^adreno +1 +0 +1 +0  undefined-value$' <<<"$output"
    grep -E '^minimum +1 +0 +1 +0  device-limit$' <<<"$output"
    grep -q '<testsuite name="adreno" tests="1" failures="1"' r.xml
    for profile in adreno minimum; do
        finding=$(jq -c --arg p $profile '.findings[] | select(.profile == $p)' found/summary.json)
        run -1 gpuprobe check --json "found/$(jq -r .job <<<"$finding")"
        assert_json "[.findings[] | [.kind, .profile]] == [$(jq -c '[.kind, .profile]' <<<"$finding")]"
    done
}

@test "a profile from a file lies beside the saved job" {
    cp "$ROOT/src/profile/shipped/minimum.json" reporter.json
    run -1 gpuprobe check --as reporter.json -o found -DWORDS=8192 wide.comp
    assert_output "maxComputeSharedMemorySize"
    rm reporter.json
    run -1 gpuprobe check found/001-wide/job.yaml
    assert_output "maxComputeSharedMemorySize"
    rm found/001-wide/profile.json
    run -2 gpuprobe check found/001-wide/job.yaml
    assert_output "profile.json"
}

@test "profiles from files of one name go by their paths" {
    mkdir a b c
    echo '{"capabilities": {"only": {"properties": {"subgroupSize": 8}}}}' | tee {a,b,c}/gpu.json >other.json
    run gpuprobe check --as a/gpu.json --as other.json --as b/gpu.json --as c/gpu.json -o found -DWORDS=64 wide.comp
    jq -e '[.profiles[].profile] == ["a/gpu.json", "other.json", "b/gpu.json", "c/gpu.json"]' found/summary.json
}

@test "a program gets the reference's results, and its driver none of its dispatches" {
    plant "miscompile,constant=$MARK"
    check_scenarios --as mali --as apple -- chain storage-images repeats
    assert_status 0
    refute_output wrong
    assert_summary '[.dispatches, .checked, .compared] == [$n, $n, 0] and .findings == []'
    assert_summary '[.profiles[] | [.profile, .status]] == [["mali", 0], ["apple", 0]]'
    assert_report "It does not test any vendor's driver."
}

@test "the report says who lacks what a program was not offered" {
    echo '{"capabilities": {"only": {"features": {"shaderResourceResidency": true},
        "extensions": {"VK_KHR_ray_query": 1}}}}' >gpu.json
    check_scenarios --as gpu.json -- plain
    assert_summary '.withheld | contains(["VK_KHR_ray_query", "shaderResourceResidency"])'
    grep -q 'gpuprobe cannot run them: .*VK_KHR_ray_query' <<<"$stderr"
    grep -q 'the driver here lacks them: .*shaderResourceResidency' <<<"$stderr"
}

@test "a program is told the subgroup size, and its jobs keep it" {
    run -0 gpuprobe check --subgroup-size 64 -- "${AS_PROGRAM[@]}" -DWORDS=64 wide.comp
    run -1 gpuprobe check --subgroup-size 128 -o found -- "${AS_PROGRAM[@]}" -DWORDS=64 wide.comp
    assert_output "division by zero"
    run -1 gpuprobe check "$(first_job)"
    assert_output "subgroups of 128)"
    run -77 gpuprobe execute "$(first_job)"
    assert_output "the job was made for subgroups of 128"
    run -2 gpuprobe check --subgroup-size 48 -- true
    assert_output "give a power of two"
}

@test "the reference's results reach the program, however it binds, records and submits" {
    # A query counts the invocations that the driver ran, which are none of the program's.
    mapfile -t names < <("$SCENARIOS" all | awk '$2 == "right" && $1 != "queries" { print $1 }')
    plant "miscompile,constant=$MARK"
    check_scenarios --subgroup-size 32 -- "${names[@]}"
    assert_status 0
    assert_summary '$n > 60 and [.checked, .findings] == [$n, []]'
}

@test "the use of a descriptor that was never written is an error" {
    check_scenarios --subgroup-size 32 -- unwritten-descriptor
    assert_status 1
    assert_summary '[.findings[].events[0].line] == [10]'
}

@test "a saved job keeps the subgroup size that was put in place of its profile's" {
    run -1 gpuprobe check --as nvidia --subgroup-size 128 -o found -- "${AS_PROGRAM[@]}" \
        -DWORDS=64 wide.comp
    run -1 gpuprobe check --json "$(first_job)"
    assert_json '[.findings[] | [.kind, .profile]] == [["undefined-value", "nvidia"]]'
}

@test "shared memory that the shader does not use exceeds no limit" {
    sed -i 's/^shared .*/& shared uint spare[8192];/' wide.comp
    run -0 gpuprobe check --as minimum -DWORDS=64 wide.comp
}

@test "a dispatch that nothing could run is no clean check" {
    sed -i 's/^void main() {/& if (gl_LocalInvocationIndex == 0) while (y[0] < 1u << 31) y[0]++;/' wide.comp
    run -77 gpuprobe check --as mali --timeout 0.2 -- "${AS_PROGRAM[@]}" -DWORDS=64 wide.comp
    assert_output "did not run"
}
