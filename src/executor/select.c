/* What the specifications of --on mean. */
#include <ctype.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "executor/discover.h"
#include "executor/internal.h"

enum {
    LONGEST_NAME_PART = 24,
};

typedef struct {
    gp_arena *arena;
    gp_executors *chosen;
    gp_error *error;
    const char *const *environment; /* of the specification at hand */
} selection;

static void add_name_part(gp_buffer *name, const char *word)
{
    word = gp_path_name(word);
    for (size_t i = 0; word[i] && i < LONGEST_NAME_PART; i++) {
        if (isalnum((unsigned char)word[i]) || (i > 0 && strchr("@._-", word[i])))
            gp_buffer_add_char(name, word[i]);
    }
}

char *gp_name_after_file(gp_arena *arena, const char *path)
{
    const char *file = gp_path_name(path);
    char *name = gp_arena_copy(arena, file, strcspn(file, "."));
    for (char *at = name; at && *at; at++) {
        if (!isalnum((unsigned char)*at) && *at != '-')
            *at = '_';
    }
    return name;
}

const char *gp_executor_name_with(gp_arena *arena, const char *stem, const char *const *environment)
{
    gp_buffer name = {0};
    gp_buffer_add_text(&name, stem);
    for (; environment && *environment; environment++) {
        gp_buffer_add_char(&name, '+');
        size_t size = name.size;
        add_name_part(&name, strchr(*environment, '=') + 1);
        if (name.size <= size + 1) { /* a switch, such as "=1", is known by its name */
            gp_buffer_truncate(&name, size);
            gp_buffer_add(&name, *environment, strcspn(*environment, "="));
        }
    }
    return gp_buffer_finish(&name, arena);
}

static bool add_new(selection *state, gp_executor_address address, const char *name)
{
    address.environment = state->environment;
    if (name && address.ops->start)
        name = gp_executor_name_with(state->arena, name, state->environment);
    if (!name)
        return gp_fail_memory(state->error);
    gp_executor *executor = gp_executor_create(address, name, state->error);
    return gp_executors_add(state->chosen, executor, state->error);
}

/* The program and its last operand: "ssh -p 22 lab1 gpuprobe execute --stdio" is "ssh-lab1". */
static const char *name_command(gp_arena *arena, const char *command)
{
    char *words = gp_arena_strdup(arena, command);
    if (!words)
        return NULL;
    const char *program = NULL;
    const char *operand = NULL;
    char *rest = NULL;
    for (const char *word = strtok_r(words, " \t'\"", &rest);
         word && strcmp(gp_path_name(word), "gpuprobe") != 0;
         word = strtok_r(NULL, " \t'\"", &rest)) {
        if (word[0] != '-' && !strchr(word, '='))
            *(program ? &operand : &program) = word;
    }
    gp_buffer name = {0};
    add_name_part(&name, program ? program : "");
    if (name.size == 0)
        gp_buffer_add_text(&name, "exec");
    if (operand) {
        gp_buffer_add_char(&name, '-');
        add_name_part(&name, operand);
    }
    return gp_buffer_finish(&name, arena);
}

static bool add_command(selection *state, const char *command)
{
    if (command[strspn(command, " \t")] == '\0')
        return gp_fail(state->error, GP_ERROR_INPUT,
                       "exec: needs a command, as in 'exec:ssh HOST gpuprobe execute --stdio'");
    gp_executor_address address = {&gp_command_ops, command};
    return add_new(state, address, name_command(state->arena, command));
}

static bool add_queue(selection *state, const char *directory)
{
    if (!directory[0])
        return gp_fail(state->error, GP_ERROR_INPUT, "queue: needs a directory");
    gp_executor_address address = {&gp_queue_ops, directory, .queue.priority = GP_PRIORITY_BULK};
    return add_new(state, address, "queue");
}

static bool add_driver(selection *state, const gp_manifest *manifest, size_t device)
{
    gp_executor_address address = {&gp_worker_ops, manifest->path, device};
    return add_new(state, address, manifest->name);
}

/* "PATH.json", or "PATH.json#2" for the driver's second device. Gives the path, or else NULL. */
static const char *parse_manifest_spec(gp_arena *arena, const char *spec, size_t *device)
{
    const char *hash = strrchr(spec, '#');
    int64_t number = 0;
    bool is_numbered = hash && gp_text_to_integer(hash + 1, &number) && number >= 1;
    const char *path = is_numbered ? gp_arena_copy(arena, spec, (size_t)(hash - spec)) : spec;
    *device = is_numbered ? (size_t)number - 1 : 0;
    return path && gp_path_has_extension(path, ".json") ? path : NULL;
}

static bool take(selection *state, gp_executors *from, size_t index)
{
    gp_executor *executor = from->items[index];
    from->items[index] = NULL;
    return gp_executors_add(state->chosen, executor, state->error);
}

static bool add_devices(selection *state, size_t most)
{
    gp_executors devices;
    bool ok = gp_executors_discover(state->environment, GP_DISCOVER_QUICKLY, &devices, NULL,
                                    state->error);
    for (size_t i = 0; ok && i < GP_MIN(devices.count, most); i++)
        ok = take(state, &devices, i);
    gp_executors_close(&devices);
    return ok;
}

/* Discovery has described it. */
static bool mentions(gp_executor *executor, const char *part)
{
    const gp_device *device = gp_executor_device(executor, NULL);
    return strcasestr(executor->name, part) || strcasestr(device->name, part) ||
           strcasestr(device->driver, part);
}

static bool fail_to_match(selection *state, const gp_executors *devices, const char *spec,
                          size_t matches)
{
    gp_buffer names = {0};
    for (size_t i = 0; i < devices->count; i++) {
        if (matches == 0 || mentions(devices->items[i], spec))
            gp_buffer_printf(&names, "%s%s", names.size ? ", " : "", devices->items[i]->name);
    }
    if (matches == 0)
        gp_fail(state->error, GP_ERROR_INPUT,
                "no executor matches '%s'; 'gpuprobe devices' shows %s", spec,
                gp_buffer_text(&names));
    else
        gp_fail(state->error, GP_ERROR_INPUT, "'%s' matches several executors; name one of %s",
                spec, gp_buffer_text(&names));
    gp_buffer_release(&names);
    return false;
}

/* With or without what its environment adds to the name. */
static bool has_name(const gp_executor *executor, const char *name)
{
    size_t length = strlen(name);
    return strncasecmp(executor->name, name, length) == 0 && strchr("+", executor->name[length]);
}

/* A small number is an index and never part of a name, though "4090" may be. */
static bool take_match(selection *state, gp_executors *devices, const char *spec)
{
    int64_t index = 0;
    bool is_index = strlen(spec) <= 2 && gp_text_to_integer(spec, &index);
    if (is_index && index >= 0 && (size_t)index < devices->count)
        return take(state, devices, (size_t)index);
    size_t matches = 0;
    size_t last = 0;
    for (size_t i = 0; i < devices->count && spec[0] && !is_index; i++) {
        if (has_name(devices->items[i], spec))
            return take(state, devices, i);
        if (mentions(devices->items[i], spec)) {
            matches++;
            last = i;
        }
    }
    return matches == 1 ? take(state, devices, last) : fail_to_match(state, devices, spec, matches);
}

static bool is_mentioned(const gp_executors *devices, const char *part)
{
    for (size_t i = 0; i < devices->count; i++) {
        if (mentions(devices->items[i], part))
            return true;
    }
    return false;
}

static bool add_by_name(selection *state, const char *spec)
{
    /* A CPU driver is found by its manifest, without starting it or any other. */
    const char *name = strcasecmp(spec, "llvmpipe") == 0 ? "lavapipe" : spec;
    gp_manifest *manifests = NULL;
    size_t count = 0;
    if (!gp_manifests_find(state->arena, state->environment, &manifests, &count, NULL,
                           state->error))
        return false;
    const gp_manifest *named = NULL;
    for (size_t i = 0; i < count && !named; i++)
        named = strcasecmp(manifests[i].name, name) == 0 ? &manifests[i] : NULL;
    if (named && named->is_cpu)
        return add_driver(state, named, 0);
    gp_executors devices;
    if (!gp_executors_discover(state->environment, GP_DISCOVER_FULLY, &devices, NULL, state->error))
        return false;
    /* A driver that is there and does not start will say why itself. */
    bool ok = named && !is_mentioned(&devices, spec) ? add_driver(state, named, 0)
                                                     : take_match(state, &devices, spec);
    gp_executors_close(&devices);
    return ok;
}

static bool add_spec(selection *state, const char *spec)
{
    if (!gp_environment_parse(state->arena, &spec, &state->environment, state->error))
        return false;
    if (strcmp(spec, "reference") == 0)
        return add_new(state, (gp_executor_address){&gp_reference_ops, ""}, "reference");
    if (strcmp(spec, "all") == 0)
        return add_devices(state, SIZE_MAX);
    if (strcmp(spec, "best") == 0)
        return add_devices(state, 1);
    if (gp_text_starts_with(spec, "exec:"))
        return add_command(state, spec + strlen("exec:"));
    if (gp_text_starts_with(spec, gp_tool_ops.prefix))
        return add_new(state,
                       (gp_executor_address){&gp_tool_ops, spec + strlen(gp_tool_ops.prefix)}, "");
    if (gp_text_starts_with(spec, "queue:"))
        return add_queue(state, spec + strlen("queue:"));

    size_t device = 0;
    const char *path = parse_manifest_spec(state->arena, spec, &device);
    if (!path)
        return add_by_name(state, spec);
    gp_manifest manifest;
    return gp_manifest_read(state->arena, path, &manifest, state->error) &&
           add_driver(state, &manifest, device);
}

bool gp_executors_open(const char *const *specs, size_t spec_count, gp_executors *executors,
                       gp_error *error)
{
    *executors = (gp_executors){0};
    selection state = {.arena = gp_arena_create(), .chosen = executors, .error = error};
    bool ok = state.arena || gp_fail_memory(error);
    for (size_t i = 0; ok && i < spec_count; i++)
        ok = add_spec(&state, specs[i]);
    gp_arena_destroy(state.arena);
    if (!ok)
        gp_executors_close(executors);
    return ok;
}
