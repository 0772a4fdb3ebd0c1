/* Scans each input in turn, and puts what is selected into the batch. */
#include "fatbin/extract.h"

#include <stdio.h>

#include "base/file.h"
#include "fatbin/arch.h"
#include "fatbin/archive.h"
#include "fatbin/batch.h"
#include "fatbin/file.h"
#include "fatbin/names.h"
#include "fatbin/scan.h"

/* The best entry so far of the container that is being scanned. */
typedef struct {
    bool exists;
    gp_fatbin_entry entry;
    gp_buffer payload; /* if it came from a stream */
    char source_name[GP_FATBIN_MAX_STRING_LENGTH + 1];
    char ptxas_options[GP_FATBIN_MAX_STRING_LENGTH + 1];
} candidate;

typedef struct {
    const gp_extract_options *options;
    gp_fatbin_batch *batch;
    gp_map prefixes;
    gp_fatbin_batch_place place;
    const gp_fatbin_file *file; /* the input's, or a stream */
    uint64_t container_count;
    candidate best;
    bool batch_failed; /* as opposed to the input, which does not end the run */
} planner;

static bool selects_arch(const gp_fatbin_selection *selection, gp_fatbin_arch arch)
{
    for (size_t i = 0; i < selection->arch_count; i++) {
        gp_fatbin_arch wanted = selection->archs[i];
        if (wanted.number == arch.number && (!wanted.suffix || wanted.suffix == arch.suffix))
            return true;
    }
    return selection->arch_count == 0;
}

/* Whether the header allows the entry. With `best_for`, it is then still one of several. */
static bool selects_entry(const gp_extract_options *options, const gp_fatbin_entry *entry)
{
    const gp_fatbin_selection *selection = &options->selection;
    if (!gp_fatbin_can_decode(entry) && !options->with_undecodable)
        return false;
    if (entry->kind == GP_FATBIN_KIND_CUBIN && !selection->with_cubins)
        return false;
    if (selection->best_for && !gp_fatbin_runs_on(entry, selection->best_for))
        return false;
    return selects_arch(selection, entry->arch);
}

/* Whether a GPU that can load both would take `entry` rather than `other`. */
static bool is_preferred(const gp_fatbin_entry *entry, const gp_fatbin_entry *other)
{
    /* The driver compiles PTX only when no cubin fits. */
    if (entry->kind != other->kind)
        return entry->kind == GP_FATBIN_KIND_CUBIN;
    return gp_fatbin_compare_archs(entry->arch, other->arch) > 0;
}

/* NULL if the payload is not needed, or can be read later. */
static const uint8_t *passing_payload(const planner *plan, const gp_fatbin_entry *entry)
{
    if (!gp_fatbin_can_decode(entry))
        return NULL;
    return gp_fatbin_peek(plan->file, entry->payload_offset, entry->payload_size);
}

static void set_candidate(candidate *best, const gp_fatbin_entry *entry, const uint8_t *payload)
{
    gp_buffer_truncate(&best->payload, 0);
    if (payload)
        gp_buffer_add(&best->payload, payload, entry->payload_size);
    best->exists = true;
    best->entry = *entry;
    snprintf(best->source_name, sizeof best->source_name, "%s", entry->source_name);
    snprintf(best->ptxas_options, sizeof best->ptxas_options, "%s", entry->ptxas_options);
    best->entry.source_name = best->source_name;
    best->entry.ptxas_options = best->ptxas_options;
}

static bool add_candidate(planner *plan, gp_error *error)
{
    candidate *best = &plan->best;
    if (!best->exists)
        return true;
    best->exists = false;
    return gp_buffer_check(&best->payload, error) &&
           gp_fatbin_batch_add_module(plan->batch, plan->place, &best->entry,
                                      best->payload.size > 0 ? best->payload.data : NULL, error);
}

static bool select_entry(planner *plan, const gp_fatbin_entry *entry, gp_error *error)
{
    if (!selects_entry(plan->options, entry))
        return true;
    const uint8_t *payload = passing_payload(plan, entry);
    if (!plan->options->selection.best_for)
        return gp_fatbin_batch_add_module(plan->batch, plan->place, entry, payload, error);
    if (entry->container != plan->best.entry.container && !add_candidate(plan, error))
        return false;
    if (!plan->best.exists || is_preferred(entry, &plan->best.entry))
        set_candidate(&plan->best, entry, payload);
    return true;
}

static bool visit_entry(void *context, const gp_fatbin_entry *entry, gp_error *error)
{
    planner *plan = context;
    gp_fatbin_tally_add(&plan->place.input->tally, entry);
    plan->batch_failed = !select_entry(plan, entry, error);
    return !plan->batch_failed;
}

static bool visit_damage(void *context, uint64_t offset, const char *fault, gp_error *error)
{
    planner *plan = context;
    plan->batch_failed =
        !gp_fatbin_batch_add_damage(plan->batch, plan->place, offset, fault, error);
    return !plan->batch_failed;
}

/* Lets the run go on after an input or a member that cannot be read. */
static bool visit_fault(void *context, const char *member, const gp_error *fault, gp_error *error)
{
    planner *plan = context;
    if (plan->batch_failed || fault->code == GP_ERROR_INTERRUPTED)
        return gp_fail(error, fault->code, "%s", fault->message);
    gp_error placed = *fault;
    gp_error_prefix(&placed, "%s%s%.400s", gp_file_label(plan->place.input->path),
                    *member ? "!" : "", member);
    return gp_fatbin_batch_add_fault(plan->batch, plan->place.input, &placed, error);
}

static bool visit_file(void *context, const char *member, const gp_fatbin_file *file,
                       gp_error *error)
{
    planner *plan = context;
    gp_extract_input *input = plan->place.input;
    plan->place.member = member;
    plan->file = file;
    input->member_count += *member != '\0';
    /* A stream arrives no faster than one thread searches it. */
    size_t threads = file == input->file ? plan->options->threads : 1;
    gp_fatbin_visitor visitor = {visit_entry, visit_damage, plan};
    gp_error fault;
    bool is_scanned =
        gp_fatbin_scan_on(file, &plan->container_count,
                          (unsigned)GP_MIN(threads, GP_EXTRACT_MAX_THREADS), &visitor, &fault);
    input->is_empty = !*member && gp_fatbin_file_size(file) == 0;
    return (is_scanned || visit_fault(plan, member, &fault, error)) && add_candidate(plan, error);
}

static bool scan_input(planner *plan, gp_extract_input *input, gp_error *error)
{
    const gp_extract_options *options = plan->options;
    gp_error fault;
    input->file = gp_fatbin_open_unread(input->path, &fault);
    if (!input->file)
        return gp_fatbin_batch_add_fault(plan->batch, input, &fault, error);
    /* Not sooner, so that a mistyped input leaves no empty directory behind. */
    if (options->mode == GP_EXTRACT_FILES && !gp_directory_make(options->directory, 0777, error))
        return false;
    plan->place.input = input;
    plan->container_count = 0;
    if (!gp_archive_walk(input->file, &(gp_archive_visitor){visit_file, visit_fault, plan}, error))
        return false;
    if (plan->container_count > 0 || !gp_archive_has_appended_zip(input->file))
        return true;
    gp_error_set(&fault, GP_ERROR_UNSUPPORTED,
                 "this is a self-extracting or split zip archive, a format that cannot be read; "
                 "unpack it first");
    return visit_fault(plan, "", &fault, error);
}

static bool plan_input(planner *plan, gp_extract_input *input, const char *path, gp_error *error)
{
    input->path = path;
    input->prefix = gp_fatbin_take_prefix(&plan->prefixes, path, plan->options->prefix,
                                          &input->has_numbered_prefix);
    if (!input->prefix)
        return gp_fail_memory(error);
    return scan_input(plan, input, error) && gp_fatbin_batch_add_end(plan->batch, input, error);
}

static bool extract_inputs(planner *plan, const gp_extract_listener *listener, gp_error *error)
{
    const gp_extract_options *options = plan->options;
    gp_arena *arena = plan->prefixes.arena;
    gp_extract_input *inputs = GP_NEW_ARRAY(arena, gp_extract_input, options->paths.count);
    if (!inputs)
        return gp_fail_memory(error);
    plan->batch = gp_fatbin_batch_create(options, listener, error);
    bool ok = plan->batch != NULL;
    for (size_t i = 0; ok && i < options->paths.count; i++)
        ok = plan_input(plan, &inputs[i], options->paths.items[i], error);
    ok = ok && gp_fatbin_batch_flush(plan->batch, error);
    gp_fatbin_batch_destroy(plan->batch);
    for (size_t i = 0; i < options->paths.count; i++)
        gp_fatbin_close(inputs[i].file);
    return ok;
}

bool gp_extract(const gp_extract_options *options, const gp_extract_listener *listener,
                gp_error *error)
{
    if (options->prefix && !gp_fatbin_check_prefix(options->prefix, error))
        return false;
    planner plan = {.options = options, .prefixes = {.arena = gp_arena_create()}};
    if (!plan.prefixes.arena)
        return gp_fail_memory(error);
    bool ok = extract_inputs(&plan, listener, error);
    gp_buffer_release(&plan.best.payload);
    gp_arena_destroy(plan.prefixes.arena);
    return ok;
}
