#include "reduce/survey.h"

#include "job/fit/bind.h"

static const gp_pipeline *pipeline_of(const gp_job *job, size_t shader)
{
    for (size_t i = 0; i < job->pipeline_count; i++) {
        if (job->pipelines[i].shader == shader)
            return &job->pipelines[i];
    }
    return &job->pipelines[0];
}

/* The reference traces a job's first shader only. */
static bool trace_job(gp_arena *arena, const gp_search *search, const gp_job *job,
                      const gp_trace **trace, gp_error *error)
{
    *trace = NULL;
    if (search->shader != 0 || search->best->verdict.trial.standing != GP_TRIAL_DEFINED)
        return true;
    gp_reference_options options = search->pin.judge.trial.reference;
    options.trace = GP_NEW(arena, gp_trace);
    if (!options.trace)
        return gp_fail_memory(error);
    const gp_differences *wrong = &search->best->culprit->differences;
    options.trace->watched_resource = wrong->count > 0 ? wrong->first[0].resource : UINT32_MAX;
    options.trace->watched_offset = wrong->first[0].offset;
    gp_report report = {0};
    if (!gp_reference_run(arena, job, &options, &report, error))
        return false;
    if (report.outcome == GP_OUTCOME_OK)
        *trace = options.trace;
    return true;
}

bool gp_survey_job(gp_arena *arena, const gp_search *search, const gp_job *job, gp_survey *survey,
                   gp_error *error)
{
    return trace_job(arena, search, job, &survey->trace, error) &&
           gp_pipeline_reflect(arena, job, pipeline_of(job, search->shader), &survey->reflection,
                               error);
}

bool gp_job_from_edit(const gp_search *search, gp_edit *edit, gp_arena *arena, gp_job *job,
                      gp_error *error)
{
    gp_spirv code;
    return gp_edit_finish(edit, search->keep_dead_code, &code, error) &&
           gp_search_job_with(search, code, arena, job, error);
}
