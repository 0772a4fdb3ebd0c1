#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "base/text.h"
#include "cache/lookup.h"
#include "cache/scalar.h"
#include "cache/update.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "syntax/yaml_writer.h"
#include "tune/report/report.h"

typedef struct {
    const char *cache;
    bool nearest;
    bool json;
    bool defines;
    bool quote;
    bool allow_stale;
    const char *loss;
    const char *device;
    const char *prefix;
    const char *output;
} cache_options;

#define FIELD(name) offsetof(cache_options, name)

static const cli_option option_table[] = {
    {"cache", 0, CLI_TEXT, FIELD(cache), .value = "FILE",
     .help = "the cache [$GPUPROBE_CACHE, or ~/.cache/gpuprobe/cache.yml]"},
    {"nearest", 0, CLI_FLAG, FIELD(nearest),
     .help = "with get, take the entry whose sizes are nearest to the key's"},
    {"json", 0, CLI_FLAG, FIELD(json),
     .help = "with get, list or export, print one JSON object per line"},
    {"defines", 'D', CLI_FLAG, FIELD(defines),
     .help = "with get, print -DNAME=VALUE flags for a compiler"},
    {"quote", 0, CLI_FLAG, FIELD(quote), .help = "with -D, quote the flags for eval or a makefile"},
    {"allow-stale", 0, CLI_FLAG, FIELD(allow_stale),
     .help = "with get, take an entry even if it is known to be stale"},
    {"loss", 0, CLI_TEXT, FIELD(loss), .value = "PERCENT",
     .help = "with export, how much slower than its best a shape may be [10%]"},
    {"device", 0, CLI_TEXT, FIELD(device), .value = "NAME",
     .help = "with export, the device, or a part of its name, where there are several"},
    {"prefix", 0, CLI_TEXT, FIELD(prefix), .value = "NAME",
     .help = "with export, how the header's names begin [the function's name]"},
    {"output", 'o', CLI_TEXT, FIELD(output), .value = "FILE",
     .help = "with export, write to this file [standard output]"},
    {0},
};

typedef struct {
    gp_arena *arena;
    const cache_options *options;
    const char *path;
    const char **operands; /* those after the verb */
    size_t count;
    const char *function; /* what the first of them means here */
    char directory[PATH_MAX];
    gp_store store;
    size_t merged;
    gp_error error;
} request;

/* A score's sign is turned back. */
static double shown_cost(const gp_provenance *tuned)
{
    return tuned->is_score ? -tuned->cost : tuned->cost;
}

static json_t *entry_to_json(const char *function, const gp_store_entry *entry, const char *stale)
{
    json_t *object = json_pack("{ss ss so}", "function", function, "key", entry->key->text,
                               "config", gp_scalar_to_json(entry->config));
    const gp_provenance *tuned = entry->provenance;
    if (!tuned)
        return object;
    json_t *timing =
        json_pack("{so sI ss sI  sb ss* sb ss*}", tuned->is_score ? "score" : "time_ms",
                  cli_json_measure(shown_cost(tuned)), "evaluations",
                  (json_int_t)tuned->evaluations, "driver", tuned->fingerprint.driver, "date",
                  (json_int_t)tuned->date, "checked", tuned->is_checked, "unchecked",
                  tuned->unchecked, "unsteady", tuned->is_unsteady, "stale", stale);
    return cli_json_join(object, timing);
}

static void print_entry(gp_arena *arena, const gp_store_entry *entry, const char *stale)
{
    const gp_provenance *tuned = entry->provenance;
    const char *config = gp_config_describe(arena, entry->config);
    if (!config)
        cli_output_fail();
    cli_print("  %s\n", *entry->key->text ? entry->key->text : "(the empty key)");
    cli_print("    %s", config ?: "");
    if (tuned)
        printf("  (%s, best of %" PRId64 "%s%s)",
               gp_cost_format(shown_cost(tuned), tuned->is_score).text, tuned->evaluations,
               tuned->is_unsteady ? ", unsteady" : "",
               tuned->is_checked ? ", checked on the reference" : "");
    putchar('\n');
    if (tuned && tuned->unchecked)
        cli_print("    not checked on the reference: %s\n", tuned->unchecked);
    if (stale)
        cli_print("    stale, as %s\n", stale);
}

static void list_function(request *call, const gp_store_function *function)
{
    if (!call->options->json)
        cli_print("%s\n", function->name->text);
    for (size_t i = 0; i < function->entry_count; i++) {
        const gp_store_entry *entry = &function->entries[i];
        const char *stale = gp_store_staleness(&call->store, function, entry, NULL);
        if (call->options->json)
            cli_print_json(entry_to_json(function->name->text, entry, stale));
        else
            print_entry(call->arena, entry, stale);
    }
}

static cli_status tell_of_miss(const request *call, const char *reason)
{
    const gp_store *store = &call->store;
    gp_suggestion suggestion = {.typed = call->function};
    for (size_t i = 0; i < store->function_count; i++)
        gp_suggestion_offer(&suggestion, store->functions[i].name->text);
    if (gp_store_find_function(store, call->function))
        cli_note("%s: %s: %s", call->path, call->function, reason);
    else
        cli_note("%s has no function '%s'%s", call->path, call->function,
                 cli_did_you_mean(&suggestion).text);
    return CLI_NO;
}

static bool resolve_function(request *call, const gp_store *store)
{
    call->function = gp_store_resolve(store, call->operands[0], call->directory, &call->error);
    return call->function != NULL;
}

/* NULL if the user has named a project, so that it does not matter where they are. */
static const char *reader_directory(const request *call)
{
    return strcmp(call->function, call->operands[0]) == 0 ? call->directory : NULL;
}

static bool read_cache(request *call)
{
    return gp_store_read(call->arena, call->path, &call->store, &call->error) &&
           (call->count == 0 || resolve_function(call, &call->store));
}

#define NO_SUCH_KEY                                                                                \
    "no entry has this key; 'cache list' shows the keys, whose inner quotes belong to them"

static cli_status run_list(request *call)
{
    const gp_store *store = &call->store;
    if (!read_cache(call))
        return cli_trouble(&call->error);
    if (call->function && !gp_store_find_function(store, call->function))
        return tell_of_miss(call, "");
    if (store->function_count == 0)
        cli_note("%s holds no entries", call->path);
    for (size_t i = 0; i < store->function_count; i++)
        if (!call->function || strcmp(store->functions[i].name->text, call->function) == 0)
            list_function(call, &store->functions[i]);
    return CLI_YES;
}

/* The shell splits the output of $(...) at blanks, and takes no quotes off. */
static bool add_flag(request *call, const char *flag, gp_buffer *out)
{
    gp_buffer_add_text(out, out->size ? " " : "");
    if (call->options->quote)
        gp_text_add_shell_word(out, flag);
    else
        gp_buffer_add_text(out, flag);
    return call->options->quote || !strpbrk(flag, " \t\n") ||
           gp_fail(&call->error, GP_ERROR_INPUT,
                   "a shell would split '%s' in two; use --quote, and eval", flag);
}

/* A preprocessor takes the word true for 0, so booleans become numbers. Null defines nothing. */
static bool add_define(request *call, const char *name, const gp_yaml_node *node, gp_buffer *out)
{
    gp_error *error = &call->error;
    if (node->kind != GP_YAML_SCALAR)
        return gp_fail(error, GP_ERROR_INPUT, "'%s' holds several values, and makes no flag", name);
    gp_typed_scalar value = gp_scalar_resolve(node);
    if (value.kind == GP_SCALAR_IS_NULL)
        return true;
    const char *flag = value.kind == GP_SCALAR_IS_INTEGER || value.kind == GP_SCALAR_IS_BOOLEAN
                           ? gp_arena_printf(call->arena, "-D%s=%" PRId64, name, value.integer)
                           : gp_arena_printf(call->arena, "-D%s=%s", name, value.text);
    return flag ? add_flag(call, flag, out) : gp_fail_memory(error);
}

static bool format_config(request *call, const gp_yaml_node *config, gp_buffer *out)
{
    if (call->options->defines) {
        for (size_t i = 0; i < config->count; i++)
            if (!add_define(call, config->keys[i]->text, config->items[i], out))
                return false;
        return true;
    }
    gp_yaml_writer writer;
    gp_yaml_writer_start(&writer, out);
    gp_yaml_write_node(&writer, config);
    return gp_yaml_writer_finish(&writer, &call->error);
}

static cli_status print_config(request *call, const gp_yaml_node *config)
{
    if (call->options->json) {
        cli_print_json(gp_scalar_to_json(config));
        return CLI_YES;
    }
    gp_buffer text = {0};
    bool ok = format_config(call, config, &text) && gp_buffer_check(&text, &call->error);
    if (ok)
        cli_print_indented(stdout, 0, gp_buffer_text(&text));
    gp_buffer_release(&text);
    return ok ? CLI_YES : cli_trouble(&call->error);
}

/* It passes over stale entries, and `stale` then tells of the first. */
static const gp_store_entry *find_fresh(request *call, const char *key, const char **stale)
{
    gp_store *store = &call->store;
    const char *directory = reader_directory(call);
    for (;;) {
        gp_store_entry *entry = call->options->nearest
                                    ? gp_key_find_nearest(store, call->function, key, &call->error)
                                    : gp_store_find(store, call->function, key);
        const gp_store_function *function = gp_store_find_function(store, call->function);
        const char *reason = entry ? gp_store_staleness(store, function, entry, directory) : NULL;
        *stale = *stale ? *stale : reason;
        if (!reason || call->options->allow_stale)
            return entry;
        entry->config = NULL;
    }
}

static cli_status run_get(request *call)
{
    const char *key = call->operands[1];
    if (call->options->json && call->options->defines)
        return cli_usage_error("give --json or --defines, not both");
    gp_store_init(&call->store, call->arena);
    if (!gp_store_load(&call->store, call->path, &call->error) ||
        (!gp_provenance_load_lazily(&call->store, call->path, &call->error) &&
         call->error.code == GP_ERROR_MEMORY) ||
        !resolve_function(call, &call->store))
        return cli_trouble(&call->error);
    const char *stale = NULL;
    const gp_store_entry *entry = find_fresh(call, key, &stale);
    if (!entry && stale) {
        cli_complain("%s: %s: the entry is stale, as %s; tune it again, or give --allow-stale",
                     call->path, call->function, stale);
        return CLI_NO;
    }
    if (!entry && call->options->nearest)
        return tell_of_miss(call, call->error.message);
    if (!entry)
        return tell_of_miss(call, NO_SUCH_KEY "; --nearest takes sizes alone, such as n=1024");
    if (stale)
        cli_note("%s entry is stale, as %s", call->options->allow_stale ? "the" : "a nearer",
                 stale);
    if (strcmp(entry->key->text, key) != 0)
        cli_note("the nearest entry is %s", entry->key->text);
    return print_config(call, entry->config);
}

static bool add_assignment(gp_arena *arena, gp_yaml_node *config, const char *text, gp_error *error)
{
    const char *equals = strchr(text, '=');
    if (!equals || equals == text)
        return gp_fail(error, GP_ERROR_INPUT, "'%s' is not NAME=VALUE", text);
    const char *name = gp_arena_copy(arena, text, (size_t)(equals - text));
    return name ? gp_config_add(arena, config, name, gp_scalar_from_typed(arena, equals + 1), error)
                : gp_fail_memory(error);
}

static bool set_entry(gp_store *store, void *context, gp_error *error)
{
    request *call = context;
    gp_yaml_node *config = gp_config_create(call->arena);
    if (!resolve_function(call, store))
        return false;
    for (size_t i = 2; i < call->count; i++)
        if (!add_assignment(call->arena, config, call->operands[i], error))
            return false;
    gp_store_entry entry = {gp_scalar_from_string(call->arena, call->operands[1]),
                            .config = config};
    return gp_store_put(store, gp_scalar_from_string(call->arena, call->function), &entry, error);
}

static cli_status update(request *call, gp_store_change *change)
{
    bool ok = gp_store_update(call->arena, call->path, change, call, &call->error);
    return ok ? CLI_YES : cli_trouble(&call->error);
}

static cli_status run_set(request *call)
{
    if (!gp_store_check_name(call->operands[0], &call->error))
        return cli_trouble(&call->error);
    return update(call, set_entry);
}

static bool remove_entry(gp_store *store, void *context, gp_error *error)
{
    const request *call = context;
    const char *key = call->count > 1 ? call->operands[1] : NULL;
    gp_store_remove(store, call->function, key);
    return gp_journals_remove(call->arena, call->path, call->function, key, error);
}

/* It looks first, so that a miss writes nothing. */
static cli_status run_remove(request *call)
{
    if (!gp_store_check_path(call->path, &call->error) || !read_cache(call))
        return cli_trouble(&call->error);
    if (!gp_store_remove(&call->store, call->function, call->count > 1 ? call->operands[1] : NULL))
        return tell_of_miss(call, NO_SUCH_KEY);
    return update(call, remove_entry);
}

static bool merge_others(gp_store *store, void *context, gp_error *error)
{
    request *call = context;
    for (size_t i = 0; i < call->count; i++) {
        const char *path = call->operands[i];
        gp_store other;
        if (strcmp(path, "-") != 0 && access(path, F_OK) != 0)
            return gp_fail_errno(error, "cannot read %s", path);
        if (!gp_store_read(call->arena, path, &other, error) ||
            !gp_store_merge(store, &other, &call->merged, error))
            return false;
    }
    for (size_t i = 0; i < call->count; i++)
        if (!gp_journals_merge(call->arena, call->path, call->operands[i], error))
            return false;
    return true;
}

static cli_status run_merge(request *call)
{
    cli_status status = update(call, merge_others);
    if (status == CLI_YES)
        cli_note("%zu %s written to %s", call->merged, call->merged == 1 ? "entry" : "entries",
                 call->path);
    return status;
}

/* The percent sign is required, as 0.1 could mean either 10% or a thousandth. */
static bool read_loss(const char *text, double *limit, gp_error *error)
{
    char *end = NULL;
    double percent = strtod(text, &end);
    *limit = 1 + percent / 100;
    return (end != text && percent >= 0 && percent <= 1e6 &&
            (strcmp(end, "%") == 0 || (!*end && percent == 0))) ||
           gp_fail(error, GP_ERROR_INPUT, "--loss takes a percentage such as 10%%, not '%s'", text);
}

static const char *device_of(request *call, const gp_store_entry *entry)
{
    gp_key key;
    gp_key_read(call->arena, entry->key->text, &key, NULL);
    return key.device ? key.device : "";
}

/* A whole name counts before a part of one. NULL on failure. */
static const char *choose_device(request *call, const gp_store_function *function)
{
    const char *wanted = call->options->device ? call->options->device : "";
    const char *chosen = NULL;
    const char *rival = NULL;
    for (size_t i = 0; i < function->entry_count; i++) {
        const char *device = device_of(call, &function->entries[i]);
        if (call->options->device && strcmp(device, wanted) == 0)
            return device;
        if (strcasestr(device, wanted)) {
            chosen = chosen ? chosen : device;
            rival = strcmp(chosen, device) != 0 ? device : rival;
        }
    }
    if (!chosen)
        gp_fail(&call->error, GP_ERROR_INPUT, "%s has no entry%s%s", call->function,
                *wanted ? " for a device like " : "", wanted);
    else if (rival)
        gp_fail(&call->error, GP_ERROR_INPUT,
                "%s is tuned for '%s' and for '%s'; choose with --device", call->function, chosen,
                rival);
    return rival ? NULL : chosen;
}

static json_t *shape_to_json(const gp_shape_table *table, const gp_shape_row *shape, size_t choice)
{
    json_t *sizes = json_object();
    for (size_t i = 0; i < table->size_count; i++)
        sizes = cli_json_with(sizes, shape->sizes[i].name, json_integer(shape->sizes[i].value));
    json_t *trials = json_array();
    for (size_t i = 0; i < table->config_count; i++) {
        const gp_shape_cell *cell = &shape->cells[i];
        trials = cli_json_append(trials, json_pack("{ss ss so}", "config", table->configs[i],
                                                   "status", cell->status, "slowdown",
                                                   cli_json_measure(cell->slowdown)));
    }
    return json_pack("{so ss so so}", "sizes", sizes, "config", table->configs[choice], "slowdown",
                     cli_json_measure(shape->cells[choice].slowdown), "trials", trials);
}

static json_t *table_to_json(const gp_shape_table *table, const gp_cover *cover)
{
    json_t *shapes = json_array();
    for (size_t i = 0; i < table->shape_count; i++)
        shapes =
            cli_json_append(shapes, shape_to_json(table, &table->shapes[i], cover->choices[i]));
    size_t best = gp_best_for_all_shapes(table);
    return json_pack("{ss ss? sI so ss? so}", "function", table->function, "device", table->device,
                     "configs", (json_int_t)cover->count, "slowdown",
                     cli_json_measure(cover->worst), "one_for_all",
                     best == SIZE_MAX ? NULL : table->configs[best], "shapes", shapes);
}

/* Not over a header that a shader includes, nor over one that somebody wrote. */
static bool write_header(request *call, const gp_shape_table *table, const gp_cover *cover)
{
    const char *path = call->options->output ? call->options->output : "-";
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        !gp_output_has_signature(path, GP_HEADER_SIGNATURE))
        return gp_fail(&call->error, GP_ERROR_INPUT,
                       "%s is no header that gpuprobe exported; remove it, or choose another name",
                       path);
    gp_buffer text = {0};
    gp_paths inputs = {0};
    const char *meta = gp_store_companion(call->arena, call->path, GP_STORE_META);
    bool ok =
        gp_paths_add(call->arena, &inputs, call->path, &call->error) &&
        gp_paths_add(call->arena, &inputs, meta, &call->error) &&
        gp_header_format(call->arena, table, cover, call->options->prefix, &text, &call->error) &&
        gp_outputs_write(&(gp_output){path, GP_FILE_SOURCE, .contents = gp_buffer_bytes(&text)}, 1,
                         inputs, &call->error);
    gp_buffer_release(&text);
    return ok;
}

static void tell_of_doubts(const gp_shape_table *table, const gp_cover *cover)
{
    for (size_t i = 0; i < table->shape_count; i++) {
        const gp_shape_row *shape = &table->shapes[i];
        if (*shape->cells[cover->choices[i]].message)
            cli_note("at %s, the reference could not check the kernel: %s", shape->label,
                     shape->cells[cover->choices[i]].message);
    }
    if (!table->is_compared)
        cli_note("these shapes were not all compared with each other, so fewer kernels may do; "
                 "run autotune with --all-shapes");
    else if (!cover->is_fewest)
        cli_note("the search for fewer kernels was cut short");
}

static bool export_entries(request *call, const gp_store_entry *const *entries, size_t count,
                           double limit)
{
    gp_shape_table table;
    gp_cover cover;
    bool ok =
        gp_shape_table_load(call->arena, call->path, call->function, entries, count, &table,
                            &call->error) &&
        (gp_find_cover(call->arena, gp_shape_table_slowdowns(call->arena, &table), limit, &cover) ||
         gp_fail_memory(&call->error));
    if (ok)
        tell_of_doubts(&table, &cover);
    if (ok && call->options->json)
        cli_print_json(table_to_json(&table, &cover));
    else if (ok)
        ok = write_header(call, &table, &cover);
    gp_shape_table_release(&table);
    return ok;
}

static cli_status run_export(request *call)
{
    const cache_options *options = call->options;
    double limit = 0;
    if (options->json && (options->output || options->prefix))
        return cli_usage_error("--json goes with neither --output nor --prefix");
    if (options->prefix && !gp_expression_is_name(options->prefix))
        return cli_usage_error("--prefix takes letters, digits and '_', not '%s'", options->prefix);
    if (!read_loss(options->loss ? options->loss : "10%", &limit, &call->error) ||
        !read_cache(call))
        return cli_trouble(&call->error);
    const gp_store_function *function = gp_store_find_function(&call->store, call->function);
    if (!function)
        return tell_of_miss(call, "");
    const char *device = choose_device(call, function);
    const gp_store_entry **entries =
        GP_NEW_ARRAY(call->arena, const gp_store_entry *, function->entry_count);
    if (!device || !(entries || gp_fail_memory(&call->error)))
        return cli_trouble(&call->error);
    size_t count = 0;
    for (size_t i = 0; i < function->entry_count; i++) {
        const gp_store_entry *entry = &function->entries[i];
        if (strcmp(device_of(call, entry), device) != 0)
            continue;
        const char *stale =
            gp_store_staleness(&call->store, function, entry, reader_directory(call));
        if (stale) {
            cli_complain("%s: %s is stale, as %s; run autotune with --all-shapes", call->function,
                         entry->key->text, stale);
            return CLI_NO;
        }
        entries[count++] = entry;
    }
    return export_entries(call, entries, count, limit) ? CLI_YES : cli_trouble(&call->error);
}

static const char *const verb_names[] = {"list", "get", "set", "remove", "merge", "export", NULL};

/* In the order of their names. */
static const struct {
    const char *operands;
    size_t fewest;
    size_t most;
    cli_status (*run)(request *call);
} verbs[] = {
    {"[FUNCTION]", 0, 1, run_list},
    {"FUNCTION KEY", 2, 2, run_get},
    {"FUNCTION KEY NAME=VALUE...", 3, SIZE_MAX, run_set},
    {"FUNCTION [KEY]", 1, 2, run_remove},
    {"OTHER...", 1, SIZE_MAX, run_merge},
    {"FUNCTION", 1, 1, run_export},
};

static cli_status run_verb(request *call, size_t verb)
{
    if (call->count < verbs[verb].fewest || call->count > verbs[verb].most)
        return cli_usage_error("'%s' takes %s", verb_names[verb], verbs[verb].operands);
    if ((call->options->nearest || call->options->defines) && verbs[verb].run != run_get)
        return cli_usage_error("--nearest and --defines go with 'get'");
    const cache_options *options = call->options;
    if ((options->loss || options->device || options->prefix || options->output) &&
        verbs[verb].run != run_export)
        return cli_usage_error("--loss, --device, --prefix and --output go with 'export'");
    if (call->options->quote && !call->options->defines)
        return cli_usage_error("--quote goes with --defines");
    if (!getcwd(call->directory, sizeof call->directory))
        call->directory[0] = '\0';
    call->path = gp_store_path(call->arena, call->options->cache, &call->error);
    return call->path ? verbs[verb].run(call) : cli_trouble(&call->error);
}

static cli_status run_cache(gp_arena *arena, const void *options, gp_texts operands)
{
    if (operands.count == 0)
        return cli_usage_error("say what to do: list, get, set, remove, merge or export");
    request call = {arena, options, .operands = operands.items + 1, .count = operands.count - 1};
    gp_suggestion suggestion = {.typed = operands.items[0]};
    for (size_t i = 0; i < GP_COUNT(verbs); i++) {
        if (strcmp(operands.items[0], verb_names[i]) == 0)
            return run_verb(&call, i);
        gp_suggestion_offer(&suggestion, verb_names[i]);
    }
    return cli_usage_error("'%s' is not list, get, set, remove, merge or export%s",
                           suggestion.typed, cli_did_you_mean(&suggestion).text);
}

const cli_command cli_cache_command = {
    .name = "cache",
    .summary = "read and change the tuning cache",
    .usage = "list [FUNCTION]\n"
             "get [--nearest] [--json | -D] FUNCTION KEY\n"
             "set FUNCTION KEY NAME=VALUE...\n"
             "remove FUNCTION [KEY]\n"
             "merge OTHER...\n"
             "export [--loss PERCENT] [-o FILE.h] FUNCTION",
    .description =
        "The cache is a YAML file in CutoTune's layout: function, lookup key, configuration. A KEY "
        "is written as 'list' shows it, with its inner quotes. A VALUE has the type that it would "
        "have in the file. Any number of processes may change the cache at once. 'export' writes a "
        "C header that picks a kernel by shape, from the fewest that keep every shape within the "
        "loss.\n\n"
        "Exits 0 on success, 1 if there is no such entry or it is stale, and 2 if the file is "
        "damaged or has an "
        "older layout; it is then left as it is.",
    .examples = "gpuprobe cache list\n"
                "gpuprobe cache set 'k.py->f' \"'n = 1024'\" BLOCK=256 backend=triton\n"
                "gpuprobe cache get 'k.py->f' \"'n = 1024'\" --json\n"
                "nvcc $(gpuprobe cache get bench n=1000 --nearest -D) kernel.cu\n"
                "gpuprobe cache merge --cache all.yml shard-*.yml\n"
                "gpuprobe cache export matmul --loss 5% -o matmul_tuned.h",
    .verbs = verb_names,
    .groups = (const cli_option_group[]){{"Options", option_table, 0}, {0}},
    .options_size = sizeof(cache_options),
    .run = run_cache,
};
