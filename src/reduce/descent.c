/* The stages that run passes: delta debugging over one's sites, or several in one candidate. */
#include "job/validate.h"
#include "load/fit/bind.h"
#include "reduce/search.h"

/* ---- From a job to an edit of its shader, and back ---- */

static const gp_pipeline *pipeline_of(const gp_job *job, size_t shader)
{
    static const gp_pipeline none = {.entry = "main"};
    GP_EACH_DISPATCH (step, job) {
        if (step->pipeline.shader == shader)
            return &step->pipeline;
    }
    return &none;
}

/* The reference traces a job's first shader only. */
static bool trace_job(gp_arena *arena, const gp_search *search, const gp_job *job,
                      const gp_trace **trace, gp_error *error)
{
    *trace = NULL;
    if (search->shader != 0 || !gp_prepared_is_defined(&search->best->verdict.prepared))
        return true;
    gp_reference_options options = search->pin.judge.prepare.reference;
    options.trace = GP_NEW(arena, gp_trace);
    if (!options.trace)
        return gp_fail_memory(error);
    const gp_wrong_values *wrong = &search->best->followed;
    options.trace->watched_resource = wrong->count > 0 ? wrong->items[0].resource : UINT32_MAX;
    options.trace->watched_offset = wrong->items[0].offset;
    gp_report report = {0};
    if (!gp_reference_run(arena, job, &options, &report, error))
        return false;
    if (report.outcome == GP_OUTCOME_OK)
        *trace = options.trace;
    return true;
}

/* The job is the best one, or a valid job made from it. */
static bool survey_job(gp_arena *arena, const gp_search *search, const gp_job *job,
                       gp_survey *survey, gp_error *error)
{
    return trace_job(arena, search, job, &survey->trace, error) &&
           gp_pipeline_reflect(arena, job, pipeline_of(job, search->shader), &survey->reflection,
                               error);
}

bool gp_draft_finish_edit(gp_draft *draft, gp_edit *edit)
{
    gp_spirv code;
    return gp_edit_finish(edit, draft->search->keep_dead_code, &code, draft->error) &&
           gp_draft_set_code(draft, code);
}

/* The same for an edit of the job's own shader, whose instructions can then be followed. */
static bool finish_own_edit(gp_draft *draft, gp_edit *edit)
{
    gp_spirv before = draft->job->shaders[draft->search->shader].code;
    return gp_draft_finish_edit(draft, edit) &&
           (gp_moves_follow(draft->arena, before, edit->module, &draft->moves) ||
            gp_fail_memory(draft->error));
}

static bool make_unedited(gp_draft *draft)
{
    gp_edit edit;
    return gp_edit_begin(draft->scratch, gp_search_code(draft->search), &(gp_survey){0}, &edit,
                         draft->error) &&
           gp_draft_finish_edit(draft, &edit);
}

void gp_reduce_dead_code(gp_search *search)
{
    search->keep_dead_code = false;
    gp_candidates one = {"remove dead code", make_unedited, NULL, 1, .finds_any_size = true};
    search->keep_dead_code = gp_search_try(search, one) != 0;
}

/* ---- Passes in turn ---- */

enum {
    /* With so few sites left, halving costs more runs than it saves. */
    FEW_SITES = 6,
    /* A pass often has one candidate, so those of the next are listed too, to keep threads busy. */
    LOOK_AHEAD = 64,
};

/* What one candidate edits: a run of the sites that one variant of a pass has in the best case. */
typedef struct {
    const gp_pass *const *pass; /* in its list */
    uint32_t variant;
    gp_sites sites;
    size_t start;
    size_t size; /* 0 stands for all, until the sites are known */
} part;

typedef struct {
    gp_arena *arena;
    size_t most_parts;
    const gp_case *surveyed;
    gp_survey survey;
    gp_edit edit;
    part parts[LOOK_AHEAD];
    size_t count;
} descent;

static size_t count_parts(size_t sites, size_t part_size)
{
    return (sites + part_size - 1) / part_size;
}

/* For a part that is past the last site: the first of a smaller size, or else of the next variant.
 */
static part next_round(const descent *d, part p)
{
    size_t sites = p.sites.count;
    bool singly = sites <= FEW_SITES || d->most_parts == GP_EACH_SITE;
    size_t size = singly ? 1 : (GP_MIN(p.size, sites) + 1) / 2;
    if (p.size > 1 && sites > 0 && count_parts(sites, size) <= d->most_parts)
        return (part){p.pass, p.variant, .size = size};
    if (p.variant + 1 < (*p.pass)->variant_count)
        return (part){p.pass, p.variant + 1};
    return (part){p.pass + 1};
}

/* Lists the parts that are due from `*next` on if none is taken, and moves it past them. */
static bool list_parts(descent *d, part *next, gp_error *error)
{
    for (d->count = 0; *next->pass && d->count < LOOK_AHEAD;) {
        if (!gp_pass_find_sites(*next->pass, next->variant, &d->edit, &next->sites, error))
            return false;
        next->size = next->size ?: next->sites.count;
        for (; next->start < next->sites.count && d->count < LOOK_AHEAD; next->start += next->size)
            d->parts[d->count++] = *next;
        if (next->start >= next->sites.count)
            *next = next_round(d, *next);
    }
    return true;
}

static bool survey_best(const gp_search *search, descent *d, gp_error *error)
{
    if (!d->arena)
        return gp_fail_memory(error);
    if (d->surveyed == search->best)
        return true;
    d->surveyed = search->best;
    gp_arena_reset(d->arena);
    return survey_job(d->arena, search, &search->best->job, &d->survey, error) &&
           gp_edit_begin(d->arena, gp_search_code(search), &d->survey, &d->edit, error);
}

static bool make_edited(gp_draft *draft)
{
    const descent *d = draft->context;
    const part *p = &d->parts[draft->index];
    draft->stage = (*p->pass)->name;
    draft->moves.pass = *p->pass;
    gp_sites sites = {p->sites.positions + p->start, GP_MIN(p->size, p->sites.count - p->start)};
    gp_edit edit;
    if (!gp_edit_begin(draft->scratch, gp_search_code(draft->search), &d->survey, &edit,
                       draft->error))
        return false;
    gp_pass_apply(*p->pass, p->variant, &edit, sites);
    return finish_own_edit(draft, &edit);
}

void gp_reduce_by_passes(gp_search *search, const gp_pass *const *passes, size_t most_parts)
{
    descent d = {gp_arena_create(), most_parts};
    for (part next = {passes}; *next.pass && !search->end;) {
        const char *stage = (*next.pass)->name;
        if (!gp_search_check(search, survey_best(search, &d, &search->trouble) &&
                                         list_parts(&d, &next, &search->trouble)))
            break;
        size_t found = gp_search_try(search, (gp_candidates){stage, make_edited, &d, d.count});
        /* The sites of a part that is taken are gone, so the next part starts where it did. */
        if (found < d.count)
            next = d.parts[found];
    }
    gp_arena_destroy(d.arena);
}

/* ---- Several passes at once, which spares the driver the steps between ---- */

/* The job so far is valid, as passes and the reference need it to be. */
static bool begin_edit(gp_draft *draft, gp_survey *survey, gp_edit *edit)
{
    gp_arena_reset(draft->scratch);
    gp_spirv code = draft->job->shaders[draft->search->shader].code;
    return survey_job(draft->scratch, draft->search, draft->job, survey, draft->error) &&
           gp_edit_begin(draft->scratch, code, survey, edit, draft->error);
}

static bool edit_all_sites(gp_draft *draft, const gp_pass *pass, uint32_t variant,
                           gp_survey *survey, gp_edit *edit)
{
    gp_sites sites;
    if (!gp_pass_find_sites(pass, variant, edit, &sites, draft->error))
        return false;
    if (sites.count == 0)
        return true;
    gp_pass_apply(pass, variant, edit, sites);
    return finish_own_edit(draft, edit) &&
           gp_job_validate(draft->arena, draft->job, draft->error) &&
           begin_edit(draft, survey, edit);
}

typedef struct {
    const gp_pass *const *const *lists;
    size_t count;
} sequence;

static bool make_from_sequence(gp_draft *draft)
{
    gp_survey survey;
    gp_edit edit;
    bool ok = begin_edit(draft, &survey, &edit);
    const sequence *all = draft->context;
    for (size_t i = 0; i + draft->index < all->count; i++) {
        for (const gp_pass *const *pass = all->lists[i]; *pass; pass++) {
            for (uint32_t variant = 0; ok && variant < (*pass)->variant_count; variant++)
                ok = edit_all_sites(draft, *pass, variant, &survey, &edit);
        }
    }
    return ok;
}

void gp_reduce_by_sequence(gp_search *search, const char *name, const gp_pass *const *const *lists,
                           size_t count)
{
    gp_search_try(search,
                  (gp_candidates){name, make_from_sequence, &(sequence){lists, count}, count});
}
