/* The devices of this machine. */
#ifndef GP_EXECUTOR_DISCOVER_H
#define GP_EXECUTOR_DISCOVER_H

#include "base/text.h"
#include "executor/executor.h"

/* Finding drivers' manifests without the Vulkan loader, which only a worker may load. */

typedef struct {
    const char *path;    /* absolute */
    const char *library; /* its real path, or a name for the dynamic linker to find */
    const char *name;    /* of the driver: "lavapipe", "radeon" */
    bool is_cpu;         /* known to have one device on any machine, so it need not be asked */
    bool needs_drm;      /* known to have no device unless /dev/dri exists */
} gp_manifest;

/* Fails if it is no driver manifest, or its library is missing or for another processor. */
bool gp_manifest_read(gp_arena *arena, const char *path, gp_manifest *manifest, gp_error *error);

/* What was looked at and left out, for whoever wonders why a driver is missing. */
typedef struct {
    gp_arena *arena;
    gp_texts reasons;
} gp_omissions;

/* `omissions` may be NULL. A reason for which there is no memory is dropped. */
void gp_omissions_add(gp_omissions *omissions, const char *reason);

/*
 * The drivers that may have a device here, each library once: those that VK_DRIVER_FILES or
 * VK_ICD_FILENAMES names, or else those in the loader's search path and SwiftShader; then those in
 * GPUPROBE_DRIVERS. `environment` is what they will get, or NULL. Fails only if memory runs out.
 */
bool gp_manifests_find(gp_arena *arena, const char *const *environment, gp_manifest **manifests,
                       size_t *count, gp_omissions *omissions, gp_error *error);

typedef enum {
    GP_DISCOVER_QUICKLY, /* without starting the CPU drivers, which always have one device */
    GP_DISCOVER_FULLY,   /* each has been described, and the reference comes last */
} gp_discovery;

/*
 * One executor for each device, the best first. Drivers are asked all at once, and their workers
 * stay for the jobs to come. A driver that fails is left out. `environment`, for
 * the drivers, and `omissions` may be NULL.
 */
bool gp_executors_discover(const char *const *environment, gp_discovery depth,
                           gp_executors *executors, gp_omissions *omissions, gp_error *error);

#endif
