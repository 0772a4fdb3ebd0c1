#include "judge/blame.h"

#include <string.h>

#include "base/text.h"
#include "judge/through.h"
#include "spirv/module.h"
#include "spirv/uses.h"

typedef struct {
    gp_arena *arena;
    const gp_judge *judge;
    const gp_prepared_job *prepared;
    gp_executor *tool;
    const gp_run *culprit;
    gp_error *error;
} inquiry;

typedef enum {
    PASSES,
    FAILS_OTHERWISE,
    FAILS_ALIKE,
} trial_result;

static bool try_passes(const inquiry *q, gp_passes passes, trial_result *result)
{
    gp_arena *scratch = gp_arena_create();
    gp_run run;
    bool ok = scratch ? gp_judge_tool_once(scratch, q->judge, q->prepared, q->tool, &passes, &run,
                                           q->error)
                      : gp_fail_memory(q->error);
    if (ok)
        *result = gp_runs_fail_alike(&run, q->culprit) ? FAILS_ALIKE
                  : run.failure                        ? FAILS_OTHERWISE
                                                       : PASSES;
    gp_arena_destroy(scratch);
    return ok;
}

/* Of a list that gives at least `wanted`: a start of it that does, and would not without its last.
 */
static bool cut_short(const inquiry *q, trial_result wanted, gp_passes *passes)
{
    for (size_t low = 0; passes->count - low > 1;) {
        gp_passes start = {passes->items, low + (passes->count - low) / 2};
        trial_result result;
        if (!try_passes(q, start, &result))
            return false;
        if (result >= wanted)
            *passes = start;
        else
            low = start.count;
    }
    return true;
}

/* Takes `count` passes from `first` on out of the list, if it then fails alike. */
static bool try_without(const inquiry *q, size_t first, size_t count, gp_passes *passes,
                        bool *is_gone)
{
    gp_passes rest = {GP_NEW_ARRAY(q->arena, const char *, passes->count), passes->count - count};
    if (!rest.items)
        return gp_fail_memory(q->error);
    for (size_t i = 0; i < rest.count; i++)
        rest.items[i] = passes->items[i < first ? i : i + count];
    trial_result result;
    if (!try_passes(q, rest, &result))
        return false;
    *is_gone = result == FAILS_ALIKE;
    if (*is_gone)
        *passes = rest;
    return true;
}

/* Delta debugging, down to runs of `least` passes. The last stays, so that the bug stays its own.
 */
static bool thin_out(const inquiry *q, size_t least, gp_passes *passes)
{
    for (size_t size = passes->count - 1; size >= GP_MAX(least, 1); size /= 2) {
        for (size_t first = 0; first + 1 < passes->count;) {
            size_t count = GP_MIN(size, passes->count - 1 - first);
            bool is_gone;
            if (!try_without(q, first, count, passes, &is_gone))
                return false;
            first += is_gone ? 0 : count;
        }
    }
    return true;
}

/* A recipe such as -O may do more than its passes one by one. Then it stays whole. */
static bool choose_list(const inquiry *q, const gp_spirv_opt *spirv_opt, gp_passes *passes)
{
    *passes = q->judge->held_passes ? *q->judge->held_passes
              : q->judge->passes    ? *q->judge->passes
                                    : spirv_opt->expanded;
    trial_result result = FAILS_ALIKE;
    if (passes->items == spirv_opt->expanded.items && !try_passes(q, *passes, &result))
        return false;
    if (result != FAILS_ALIKE)
        *passes = spirv_opt->given;
    /* The tool's own texts end with it. */
    if (!GP_COPY_ARRAY(q->arena, passes->items, passes->count))
        return gp_fail_memory(q->error);
    for (size_t i = 0; i < passes->count; i++) {
        if (!(passes->items[i] = gp_arena_strdup(q->arena, passes->items[i])))
            return gp_fail_memory(q->error);
    }
    return true;
}

static bool shrink(const inquiry *q, gp_blame_effort effort, gp_passes *passes)
{
    return passes->count == 0 ||
           (cut_short(q, FAILS_ALIKE, passes) &&
            thin_out(q, effort == GP_BLAME_FULLY ? 1 : passes->count - 1, passes));
}

/* `passes` ends in the guilty one, and is NULL for the whole tool. */
static bool show_modules(const inquiry *q, const gp_passes *passes, gp_blame *blame)
{
    const gp_job *job = &q->prepared->job;
    double timeout = q->judge->timeout;
    gp_translation after;
    gp_translation before = {.job = *job};
    if (!gp_tool_translate(q->arena, q->tool, passes, job, timeout, &after, q->error))
        return false;
    if (passes && passes->count > 1 &&
        !gp_tool_translate(q->arena, q->tool, &(gp_passes){passes->items, passes->count - 1}, job,
                           timeout, &before, q->error))
        return false;
    blame->before = before.job.shaders[after.shader].code;
    if (after.has_module)
        blame->after = after.job.shaders[after.shader].code;
    return true;
}

/* One pass may leave a module undefined or invalid, and a later one only trip over that. */
static bool name_guilty_pass(const inquiry *q, gp_blame *blame)
{
    gp_passes start = blame->passes;
    if (gp_run_blames_tool(q->culprit, q->tool) && start.count > 0) {
        if (!cut_short(q, FAILS_OTHERWISE, &start))
            return false;
        blame->guilty_pass = start.items[start.count - 1];
    }
    return show_modules(q, blame->guilty_pass ? &start : NULL, blame);
}

static bool inquire(const inquiry *q, gp_blame_effort effort, gp_blame *blame)
{
    const gp_spirv_opt *spirv_opt;
    gp_blame found = {0};
    if (!gp_tool_as_spirv_opt(q->tool, &spirv_opt, q->error) ||
        (spirv_opt &&
         !(choose_list(q, spirv_opt, &found.passes) && shrink(q, effort, &found.passes))))
        return false;
    found.command = gp_tool_command(q->arena, q->tool, &found.passes);
    found.version = spirv_opt ? gp_arena_strdup(q->arena, spirv_opt->version) : NULL;
    if (!found.command || (spirv_opt && !found.version))
        return gp_fail_memory(q->error);
    if (effort == GP_BLAME_FULLY && !name_guilty_pass(q, &found))
        return false;
    *blame = found;
    return true;
}

bool gp_blame_tool(gp_arena *arena, const gp_judge *judge, const gp_verdict *verdict,
                   const gp_run *culprit, gp_blame_effort effort, gp_blame *blame, gp_error *error)
{
    gp_executor *tool = gp_judge_driver(judge, culprit->report.executor);
    return inquire(&(inquiry){arena, judge, &verdict->prepared, tool, culprit, error}, effort,
                   blame);
}

static bool give_same_values(const gp_differences *a, const gp_differences *b)
{
    for (size_t i = 0; i < gp_differences_kept(a) && a->count == b->count; i++) {
        if (a->first[i].resource != b->first[i].resource ||
            a->first[i].offset != b->first[i].offset ||
            strcmp(a->first[i].actual, b->first[i].actual) != 0)
            return false;
    }
    return a->count == b->count;
}

/* A module can show two bugs, so that the tool fails is not enough. */
static bool explains(const gp_run *of_tool, const gp_run *of_driver)
{
    switch (of_tool->failure) {
    case GP_FAILURE_NONE:
        return false;
    case GP_FAILURE_MISMATCH:
        return give_same_values(&of_tool->differences, &of_driver->differences);
    case GP_FAILURE_CRASH:
    case GP_FAILURE_TIMEOUT:
        return of_tool->failure == of_driver->failure &&
               of_driver->report.phase == GP_PHASE_COMPILE;
    default:
        return true;
    }
}

bool gp_blame_spirv_opt(gp_arena *arena, const gp_judge *judge, const gp_verdict *verdict,
                        const gp_run *culprit, gp_blame *blame, gp_error *error)
{
    *blame = (gp_blame){0};
    gp_executors tools;
    if (!gp_executors_open_tool("spirv-opt -O", &(gp_executors){0}, &tools, error))
        return false;
    gp_judge alone = {tools.items, 1, judge->timeout, judge->prepare};
    gp_run run;
    inquiry q = {arena, &alone, &verdict->prepared, tools.items[0], &run, error};
    bool ok = gp_judge_tool_once(arena, &alone, q.prepared, q.tool, NULL, &run, error) &&
              (!explains(&run, culprit) || inquire(&q, GP_BLAME_FULLY, blame));
    gp_executors_close(&tools);
    return ok;
}

static bool has_only_constants(const gp_module *module, const gp_inst *inst)
{
    bool has_any = false;
    for (uint32_t i = inst->op == SpvOpExtInst; i < inst->count; i++) {
        if (inst->is_id[i] && !gp_op_is_constant(gp_def(module, inst->operands[i])->op))
            return false;
        has_any |= inst->is_id[i];
    }
    return has_any;
}

bool gp_blame_folding(gp_arena *arena, const gp_job *job, gp_blame *blame, gp_error *error)
{
    /* These keep the ids of what they leave alone. */
    static const char *const folding_passes[] = {"--ccp", "--simplify-instructions", NULL};
    if (!blame->guilty_pass || !gp_text_is_among(blame->guilty_pass, folding_passes) ||
        blame->before.words != job->shaders[0].code.words || blame->after.count == 0)
        return true;
    gp_module *before;
    gp_module *after;
    if (!gp_module_parse(arena, blame->before, &before, error) ||
        !gp_module_parse(arena, blame->after, &after, error))
        return error->code != GP_ERROR_MEMORY;
    gp_uses earlier = gp_find_uses(before);
    gp_uses later = gp_find_uses(after);
    GP_EACH_IN_SECTION (inst, before, GP_SECTION_FUNCTIONS) {
        if (!inst->id || !has_only_constants(before, inst) ||
            gp_uses_of(&earlier, inst->id).count == 0 || gp_uses_of(&later, inst->id).count > 0)
            continue;
        uint32_t glsl = gp_inst_glsl(before, inst);
        const char *name = glsl ? gp_spirv_glsl_name(glsl) : gp_spirv_op_name(inst->op);
        blame->folding = (gp_folding){name, inst->position};
        break;
    }
    return gp_module_check(before, error) && gp_module_check(after, error);
}
