#include "check/program/capture.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <pthread.h>
#include <string.h>

enum {
    LONGEST_LIST = 256, /* in bytes; longer contents go into files that jobs can share */
};

typedef struct {
    const gp_capture_options *options;
    pthread_mutex_t lock; /* guards the rest */
    gp_arena *arena;
    gp_capture *capture;
    gp_map keys;    /* of the dispatches that were taken by name */
    gp_map modules; /* that were written */
} capturer;

/* ---- Choosing ---- */

static bool is_in_range(const gp_capture_options *options, uint64_t number)
{
    for (size_t i = 0; i < options->range_count; i++) {
        if (options->ranges[i].first <= number && number <= options->ranges[i].last)
            return true;
    }
    return options->range_count == 0;
}

static bool fits_pattern(gp_paths patterns, const char *text)
{
    for (size_t i = 0; text && i < patterns.count; i++) {
        if (strcmp(patterns.items[i], text) == 0 || fnmatch(patterns.items[i], text, 0) == 0)
            return true;
    }
    return false;
}

static bool fits_name(const gp_capture_options *options, const char *name,
                      const gp_layer_message *sent)
{
    bool fits = options->names.count == 0 || fits_pattern(options->names, name);
    for (size_t i = 0; !fits && i < sent->labels.count; i++)
        fits = fits_pattern(options->names, sent->labels.items[i]);
    return fits;
}

static bool is_full(const capturer *c)
{
    return c->capture->job_count >= c->options->most_jobs ||
           c->capture->size >= c->options->most_bytes;
}

/* The first of its kind may have had other labels, so the layer's word for a repeat will not do. */
static bool is_new(capturer *c, const gp_layer_message *offer)
{
    bool is_added = true;
    if (c->options->names.count > 0 && !is_full(c))
        gp_map_insert(&c->keys, &offer->key, sizeof offer->key, &is_added);
    else
        is_added = !offer->is_repeat;
    return is_added;
}

/* One without a name gets that of its module, which is not known until it is taken. */
static bool wants(void *context, const gp_layer_message *offer)
{
    capturer *c = context;
    const gp_capture_options *options = c->options;
    bool fits = fits_name(options, offer->name, offer);
    if (!is_in_range(options, offer->number) || (!fits && offer->name && *offer->name))
        return false;
    pthread_mutex_lock(&c->lock);
    bool is_wanted = options->takes_repeats || options->range_count > 0 ||
                     (fits ? is_new(c, offer) : !offer->is_repeat);
    c->capture->past_limit += is_wanted && fits && is_full(c);
    is_wanted = is_wanted && !is_full(c);
    pthread_mutex_unlock(&c->lock);
    return is_wanted;
}

/* ---- Writing ---- */

static bool make_job(const capturer *c, const gp_dispatch *dispatch, gp_job *job, gp_error *error)
{
    *job = dispatch->sent.job;
    if (!gp_dispatch_complete_job(dispatch, job, error))
        return false;
    if (!c->options->expectation || !gp_dispatch_has_outputs(dispatch))
        return true;
    gp_report report;
    job->tolerance = *c->options->expectation;
    job->has_given_tolerance = true;
    return gp_dispatch_report(dispatch, &report)
               ? gp_job_expect_report(dispatch->arena, job, &report, error)
               : gp_fail_memory(error);
}

static bool add_output(const capturer *c, gp_data_files *files, const char *name, gp_bytes contents,
                       gp_error *error)
{
    const char *path =
        name && contents.data ? gp_path_join(files->arena, c->options->directory, name) : NULL;
    gp_output output = {path, .is_derived = true, .contents = contents};
    return (path && GP_APPEND(files->arena, files->items, files->count, output)) ||
           gp_fail_memory(error);
}

/* The job file, and those that it needs which are not there yet. */
static bool make_files(capturer *c, const gp_dispatch *dispatch, const char *name,
                       gp_data_files *files, gp_error *error)
{
    gp_arena *arena = dispatch->arena;
    gp_job job;
    *files = (gp_data_files){arena, gp_path_join(arena, c->options->directory, "data"),
                             .longest_list = LONGEST_LIST, .has_module = true};
    const char *module = gp_arena_printf(arena, "shader-%016" PRIx64 ".spv", dispatch->module);
    if (!files->stem || !module)
        return gp_fail_memory(error);
    gp_buffer text = {0};
    bool ok = make_job(c, dispatch, &job, error) && gp_job_emit(&job, module, files, &text, error);
    size_t size = text.size;
    gp_bytes yaml = {(const uint8_t *)gp_buffer_finish(&text, arena), size};
    gp_spirv code = dispatch->sent.job.shaders->code;
    return ok && add_output(c, files, name, yaml, error) &&
           (gp_map_find(&c->modules, &dispatch->module, sizeof dispatch->module) ||
            add_output(c, files, module,
                       (gp_bytes){(const uint8_t *)code.words, code.count * sizeof *code.words},
                       error));
}

static bool list_job(capturer *c, const gp_dispatch *dispatch, const char *file, gp_error *error)
{
    const gp_layer_message *sent = &dispatch->sent;
    gp_finding place = {.dispatch = {sent->number, dispatch->name, sent->labels}, .job = file};
    return (gp_finding_keep(c->arena, &place) &&
            gp_map_insert(&c->modules, &dispatch->module, sizeof dispatch->module, NULL) &&
            GP_APPEND(
                c->arena, c->capture->jobs, c->capture->job_count,
                (gp_captured_job){place.job, place.dispatch, dispatch->fate != GP_FATE_DONE})) ||
           gp_fail_memory(error);
}

static bool note_failure(const capturer *c, const char *reason, gp_error *error)
{
    return gp_reasons_add(c->arena, &c->capture->failures, reason, 1) || gp_fail_memory(error);
}

static bool save(capturer *c, const gp_dispatch *dispatch, gp_error *error)
{
    if (dispatch->sent.kind == GP_LAYER_UNCHECKED)
        return note_failure(c, dispatch->sent.reason, error);
    if (is_full(c)) {
        c->capture->past_limit++;
        return true;
    }
    const char *stem = gp_saved_name(dispatch->arena, dispatch->name);
    const char *file = stem ? gp_arena_printf(dispatch->arena, "%06" PRIu64 "-%s.yaml",
                                              dispatch->sent.number, stem)
                            : NULL;
    gp_data_files files;
    gp_error cause;
    if (!make_files(c, dispatch, file, &files, &cause))
        return note_failure(c, cause.message, error);
    for (size_t i = 0; i < files.count; i++)
        c->capture->size += files.items[i].contents.size;
    return gp_outputs_write(files.items, files.count, (gp_paths){0}, error) &&
           list_job(c, dispatch, file, error);
}

static bool receive(void *context, gp_dispatch *dispatch, gp_error *error)
{
    capturer *c = context;
    gp_layer_message_kind kind = dispatch->sent.kind;
    bool ok = true;
    pthread_mutex_lock(&c->lock);
    if ((kind == GP_LAYER_DISPATCH || kind == GP_LAYER_UNCHECKED) &&
        fits_name(c->options, dispatch->name, &dispatch->sent))
        ok = save(c, dispatch, error);
    pthread_mutex_unlock(&c->lock);
    gp_dispatch_destroy(dispatch);
    return ok;
}

static void tick(void *context, uint64_t dispatches)
{
    capturer *c = context;
    if (pthread_mutex_trylock(&c->lock) != 0)
        return;
    size_t jobs = c->capture->job_count;
    pthread_mutex_unlock(&c->lock);
    c->options->show_progress(dispatches, jobs);
}

bool gp_capture_program(gp_arena *arena, const gp_capture_options *options, gp_capture *capture,
                        gp_error *error)
{
    *capture = (gp_capture){0};
    capturer c = {options, PTHREAD_MUTEX_INITIALIZER, arena, capture, {arena}, {arena}};
    bool sees_all = options->takes_repeats || options->range_count > 0 || options->names.count > 0;
    gp_watcher watcher = {{sees_all}, wants, NULL, receive, tick, &c};
    gp_arena *devices = gp_arena_create();
    bool ok = devices
                  ? gp_program_hold_signals(error) &&
                        gp_program_run(devices, &options->program, &watcher, &capture->end, error)
                  : gp_fail_memory(error);
    gp_arena_destroy(devices);
    capture->past_limit += capture->end.overflowed;
    return ok;
}
