#include "executor/discover.h"

#include "executor/internal.h"

static const gp_device_kind best_first[] = {GP_DEVICE_DISCRETE, GP_DEVICE_INTEGRATED,
                                            GP_DEVICE_VIRTUAL,  GP_DEVICE_OTHER,
                                            GP_DEVICE_CPU,      GP_DEVICE_COMPILER};

/* One for each manifest. An executor that moves into the result leaves `is_taken` behind. */
typedef struct {
    const char *const *environment;
    gp_exchange *greetings;
    bool *is_taken;
    size_t count;
} drivers;

static bool greet(gp_arena *arena, gp_discovery depth, drivers *all, gp_omissions *omissions,
                  gp_error *error)
{
    gp_manifest *manifests = NULL;
    size_t count = 0;
    if (!gp_manifests_find(arena, all->environment, &manifests, &count, omissions, error))
        return false;
    all->greetings = GP_NEW_ARRAY(arena, gp_exchange, count);
    all->is_taken = GP_NEW_ARRAY(arena, bool, count);
    if (!all->greetings || !all->is_taken)
        return gp_fail_memory(error);
    for (; all->count < count; all->count++) {
        const gp_manifest *manifest = &manifests[all->count];
        gp_executor_address address = {&gp_worker_ops, manifest->path,
                                       .environment = all->environment};
        const char *name = gp_executor_name_with(arena, manifest->name, all->environment);
        if (!name)
            return gp_fail_memory(error);
        gp_exchange *greeting = &all->greetings[all->count];
        greeting->arena = arena;
        greeting->executor = gp_executor_create(address, name, error);
        if (!greeting->executor)
            return false;
        if (depth == GP_DISCOVER_FULLY || !manifest->is_cpu)
            gp_exchange_begin(greeting);
    }
    return gp_exchanges_wait(all->greetings, all->count, NULL, error);
}

static bool copy_devices(const gp_executor *from, gp_executor *to, gp_error *error)
{
    gp_frame hello = {
        .kind = GP_FRAME_HELLO,
        .devices = (gp_device *)from->devices,
        .device_count = from->device_count,
    };
    gp_buffer bytes = {0};
    size_t size;
    bool ok = gp_wire_write(&bytes, &hello, error) &&
              gp_wire_read(to->arena, gp_buffer_bytes(&bytes), &hello, &size, error);
    gp_buffer_release(&bytes);
    to->devices = hello.devices;
    to->device_count = hello.device_count;
    return ok;
}

/* The worker that greeted serves a driver's first device; the others get their own when needed. */
static bool add_device(drivers *all, size_t driver, size_t device, gp_executors *executors,
                       gp_error *error)
{
    gp_executor *first = all->greetings[driver].executor;
    if (device == 0) {
        all->is_taken[driver] = true;
        return gp_executors_add(executors, first, error);
    }
    gp_executor_address address = first->address;
    address.device = device;
    gp_executor *other = gp_executor_create(address, first->name, error);
    if (other && !copy_devices(first, other, error)) {
        gp_executor_destroy(other);
        return false;
    }
    return gp_executors_add(executors, other, error);
}

static bool add_kind(drivers *all, gp_device_kind kind, gp_executors *executors, gp_error *error)
{
    for (size_t driver = 0; driver < all->count; driver++) {
        const gp_exchange *greeting = &all->greetings[driver];
        if (greeting->state == GP_EXCHANGE_IDLE && kind == GP_DEVICE_CPU &&
            !add_device(all, driver, 0, executors, error))
            return false;
        if (greeting->state != GP_EXCHANGE_DONE)
            continue;
        for (size_t device = 0; device < greeting->executor->device_count; device++) {
            if (greeting->executor->devices[device].kind == kind &&
                !add_device(all, driver, device, executors, error))
                return false;
        }
    }
    return true;
}

bool gp_executors_discover(const char *const *environment, gp_discovery depth,
                           gp_executors *executors, gp_omissions *omissions, gp_error *error)
{
    *executors = (gp_executors){0};
    gp_arena *arena = gp_arena_create();
    if (!arena)
        return gp_fail_memory(error);
    drivers all = {environment};
    bool ok = greet(arena, depth, &all, omissions, error);
    for (size_t i = 0; ok && i < GP_COUNT(best_first); i++)
        ok = add_kind(&all, best_first[i], executors, error);
    for (size_t i = 0; i < all.count; i++) {
        if (all.greetings[i].state == GP_EXCHANGE_BROKEN)
            gp_omissions_add(omissions, all.greetings[i].error.message);
        if (!all.is_taken[i])
            gp_executor_destroy(all.greetings[i].executor);
    }
    gp_arena_destroy(arena);

    if (ok && depth == GP_DISCOVER_FULLY && !(environment && environment[0]))
        ok = gp_executors_add(executors, gp_reference_executor_create(error), error);
    if (!ok)
        gp_executors_close(executors);
    return ok;
}
