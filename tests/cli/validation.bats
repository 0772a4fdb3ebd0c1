#!/usr/bin/env bats
# The Khronos validation layer has nothing to say, not even about synchronisation. It is set to
# trap on any error or warning, which makes the job a crash.
# shellcheck disable=SC2030,SC2031

load helpers
load ../layer/layer

setup() {
    common_setup
    cat >vk_layer_settings.txt <<'SETTINGS'
khronos_validation.debug_action = VK_DBG_LAYER_ACTION_LOG_MSG,VK_DBG_LAYER_ACTION_BREAK
khronos_validation.report_flags = error,warn
khronos_validation.enables = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT
khronos_validation.disables = VK_VALIDATION_FEATURE_DISABLE_SHADER_VALIDATION_CACHING_EXT
SETTINGS
    export VK_LAYER_SETTINGS_PATH=$PWD VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
}

# The validation layer must lie above ours to see the imitated hardware, and some loaders stack
# layers in the order in which they find them.
validate_on() {
    imitate "$@"
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation:$VK_INSTANCE_LAYERS
    VK_ADD_LAYER_PATH=/usr/share/vulkan/explicit_layer.d:$VK_ADD_LAYER_PATH
}

@test "the layer is there, and what it says fails a job" {
    sed 's/^\(.*\)%void = OpTypeVoid/&\n%twice = OpTypeVoid/' \
        "$DATA/shaders/defined/copymem.spvasm" >invalid.spvasm
    run -1 gpuprobe execute --on "$SWIFTSHADER" --no-validate invalid.spvasm
    assert_output "Validation Error"
}

@test "it is silent over the defined shaders and the scripts on SwiftShader" {
    run -0 gpuprobe execute --on "$SWIFTSHADER" "$DATA"/shaders/defined/{[!r]*,random_5000}.yaml \
        "$DATA/amber"
}

@test "it is silent over the scripts, and the shaders with optional features, on lavapipe" {
    run -0 gpuprobe execute --on "$LAVAPIPE" "$DATA"/shaders/defined/{*[a-z]8,*64,sg_*}.yaml "$DATA/amber"
}

@test "it is silent with separate, non-coherent memory and a compute queue that is not the first" {
    validate_on discrete noncoherent transfer-queue
    run -0 gpuprobe execute --on "$SWIFTSHADER" "$DATA/amber"
    (($(layer_count device-memory) > 0))
}

@test "it is silent on Vulkan 1.1, where features come from extensions" {
    validate_on minor-version=1 no-timestamps
    run -0 gpuprobe execute --on "$LAVAPIPE" "$DATA"/shaders/defined/{iaddcarry8,i64}.yaml \
        "$DATA"/amber/{steps,subgroups}.amber
    assert_output "4 passed"
}

@test "it is silent about device addresses, and a sampler that needs a feature" {
    sed 's/clamp_to_border/mirror_clamp_to_edge/; /^EXPECT/d' \
        "$DATA/amber/samplers.amber" >mirror.amber
    grep -q mirror_clamp_to_edge mirror.amber
    local minor
    for minor in 3 1; do
        validate_on "minor-version=$minor" discrete
        run -0 gpuprobe execute --on "$LAVAPIPE" mirror.amber
        run -0 gpuprobe execute --on "$LAVAPIPE" --target-env vulkan1.1 "$DATA/jobs/addresses.yaml"
    done
}

@test "it is silent about the Device scope in a job that asks for the Vulkan memory model" {
    cat >scope.yaml <<'JOB'
shader:
  glsl: |
    #version 450
    layout(binding = 0) buffer Count { uint count; };
    void main() { atomicAdd(count, 1); }
requires: {features: [vulkanMemoryModel]}
JOB
    run -0 gpuprobe execute --on "$SWIFTSHADER" scope.yaml
}
