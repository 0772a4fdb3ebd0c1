/* From a job to an edit of the shader that a search is reducing, and back. */
#ifndef GP_REDUCE_SURVEY_H
#define GP_REDUCE_SURVEY_H

#include "reduce/passes/edit.h"
#include "reduce/search.h"

/* The job is the best one, or a valid job made from it. */
bool gp_survey_job(gp_arena *arena, const gp_search *search, const gp_job *job, gp_survey *survey,
                   gp_error *error);

/* The best job, with the edit's result in place of that shader. */
bool gp_job_from_edit(const gp_search *search, gp_edit *edit, gp_arena *arena, gp_job *job,
                      gp_error *error);

#endif
