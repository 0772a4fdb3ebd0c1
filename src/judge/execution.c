#include "judge/execution.h"

#include <string.h>

#include "spirv/module.h"

bool gp_execution_run(gp_arena *arena, const gp_executors *executors, const gp_request *request,
                      gp_execution *execution, gp_error *error)
{
    *execution = (gp_execution){.job = request->job};
    gp_answer *answers = GP_NEW_ARRAY(arena, gp_answer, executors->count);
    if (!answers)
        return gp_fail_memory(error);
    if (!gp_executors_ask(arena, executors->items, executors->count, request, answers, error))
        return false;
    size_t total = 0;
    for (size_t i = 0; i < executors->count; i++)
        total += answers[i].count;
    if (!(execution->runs = GP_NEW_ARRAY(arena, gp_run, total)))
        return gp_fail_memory(error);
    for (size_t i = 0; i < executors->count; i++) {
        for (size_t j = 0; j < answers[i].count; j++)
            execution->runs[execution->count++] =
                (gp_run){answers[i].reports[j], gp_executor_is_reference(executors->items[i])};
    }
    return true;
}

const gp_run *gp_find_run(const gp_run *runs, size_t count, const char *executor)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(runs[i].report.executor, executor) == 0)
            return &runs[i];
    }
    return NULL;
}

/* Where one executor meets the expectations and another does not, the other is the one that
 * differs. */
static void choose_baseline(gp_execution *e)
{
    int best_rank = -1;
    for (const gp_run *run = e->runs; run < e->runs + e->count; run++) {
        int rank = run->is_reference ? 2 : run->assessment.has_passed;
        if (run->report.outcome == GP_OUTCOME_OK && rank > best_rank) {
            best_rank = rank;
            e->baseline = &run->report;
            e->baseline_is_reference = run->is_reference;
        }
    }
}

/* Drivers may differ within what the job allows: in a range or a tolerance, or under `any`. */
static bool leave_expected_open(gp_arena *arena, const gp_job *job, gp_report *report)
{
    size_t count = GP_MIN(job->resource_count, report->contents_count);
    gp_span *spans = GP_NEW_ARRAY(arena, gp_span, count);
    if (!spans || !GP_COPY_ARRAY(arena, report->contents, report->contents_count))
        return false;
    for (size_t i = 0; i < count; i++) {
        spans[i] = (gp_span){.kind = GP_SPAN_UNSPECIFIED, .size = job->resources[i].expected_size};
        if (spans[i].size > 0)
            report->contents[i] = (gp_contents){report->contents[i].bytes, &spans[i], 1};
    }
    return true;
}

bool gp_execution_compare_run(gp_arena *arena, const gp_execution *execution, gp_run *run,
                              gp_error *error)
{
    const gp_job *job = execution->job;
    gp_report baseline = *execution->baseline;
    if (!execution->baseline_is_reference && run->assessment.has_passed &&
        !leave_expected_open(arena, job, &baseline))
        return gp_fail_memory(error);
    run->compared_with = baseline.executor;
    gp_tolerance tolerance = gp_baseline_tolerance(job, execution->baseline_is_reference);
    return gp_compare_reports(arena, job, &baseline, &run->report, tolerance, &run->differences,
                              error);
}

bool gp_execution_compare(gp_arena *arena, gp_execution *execution, gp_error *error)
{
    if (!execution->baseline)
        choose_baseline(execution);
    for (gp_run *run = execution->runs; run < execution->runs + execution->count; run++) {
        if (run->report.outcome == GP_OUTCOME_OK && &run->report != execution->baseline &&
            !gp_execution_compare_run(arena, execution, run, error))
            return false;
    }
    return true;
}

enum {
    SMALLEST_SUBGROUP = 4,
    LARGEST_SUBGROUP = 128,
};

typedef struct {
    gp_arena *arena;
    gp_executor *executor;
    const gp_job *job;
    double timeout;
    gp_error *error;
    gp_report report; /* of the latest run */
    gp_assessment assessment;
} rerun;

static bool run_variant(rerun *again, const gp_job *variant)
{
    return gp_executors_run(again->arena, &again->executor, 1, variant, again->timeout,
                            &again->report, again->error) &&
           gp_assess(again->arena, variant, &again->report, &again->assessment, again->error);
}

/* `note` may be NULL. */
static bool add_note(gp_arena *arena, gp_report *report, const char *note, gp_error *error)
{
    if (note)
        report->note = report->note ? gp_arena_printf(arena, "%s; %s", note, report->note) : note;
    return !note || report->note || gp_fail_memory(error);
}

/* Takes the latest run in place of the first, and tells the user what stood in the way. */
static bool adopt(rerun *again, gp_report *report, gp_assessment *assessment)
{
    const char *note = gp_arena_printf(
        again->arena, "run with fewer promises about subgroups, since %s", assessment->reason);
    *report = again->report;
    *assessment = again->assessment;
    return note ? add_note(again->arena, report, note, again->error) : gp_fail_memory(again->error);
}

static bool promises_reconvergence(const gp_inst *inst)
{
    if (inst->op == SpvOpExecutionMode)
        return gp_operand(inst, 1) == SpvExecutionModeSubgroupUniformControlFlowKHR ||
               gp_operand(inst, 1) == SpvExecutionModeMaximallyReconvergesKHR;
    return inst->op == SpvOpExtension &&
           (strcmp(gp_operand_string(inst, 0), "SPV_KHR_subgroup_uniform_control_flow") == 0 ||
            strcmp(gp_operand_string(inst, 0), "SPV_KHR_maximal_reconvergence") == 0);
}

/* Each of these two takes a promise out of a shallow copy, and says if there was one. */
static bool drop_reconvergence(rerun *again, gp_job *job, bool *dropped)
{
    if (!GP_COPY_ARRAY(again->arena, job->shaders, job->shader_count))
        return gp_fail_memory(again->error);
    for (size_t i = 0; i < job->shader_count; i++) {
        gp_spirv *code = &job->shaders[i].code;
        gp_module *module;
        if (!gp_module_scan(again->arena, *code, &module, again->error))
            return false;
        GP_EACH_INST (inst, module) {
            if (promises_reconvergence(inst)) {
                gp_inst_remove(module, inst);
                *dropped = true;
            }
        }
        if (!gp_module_write(module, again->arena, code, again->error))
            return false;
    }
    return true;
}

static bool drop_full_subgroups(rerun *again, gp_job *job, bool *dropped)
{
    if (!GP_COPY_ARRAY(again->arena, job->steps, job->step_count))
        return gp_fail_memory(again->error);
    GP_EACH_DISPATCH (step, job) {
        *dropped |= step->pipeline.full_subgroups;
        step->pipeline.full_subgroups = false;
    }
    return true;
}

/*
 * Amber runs a script wherever the device has what the script lists. Conformance scripts so ask for
 * promises that they do not list, or that Vulkan forbids. Without those the job is valid there.
 */
static bool run_with_fewer_promises(rerun *again, gp_report *report, gp_assessment *assessment)
{
    static const struct {
        bool reconvergence, full_subgroups;
    } drops[] = {{true, false}, {false, true}, {true, true}};
    for (size_t i = 0; i < GP_COUNT(drops); i++) {
        gp_job job = *again->job;
        bool first = false;
        bool second = false;
        if ((drops[i].reconvergence && !drop_reconvergence(again, &job, &first)) ||
            (drops[i].full_subgroups && !drop_full_subgroups(again, &job, &second)))
            return false;
        if (first != drops[i].reconvergence || second != drops[i].full_subgroups)
            continue;
        if (!run_variant(again, &job))
            return false;
        if (again->assessment.outcome == GP_OUTCOME_OK)
            return adopt(again, report, assessment);
    }
    return true;
}

static bool run_at_size(rerun *again, uint32_t size)
{
    gp_job job = *again->job;
    if (!GP_COPY_ARRAY(again->arena, job.steps, job.step_count))
        return gp_fail_memory(again->error);
    GP_EACH_DISPATCH (step, &job) {
        uint32_t *required = &step->pipeline.subgroup_size;
        if (*required == 0 || *required >= GP_SUBGROUP_SIZE_MIN)
            *required = size;
    }
    return run_variant(again, &job);
}

/* Two buffers may both depend on the subgroup size, and yet be equal at every size. */
static bool run_at_each_size(rerun *again, gp_assessment *assessment)
{
    bool have_passed = false;
    for (uint32_t size = SMALLEST_SUBGROUP; size <= LARGEST_SUBGROUP; size *= 2) {
        if (!run_at_size(again, size))
            return false;
        const gp_assessment *latest = &again->assessment;
        if (latest->outcome != GP_OUTCOME_OK ||
            (size > SMALLEST_SUBGROUP && latest->has_passed != have_passed))
            return true;
        have_passed = latest->has_passed;
    }
    *assessment = again->assessment;
    return true;
}

/* Runs a job again if the first run cannot say whether its expectations hold. */
static bool rerun_if_undecided(rerun *again, gp_run *run)
{
    gp_outcome outcome = run->assessment.outcome;
    if (again->job->expectation_count == 0)
        return true;
    if (run->is_reference)
        return outcome != GP_OUTCOME_INCONCLUSIVE || run->report.outcome != GP_OUTCOME_OK ||
               run_at_each_size(again, &run->assessment);
    return outcome != GP_OUTCOME_UNSUPPORTED || !again->job->is_best_effort ||
           run_with_fewer_promises(again, &run->report, &run->assessment);
}

bool gp_execute(gp_arena *arena, const gp_executors *executors, const gp_job *job, double timeout,
                gp_execution *execution, gp_error *error)
{
    gp_execution e;
    if (!gp_execution_run(arena, executors, &(gp_request){job, timeout}, &e, error))
        return false;
    for (size_t i = 0; i < e.count; i++) {
        gp_run *run = &e.runs[i];
        if (!gp_assess(arena, job, &run->report, &run->assessment, error) ||
            !add_note(arena, &run->report, run->assessment.note, error))
            return false;
    }
    if (!gp_execution_compare(arena, &e, error))
        return false;
    for (size_t i = 0; i < e.count; i++) {
        rerun again = {arena, executors->items[i], job, timeout, error};
        if (!rerun_if_undecided(&again, &e.runs[i]))
            return false;
    }
    /* What a further run gives is compared with nothing, but may be all that there is to write. */
    if (!e.baseline)
        choose_baseline(&e);
    *execution = e;
    return true;
}

gp_result gp_execution_result(gp_arena *arena, const gp_execution *execution, const gp_run *run)
{
    const gp_assessment *assessment = &run->assessment;
    gp_result result = {assessment->outcome,
                        assessment->unmet.count > 0 || run->differences.count > 0,
                        assessment->label, assessment->reason};
    if (run->report.was_only_compiled && run->report.statistic_count > 0)
        result.outcome = GP_OUTCOME_OK; /* it has given what was asked of it */
    if (result.is_wrong && assessment->has_passed) {
        const char *summary = gp_differences_summary(arena, &run->differences);
        const char *reason =
            gp_arena_printf(arena, "against %s, %s", execution->baseline->executor, summary);
        result.label = "differs";
        result.reason = reason ? reason : summary;
    }
    return result;
}
