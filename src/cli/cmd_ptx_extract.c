#include <inttypes.h>
#include <malloc.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/interrupt.h"
#include "base/pool.h"
#include "cli/console.h"
#include "cli/json_value.h"
#include "cli/ptx_listing.h"
#include "fatbin/arch.h"

enum {
    FAULTS_SHOWN = 100, /* for each input, without -v */
};

typedef struct {
    bool list;
    gp_texts gpus;
    bool json;
    bool to_stdout;
    int64_t jobs;
    gp_texts archs;
    const char *best_for;
    gp_extract_options request; /* what needs no translating */
} ptx_options;

/* What the listener knows and gathers. */
typedef struct {
    const gp_extract_options *request;
    bool json;
    bool shares_terminal; /* results and the progress line would garble each other */
    cli_runs_on runs_on;  /* each is in use if it has an arena */
    cli_sizes sizes;
    uint64_t last_member_number;
    uint64_t ptx_count;
    uint64_t cubin_count;
    bool has_faults;
} ptx_run;

#define FIELD(name) offsetof(ptx_options, name)

static const cli_option output_options[] = {
    {"list", 'l', CLI_FLAG, FIELD(list), .help = "list the modules, without decompressing them"},
    {"kernels", 0, CLI_FLAG, FIELD(request.with_kernels),
     .help = "list the modules with their kernels' names"},
    {"runs-on", 0, CLI_WORDS, FIELD(gpus), .value = "ARCH,...",
     .help = "say whether every fatbin has a cubin or PTX for such a GPU"},
    {"sizes", 0, CLI_FLAG, FIELD(request.with_kernel_sizes),
     .help = "show stored and expanded bytes by kind, architecture and kernel"},
    {"json", 0, CLI_FLAG, FIELD(json),
     .help = "describe each module, or each report, as a line of JSON"},
    {"stdout", 0, CLI_FLAG, FIELD(to_stdout),
     .help = "write the modules, one after another, to standard output"},
    {"prefix", 0, CLI_TEXT, FIELD(request.prefix), .value = "PREFIX",
     .help = "start file names with this [the input's name up to its first dot]"},
    {"jobs", 'j', CLI_INTEGER, FIELD(jobs), .value = "N",
     .help = "use N threads, 64 at most [one for each processor]", .minimum = 1},
    {0},
};

static const cli_option selection_options[] = {
    {"arch", 0, CLI_WORDS, FIELD(archs), .value = "ARCH,...",
     .help = "keep these architectures; sm_90 takes sm_90a too"},
    {"best-for", 0, CLI_TEXT, FIELD(best_for), .value = "ARCH",
     .help = "of each container, keep the one module that such a GPU would use"},
    {"kernel", 0, CLI_LIST, FIELD(request.selection.kernel_globs), .value = "GLOB",
     .help = "keep modules that define a kernel with such a name, mangled or not"},
    {"isolate", 0, CLI_FLAG, FIELD(request.selection.isolates),
     .help = "cut the PTX down to those kernels and what they need"},
    {"unique", 0, CLI_FLAG, FIELD(request.selection.unique),
     .help = "keep only the first of identical modules"},
    {"cubin", 0, CLI_FLAG, FIELD(request.selection.with_cubins),
     .help = "take the cubins (ELF entries) too"},
    {0},
};

static bool on_module(void *context, const gp_extract_module *module, gp_error *error)
{
    ptx_run *run = context;
    if (module->entry->kind == GP_FATBIN_KIND_PTX)
        run->ptx_count++;
    else
        run->cubin_count++;
    if (run->shares_terminal)
        cli_progress_clear();
    if (run->runs_on.arena)
        return cli_runs_on_add(&run->runs_on, module, error);
    if (run->sizes.arena)
        return cli_sizes_add(&run->sizes, module, error);
    bool is_first =
        module->input->module_count == 0 || module->member_number != run->last_member_number;
    run->last_member_number = module->member_number;
    if (run->json)
        cli_print_json(cli_ptx_json_module(module, run->request->with_kernels));
    else if (run->request->mode == GP_EXTRACT_LIST)
        cli_ptx_print_row(module, is_first, run->request->paths.count > 1 || *module->member);
    return run->request->mode != GP_EXTRACT_STREAM || cli_ptx_print_contents(module, error);
}

static void on_fault(void *context, const gp_extract_input *input, const char *message)
{
    ptx_run *run = context;
    run->has_faults = true;
    if (input->fault_count < FAULTS_SHOWN || cli_is_verbose())
        cli_complain("%s", message);
}

static void explain_empty(const gp_extract_input *input, bool with_cubins)
{
    const gp_fatbin_tally *tally = &input->tally;
    gp_buffer contents = {0};
    gp_fatbin_describe_contents(tally, &contents);
    if (tally->ptx.count > 0 || (with_cubins && tally->cubins.count > 0))
        gp_buffer_add_text(&contents, "; none passes the filters");
    else if (tally->cubins.count > 0)
        gp_buffer_add_text(&contents, "; --cubin takes cubins too");
    if (input->member_count > 0)
        gp_buffer_printf(&contents, " (%" PRIu64 " member%s read)", input->member_count,
                         input->member_count == 1 ? "" : "s");
    cli_note("%s: %s", gp_file_label(input->path),
             input->is_empty ? "the file is empty" : gp_buffer_text(&contents));
    gp_buffer_release(&contents);
}

static void note_skipped(const gp_extract_input *input, bool with_undecodable)
{
    const char *label = gp_file_label(input->path);
    gp_buffer skipped = {0};
    gp_fatbin_describe_skipped(&input->tally, &skipped);
    if (skipped.size > 0 && !with_undecodable)
        cli_note("%s: skipped %s", label, gp_buffer_text(&skipped));
    gp_buffer_release(&skipped);
    if (input->duplicate_count > 0)
        cli_note("%s: left out %" PRIu64 " duplicate%s", label, input->duplicate_count,
                 input->duplicate_count == 1 ? "" : "s");
}

static void on_input_done(void *context, const gp_extract_input *input)
{
    ptx_run *run = context;
    const char *label = gp_file_label(input->path);
    if (run->shares_terminal)
        cli_progress_clear();
    if (run->runs_on.arena)
        cli_runs_on_print(&run->runs_on, input);
    if (run->sizes.arena)
        cli_sizes_print(&run->sizes, input);
    if (input->fault_count > FAULTS_SHOWN && !cli_is_verbose())
        cli_complain("%s: %" PRIu64 " faults in all; -v shows each", label, input->fault_count);
    note_skipped(input, run->request->with_undecodable);
    if (input->module_count + input->duplicate_count + input->fault_count == 0)
        explain_empty(input, run->request->selection.with_cubins);
    if (input->has_numbered_prefix && input->module_count > 0 && run->request->directory)
        cli_note("%s: its files start with %s, as an earlier input has the same prefix", label,
                 input->prefix);
}

static void on_progress(void *context, uint64_t done, uint64_t found)
{
    (void)context;
    cli_progress("%" PRIu64 " of %" PRIu64 " modules", done, found);
}

static bool read_archs(gp_arena *arena, gp_texts words, const char *option, gp_fatbin_arch **archs,
                       gp_error *error)
{
    *archs = GP_NEW_ARRAY(arena, gp_fatbin_arch, words.count);
    if (!*archs)
        return gp_fail_memory(error);
    for (size_t i = 0; i < words.count; i++) {
        if (!gp_fatbin_parse_arch(words.items[i], &(*archs)[i], error))
            return gp_fail_in(error, "%s", option);
    }
    return true;
}

static bool asks_for_report(const ptx_options *options)
{
    return options->gpus.count > 0 || options->request.with_kernel_sizes;
}

static bool read_selection(gp_arena *arena, const ptx_options *options,
                           gp_fatbin_selection *selection, gp_error *error)
{
    gp_fatbin_arch gpu = {0};
    if (options->best_for && !gp_fatbin_parse_arch(options->best_for, &gpu, error))
        return gp_fail_in(error, "--best-for");
    selection->best_for = gpu.number;
    selection->with_cubins |= asks_for_report(options);
    selection->arch_count = options->archs.count;
    return read_archs(arena, options->archs, "--arch", &selection->archs, error);
}

static bool check_combination(const ptx_options *options, gp_error *error)
{
    const gp_fatbin_selection *selection = &options->request.selection;
    bool sizes = options->request.with_kernel_sizes;
    bool lists = options->list || options->request.with_kernels;
    bool has_filter = options->archs.count > 0 || options->best_for ||
                      selection->kernel_globs.count > 0 || selection->unique;
    const struct {
        bool is_wrong;
        const char *rule;
    } rules[] = {
        {options->to_stdout && (lists || options->json),
         "--stdout excludes --list, --kernels and --json"},
        {(options->gpus.count > 0) + sizes + (lists || options->to_stdout) > 1,
         "--runs-on and --sizes exclude each other, --list, --kernels and --stdout"},
        {options->gpus.count > 0 && has_filter,
         "--runs-on judges whole files, and takes no filter"},
        {selection->isolates && selection->kernel_globs.count == 0,
         "--isolate needs --kernel, to say which"},
        {selection->isolates && (selection->with_cubins || sizes),
         "--isolate cuts PTX only, and excludes --cubin and --sizes"},
    };
    for (size_t i = 0; i < GP_COUNT(rules); i++) {
        if (rules[i].is_wrong)
            return gp_fail(error, GP_ERROR_INPUT, "%s", rules[i].rule);
    }
    return true;
}

static bool may_be_directory(const char *path)
{
    struct stat status;
    return stat(path, &status) != 0 || S_ISDIR(status.st_mode);
}

/* --json describes what is written if the last operand can be OUT_DIR, and lists otherwise. */
static bool only_lists(const ptx_options *options, gp_texts operands)
{
    const char *last = operands.items[operands.count - 1];
    bool has_directory = operands.count > 1 && strcmp(last, "-") != 0 && may_be_directory(last);
    return options->list || options->request.with_kernels || asks_for_report(options) ||
           (options->json && !has_directory);
}

static bool take_directory(gp_extract_options *request, gp_error *error)
{
    if (request->paths.count < 2)
        return gp_fail(error, GP_ERROR_INPUT, "give an OUT_DIR, or --list or --stdout");
    request->directory = request->paths.items[--request->paths.count];
    if (strcmp(request->directory, "-") == 0)
        return gp_fail(error, GP_ERROR_INPUT, "for standard output, give --stdout and no OUT_DIR");
    if (!may_be_directory(request->directory))
        return gp_fail(error, GP_ERROR_INPUT,
                       "the last operand is OUT_DIR, but %s is not a directory",
                       request->directory);
    return true;
}

static bool read_request(gp_arena *arena, const ptx_options *options, gp_texts operands,
                         gp_extract_options *request, gp_error *error)
{
    *request = options->request;
    request->mode = GP_EXTRACT_FILES;
    request->paths = operands;
    request->with_undecodable = asks_for_report(options);
    request->threads = options->jobs ? (size_t)options->jobs : gp_processor_count();
    if (operands.count == 0)
        return gp_fail(error, GP_ERROR_INPUT, "give a FILE to read");
    if (!check_combination(options, error))
        return false;
    if (options->to_stdout)
        request->mode = GP_EXTRACT_STREAM;
    else if (only_lists(options, operands))
        request->mode = GP_EXTRACT_LIST;
    else if (!take_directory(request, error))
        return false;
    return read_selection(arena, options, &request->selection, error);
}

/* The wording is that of d4r's script, even for one module. */
static void print_summary(const ptx_run *run)
{
    const char *directory = run->request->directory;
    cli_progress_clear();
    cli_print("%" PRIu64 " PTX modules written to %s\n", run->ptx_count, directory);
    if (run->request->selection.with_cubins)
        cli_print("%" PRIu64 " cubins written to %s\n", run->cubin_count, directory);
}

static cli_status extract(ptx_run *run)
{
    gp_error error;
    gp_extract_listener listener = {on_module, on_fault, on_input_done, on_progress, run};
    if (!gp_extract(run->request, &listener, &error))
        return cli_trouble(&error);
    if (run->request->directory && !run->json && !cli_is_quiet())
        print_summary(run);
    if (run->has_faults)
        return CLI_TROUBLE;
    if (run->runs_on.arena)
        return run->runs_on.no_count == 0 && run->runs_on.yes_count > 0 ? CLI_YES : CLI_NO;
    return run->ptx_count + run->cubin_count > 0 ? CLI_YES : CLI_NO;
}

static cli_status run_ptx_extract(gp_arena *arena, const void *parsed, gp_texts operands)
{
    const ptx_options *options = parsed;
    gp_error error;
    gp_extract_options request;
    gp_fatbin_arch *gpus;
    if (!read_request(arena, options, operands, &request, &error) ||
        !read_archs(arena, options->gpus, "--runs-on", &gpus, &error))
        return cli_usage_error("%s", error.message);
    /* Then every thread finishes the file that it is writing, and leaves no draft behind. */
    if (request.directory && !gp_interrupt_defer(&error))
        return cli_trouble(&error);
#ifdef M_ARENA_MAX
    /* glibc would reserve 64 MiB of address space for each thread, which breaks `ulimit -v`. */
    mallopt(M_ARENA_MAX, 1);
#endif

    gp_arena *report_arena = gp_arena_create();
    if (!report_arena) {
        gp_fail_memory(&error);
        return cli_trouble(&error);
    }
    ptx_run run = {&request, options->json, .shares_terminal = isatty(STDOUT_FILENO)};
    if (options->gpus.count > 0)
        run.runs_on = (cli_runs_on){report_arena, options->json, gpus, options->gpus.count};
    if (options->request.with_kernel_sizes)
        run.sizes = (cli_sizes){report_arena, options->json};
    cli_status status = extract(&run);
    gp_arena_destroy(report_arena);
    return status;
}

const cli_command cli_ptx_extract_command = {
    .name = "ptx-extract",
    .summary = "extract the PTX from CUDA programs, libraries and packages",
    .usage = "[options] FILE... OUT_DIR\n"
             "[options] --list FILE...\n"
             "[options] --stdout FILE...\n"
             "[options] --runs-on ARCH,... FILE...\n"
             "[options] --sizes FILE...",
    .description =
        "Finds the CUDA fatbins anywhere in each FILE ('-' is standard input) and writes their PTX "
        "as OUT_DIR/PREFIX-NNNN-MM.ptx: entry MM of container NNNN. A FILE may be a wheel, a "
        "tarball, a conda, Debian or RPM package, or such archives nested.\n\n"
        "Exits 0 if a module was found, 1 if none was, and 2 after damage or other trouble; "
        "whatever is sound in a damaged file is still written. With --runs-on, 1 also means that a "
        "fatbin has nothing for that GPU.",
    .examples = "gpuprobe ptx-extract nvngx_dlss.dll ptx\n"
                "gpuprobe ptx-extract --list libcufft.so.12\n"
                "gpuprobe ptx-extract --best-for sm_89 --unique a.out ptx\n"
                "gpuprobe ptx-extract --runs-on sm_120 dist/*.whl\n"
                "gpuprobe ptx-extract --sizes libcublas.so.13\n"
                "gpuprobe ptx-extract --kernel 'ops::scale<float>' --isolate a.out ptx",
    .groups =
        (const cli_option_group[]){
            {"Output", output_options, 0},
            {"Selection", selection_options, 0},
            {0},
        },
    .options_size = sizeof(ptx_options),
    .run = run_ptx_extract,
};
