/*
 * A job: everything that one run needs, as SPIR-V and bytes. Loaders make it, executors read it.
 * It is plain data in its maker's arena and nobody changes it during a run, so a shallow copy with
 * one field replaced is a new job, and threads may share one.
 */
#ifndef GP_JOB_JOB_H
#define GP_JOB_JOB_H

#include "base/buffer.h"
#include "data/scalar.h"
#include "spirv/reflect.h"

typedef struct {
    const char *name;
    gp_spirv code;
} gp_shader;

typedef enum {
    GP_RESOURCE_BUFFER,
    GP_RESOURCE_IMAGE,
    GP_RESOURCE_SAMPLER,
} gp_resource_kind;

/* A cube is so many layers of a square image. */
#define GP_CUBE_FACES 6

typedef struct {
    uint32_t dimensions; /* 1, 2 or 3 */
    uint32_t extent[3];
    uint32_t layers;
    uint32_t mip_levels;
    uint32_t samples;
    /* As in Amber: before each dispatch every level is filled from the first bytes, and the level
     * that is bound for writing goes back there. Else further levels start as zero. */
    bool levels_share_bytes;
    bool has_all_levels; /* the contents hold each level in turn, with all its layers */
} gp_image_shape;

/* The numbers are those of Vulkan's enums: VkFilter, VkSamplerAddressMode and so on. */
typedef struct {
    uint32_t mag_filter;
    uint32_t min_filter;
    uint32_t address_mode[3];
    uint32_t border_color;
    uint32_t compare_op;
    float min_lod;
    float max_lod;
    uint32_t mip_filter;
    uint32_t reduction_mode;
    float lod_bias;
    float max_anisotropy; /* 0: off */
    bool compare;
    bool unnormalized;
} gp_sampler_state;

typedef struct {
    gp_resource_kind kind;
    const char *name;
    /* What it holds at the start. An image is the tightly packed texels of its first mip level,
     * or of all; a multisampled image and a sampler have none. */
    gp_bytes contents;
    uint32_t format; /* the VkFormat of an image or texel buffer, else 0 */
    gp_image_shape image;
    gp_sampler_state sampler;
    /* A buffer's fixed device address, which the job's bytes may hold anywhere; or 0. */
    uint64_t address;

    /* What the job's author said, for showing and checking. Executors ignore these. */
    gp_scalar_type type;
    bool is_output;
    bool has_given_contents;
    bool is_hidden; /* a snapshot for an expectation, which is not shown */
    /* Two runs are compared from this byte on. Before it `expect` decides, or it is scratch. */
    size_t expected_size;
} gp_resource;

/* The numbers are those of VkDescriptorType. */
typedef enum {
    GP_BINDING_SAMPLER,
    GP_BINDING_COMBINED_IMAGE_SAMPLER,
    GP_BINDING_SAMPLED_IMAGE,
    GP_BINDING_STORAGE_IMAGE,
    GP_BINDING_UNIFORM_TEXEL_BUFFER,
    GP_BINDING_STORAGE_TEXEL_BUFFER,
    GP_BINDING_UNIFORM_BUFFER,
    GP_BINDING_STORAGE_BUFFER,
    GP_BINDING_UNIFORM_BUFFER_DYNAMIC,
    GP_BINDING_STORAGE_BUFFER_DYNAMIC,
} gp_binding_kind;

static inline bool gp_binds_image(gp_binding_kind kind)
{
    return kind == GP_BINDING_COMBINED_IMAGE_SAMPLER || kind == GP_BINDING_SAMPLED_IMAGE ||
           kind == GP_BINDING_STORAGE_IMAGE;
}

static inline bool gp_binds_texels(gp_binding_kind kind)
{
    return kind == GP_BINDING_UNIFORM_TEXEL_BUFFER || kind == GP_BINDING_STORAGE_TEXEL_BUFFER;
}

static inline bool gp_binds_for_writing(gp_binding_kind kind)
{
    return kind == GP_BINDING_STORAGE_IMAGE || kind == GP_BINDING_STORAGE_TEXEL_BUFFER ||
           kind == GP_BINDING_STORAGE_BUFFER || kind == GP_BINDING_STORAGE_BUFFER_DYNAMIC;
}

/* The numbers are those of VkComponentSwizzle. */
typedef enum {
    GP_SWIZZLE_IDENTITY,
    GP_SWIZZLE_ZERO,
    GP_SWIZZLE_ONE,
    GP_SWIZZLE_R,
    GP_SWIZZLE_G,
    GP_SWIZZLE_B,
    GP_SWIZZLE_A,
} gp_swizzle;

/* One descriptor. A resource may be bound many times, and the shader need not use the binding. */
typedef struct {
    gp_binding_kind kind;
    uint32_t set;
    uint32_t binding;
    uint32_t element;  /* in an array of descriptors */
    uint32_t resource; /* index into the job's resources */
    uint32_t sampler;  /* likewise, for a combined image sampler */
    uint32_t base_mip_level;
    uint32_t dynamic_offset;
    uint64_t offset;
    uint64_t range; /* 0: to the end */

    /* The view of an image. Counts of 0 reach to its last level or layer. */
    uint32_t level_count;
    uint32_t base_layer;
    uint32_t layer_count;
    uint8_t swizzle[4]; /* gp_swizzle */
    uint32_t format;    /* the VkFormat that texels are seen in; 0: the resource's */

    /* Nothing is bound, and the resource only stands in. With the feature nullDescriptor it reads
     * as zeros and takes no writes; without that a shader must not use it. */
    uint32_t is_null;
} gp_binding;

/* A specialization constant; a bool takes 4 bytes. */
typedef struct {
    uint32_t id;
    uint32_t size;
    uint64_t bits;
} gp_constant;

#define GP_SUBGROUP_SIZE_MIN (UINT32_MAX - 1)
#define GP_SUBGROUP_SIZE_MAX UINT32_MAX

/* A shader with all that one dispatch gives it. */
typedef struct {
    uint32_t shader;   /* index into the job's shaders */
    const char *entry; /* never NULL */
    gp_constant *constants;
    size_t constant_count;
    gp_bytes push;
    gp_binding *bindings;
    size_t binding_count;
    uint32_t subgroup_size; /* required of the device, or 0 */
    bool full_subgroups;
    bool varying_subgroup_size;
} gp_pipeline;

#define GP_JOB_MAX_STEPS (1 << 20)

typedef enum {
    GP_STEP_DISPATCH,
    GP_STEP_COPY,
} gp_step_kind;

/* Each step sees all that the steps before it wrote. */
typedef struct {
    gp_step_kind kind;
    gp_pipeline pipeline; /* dispatch */
    uint32_t groups[3];
    uint32_t base_group[3]; /* the id of its first workgroup */
    uint32_t source;        /* copy: the whole contents, between two resources of one size */
    uint32_t destination;
} gp_step;

/*
 * Eight bytes that the executor fills with a buffer's device address before the first step. The
 * report shows the job's own bytes there again, so that executors can be compared.
 */
typedef struct {
    bool in_push;    /* the holder is a step's push constants, not a resource */
    uint32_t holder; /* index of that step or resource */
    uint64_t offset;
    uint32_t target; /* the resource that it points into */
    uint64_t target_offset;
} gp_address;

typedef enum {
    GP_REQUIRE_FEATURE,  /* a member of a Vulkan feature struct: "robustBufferAccess" */
    GP_REQUIRE_PROPERTY, /* a boolean member of a property struct */
    GP_REQUIRE_DEVICE_EXTENSION,
    GP_REQUIRE_INSTANCE_EXTENSION,
    GP_REQUIRE_SUBGROUP_OPERATION, /* "vote", "shuffleRelative" */
    GP_REQUIRE_SUBGROUP_STAGE,     /* "compute" */
    GP_REQUIRE_NOTHING,            /* only in queue files of release 0.1.0; has no name */
} gp_requirement_kind;

/* What the job needs beyond what its modules declare. */
typedef struct {
    gp_requirement_kind kind;
    const char *name;
} gp_requirement;

/* Timed runs of all the steps, each from the job's initial contents. All zero: no timing. */
typedef struct {
    uint32_t warm_ups;
    uint32_t min_samples;
    uint32_t max_samples;
    uint64_t budget_ns;  /* past min_samples, stop when the samples add up to this; 0: never */
    uint64_t give_up_ns; /* stop early when even the fastest run is slower; 0: never */
    bool skip_contents;  /* the report needs no contents */
} gp_timing;

typedef enum {
    GP_EXPECT_EQUAL,
    GP_EXPECT_NOT_EQUAL,
    GP_EXPECT_LESS,
    GP_EXPECT_LESS_EQUAL,
    GP_EXPECT_GREATER,
    GP_EXPECT_GREATER_EQUAL,
    GP_EXPECT_WITHIN,     /* one value, between the two in `values` */
    GP_EXPECT_SAME_BYTES, /* these three compare with the resource `other` */
    GP_EXPECT_RMSE,
    GP_EXPECT_HISTOGRAM_EMD,
} gp_expectation_kind;

typedef struct {
    gp_expectation_kind kind;
    const char *origin; /* "file:line" */
    uint32_t resource;
    uint64_t offset;
    gp_scalar_type type;
    gp_bytes values;        /* a packed run of `type` */
    uint32_t stride;        /* from one value to the next in the resource; 0: packed */
    gp_tolerance tolerance; /* for equality, of integers too */
    bool may_be_nan;        /* besides the range of GP_EXPECT_WITHIN */
    uint32_t other;
    double limit;
    bool allows_unused; /* it may hold of a resource that no step uses */
} gp_expectation;

typedef struct {
    const char *name;
    gp_shader *shaders;
    size_t shader_count;
    gp_resource *resources;
    size_t resource_count;
    gp_step *steps;
    size_t step_count;
    gp_address *addresses;
    size_t address_count;
    /* `addresses` has every place that holds a buffer's fixed address, so buffers may move. */
    bool is_relocatable;
    gp_requirement *requirements;
    size_t requirement_count;
    /* The sum of the subgroup sizes that its constants were chosen for; 0 if any will do. */
    uint32_t subgroup_sizes;
    gp_timing timing;
    bool skip_validation;
    bool wants_statistics; /* of the driver's compiler */

    /* For whoever judges the report. These never reach an executor. */
    gp_expectation *expectations;
    size_t expectation_count;
    gp_tolerance tolerance;
    bool has_given_tolerance;
    const char *profile; /* the name of the device that it was checked for, or NULL */
    /* Where a device lacks the reconvergence or full subgroups that it asks for, it runs without.
     */
    bool is_best_effort;
} gp_job;

#define GP_EACH_DISPATCH(step, job)                                                                \
    for (gp_step *step = (job)->steps; step && step < (job)->steps + (job)->step_count; step++)    \
        if (step->kind == GP_STEP_DISPATCH)

/*
 * The pipelines of a job's dispatches, so that work on one is done once however often it runs.
 * Steps have the same pipeline if one is a copy of the other's and holds no device address.
 */
typedef struct {
    gp_pipeline **items; /* in the first step that has it */
    size_t count;
    uint32_t *of_step; /* for each dispatch among the steps, an index into `items` */
} gp_pipelines;

bool gp_job_pipelines(gp_arena *arena, const gp_job *job, gp_pipelines *pipelines, gp_error *error);

/* Whether two of the job's steps do the same. */
bool gp_steps_are_alike(const gp_job *job, const gp_pipelines *pipelines, size_t a, size_t b);

/* NULL if it has none. Of two values for one id the later counts, as it does in reflection. */
const gp_constant *gp_pipeline_find_constant(const gp_pipeline *pipeline, uint32_t id);

/* Reflects a pipeline's entry point under its constants. */
bool gp_pipeline_reflect(gp_arena *arena, const gp_job *job, const gp_pipeline *pipeline,
                         gp_reflection *reflection, gp_error *error);

static inline bool gp_expectation_has_other(const gp_expectation *expectation)
{
    return expectation->kind >= GP_EXPECT_SAME_BYTES;
}

/* NULL if nothing is expected of the resource. */
const gp_expectation *gp_first_expectation(const gp_job *job, size_t resource);

/* Of an expectation without another resource: how many values it is about, and how far apart. */
size_t gp_expectation_length(const gp_expectation *expectation);
size_t gp_expectation_stride(const gp_expectation *expectation);

/* One of its values; of a range, 0 is the low end and 1 the high one. */
uint64_t gp_expectation_value(const gp_expectation *expectation, size_t index);

#endif
