/*
 * A profile describes a device that need not be at hand. What it does not state stays as the real
 * driver has it, and restricts no job.
 */
#ifndef GP_PROFILE_PROFILE_H
#define GP_PROFILE_PROFILE_H

#include "job/report.h"
#include "requirements/physical.h"

#define GP_PROFILE_MAX_SIZE ((size_t)16 << 20)

enum {
    GP_PROFILE_NAME_SIZE = 64,
    GP_PROFILE_WORDS = 1024,
};

typedef enum {
    GP_UNSTATED,
    GP_STATED_FALSE,
    GP_STATED_TRUE,
} gp_statement;

/* It holds no pointer, so it reaches the layer as its bytes. All zero states nothing. */
typedef struct {
    char name[GP_PROFILE_NAME_SIZE]; /* printable: "adreno", or the name of its file */

    /* Where it has a list, a shader feature or extension that is not on it is missing. */
    bool has_features, has_extensions;
    bool has_all_extensions;               /* and so is any other extension */
    uint8_t features[GP_VK_MAX_FEATURES];  /* a gp_statement for each of gp_vk_known_features */
    bool extensions[GP_VK_MAX_EXTENSIONS]; /* by index in gp_vk_known_extensions */

    uint64_t properties[GP_PROFILE_WORDS]; /* see profile/properties.h */

    /* If it has no list of extensions, the matrices are the driver's. */
    gp_vk_matrix_shape shapes[GP_VK_MAX_MATRIX_SHAPES];
    uint32_t shape_count;
    bool has_borrowed_shapes; /* from another device of its vendor, so they restrict no job */
    /* VkCooperativeMatrixFlexibleDimensionsPropertiesNV: m, n and k are granularities. */
    struct gp_flexible_shape {
        gp_vk_matrix_shape shape;
        uint32_t workgroup_invocations;
    } flexible_shapes[GP_VK_MAX_MATRIX_SHAPES];
    uint32_t flexible_shape_count;
} gp_profile;

/* A profile, and what the user and a saved job need to know of it. */
typedef struct {
    gp_profile profile;
    bool is_shipped;
    gp_bytes text;          /* its JSON, for a saved job to keep unless it is shipped */
    const char *member;     /* the NAME of FILE#NAME, or NULL */
    const char *label;      /* printable; may be empty */
    const char *note;       /* for the report, or NULL */
    uint32_t subgroup_size; /* that the user put in place of its own, or 0 */

    /* From gp_profile_make_device. An unstated limit is the largest number, and sizes are 0. */
    gp_device device;
    gp_vk_features features; /* that every job gets of it */
} gp_loaded_profile;

/* The name of shipped profile number `index`, or NULL past the last. */
const char *gp_shipped_profile(size_t index);

/*
 * A shipped profile by its name, or a file of Khronos' profile JSON by its path. FILE#NAME picks
 * one of a file's profiles. NULL on failure.
 */
gp_loaded_profile *gp_profile_load(gp_arena *arena, const char *name, gp_error *error);

/* The same from a file's contents, but without its device. `wanted` may be NULL if it has one
 * profile. */
gp_loaded_profile *gp_profile_parse(gp_arena *arena, const char *file, gp_bytes text,
                                    const char *wanted, gp_error *error);

/* Cuts it to fit, and makes it printable. */
void gp_profile_set_name(gp_profile *profile, const char *name);

/* Whether a device may have subgroups of this size. */
bool gp_is_subgroup_size(int64_t size);

/* Gives it one such size in place of its own, and a device to suit. */
bool gp_profile_force_subgroup_size(gp_arena *arena, gp_loaded_profile *loaded, uint32_t size,
                                    gp_error *error);

bool gp_profile_make_device(gp_arena *arena, gp_loaded_profile *loaded, gp_error *error);

/*
 * Sets `excess` to the first limit that the job exceeds or feature that it uses and the profile
 * lacks, in one line; or to NULL. False only if memory ran out.
 */
bool gp_profile_find_excess(gp_arena *arena, const gp_loaded_profile *loaded, const gp_job *job,
                            const char **excess, gp_error *error);

#endif
