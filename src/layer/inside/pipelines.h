/* Compute pipelines, and the shader objects that do their work. */
#ifndef GP_LAYER_INSIDE_PIPELINES_H
#define GP_LAYER_INSIDE_PIPELINES_H

#include "layer/inside/layer.h"

#define SHADER_OBJECT_TYPE ((VkObjectType)1000482000) /* which older headers lack */

enum {
    MAX_PUSH_SIZE = 4096,
};

/* A binding that the entry point statically uses. */
typedef struct {
    uint32_t set, binding;
    uint32_t count; /* 0 for a runtime array */
    gp_descriptor_kind kind;
    bool is_written;
    bool has_other_kinds; /* among the variables that alias it */
} binding_use;

typedef struct {
    object base;
    uint64_t hash;
    size_t word_count;
    uint32_t words[];
} module_object;

typedef struct {
    object base;
    uint64_t hash;
    const char *obstacle; /* why its dispatches cannot be checked, or NULL */
    module_object *module;
    gp_pipeline settings;    /* owns its entry and constants, and has no bindings */
    uint32_t subgroup_sizes; /* the sum of those that the device may use */
    uint8_t buffer_robustness, image_robustness; /* 0, 1 or 2 */

    /* From pipeline_reflect. */
    bool is_reflected;
    bool uses_addresses;
    uint32_t push_size;
    binding_use *uses;
    size_t use_count;
} pipeline_object;

/* Finds what it uses, the first time. Most pipelines of a large program are never dispatched. */
void pipeline_reflect(pipeline_object *pipeline);

/* Its debug name or its module's, or NULL. */
const char *pipeline_name(const pipeline_object *pipeline);

/* Gives a message the hash, and a job of one step without inputs or groups. */
bool pipeline_describe(gp_arena *arena, const layer_device *device, const pipeline_object *pipeline,
                       gp_layer_message *message);

#endif
