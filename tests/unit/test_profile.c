/* What a program is told under a profile, and what a job may not do there. */
#include <stdio.h>
#include <string.h>

#include "base/macros.h"
#include "profile/advertise.h"
#include "reference_jobs.h"
#include "testing.h"

static const gp_profile *profile_of(const char *block)
{
    const char *json = gp_arena_printf(test_arena, "{\"capabilities\": {\"d\": {%s}}}", block);
    gp_bytes text = {(const uint8_t *)json, strlen(json)};
    gp_loaded_profile *loaded = gp_profile_parse(test_arena, "p.json", text, NULL, &test_error);
    assert_ok(loaded);
    return &loaded->profile;
}

TEST(a_limit_that_reaches_the_driver_is_never_loosened)
{
    const gp_profile *profile = profile_of(
        "\"properties\": {\"vendorID\": 4318, \"deviceName\": \"Other\", \"subgroupSize\": 64,"
        "\"maxComputeSharedMemorySize\": 65536, \"maxPushConstantsSize\": 4096,"
        "\"maxStorageBufferRange\": 100, \"minStorageBufferOffsetAlignment\": 4,"
        "\"minUniformBufferOffsetAlignment\": 256}");
    VkPhysicalDeviceVulkan13Properties late = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES, .minSubgroupSize = 8};
    VkPhysicalDeviceSubgroupProperties subgroup = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES, &late, .subgroupSize = 8};
    VkPhysicalDeviceProperties2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                       &subgroup,
                                       {.deviceID = 7,
                                        .deviceName = "a longer name",
                                        .limits = {.maxComputeSharedMemorySize = 32768,
                                                   .maxPushConstantsSize = 128,
                                                   .maxStorageBufferRange = 1000,
                                                   .minStorageBufferOffsetAlignment = 16,
                                                   .minUniformBufferOffsetAlignment = 16}}};
    gp_advertise_properties(profile, &all);

    const VkPhysicalDeviceLimits *limits = &all.properties.limits;
    assert_string_equal(all.properties.deviceName, "Other");
    assert_int_equal(all.properties.vendorID, 4318);
    assert_int_equal(all.properties.deviceID, 7);
    assert_int_equal(limits->maxComputeSharedMemorySize, 65536);
    assert_int_equal(limits->maxPushConstantsSize, 128);
    assert_int_equal(limits->maxStorageBufferRange, 100);
    assert_int_equal(limits->minStorageBufferOffsetAlignment, 16);
    assert_int_equal(limits->minUniformBufferOffsetAlignment, 256);
    assert_int_equal(subgroup.subgroupSize, 64);
    assert_int_equal(late.minSubgroupSize, 64);
    assert_int_equal(late.maxComputeWorkgroupSubgroups, 16);
}

static const char *names_of(const gp_withheld *withheld, gp_withholding reason)
{
    gp_texts names = {0};
    assert_true(gp_withheld_list(test_arena, withheld, reason, &names));
    assert_int_equal(names.count, 1);
    return names.items[0];
}

TEST(a_feature_is_offered_if_the_reference_or_the_driver_runs_it)
{
    const gp_profile *profile = profile_of("\"features\": {\"shaderFloat64\": true,"
                                           "\"geometryShader\": true, \"wideLines\": false}");
    VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
                                     NULL,
                                     {.shaderInt64 = 1, .wideLines = 1, .logicOp = 1}};
    gp_withheld withheld = {0};
    gp_advertise_features(profile, &all, &withheld);
    assert_true(all.features.shaderFloat64);
    assert_false(all.features.shaderInt64);
    assert_false(all.features.geometryShader);
    assert_false(all.features.wideLines);
    assert_true(all.features.logicOp);
    assert_string_equal(names_of(&withheld, GP_WITHHELD_FOR_DRIVER), "geometryShader");
}

static const char *extensions_under(const char *list, gp_withheld *withheld)
{
    static VkExtensionProperties extensions[GP_VK_MAX_EXTENSIONS];
    const char *real[] = {"VK_KHR_push_descriptor", "VK_EXT_memory_budget", "VK_KHR_shader_clock"};
    uint32_t count = GP_COUNT(real);
    for (uint32_t i = 0; i < count; i++)
        snprintf(extensions[i].extensionName, VK_MAX_EXTENSION_NAME_SIZE, "%s", real[i]);
    const char *block = gp_arena_printf(
        test_arena, "\"extensions\": {%s}, \"properties\": {\"apiVersion\": 4194304}", list);
    gp_advertise_extensions(profile_of(block), extensions, &count, withheld);
    gp_buffer names = {0};
    for (uint32_t i = 0; i < count; i++)
        gp_buffer_printf(&names, "%s ", extensions[i].extensionName);
    return gp_buffer_finish(&names, test_arena);
}

TEST(a_list_of_shader_extensions_hides_no_others)
{
    gp_withheld withheld = {0};
    assert_string_equal(
        extensions_under("\"VK_EXT_shader_atomic_float\": 1, \"VK_KHR_ray_query\": 1", &withheld),
        "VK_KHR_push_descriptor VK_EXT_memory_budget VK_EXT_shader_atomic_float ");
    assert_string_equal(names_of(&withheld, GP_WITHHELD_FOR_GPUPROBE), "VK_KHR_ray_query");
    assert_string_equal(extensions_under("\"VK_EXT_memory_budget\": 1", &withheld),
                        "VK_EXT_memory_budget ");
}

TEST(what_nothing_could_run_is_not_offered_although_the_driver_has_it)
{
    gp_withheld withheld = {0};
    assert_string_equal(extensions_under("\"VK_KHR_shader_clock\": 1", &withheld),
                        "VK_KHR_push_descriptor VK_EXT_memory_budget ");
    assert_string_equal(names_of(&withheld, GP_WITHHELD_FOR_GPUPROBE), "VK_KHR_shader_clock");

    VkPhysicalDeviceShaderClockFeaturesKHR clock = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR, .shaderDeviceClock = 1};
    VkPhysicalDeviceFeatures2 all = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &clock};
    gp_advertise_features(profile_of("\"properties\": {\"subgroupSize\": 8}"), &all, &withheld);
    assert_false(clock.shaderDeviceClock);
}

TEST(a_list_of_requirements_need_not_name_promoted_extensions)
{
    const char *roadmap = "\"extensions\": {\"VK_EXT_memory_budget\": 1}";
    const char *device =
        gp_arena_printf(test_arena, "%s, \"properties\": {\"vendorID\": 1}", roadmap);
    assert_false(gp_profile_lacks_extension(profile_of(roadmap), "VK_KHR_16bit_storage"));
    assert_true(gp_profile_lacks_extension(profile_of(device), "VK_KHR_16bit_storage"));
}

TEST(the_shipped_profiles_hide_only_extensions_for_shaders)
{
    for (size_t i = 0; gp_shipped_profile(i); i++) {
        gp_loaded_profile *loaded = gp_profile_load(test_arena, gp_shipped_profile(i), &test_error);
        assert_ok(loaded);
        assert_false(gp_profile_lacks_extension(&loaded->profile, "VK_EXT_memory_budget"));
    }
}

static const char *excess_of(const gp_job *job, const char *block)
{
    const char *excess;
    gp_loaded_profile loaded = {*profile_of(block)};
    assert_ok(gp_profile_make_device(test_arena, &loaded, &test_error));
    assert_ok(gp_profile_find_excess(test_arena, &loaded, job, &excess, &test_error));
    return excess ? excess : "none";
}

TEST(a_job_is_held_only_to_what_the_profile_states)
{
    gp_job *job = reference_job((test_shader){.capabilities = "OpCapability Float64", .code = ""});
    job->steps[0].groups[1] = 70000;
    assert_string_equal(excess_of(job, "\"properties\": {\"vendorID\": 1}"), "none");
    assert_string_equal(
        excess_of(job, "\"properties\": {\"maxComputeWorkGroupCount\": [1, 65535, 1]}"),
        "the device's maxComputeWorkGroupCount is 65535, and the job needs 70000");
    assert_contains(excess_of(job, "\"features\": {\"shaderInt64\": true}"), "lacks shaderFloat64");
    assert_string_equal(excess_of(job, "\"features\": {\"shaderFloat64\": true}"), "none");
}

TEST(a_version_or_an_extension_brings_the_features_that_a_file_leaves_out)
{
    gp_job *job = reference_job((test_shader){.capabilities = "OpCapability Int8", .code = ""});
    const char *old = "\"features\": {}, \"properties\": {\"apiVersion\": 4206592}";
    const char *extension = "\"extensions\": {\"VK_KHR_shader_float16_int8\": 1}";
    assert_contains(excess_of(job, old), "lacks shaderInt8");
    assert_string_equal(
        excess_of(job, "\"features\": {}, \"properties\": {\"apiVersion\": 4210688}"), "none");
    assert_string_equal(excess_of(job, gp_arena_printf(test_arena, "%s, %s", old, extension)),
                        "none");
    assert_contains(
        excess_of(job, gp_arena_printf(test_arena, "\"features\": {\"shaderFloat16\": true}, %s",
                                       extension)),
        "lacks shaderInt8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_limit_that_reaches_the_driver_is_never_loosened),
        ARENA_TEST(a_feature_is_offered_if_the_reference_or_the_driver_runs_it),
        ARENA_TEST(a_list_of_shader_extensions_hides_no_others),
        ARENA_TEST(what_nothing_could_run_is_not_offered_although_the_driver_has_it),
        ARENA_TEST(a_version_or_an_extension_brings_the_features_that_a_file_leaves_out),
        ARENA_TEST(a_list_of_requirements_need_not_name_promoted_extensions),
        ARENA_TEST(the_shipped_profiles_hide_only_extensions_for_shaders),
        ARENA_TEST(a_job_is_held_only_to_what_the_profile_states),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
