#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/job_options.h"
#include "cli/json_value.h"
#include "cli/outputs.h"
#include "recondition/recondition.h"
#include "spirv/text.h"

typedef struct {
    const char *output;
    bool keep_debug;
    bool json;
    int64_t loop_budget;
    gp_texts only;
    gp_texts skip;
    gp_load_options shader;
} recondition_options;

#define FIELD(name) offsetof(recondition_options, name)

static const cli_option output_options[] = {
    {"output", 'o', CLI_TEXT, FIELD(output), .value = "OUT",
     .help = "write the module here; as assembly if the name ends in .spvasm or .spasm"},
    {"keep-debug", 'g', CLI_FLAG, FIELD(keep_debug),
     .help = "keep ids, names and debug information instead of normalising"},
    {"json", 0, CLI_FLAG, FIELD(json), .help = "report the changes as a line of JSON"},
    {0},
};

static const cli_option rule_options[] = {
    {"loop-budget", 0, CLI_INTEGER, FIELD(loop_budget), .value = "N",
     .help = "let each invocation make N loop trips in all [20000]", .minimum = 1,
     .maximum = UINT32_MAX},
    {"only", 0, CLI_WORDS, FIELD(only), .value = "RULE,...", .help = "apply just these rules"},
    {"skip", 0, CLI_WORDS, FIELD(skip), .value = "RULE,...", .help = "leave out these rules"},
    {0},
};

static bool add_rule(const char *name, uint32_t *rules, gp_error *error)
{
    gp_suggestion suggestion = {.typed = name};
    for (gp_rule rule = 0; rule < GP_RULE_COUNT; rule++) {
        if (strcmp(name, gp_rule_name(rule)) == 0) {
            *rules |= GP_RULE_BIT(rule);
            return true;
        }
        gp_suggestion_offer(&suggestion, gp_rule_name(rule));
    }
    return gp_fail(error, GP_ERROR_INPUT, "unknown rule '%s'%s", name,
                   cli_did_you_mean(&suggestion).text);
}

static bool read_rules(gp_texts names, uint32_t *rules, gp_error *error)
{
    for (size_t i = 0; i < names.count; i++) {
        if (!add_rule(names.items[i], rules, error))
            return false;
    }
    return true;
}

static bool read_request(const recondition_options *options, gp_recondition_options *request,
                         gp_error *error)
{
    *request = (gp_recondition_options){.loop_budget = (uint32_t)options->loop_budget};
    uint32_t wanted = options->only.count ? 0 : GP_ALL_RULES;
    if (!read_rules(options->only, &wanted, error) ||
        !read_rules(options->skip, &request->skipped_rules, error))
        return false;
    request->skipped_rules |= GP_ALL_RULES & ~wanted;
    return true;
}

static gp_output output_for(const char *path)
{
    bool is_assembly = gp_file_kind_by_name(path) == GP_FILE_ASSEMBLY;
    return (gp_output){path, is_assembly ? GP_FILE_ASSEMBLY : GP_FILE_SPIRV};
}

/* To name one module twice asks for it to be rewritten in place. Text would lose its comments. */
static bool is_in_place(const char *input, const char *output)
{
    return gp_file_kind_by_name(output) == GP_FILE_SPIRV &&
           strcmp(gp_path_name(input), gp_path_name(output)) == 0 && gp_is_same_file(input, output);
}

static bool write_module(gp_arena *arena, gp_output output, gp_spirv module, gp_paths inputs,
                         gp_error *error)
{
    bool is_for_terminal = cli_is_standard_output(output.path) && isatty(STDOUT_FILENO);
    output.contents =
        (gp_bytes){(const uint8_t *)module.words, module.count * sizeof *module.words};
    if (output.kind == GP_FILE_SPIRV && !is_for_terminal)
        return gp_outputs_write(&output, 1, inputs, error);
    const char *text;
    if (!gp_spirv_disassemble(arena, module, &text, error))
        return false;
    output.contents = (gp_bytes){(const uint8_t *)text, strlen(text)};
    if (!is_for_terminal)
        return gp_outputs_write(&output, 1, inputs, error);
    cli_print_indented(stdout, 0, text);
    return true;
}

static void print_sites(FILE *out, const gp_recondition_report *report, gp_rule rule,
                        const char *const *lines)
{
    for (size_t i = 0; i < report->guard_count; i++) {
        if (report->sites[i].rule == rule)
            cli_print_indented(out, 10, lines[report->sites[i].position]);
    }
}

static bool print_table(gp_arena *arena, FILE *out, gp_spirv input,
                        const gp_recondition_report *report, gp_error *error)
{
    const char *const *lines = NULL;
    if (cli_is_verbose() && !gp_spirv_describe_all(arena, input, &lines, error))
        return false;
    for (gp_rule rule = 0; rule < GP_RULE_COUNT; rule++) {
        if (report->guards[rule] == 0)
            continue;
        fprintf(out, "%6zu  %-13s  %s\n", report->guards[rule], gp_rule_name(rule),
                gp_rule_summary(rule));
        if (lines)
            print_sites(out, report, rule, lines);
    }
    if (report->guard_count == 0)
        fputs("no guard was needed\n", out);
    return true;
}

static json_t *report_to_json(const char *path, const gp_reconditioning *run)
{
    json_t *rules = json_object();
    for (gp_rule rule = 0; rule < GP_RULE_COUNT; rule++)
        rules = cli_json_with(rules, gp_rule_name(rule),
                              json_integer((json_int_t)run->report.guards[rule]));
    return json_pack("{so sI sI sI so}", "file", cli_json_text(path), "instructions_before",
                     (json_int_t)gp_spirv_instruction_count(run->input), "instructions_after",
                     (json_int_t)gp_spirv_instruction_count(run->output), "guards",
                     (json_int_t)run->report.guard_count, "rules", rules);
}

static bool recondition_file(gp_arena *arena, const recondition_options *options,
                             const gp_recondition_options *request, const char *path,
                             gp_error *error)
{
    gp_load_options load = options->shader;
    gp_load_log log = {arena};
    load.log = &log;
    gp_reconditioning run = {.options = request,
                             .normalise = !options->keep_debug,
                             .validate = !options->shader.skip_validation};
    if (!gp_shader_load(arena, path, &load, &run.input, error))
        return false;
    gp_paths sources = log.sources;
    gp_output output = output_for(options->output);
    if (is_in_place(path, output.path))
        sources.count = 0;
    if (!gp_outputs_check(&output, 1, sources, error))
        return false;
    if (!gp_validate_and_recondition(arena, &run, error))
        return gp_fail_in(error, "%s", gp_file_label(path));
    if (!write_module(arena, output, run.output, sources, error))
        return false;
    if (options->json)
        cli_print_json(report_to_json(path, &run));
    FILE *out = cli_is_standard_output(options->output) ? stderr : stdout;
    return options->json || cli_is_quiet() ||
           print_table(arena, out, run.input, &run.report, error);
}

static cli_status run_recondition(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const recondition_options *options = parsed;
    if (operands.count != 1)
        return cli_usage_error("give one FILE to recondition");
    if (!options->output)
        return cli_usage_error("give -o OUT, or -o - for standard output");
    if (options->json && cli_is_standard_output(options->output))
        return cli_usage_error("--json and -o - cannot share standard output");
    gp_error error;
    gp_recondition_options request;
    if (!read_request(options, &request, &error))
        return cli_usage_error("%s", error.message);
    if (!recondition_file(arena, options, &request, operands.items[0], &error))
        return cli_trouble(&error);
    return CLI_YES;
}

const cli_command cli_recondition_command = {
    .name = "recondition",
    .summary = "rewrite a shader so that it is defined for every input",
    .usage = "[options] FILE -o OUT",
    .description =
        "Guards each operation of FILE whose result could be undefined, normalises the module, and "
        "reports what it changed (-v: instruction by instruction). A defined program keeps its "
        "result as long as it stays within the loop budget.\n\n"
        "The rules are division, shift, bitfield, wrap, index, shuffle, image, conversion, domain, "
        "contraction, uninitialised, workgroup, coherent, unreachable, loop and undef.",
    .examples = "gpuprobe recondition shader.spv -o safe.spv\n"
                "gpuprobe recondition -v --keep-debug shader.comp -o safe.spvasm\n"
                "gpuprobe recondition --skip loop,contraction shader.spv -o safe.spv\n"
                "gpuprobe recondition -q job.yaml -o - | gpuprobe execute --job job.yaml -",
    .groups =
        (const cli_option_group[]){
            {"Output", output_options, 0},
            {"Rules", rule_options, 0},
            {"Shader", cli_shader_option_table, FIELD(shader)},
            {0},
        },
    .options_size = sizeof(recondition_options),
    .run = run_recondition,
};
