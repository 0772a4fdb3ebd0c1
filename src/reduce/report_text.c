#include "reduce/report_text.h"

#include <gpuprobe/version.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "executor/environment.h"
#include "job/resource.h"
#include "load/amber/amber.h"
#include "spirv/text.h"

/* What is past these is left to the job's file. */
enum {
    MOST_STEPS = 16,
    MOST_VALUES = 256,
    VALUES_PER_LINE = 8,
};

typedef struct {
    gp_arena *arena;
    const gp_report_parts *parts;
    const gp_reduction *reduction;
    gp_evidence evidence;
    const char *tool; /* its command; NULL unless the verdict is about one */
    bool blames_tool; /* and not a driver after it */
    gp_buffer *out;
} writer;

static const char *finish(const writer *w, gp_buffer *text)
{
    const char *finished = gp_buffer_finish(text, w->arena);
    w->out->failed |= !finished;
    return finished ?: "";
}

static void add_variables_fact(const writer *w, const char *label, const char *const *variables)
{
    gp_buffer line = {0};
    gp_environment_spell(&line, variables);
    gp_buffer_truncate(&line, line.size - (line.size > 0));
    gp_report_add_fact(w->out, label, variables[0] ? finish(w, &line) : NULL);
    gp_buffer_release(&line);
}

static void add_exhibit(gp_buffer *out, const char *heading, gp_exhibit exhibit)
{
    gp_buffer_printf(out, "\n## %s\n\n", heading);
    if (exhibit.text) {
        gp_report_add_literal(out, exhibit.text);
        return;
    }
    gp_buffer_add_text(out, "There is none:\n\n");
    gp_report_add_literal(out, exhibit.absence);
}

/* ---- The failure ---- */

static bool is_defined(const writer *w)
{
    return gp_prepared_is_defined(&w->reduction->verdict.prepared);
}

static const char *title_start(const writer *w)
{
    switch (w->reduction->culprit->failure) {
    case GP_FAILURE_CRASH:
        return "Crash on";
    case GP_FAILURE_TIMEOUT:
        return "Hang on";
    default:
        return is_defined(w) ? "Wrong result from" : "Drivers differ on";
    }
}

static const char *title_verb(gp_failure failure)
{
    switch (failure) {
    case GP_FAILURE_CRASH:
        return "crashes on";
    case GP_FAILURE_TIMEOUT:
        return "hangs on";
    case GP_FAILURE_UNDEFINED:
        return "adds undefined behaviour to";
    case GP_FAILURE_INVALID:
        return "makes invalid SPIR-V of";
    default:
        return "miscompiles";
    }
}

static void add_title(const writer *w)
{
    size_t size = w->reduction->instructions;
    const char *verb = title_verb(w->reduction->culprit->failure);
    const char *tool = w->tool ? gp_tool_name(w->reduction->executor) : NULL;
    if (!tool)
        gp_buffer_printf(w->out, "# %s a compute shader of %zu instructions\n\n", title_start(w),
                         size);
    else if (w->blames_tool)
        gp_buffer_printf(w->out, "# %s %s a compute shader of %zu instructions\n\n", tool, verb,
                         size);
    else
        gp_buffer_printf(w->out,
                         "# A driver %s a compute shader that %s has rewritten correctly\n\n", verb,
                         tool);
}

static void add_circumstances(const writer *w)
{
    const gp_blame *blame = &w->reduction->blame;
    gp_report_add_fact(w->out, "Found by:", "gpuprobe " GP_VERSION);
    if (w->tool) {
        gp_report_add_command(w->out, "Tool:", w->tool);
        gp_report_add_fact(w->out, "Version:", blame->version);
        gp_report_add_fact(w->out, "Pass:", blame->guilty_pass);
        gp_report_add_fact(w->out, "Folding:", blame->folding.name);
    }
    if (!w->blames_tool) {
        gp_report_add_fact(w->out, "Device:", w->reduction->culprit->report.device);
        gp_report_add_fact(w->out, "Driver:", w->reduction->culprit->report.driver);
    }
    gp_report_add_fact(w->out, "Processor:", w->evidence.processor);
    add_variables_fact(w, "Settings:", w->evidence.settings);
    gp_report_add_fact(w->out, "Seed:", w->parts->origin);
}

static const char *grounds(const writer *w)
{
    if (!w->tool && is_defined(w))
        return "The reference interpreter found no undefined behaviour in this run. The expected "
               "values are those\nthat the SPIR-V and Vulkan specifications allow.";
    if (!w->tool)
        return "The reference interpreter did not check this run. The expected values are another "
               "driver's, so\neither may be wrong, or the shader may have a race.";
    if (!w->blames_tool)
        return "The reference interpreter ran the tool's output. It found no undefined behaviour, "
               "and the same\nresults as for the input.";
    if (!is_defined(w))
        return "The input is valid SPIR-V for Vulkan. That is all that this failure needs, so "
               "running it may be undefined.";
    return "No driver was involved. The reference interpreter ran the input, found no undefined "
           "behaviour, and\ntook from it the values that SPIR-V and Vulkan allow. It then ran the "
           "tool's output.";
}

static void add_differences(gp_buffer *out, const gp_differences *differences)
{
    for (size_t i = 0; i < gp_differences_kept(differences); i++) {
        const gp_difference *difference = &differences->first[i];
        gp_buffer_printf(out, "    %s: expected %s, actual %s\n", difference->place,
                         difference->expected, difference->actual);
    }
    if (differences->count > GP_DIFFERENCES_KEPT)
        gp_buffer_printf(out, "    and %zu more\n", differences->count - GP_DIFFERENCES_KEPT);
}

static void add_failure(const writer *w)
{
    const gp_run *culprit = w->reduction->culprit;
    gp_buffer_add_text(w->out, "\n## What happens\n\n");
    add_differences(w->out, &culprit->differences);
    gp_report_add_fact(w->out, "Outcome:", culprit->report.message);
    gp_report_add_fact(w->out, "Signature:", culprit->report.signature);
    if (culprit->report.details)
        gp_report_add_literal(w->out, culprit->report.details);
    gp_buffer_printf(w->out, "\n%s\n", grounds(w));
    if (!w->reduction->is_confirmed)
        gp_buffer_add_text(w->out, "\nThe failure was not confirmed in a fresh process.\n");
}

/* ---- Where the fault lies ---- */

static void add_witnesses(const writer *w, const char *heading, bool are_switches, gp_trial trial)
{
    for (size_t i = 0; i < w->reduction->witness_count; i++) {
        const gp_witness *witness = &w->reduction->witnesses[i];
        if ((witness->variable != NULL) != are_switches || witness->on_result != trial)
            continue;
        gp_buffer_add_text(w->out, heading);
        heading = "";
        if (are_switches) {
            gp_report_add_literal(w->out, witness->variable);
            continue;
        }
        gp_report_add_fact(w->out, "Driver:", witness->driver);
        gp_report_add_fact(w->out, "Device:", witness->device);
        add_variables_fact(w, "Settings:", gp_executor_environment(witness->executor));
    }
}

static void add_spirv_opt(const writer *w)
{
    const gp_blame *blame = &w->reduction->blame;
    if (!w->reduction->has_tried_spirv_opt)
        return;
    if (!blame->command) {
        gp_buffer_add_text(w->out, "\n`spirv-opt -O` alone does not reproduce it.\n");
        return;
    }
    gp_buffer_add_text(w->out,
                       "\n## spirv-opt alone reproduces it\n\nNo driver is needed for "
                       "that. If the driver uses spirv-opt, this is a bug of SPIRV-Tools.\n\n");
    gp_report_add_fact(w->out, "Version:", blame->version);
    gp_report_add_fact(w->out, "Command:", blame->command);
    gp_report_add_fact(w->out, "Pass:", blame->guilty_pass);
    gp_report_add_fact(w->out, "Folding:", blame->folding.name);
}

static void add_fault(const writer *w)
{
    add_spirv_opt(w);
    add_witnesses(w, "\n## Switches that make it vanish\n\n", true, GP_TRIAL_PASSED);
    add_witnesses(w, "\n## Switches with which it still fails\n\n", true, GP_TRIAL_FAILED);
    add_witnesses(w, "\n## Drivers that pass\n\n", false, GP_TRIAL_PASSED);
    add_witnesses(w, "\n## Other drivers that fail\n\n", false, GP_TRIAL_FAILED);
}

/* ---- The inputs ---- */

static bool is_all_zero(gp_bytes bytes)
{
    return bytes.size == 0 ||
           (bytes.data[0] == 0 && memcmp(bytes.data, bytes.data + 1, bytes.size - 1) == 0);
}

/* It follows a label, and ends its line. */
static void add_contents(gp_buffer *out, gp_bytes bytes, gp_scalar_type type)
{
    if (type == GP_TYPE_UNKNOWN || bytes.size % gp_scalar_size(type) != 0)
        type = bytes.size % sizeof(uint32_t) == 0 ? GP_TYPE_U32 : GP_TYPE_U8;
    gp_buffer_printf(out, ": %zu bytes, ", bytes.size);
    if (is_all_zero(bytes)) {
        gp_buffer_add_text(out, "all zero\n");
        return;
    }
    gp_buffer_printf(out, "as %s", gp_scalar_name(type));
    size_t size = gp_scalar_size(type);
    size_t count = bytes.size / size;
    for (size_t i = 0; i < GP_MIN(count, MOST_VALUES); i++)
        gp_buffer_printf(out, "%s %s", i % VALUES_PER_LINE == 0 ? "\n       " : "",
                         gp_scalar_format(type, gp_scalar_load(type, bytes.data + i * size)).text);
    if (count > MOST_VALUES)
        gp_buffer_printf(out, "\n        and %zu more", count - MOST_VALUES);
    gp_buffer_add_char(out, '\n');
}

/* What the job's own bytes have in such a place is not what the driver sees. */
static void add_addresses(const writer *w, bool in_push, size_t holder)
{
    const gp_job *job = w->parts->job;
    for (size_t i = 0; i < GP_MIN(job->address_count, MOST_VALUES); i++) {
        const gp_address *address = &job->addresses[i];
        if (address->in_push == in_push && address->holder == holder)
            gp_buffer_printf(w->out,
                             "        but at byte %" PRIu64 " the address of byte %" PRIu64
                             " of resource %" PRIu32 "\n",
                             address->offset, address->target_offset, address->target);
    }
}

static void add_resource(const writer *w, uint32_t index, bool *is_shown)
{
    const gp_resource *resource = &w->parts->job->resources[index];
    add_contents(w->out, resource->contents, resource->type);
    add_addresses(w, false, index);
    is_shown[index] = true;
}

static void add_binding(const writer *w, const gp_binding *binding, bool *is_shown)
{
    const gp_resource *resource = &w->parts->job->resources[binding->resource];
    gp_buffer_printf(w->out, "      %s is resource %" PRIu32, gp_binding_name(binding).text,
                     binding->resource);
    if (binding->offset + binding->dynamic_offset > 0)
        gp_buffer_printf(w->out, ", from byte %" PRIu64, binding->offset + binding->dynamic_offset);
    const uint32_t *extent = resource->image.extent;
    if (resource->kind == GP_RESOURCE_IMAGE)
        gp_buffer_printf(w->out, ", an image of %" PRIu32 " x %" PRIu32 " x %" PRIu32, extent[0],
                         extent[1], extent[2]);
    if (resource->kind == GP_RESOURCE_SAMPLER)
        gp_buffer_add_text(w->out, ", a sampler\n");
    else if (is_shown[binding->resource])
        gp_buffer_add_char(w->out, '\n');
    else
        add_resource(w, binding->resource, is_shown);
}

static void add_dispatch(const writer *w, const gp_step *step, bool *is_shown)
{
    const gp_pipeline *pipeline = &step->pipeline;
    gp_buffer_printf(w->out, "    Dispatch of %" PRIu32 " x %" PRIu32 " x %" PRIu32 " workgroups",
                     step->groups[0], step->groups[1], step->groups[2]);
    gp_reflection reflection;
    const uint32_t *size = reflection.workgroup_size;
    if (gp_pipeline_reflect(w->arena, w->parts->job, pipeline, &reflection, NULL))
        gp_buffer_printf(w->out, ", each of %" PRIu32 " x %" PRIu32 " x %" PRIu32 " invocations",
                         size[0], size[1], size[2]);
    gp_buffer_add_char(w->out, '\n');
    for (size_t i = 0; i < pipeline->constant_count; i++)
        gp_buffer_printf(w->out, "      specialization constant %" PRIu32 ": 0x%" PRIx64 "\n",
                         pipeline->constants[i].id, pipeline->constants[i].bits);
    if (pipeline->push.size > 0) {
        gp_buffer_add_text(w->out, "      push constants");
        add_contents(w->out, pipeline->push, GP_TYPE_UNKNOWN);
        add_addresses(w, true, (size_t)(step - w->parts->job->steps));
    }
    for (size_t i = 0; i < pipeline->binding_count; i++)
        add_binding(w, &pipeline->bindings[i], is_shown);
}

static bool has_formats_or_samplers(const gp_job *job)
{
    for (size_t i = 0; i < job->resource_count; i++) {
        if (job->resources[i].format || job->resources[i].kind == GP_RESOURCE_SAMPLER)
            return true;
    }
    return false;
}

static void add_inputs(const writer *w)
{
    const gp_job *job = w->parts->job;
    bool *is_shown = GP_NEW_ARRAY(w->arena, bool, job->resource_count);
    w->out->failed |= !is_shown;
    gp_buffer_add_text(w->out, "\n## Inputs\n\n");
    for (size_t i = 0; is_shown && i < GP_MIN(job->step_count, MOST_STEPS); i++) {
        const gp_step *step = &job->steps[i];
        if (step->kind == GP_STEP_DISPATCH)
            add_dispatch(w, step, is_shown);
        else
            gp_buffer_printf(w->out, "    Copy of resource %" PRIu32 " to resource %" PRIu32 "\n",
                             step->source, step->destination);
    }
    if (job->step_count > MOST_STEPS)
        gp_buffer_printf(w->out, "    and %zu more steps\n", job->step_count - MOST_STEPS);
    for (uint32_t i = 0; is_shown && i < GP_MIN(job->resource_count, MOST_VALUES); i++) {
        if (is_shown[i] || job->resources[i].kind == GP_RESOURCE_SAMPLER)
            continue;
        gp_buffer_printf(w->out, "    Resource %" PRIu32, i);
        add_resource(w, i, is_shown);
    }
    if (has_formats_or_samplers(job) && w->parts->job_text) {
        gp_buffer_add_text(w->out, "\nThe job's file has the formats and the samplers:\n\n");
        gp_report_add_literal(w->out, w->parts->job_text);
    }
}

/* ---- The commands ---- */

/* What finds this driver on the reader's machine, as a path or a command of ours would not. */
static void add_driver_option(const writer *w, gp_buffer *command)
{
    const char *driver = w->reduction->culprit->report.driver ?: "best";
    gp_buffer_add_text(command, " --on ");
    gp_text_add_shell_word(command,
                           gp_arena_copy(w->arena, driver, strcspn(driver, " ")) ?: driver);
}

static void add_file_operand(gp_buffer *out, const char *name)
{
    gp_buffer_add_text(out, name[0] == '-' ? " ./" : " ");
    gp_text_add_shell_word(out, name);
    gp_buffer_add_char(out, '\n');
}

static void add_commands(const writer *w)
{
    const gp_report_parts *parts = w->parts;
    gp_buffer commands = {0};
    gp_environment_spell(&commands, w->evidence.settings);
    gp_buffer_add_text(&commands, "gpuprobe execute");
    add_driver_option(w, &commands);
    add_file_operand(&commands, parts->job_name);
    if (parts->amber.text) {
        gp_environment_spell(&commands, w->evidence.settings);
        gp_buffer_printf(&commands, "amber %s", gp_amber_options(parts->job));
        add_file_operand(&commands, parts->amber.text);
    }
    gp_buffer_add_text(w->out, "\n## To repeat it\n\nIn the directory of this file:\n\n");
    gp_report_add_literal(w->out, finish(w, &commands));
    if (parts->amber.text) {
        gp_buffer_add_text(w->out, "\nAmber takes the first device, so where there are several "
                                   "drivers, set `VK_DRIVER_FILES` to this one's manifest.\n");
        return;
    }
    gp_buffer_add_text(w->out, "\nThere is no AmberScript:\n\n");
    gp_report_add_literal(w->out, parts->amber.absence);
}

static void add_tool_command(const writer *w)
{
    const gp_run *culprit = w->reduction->culprit;
    gp_buffer command = {0};
    gp_environment_spell(&command, w->evidence.settings);
    gp_buffer_add_text(&command, "gpuprobe interesting --through ");
    gp_text_add_shell_word(&command, w->tool);
    if (!w->blames_tool && culprit->report.driver)
        add_driver_option(w, &command);
    if (culprit->failure == GP_FAILURE_TIMEOUT)
        gp_buffer_printf(&command, " --kind timeout --timeout %g", w->reduction->timeout);
    add_file_operand(&command, w->parts->job_name);
    gp_buffer_add_text(
        w->out, "\n## To repeat it\n\nIn the directory of this file, with the tool on `PATH`:\n\n");
    gp_report_add_command(w->out, NULL, finish(w, &command));
}

/* ---- The modules ---- */

static void add_module(const writer *w, const char *heading, gp_spirv code)
{
    gp_error error;
    const char *text;
    gp_buffer_printf(w->out, "\n## %s\n\n", heading);
    if (!gp_spirv_disassemble(w->arena, code, &text, &error)) {
        w->out->failed |= error.code == GP_ERROR_MEMORY;
        gp_buffer_add_text(w->out, "It cannot be disassembled:\n\n");
        text = error.message;
    }
    gp_report_add_literal(w->out, text);
}

static void add_tool_modules(const writer *w)
{
    const gp_blame *blame = &w->reduction->blame;
    gp_spirv code = w->parts->job->shaders[0].code;
    bool is_first = blame->guilty_pass && blame->before.words == code.words;
    add_module(w, is_first ? "The module, before the pass" : "The module", code);
    if (blame->guilty_pass && !is_first)
        add_module(w, "Before the pass", blame->before);
    if (blame->after.count > 0)
        add_module(w, blame->guilty_pass ? "After the pass" : "After the tool", blame->after);
}

static void add_dump(const writer *w)
{
    add_exhibit(w->out, "The compiler's dump", w->evidence.dump);
    if (!w->evidence.dump_settings || !w->evidence.dump_settings[0])
        return;
    gp_buffer_add_char(w->out, '\n');
    add_variables_fact(w, "Asked by:", w->evidence.dump_settings);
}

bool gp_report_text(gp_arena *arena, const gp_report_parts *parts, gp_buffer *out, gp_error *error)
{
    const gp_reduction *reduction = parts->reduction;
    writer w = {arena, parts, reduction, .out = out};
    if (!gp_evidence_gather(arena, reduction, &w.evidence, error))
        return false;
    if (reduction->verdict.is_about_tool) {
        /* An interrupted reduction may have no blame. */
        w.tool = reduction->blame.command ?: gp_tool_command(arena, reduction->executor, NULL);
        w.blames_tool = gp_run_blames_tool(reduction->culprit, reduction->executor);
        out->failed |= !w.tool;
    }
    add_title(&w);
    add_circumstances(&w);
    add_failure(&w);
    add_fault(&w);
    if (reduction->culprit->failure == GP_FAILURE_CRASH)
        add_exhibit(out, "Backtrace", w.evidence.backtrace);
    add_inputs(&w);
    if (w.tool) {
        add_tool_command(&w);
        add_exhibit(out, "As GLSL", parts->glsl);
        add_tool_modules(&w);
    } else {
        add_commands(&w);
        add_exhibit(out, "As GLSL", parts->glsl);
        add_module(&w, "The module", parts->job->shaders[0].code);
        add_dump(&w);
    }
    return gp_buffer_check(out, error);
}
