/* All the edits of several passes in one candidate, which spares the driver the steps between. */
#include "job/validate.h"
#include "reduce/stages.h"
#include "reduce/survey.h"

typedef struct {
    const gp_search *search;
    gp_arena *arena;
    gp_arena *scratch;
    gp_job *job; /* so far; valid, as passes and the reference need it to be */
    gp_survey survey;
    gp_edit edit;
    gp_error *error;
} leap;

static bool begin_edit(leap *self)
{
    gp_arena_reset(self->scratch);
    gp_spirv code = self->job->shaders[self->search->shader].code;
    return gp_survey_job(self->scratch, self->search, self->job, &self->survey, self->error) &&
           gp_edit_begin(self->scratch, code, &self->survey, &self->edit, self->error);
}

static bool edit_all_sites(leap *self, const gp_pass *pass, uint32_t variant)
{
    gp_sites sites;
    if (!gp_pass_find_sites(pass, variant, &self->edit, &sites, self->error))
        return false;
    if (sites.count == 0)
        return true;
    gp_pass_apply(pass, variant, &self->edit, sites);
    return gp_job_from_edit(self->search, &self->edit, self->arena, self->job, self->error) &&
           gp_job_validate(self->arena, self->job, self->error) && begin_edit(self);
}

static bool make_leap(const gp_search *search, const void *context, size_t index, gp_arena *arena,
                      gp_arena *scratch, gp_job *job, gp_error *error)
{
    (void)index;
    *job = search->best->job;
    leap self = {search, arena, scratch, job, .error = error};
    bool ok = begin_edit(&self);
    for (const gp_pass *const *pass = context; ok && *pass; pass++) {
        for (uint32_t variant = 0; ok && variant < (*pass)->variant_count; variant++)
            ok = edit_all_sites(&self, *pass, variant);
    }
    return ok;
}

bool gp_reduce_by_leap(gp_search *search, const char *name, const gp_pass *const *passes,
                       gp_error *error)
{
    search->stage = name;
    size_t found;
    return gp_search_try(search, &(gp_candidates){make_leap, passes, 1}, &found, error);
}
