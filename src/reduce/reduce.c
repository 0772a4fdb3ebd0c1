/* The order of a reduction's stages. */
#include "reduce/reduce.h"

#include <string.h>

#include "base/clock.h"
#include "base/process.h"
#include "reduce/search.h"

/* A failure usually survives all the edits of either of these two lists at once. */
static const gp_pass *const pruning_passes[] = {
    &gp_pass_literal_workgroup,
    &gp_pass_freeze_specialization,
    &gp_pass_drop_untaken,
    NULL,
};

static const gp_pass *const tidying_passes[] = {
    &gp_pass_promote_variable,
    &gp_pass_inline,
    &gp_pass_merge_blocks,
    &gp_pass_remove_capability,
    &gp_pass_remove_declaration,
    &gp_pass_drop_signedness,
    NULL,
};

static const gp_pass *const slicing_passes[] = {&gp_pass_keep_wrong_output, NULL};
static const gp_pass *const forcing_passes[] = {&gp_pass_force_constant, NULL};

/* The input is the slowest job to compile, so the first candidates take as much as they can. */
static const gp_pass *const *const opening[] = {pruning_passes, tidying_passes, slicing_passes};

/* These have few sites, and take much with each. */
static const gp_pass *const cutting_passes[] = {
    &gp_pass_skip_construct,
    &gp_pass_remove_effect,
    &gp_pass_fold_observed,
    &gp_pass_choose_branch,
    NULL,
};

/* These have many sites and gain little at a time, so they wait until the code is small. */
static const gp_pass *const polishing_passes[] = {
    &gp_pass_bypass,           &gp_pass_unloop,         &gp_pass_store_earlier_value,
    &gp_pass_reuse_value,      &gp_pass_bypass_block,   &gp_pass_share_block_type,
    &gp_pass_shrink_workgroup, &gp_pass_drop_parameter, NULL,
};

/* Most of these edits lose the failure, so they wait until nothing else is left to do. */
static const gp_pass *const last_passes[] = {&gp_pass_reuse_constant, &gp_pass_force_constant,
                                             NULL};

/* Into how many parts a pass may split its sites, round by round. */
static const size_t coarse_splits[] = {4, 16, 64};

enum {
    LARGE_JOB_WORK = 4096,
};

size_t gp_job_instruction_count(const gp_job *job)
{
    size_t count = 0;
    for (size_t i = 0; i < job->shader_count; i++)
        count += gp_spirv_instruction_count(job->shaders[i].code);
    return count;
}

static size_t best_size(const gp_search *search)
{
    return gp_spirv_instruction_count(gp_search_code(search));
}

static void tidy_and_cut(gp_search *search, size_t most_parts)
{
    gp_reduce_by_passes(search, pruning_passes, most_parts);
    gp_reduce_by_passes(search, slicing_passes, most_parts);
    gp_reduce_by_sequence(search, "tidy", &opening[1], 1);
    gp_reduce_by_passes(search, tidying_passes, most_parts);
    gp_reduce_by_passes(search, cutting_passes, most_parts);
}

/* Large modules are slow to compile, so steps stay large for as long as they gain much. */
static void reduce_coarsely(gp_search *search)
{
    size_t level = 0;
    while (level < GP_COUNT(coarse_splits) && best_size(search) > GP_SMALL_MODULE) {
        size_t before = best_size(search);
        tidy_and_cut(search, coarse_splits[level]);
        bool is_stalling = best_size(search) > before - before / 5;
        if (is_stalling && best_size(search) > 2 * GP_SMALL_MODULE)
            gp_reduce_by_passes(search, forcing_passes, coarse_splits[level]);
        level += is_stalling;
    }
}

static void polish(gp_search *search)
{
    const gp_case *before;
    do {
        before = search->best;
        if (search->is_thorough)
            gp_reduce_by_passes(search, last_passes, GP_EACH_SITE);
        tidy_and_cut(search, GP_EACH_SITE);
        gp_reduce_by_passes(search, polishing_passes, GP_EACH_SITE);
        gp_reduce_sizes(search);
    } while (search->best != before);
}

/* Presumptions only save time: at the end every candidate has its turn. */
static void reduce_finely(gp_search *search)
{
    polish(search);
    search->is_thorough = true;
    polish(search);
    search->is_thorough = false;
    search->needs.count = 0;
}

static bool review_on_pinned_drivers(gp_search *search)
{
    gp_judge judge = search->pin.judge;
    judge.drivers = search->pin.drivers;
    judge.driver_count = search->pin.driver_count;
    return gp_search_review(search, &judge, false);
}

/* The input is the slowest job to compile, so any candidate that fails stands for its repeat. */
static void repeat_input(gp_search *search)
{
    if (!search->options.was_seen_once || search->case_count > 1)
        return;
    search->options.was_seen_once = false;
    if (!review_on_pinned_drivers(search) && !search->end)
        search->end = GP_REDUCTION_FLAKY;
}

static void reduce_by_own_passes(gp_search *search)
{
    if (search->best->measure.work > LARGE_JOB_WORK)
        gp_reduce_sizes(search);
    gp_reduce_by_sequence(search, "prune", opening, GP_COUNT(opening));
    gp_reduce_dead_code(search);
    repeat_input(search);
    reduce_coarsely(search);
    /* Garbage changes with any edit, so holding on to it leaves the module large. */
    if (best_size(search) > GP_SMALL_MODULE && search->best->followed.count > 0) {
        search->is_erratic = true;
        reduce_coarsely(search);
    }
    reduce_finely(search);
}

static void reduce_by_spirv_reduce(gp_search *search)
{
    const gp_case *before = search->best;
    gp_reduce_by_spirv_reduce(search);
    if (search->best == before)
        return;
    gp_reduce_dead_code(search);
    reduce_finely(search);
}

/*
 * After a drift it goes back to a late case that every witness of the input passes. Each new round
 * has one more control, so this ends.
 */
static void run_stage(gp_search *search, void (*stage)(gp_search *search))
{
    for (;;) {
        const gp_case *before = search->best;
        stage(search);
        if (search->best == before || !gp_witnesses_see_drift(search))
            return;
        review_on_pinned_drivers(search);
    }
}

static void run_stages(gp_search *search)
{
    run_stage(search, gp_reduce_steps);
    for (search->shader = 0; search->shader < search->best->job.shader_count; search->shader++) {
        run_stage(search, reduce_by_own_passes);
        if (search->options.use_spirv_reduce)
            run_stage(search, reduce_by_spirv_reduce);
    }
}

/*
 * A warm worker may fail where a fresh one does not, and a stage that was cut short may have
 * drifted. Then a larger case has to do.
 */
static bool confirm(gp_search *search, gp_judge judge)
{
    judge.prepare.recondition = search->pin.judge.prepare.recondition;
    bool holds;
    do
        holds = gp_search_review(search, &judge, true);
    while (gp_witnesses_see_drift(search));
    return holds && !search->end;
}

/* Each step must also fail under the few passes that the input needs, and so stays their bug. */
static void hold_passes(gp_search *search, gp_judge *judge, gp_reduction *reduction)
{
    const gp_case *first = search->best;
    if (!gp_search_check(search,
                         gp_blame_tool(search->arena, judge, &first->verdict, first->culprit,
                                       GP_BLAME_QUICKLY, &reduction->blame, &search->trouble)))
        return;
    search->held_passes = reduction->blame.passes;
    if (search->held_passes.count > 0)
        judge->held_passes = search->pin.judge.held_passes = &search->held_passes;
}

/* Some drivers run spirv-opt inside, and its bugs are then for its authors to mend. */
static bool blame(gp_search *search, const gp_judge *judge, gp_reduction *reduction)
{
    const gp_case *best = search->best;
    if (gp_judge_tests_tool(judge))
        return gp_blame_tool(search->arena, judge, &best->verdict, best->culprit, GP_BLAME_FULLY,
                             &reduction->blame, &search->trouble);
    if (search->options.without_witnesses || !gp_program_exists("spirv-opt"))
        return true;
    reduction->has_tried_spirv_opt =
        gp_witnesses_clear_spirv_opt(search) ||
        gp_blame_spirv_opt(search->arena, judge, &best->verdict, best->culprit, &reduction->blame,
                           &search->trouble);
    return reduction->has_tried_spirv_opt;
}

/* This is worth its time after the deadline too. */
static void conclude(gp_search *search, const gp_judge *judge, gp_reduction *reduction)
{
    gp_reduction_end end = search->end;
    if (end == GP_REDUCTION_OUT_OF_TIME)
        search->end = GP_REDUCTION_COMPLETE;
    reduction->is_confirmed = confirm(search, *judge);
    if (reduction->is_confirmed)
        gp_search_check(search, blame(search, judge, reduction));
    search->end = search->end ?: end;
    if (!search->end)
        gp_search_check(search, gp_blame_folding(search->arena, &search->best->verdict.prepared.job,
                                                 &reduction->blame, &search->trouble));
}

bool gp_reduce(const gp_judge *judge, const gp_verdict *verdict, const gp_run *culprit,
               const gp_reduce_options *options, gp_reduction *reduction, gp_error *error)
{
    double started = gp_now();
    gp_search *search = gp_search_create(judge, verdict, culprit, options, error);
    if (!search)
        return false;
    *reduction = (gp_reduction){.search = search};
    gp_judge held = *judge;
    if (gp_judge_tests_tool(judge))
        hold_passes(search, &held, reduction);
    run_stages(search);
    conclude(search, &held, reduction);

    reduction->end = search->end;
    reduction->trouble = search->trouble;
    reduction->verdict = search->best->verdict;
    reduction->culprit = search->best->culprit;
    reduction->executor = gp_judge_driver(judge, reduction->culprit->report.executor);
    reduction->timeout = judge->timeout;
    reduction->switches = &search->options.switches;
    reduction->witnesses = search->witnesses;
    reduction->witness_count =
        search->witnessed == search->best ? search->witness_count - search->tools.count : 0;
    reduction->first_instructions = gp_job_instruction_count(verdict->prepared.given);
    reduction->instructions = gp_job_instruction_count(&reduction->verdict.prepared.job);
    reduction->judged = search->judged;
    reduction->seconds = gp_now() - started;
    return true;
}

const char *gp_reduction_fault(gp_arena *arena, const gp_reduction *reduction)
{
    gp_buffer words = {0};
    if (reduction->blame.guilty_pass)
        gp_buffer_printf(&words, "spirv-opt:%s",
                         reduction->blame.guilty_pass + strspn(reduction->blame.guilty_pass, "-"));
    if (reduction->blame.folding.name && reduction->verdict.is_about_tool)
        gp_buffer_printf(&words, " " GP_FAULT_FOLDING "%s", reduction->blame.folding.name);
    for (size_t i = 0; i < reduction->witness_count; i++) {
        const gp_witness *witness = &reduction->witnesses[i];
        if (witness->variable && witness->on_result == GP_TRIAL_PASSED)
            gp_buffer_printf(&words, "%s%s", words.size ? " " : "", witness->variable);
    }
    return gp_buffer_finish(&words, arena);
}

void gp_reduction_release(gp_reduction *reduction)
{
    gp_search_destroy(reduction->search);
    reduction->search = NULL;
}
