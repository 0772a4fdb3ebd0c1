#include "reduce/bug_report.h"

#include <string.h>

#include "base/path.h"
#include "base/process.h"
#include "load/amber/amber.h"
#include "load/emit.h"
#include "load/fit/bind.h"
#include "reduce/report_text.h"
#include "spirv/text.h"

static const double spirv_cross_timeout = 20;

/* The first line of our GLSL, which also tells it from a source file of the same name. */
static const char glsl_heading[] =
    "// From spirv-cross, for reading: compiled again, it may not show the failure.\n";

typedef struct {
    gp_arena *arena;
    const gp_reduction *reduction;
    const gp_bug_report *report;
    gp_job job; /* expecting the right values */
    gp_buffer files[GP_BUG_FILE_COUNT];
    gp_data_files data;
    gp_error *error;
} writer;

/* Fails with GP_ERROR_UNSUPPORTED to leave its file out. */
typedef bool file_maker(writer *w, gp_buffer *out);

static bool make_binary(writer *w, gp_buffer *out)
{
    gp_spirv code = w->job.shaders[0].code;
    gp_buffer_add(out, code.words, code.count * sizeof *code.words);
    return true;
}

static bool make_assembly(writer *w, gp_buffer *out)
{
    const char *text;
    if (!gp_spirv_disassemble(w->arena, w->job.shaders[0].code, &text, w->error))
        return false;
    gp_buffer_add_text(out, text);
    return true;
}

static bool make_job(writer *w, gp_buffer *out)
{
    const gp_output *files = w->report->files;
    w->data =
        (gp_data_files){w->arena, gp_path_with_extension(w->arena, files[GP_BUG_JOB].path, "")};
    if (!w->data.stem)
        return gp_fail_memory(w->error);
    if (gp_job_emit(&w->job, gp_path_name(files[GP_BUG_BINARY].path), &w->data, out, w->error))
        return true;
    w->data.count = 0;
    if (w->error->code == GP_ERROR_INPUT || w->error->code == GP_ERROR_LIMIT)
        w->error->code = GP_ERROR_UNSUPPORTED;
    return false;
}

static bool make_amber(writer *w, gp_buffer *out)
{
    return gp_amber_emit(&w->job, out, w->error);
}

static bool make_glsl(writer *w, gp_buffer *out)
{
    if (!gp_program_exists("spirv-cross"))
        return gp_fail(w->error, GP_ERROR_UNSUPPORTED, "spirv-cross is not installed");
    const char *arguments[] = {"spirv-cross", "--vulkan-semantics", "-", NULL};
    gp_process_result result;
    bool ok =
        gp_process_run(&(gp_process_options){arguments}, gp_buffer_bytes(&w->files[GP_BUG_BINARY]),
                       spirv_cross_timeout, &result, NULL) &&
        gp_process_succeeded(&result);
    if (ok) {
        gp_buffer_add_text(out, glsl_heading);
        gp_buffer_add(out, result.output.data, result.output.size);
    } else {
        const char *said = gp_buffer_text(&result.errors);
        said += strspn(said, "\n");
        gp_fail(w->error, GP_ERROR_UNSUPPORTED, "spirv-cross gave no translation%s%.*s",
                said[0] ? ": " : "", (int)strcspn(said, "\n"), said);
    }
    gp_process_result_release(&result);
    return ok;
}

static const char *name_of(const writer *w, gp_bug_file file)
{
    return w->report->omissions[file] ? NULL : gp_path_name(w->report->files[file].path);
}

static bool make_text(writer *w, gp_buffer *out)
{
    const gp_buffer *glsl = &w->files[GP_BUG_GLSL];
    gp_bug_file runnable = name_of(w, GP_BUG_JOB) ? GP_BUG_JOB : GP_BUG_AMBER;
    gp_report_parts parts = {
        .reduction = w->reduction,
        .job = &w->job,
        .origin = w->report->origin,
        .glsl = {glsl->size > 0 ? gp_buffer_text(glsl) : NULL, w->report->omissions[GP_BUG_GLSL]},
        .job_name = name_of(w, name_of(w, runnable) ? runnable : GP_BUG_BINARY),
        .job_text = name_of(w, GP_BUG_JOB) ? gp_buffer_text(&w->files[GP_BUG_JOB]) : NULL,
        .amber = {name_of(w, GP_BUG_AMBER), w->report->omissions[GP_BUG_AMBER]},
    };
    return gp_report_text(w->arena, &parts, out, w->error);
}

static const struct {
    const char *extension;
    gp_file_kind kind;
    file_maker *make;
    const char *signature;
} kinds[GP_BUG_FILE_COUNT] = {
    [GP_BUG_BINARY] = {".spv", GP_FILE_SPIRV, make_binary, "\x03\x02\x23\x07"},
    [GP_BUG_ASSEMBLY] = {".spvasm", GP_FILE_ASSEMBLY, make_assembly, "OpCapability "},
    [GP_BUG_JOB] = {".yaml", GP_FILE_JOB, make_job, GP_JOB_SIGNATURE "shader: "},
    [GP_BUG_AMBER] = {".amber", GP_FILE_AMBER, make_amber, GP_AMBER_SIGNATURE},
    [GP_BUG_GLSL] = {".comp", GP_FILE_GLSL, make_glsl, glsl_heading},
    [GP_BUG_TEXT] = {".md", GP_FILE_MARKDOWN, make_text, GP_REPORT_SIGNATURE},
};

bool gp_bug_report_name(gp_arena *arena, const char *binary_path, gp_paths inputs,
                        gp_bug_report *report, gp_error *error)
{
    *report = (gp_bug_report){.inputs = inputs};
    bool has_extension = gp_path_has_extension(binary_path, ".spv");
    const char *stem = has_extension ? gp_path_with_extension(arena, binary_path, "") : binary_path;
    gp_output *files = report->files;
    for (size_t i = 0; i < GP_BUG_FILE_COUNT; i++) {
        files[i] =
            (gp_output){stem ? gp_arena_printf(arena, "%s%s", stem, kinds[i].extension) : NULL,
                        kinds[i].kind, .is_derived = true};
        if (!files[i].path)
            return gp_fail_memory(error);
    }
    /* People write such jobs and assembly too, so they count only beside a report's text. */
    bool has_report =
        gp_output_has_signature(files[GP_BUG_TEXT].path, kinds[GP_BUG_TEXT].signature);
    for (size_t i = 0; i < GP_BUG_FILE_COUNT; i++)
        files[i].signature = has_report || i == GP_BUG_GLSL ? kinds[i].signature : NULL;
    if (has_extension)
        files[GP_BUG_BINARY] = (gp_output){binary_path, GP_FILE_SPIRV};

    gp_output others[GP_BUG_FILE_COUNT];
    memcpy(others, files, sizeof others);
    others[GP_BUG_GLSL].path = NULL;
    if (!gp_outputs_check(&files[GP_BUG_GLSL], 1, inputs, NULL))
        report->omissions[GP_BUG_GLSL] = "a source file of that name is in the way";
    return gp_outputs_check(others, GP_BUG_FILE_COUNT, inputs, error);
}

static const gp_report *find_right_report(const gp_verdict *verdict)
{
    if (gp_prepared_is_defined(&verdict->prepared))
        return &verdict->prepared.reference;
    for (size_t i = 0; i < verdict->run_count; i++) {
        const gp_run *run = &verdict->runs[i];
        if (gp_run_was_accepted(run) && run->failure == GP_FAILURE_NONE)
            return &run->report;
    }
    return NULL;
}

static bool prepare_job(writer *w)
{
    const gp_verdict *verdict = &w->reduction->verdict;
    const gp_report *right = find_right_report(verdict);
    w->job = verdict->prepared.job;
    w->job.tolerance = gp_prepared_tolerance(&verdict->prepared);
    w->job.has_given_tolerance = w->job.tolerance.absolute > 0 || w->job.tolerance.relative > 0;
    return (!right || gp_job_expect_report(w->arena, &w->job, right, w->error)) &&
           gp_job_drop_unused(w->arena, &w->job, w->error);
}

static bool make_output(writer *w, gp_bug_report *report, gp_bug_file file, gp_output *output)
{
    bool is_made = kinds[file].make(w, &w->files[file]);
    if (report->omissions[file] && is_made)
        return true; /* its name is taken, but the text quotes it */
    if (!report->omissions[file])
        *output = report->files[file];
    output->is_dropped = !is_made;
    if (is_made) {
        output->contents = gp_buffer_bytes(&w->files[file]);
        return gp_buffer_check(&w->files[file], w->error);
    }
    if (w->error->code != GP_ERROR_UNSUPPORTED)
        return false;
    report->omissions[file] = gp_arena_strdup(w->arena, w->error->message);
    return report->omissions[file] || gp_fail_memory(w->error);
}

bool gp_bug_report_write(gp_arena *arena, const gp_reduction *reduction, gp_bug_report *report,
                         gp_error *error)
{
    writer w = {.arena = arena, .reduction = reduction, .report = report, .error = error};
    gp_output outputs[GP_BUG_FILE_COUNT] = {0};
    bool ok = prepare_job(&w);
    for (gp_bug_file file = 0; ok && file < GP_BUG_FILE_COUNT; file++)
        ok = make_output(&w, report, file, &outputs[file]);
    for (size_t i = 0; ok && i < GP_BUG_FILE_COUNT; i++)
        ok = GP_APPEND(arena, w.data.items, w.data.count, outputs[i]) || gp_fail_memory(error);
    ok = ok && gp_outputs_write(w.data.items, w.data.count, report->inputs, error);
    for (size_t i = 0; i < GP_BUG_FILE_COUNT; i++)
        gp_buffer_release(&w.files[i]);
    return ok;
}
