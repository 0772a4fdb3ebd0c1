#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/batch.h"
#include "cli/check.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "cli/outputs.h"
#include "cli/program.h"
#include "profile/properties.h"

#define FIELD(name) offsetof(cli_check_options, name)

static const cli_option run_options[] = {
    {"jobs", 'j', CLI_INTEGER, FIELD(jobs), .value = "N",
     .help = "use this many threads [one for each processor]", .minimum = 1, .maximum = 1024},
    {"sample", 0, CLI_INTEGER, FIELD(sample), .value = "N",
     .help = "check only this many workgroups of a dispatch [all of a file's; of a program's, as "
             "many as are cheap]",
     .minimum = 1, .maximum = UINT32_MAX},
    {"all", 0, CLI_FLAG, FIELD(all),
     .help = "check every workgroup of a program's every dispatch, repeats too"},
    {"order-seed", 0, CLI_TEXT, FIELD(order_seed), .value = "N",
     .help = "run atomics only in the order of this seed, which a finding names [several]"},
    {"as", 0, CLI_LIST, FIELD(as), .value = "PROFILE",
     .help = "check for a device that is not here: a name from 'gpuprobe devices', a file from "
             "'vulkaninfo --json', or all"},
    {"timeout", 0, CLI_DURATION, FIELD(timeout), .value = "DURATION",
     .help = "stop a file, or a program's dispatch, that takes longer than this"},
    {"suppress", 0, CLI_LIST, FIELD(suppress), .value = "FILE",
     .help = "only count the findings whose kinds and places this file lists"},
    {0},
};

static const cli_option output_options[] = {
    {"output", 'o', CLI_TEXT, FIELD(directory), .value = "DIR",
     .help = "write summary.json, and for each finding a job that shows it"},
    {"json", 0, CLI_FLAG, FIELD(json), .help = "print that summary, one line for each file"},
    {"junit", 0, CLI_TEXT, FIELD(junit), .value = "FILE", .help = "write a JUnit report"},
    {"trace", 0, CLI_TEXT, FIELD(trace), .value = "X[,Y[,Z]]",
     .help = "show the lines and values of the invocation with this global id"},
    {"coverage", 0, CLI_TEXT, FIELD(coverage), .value = "FILE",
     .help = "write how often each line ran, for lcov"},
    {"write-suppressions", 0, CLI_TEXT, FIELD(write_suppressions), .value = "FILE",
     .help = "write a file for --suppress that lists all findings"},
    {0},
};

static const cli_option_group groups[] = {
    {"The check", run_options, 0},
    {"The job", cli_job_option_table, offsetof(cli_check_options, job)},
    {"Output", output_options, 0},
    {0},
};

/* What is written at the end. */
enum {
    SUMMARY,
    COVERAGE,
    SUPPRESSIONS,
    JUNIT,
    OUTPUT_COUNT,
};

typedef struct {
    cli_check_session session;
    gp_paths files;
    const char *const *program; /* or NULL */
    gp_output outputs[OUTPUT_COUNT];
    cli_check_round *rounds;
    size_t round_count;
} check_run;

/* ---- The start ---- */

static bool read_suppressions(cli_check_session *all, gp_error *error)
{
    gp_texts paths = all->options->suppress;
    for (size_t i = 0; i < paths.count; i++) {
        const char *path = paths.items[i];
        const char *text = gp_file_read_text(all->arena, path, GP_SUPPRESSIONS_MAX_SIZE, error);
        if (!text || !gp_paths_add(all->arena, &all->store.inputs, path, error) ||
            !gp_suppressions_parse(all->arena, gp_file_label(path), text, &all->suppressions,
                                   error))
            return false;
    }
    return true;
}

/* No name or first byte tells these files from the user's, so only our own are replaced. */
static gp_output own_output(const char *path, const char *signature)
{
    return (gp_output){path, .is_derived = path && !gp_file_is_stream(path), signature};
}

static bool name_outputs(check_run *run, gp_error *error)
{
    cli_check_session *all = &run->session;
    const cli_check_options *options = all->options;
    const char *summary = NULL;
    if (options->directory &&
        !(summary = gp_path_join(all->arena, options->directory, "summary.json")))
        return gp_fail_memory(error);
    run->outputs[SUMMARY] = own_output(summary, "\"unchecked\": {");
    run->outputs[COVERAGE] = own_output(options->coverage, GP_LCOV_SIGNATURE);
    run->outputs[SUPPRESSIONS] = own_output(options->write_suppressions, NULL);
    run->outputs[JUNIT] = (gp_output){options->junit, GP_FILE_XML};
    all->report = run->program ? stderr : stdout;
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        if (cli_is_standard_output(run->outputs[i].path))
            all->report = stderr;
    }
    if (options->json && !run->program && all->report != stdout)
        return gp_fail(error, GP_ERROR_INPUT, "only one output can go to standard output");
    return (!options->directory || gp_directory_make(options->directory, 0777, error)) &&
           gp_outputs_check(run->outputs, OUTPUT_COUNT, all->store.inputs, error);
}

/* A file requires the size of its device, but a program is told that its device has no other. */
static bool set_subgroup_size(gp_arena *arena, gp_loaded_profile *loaded, const char *text,
                              gp_error *error)
{
    int64_t size;
    if (!gp_text_to_integer(text, &size) || !gp_is_subgroup_size(size))
        return gp_fail(error, GP_ERROR_INPUT,
                       "--subgroup-size %.40s: for a program, give a power of two up to %d", text,
                       GP_LARGEST_SUBGROUP);
    gp_profile *profile = &loaded->profile;
    if (!profile->name[0])
        snprintf(profile->name, sizeof profile->name, "a device with subgroups of %d", (int)size);
    return gp_profile_force_subgroup_size(arena, loaded, (uint32_t)size, error);
}

/* `name` may be NULL. */
static bool add_round(check_run *run, const char *name, gp_error *error)
{
    cli_check_session *all = &run->session;
    const char *size = run->program ? all->options->job.subgroup_size : NULL;
    gp_loaded_profile *profile = name   ? gp_profile_load(all->arena, name, error)
                                 : size ? GP_NEW(all->arena, gp_loaded_profile)
                                        : NULL;
    if (name && (!profile || (!profile->is_shipped &&
                              !gp_paths_add(all->arena, &all->store.inputs, name, error))))
        return false;
    cli_check_round *round = GP_PUSH(all->arena, run->rounds, run->round_count);
    if (!round || (size && !profile))
        return gp_fail_memory(error);
    round->profile = profile;
    return !size || set_subgroup_size(all->arena, profile, size, error);
}

/* Files of one name go by their paths, or by as much of the end as fits. `paths` are by round. */
static bool tell_profiles_apart(const check_run *run, gp_paths paths, gp_error *error)
{
    bool *has_namesake = GP_NEW_ARRAY(run->session.arena, bool, paths.count);
    for (size_t i = 0; has_namesake && i < paths.count; i++) {
        gp_profile *own = &run->rounds[i].profile->profile;
        for (size_t later = i + 1; later < paths.count; later++) {
            if (strcmp(own->name, run->rounds[later].profile->profile.name) == 0)
                has_namesake[i] = has_namesake[later] = true;
        }
        size_t length = strlen(paths.items[i]);
        if (has_namesake[i])
            gp_profile_set_name(own,
                                paths.items[i] + length - GP_MIN(length, sizeof own->name - 1));
    }
    return has_namesake || gp_fail_memory(error);
}

static bool plan_rounds(check_run *run, gp_error *error)
{
    gp_arena *arena = run->session.arena;
    gp_texts given = run->session.options->as;
    gp_paths names = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < given.count; i++) {
        bool is_all = strcmp(given.items[i], "all") == 0;
        ok = is_all || gp_paths_add(arena, &names, given.items[i], error);
        for (size_t n = 0; ok && is_all && gp_shipped_profile(n); n++)
            ok = gp_paths_add(arena, &names, gp_shipped_profile(n), error);
    }
    for (size_t i = 0; ok && i < names.count; i++)
        ok = add_round(run, names.items[i], error);
    return ok &&
           (names.count > 0 ? tell_profiles_apart(run, names, error) : add_round(run, NULL, error));
}

/* "3,2", also as a report prints it: "(3, 2, 0)". */
static bool parse_invocation(const char *text, uint32_t id[3])
{
    for (size_t axis = 0; axis < 3; axis++) {
        text += strspn(text, "( ");
        char *end;
        unsigned long value = strtoul(text, &end, 10);
        if (*text < '0' || *text > '9' || value > UINT32_MAX)
            return false;
        id[axis] = (uint32_t)value;
        text = end + strspn(end, ") ");
        if (*text != ',')
            return !*text;
        text++;
    }
    return false;
}

/* A program gives its dispatches all that these would. */
static const char *find_option_for_files(const cli_check_options *options)
{
    static const char zeros[sizeof(gp_texts)];
    for (const cli_option *option = cli_job_option_table; option->name; option++) {
        size_t size = option->type == CLI_FLAG      ? sizeof(bool)
                      : option->type == CLI_INTEGER ? sizeof(int64_t)
                                                    : sizeof(void *);
        bool is_given = memcmp((const char *)&options->job + option->offset, zeros, size) != 0;
        if (is_given && option->offset != offsetof(gp_load_options, subgroup_size) &&
            option->offset != offsetof(gp_load_options, tolerance))
            return option->name;
    }
    return options->trace ? "trace" : NULL;
}

static cli_status read_operands(check_run *run, gp_texts operands)
{
    const cli_check_options *options = run->session.options;
    if (!cli_has_program(operands)) {
        run->files = operands;
        return operands.count > 0
                   ? CLI_YES
                   : cli_usage_error("give a shader, a job or a directory, or '--' and a program");
    }
    if (!(run->program = cli_read_program(run->session.arena, operands)))
        return CLI_TROUBLE;
    const char *option = find_option_for_files(options);
    if (option)
        return cli_usage_error(
            "--%s is for files; save a job with -o or 'gpuprobe capture', and check that", option);
    if (options->sample && (options->as.count > 0 || options->job.subgroup_size))
        return cli_usage_error(
            "--sample cannot be used where the program gets the interpreter's results");
    return CLI_YES;
}

/* ---- The end ---- */

static bool show_totals(const check_run *run, gp_coverage_totals lines, gp_error *error)
{
    const cli_check_session *all = &run->session;
    for (size_t i = 0; i < all->suppressions.count && cli_is_verbose(); i++) {
        if (!all->suppressions.items[i].is_used)
            cli_note("%s: this suppressed nothing", all->suppressions.items[i].origin);
    }
    if (all->options->coverage && lines.found == 0)
        cli_note("no line is covered; SPIR-V has lines only if it was compiled with -g");
    if (all->options->json || cli_is_quiet())
        return true;
    gp_buffer out = {0};
    cli_check_text text = cli_check_text_for(all, &out);
    if (lines.found > 0)
        gp_buffer_printf(&out, "%zu of %zu lines ran\n", lines.hit, lines.found);
    if (run->rounds->profile)
        cli_add_profile_results(&text, run->rounds, run->round_count, run->program);
    return cli_check_print(all, &out, error);
}

static json_t *round_to_json(const cli_check_round *round, bool is_program)
{
    json_t *object = json_pack(
        "{so sI sI sI sI}", "profile", cli_json_text(round->profile->profile.name), "checked",
        (json_int_t)round->checked, "unchecked", (json_int_t)round->unchecked, "errors",
        (json_int_t)round->counts.errors, "warnings", (json_int_t)round->counts.warnings);
    return is_program ? cli_json_with(object, "status",
                                      json_integer(cli_shell_status(round->program_status)))
                      : object;
}

static json_t *finish_summary(check_run *run)
{
    json_t *object = cli_check_summary_finish(json_incref(run->session.summary));
    if (!run->rounds->profile)
        return object;
    json_t *profiles = json_array();
    for (size_t i = 0; i < run->round_count; i++)
        profiles = cli_json_append(profiles, round_to_json(&run->rounds[i], run->program));
    return cli_json_with(object, "profiles", profiles);
}

/* A program has standard output, so its one line of JSON goes where its report would. */
static void add_summary(check_run *run, gp_buffer *out)
{
    json_t *object = finish_summary(run);
    char *text = json_dumps(object, JSON_INDENT(2));
    if (object && run->program && run->session.options->json) {
        json_dumpf(object, stderr, JSON_COMPACT);
        fputc('\n', stderr);
    }
    json_decref(object);
    gp_buffer_printf(out, "%s\n", text ?: "");
    out->failed |= !text;
    free(text);
}

static void add_junit(const check_run *run, gp_buffer *out)
{
    gp_suite *suites = GP_NEW_ARRAY(run->session.arena, gp_suite, run->round_count);
    for (size_t i = 0; suites && i < run->round_count; i++) {
        const cli_check_round *round = &run->rounds[i];
        suites[i] = round->suite;
        suites[i].executor = round->profile ? round->profile->profile.name : "reference";
        for (size_t n = 0; n < suites[i].count; n++)
            suites[i].entries[n].executor = suites[i].executor;
    }
    if (suites)
        cli_add_junit(out, suites, run->round_count);
    out->failed |= !suites;
}

static bool finish(check_run *run, gp_error *error)
{
    cli_check_session *all = &run->session;
    gp_buffer texts[OUTPUT_COUNT] = {[SUPPRESSIONS] = all->written_suppressions};
    all->written_suppressions = (gp_buffer){0};
    add_summary(run, &texts[SUMMARY]);
    add_junit(run, &texts[JUNIT]);
    gp_coverage_totals lines = gp_line_coverage_write(&all->coverage, &texts[COVERAGE]);
    if (all->is_incomplete && run->outputs[SUPPRESSIONS].path) {
        cli_complain("%s was not checked, so %s is not written",
                     run->program ? "the program" : "a file", run->outputs[SUPPRESSIONS].path);
        run->outputs[SUPPRESSIONS].path = NULL;
    }
    bool ok = show_totals(run, lines, error);
    for (size_t i = 0; i < OUTPUT_COUNT; i++) {
        ok = ok && gp_buffer_check(&texts[i], error);
        run->outputs[i].contents =
            (gp_bytes){(const uint8_t *)gp_buffer_text(&texts[i]), texts[i].size};
    }
    ok = ok && gp_outputs_write(run->outputs, OUTPUT_COUNT, all->store.inputs, error);
    for (size_t i = 0; i < OUTPUT_COUNT; i++)
        gp_buffer_release(&texts[i]);
    return ok;
}

/* ---- The command ---- */

static cli_status worse(cli_status a, cli_status b)
{
    static const cli_status order[] = {CLI_TROUBLE, CLI_NO, CLI_UNSUPPORTED};
    for (size_t i = 0; i < GP_COUNT(order); i++) {
        if (a == order[i] || b == order[i])
            return order[i];
    }
    return CLI_YES;
}

static void announce(const check_run *run, const cli_check_round *round)
{
    const gp_loaded_profile *profile = round->profile;
    if (profile && profile->note)
        cli_note("%s", profile->note);
    if (run->round_count > 1 && !run->session.options->json && !cli_is_quiet())
        fprintf(run->session.report, "%s%s:\n", round == run->rounds ? "As " : "\nAs ",
                profile->profile.name);
    fflush(run->session.report);
}

static cli_status run_rounds(check_run *run)
{
    cli_check_session *all = &run->session;
    gp_error error;
    if (!gp_paths_add_all(all->arena, &all->store.inputs, run->files, &error) ||
        !read_suppressions(all, &error) || !plan_rounds(run, &error) || !name_outputs(run, &error))
        return cli_trouble(&error);
    gp_buffer_add_text(&all->written_suppressions, GP_SUPPRESSIONS_HEADING);
    cli_status status = CLI_YES;
    for (size_t i = 0; i < run->round_count; i++) {
        cli_check_round *round = &run->rounds[i];
        announce(run, round);
        status = worse(status, run->program ? cli_check_program(all, round, run->program)
                                            : cli_check_files(all, round, run->files));
        if (all->is_broken_off)
            return CLI_TROUBLE;
        run->round_count = round->is_last ? i + 1 : run->round_count;
    }
    /* A program may refuse one profile, but not all. */
    if (run->program && status == CLI_YES && !all->has_seen_dispatch)
        status = CLI_TROUBLE;
    if (!finish(run, &error))
        return cli_trouble(&error);
    return all->has_failed_to_save ? CLI_TROUBLE : status;
}

static cli_status run(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const cli_check_options *options = parsed;
    check_run whole = {{
        .options = options,
        .sanitizer = {.run = {.timeout = options->timeout,
                              .sampled_workgroups = (uint32_t)options->sample},
                      .wants_coverage = options->coverage != NULL,
                      .wants_trace = options->trace != NULL},
        .arena = arena,
        .store.directory = options->directory,
        .coverage.index.arena = arena,
        .written_lines.arena = arena,
    }};
    cli_check_session *all = &whole.session;
    if (read_operands(&whole, operands) != CLI_YES)
        return CLI_TROUBLE;
    if (options->all && options->sample)
        return cli_usage_error("give --all or --sample, not both");
    int64_t seed = 0;
    if (options->order_seed &&
        (!gp_text_to_integer(options->order_seed, &seed) || seed < 0 || seed > UINT32_MAX))
        return cli_usage_error("--order-seed takes the number that a finding names, not '%s'",
                               options->order_seed);
    all->sanitizer.has_order_seed = options->order_seed != NULL;
    all->sanitizer.order_seed = (uint32_t)seed;
    if (options->trace && !parse_invocation(options->trace, all->sanitizer.traced_invocation))
        return cli_usage_error("--trace takes a global invocation id such as 5 or 5,2,0, not '%s'",
                               options->trace);
    all->summary = cli_check_summary_start();
    all->batch_arena = gp_arena_create();
    cli_status status = all->batch_arena
                            ? run_rounds(&whole)
                            : cli_trouble(&(gp_error){GP_ERROR_MEMORY, "out of memory"});
    gp_arena_destroy(all->batch_arena);
    gp_buffer_release(&all->written_suppressions);
    json_decref(all->summary);
    for (size_t i = 0; status == CLI_YES && i < whole.round_count; i++)
        status = cli_end_as_program(whole.rounds[i].program_status);
    return status;
}

const cli_command cli_check_command = {
    .name = "check",
    .summary = "find faults in shaders, or in a running program and its driver",
    .usage = "[options] FILE...\n[options] -- PROGRAM [ARG...]",
    .description =
        "Runs compute shaders on the built-in interpreter, and reports all that is wrong: races, "
        "accesses out of range, uninitialised "
        "and undefined values, divergent barriers and results that are not as expected. It warns "
        "of results that depend on the subgroup size, and of NaNs and infinities.\n\n"
        "FILE is SPIR-V, assembly, GLSL, HLSL, a job file, AmberScript or a directory of them; - "
        "is standard input. What the module needs and nothing gives is filled with small "
        "values. It runs at every subgroup size that it can tell apart, and needs no driver.\n\n"
        "PROGRAM runs unchanged under a Vulkan layer. Its compute dispatches are checked with "
        "their real inputs, and "
        "what its driver wrote is held against what is allowed. The report goes to standard error "
        "when it ends. "
        "With --as or --subgroup-size it is told of another device, and the interpreter takes the "
        "driver's place.\n\n"
        "The exit status is 0 without an error, 1 with one, 2 for trouble, and 77 if a file needs "
        "something that the interpreter lacks. A program that fails has its own status in place of "
        "0.",
    .examples =
        "gpuprobe check kernel.comp --buffer '0=f32[1000]:random(-1,1)' --groups 16\n"
        "gpuprobe check job.yaml --trace 17,0,0\n"
        "gpuprobe check --suppress known.txt --coverage lcov.info --junit report.xml tests/\n"
        "gpuprobe check -o found -- llama-cli -m model.gguf -p hello\n"
        "gpuprobe check --as all -- ./my-tests",
    .groups = groups,
    .options_size = sizeof(cli_check_options),
    .keeps_separator = true,
    .run = run,
};
