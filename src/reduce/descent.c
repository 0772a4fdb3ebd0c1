/* Delta debugging over the sites of one pass. */
#include "reduce/stages.h"
#include "reduce/survey.h"

/* With so few sites left, halving costs more runs than it saves. */
enum {
    FEW_SITES = 6,
};

/* The sites of one variant in the best case. */
typedef struct {
    gp_arena *arena;
    const gp_case *surveyed;
    gp_survey survey;
    gp_edit edit;
    const gp_pass *pass;
    uint32_t variant;
    gp_sites sites;
    size_t start; /* candidate i edits `part_size` sites from start + i * part_size on */
    size_t part_size;
} descent;

static bool make_unedited(const gp_search *search, const void *context, size_t index,
                          gp_arena *arena, gp_arena *scratch, gp_job *job, gp_error *error)
{
    (void)context;
    (void)index;
    gp_edit edit;
    return gp_edit_begin(scratch, gp_search_code(search), &(gp_survey){0}, &edit, error) &&
           gp_job_from_edit(search, &edit, arena, job, error);
}

bool gp_reduce_dead_code(gp_search *search, gp_error *error)
{
    search->stage = "remove dead code";
    search->keep_dead_code = false;
    size_t found;
    if (!gp_search_try(search, &(gp_candidates){make_unedited, NULL, 1, GP_JUDGE_ANY}, &found,
                       error))
        return false;
    search->keep_dead_code = found != 0;
    return true;
}

static bool find_sites(const gp_search *search, descent *d, gp_error *error)
{
    if (d->surveyed != search->best) {
        gp_arena_reset(d->arena);
        if (!gp_survey_job(d->arena, search, &search->best->job, &d->survey, error) ||
            !gp_edit_begin(d->arena, gp_search_code(search), &d->survey, &d->edit, error))
            return false;
        d->surveyed = search->best;
    }
    return gp_pass_find_sites(d->pass, d->variant, &d->edit, &d->sites, error);
}

static bool make_edited(const gp_search *search, const void *context, size_t index, gp_arena *arena,
                        gp_arena *scratch, gp_job *job, gp_error *error)
{
    const descent *d = context;
    size_t first = d->start + index * d->part_size;
    gp_sites part = {d->sites.positions + first, GP_MIN(d->part_size, d->sites.count - first)};
    gp_edit edit;
    if (!gp_edit_begin(scratch, gp_search_code(search), &d->survey, &edit, error))
        return false;
    gp_pass_apply(d->pass, d->variant, &edit, part);
    return gp_job_from_edit(search, &edit, arena, job, error);
}

static size_t count_parts(size_t sites, size_t part_size)
{
    return (sites + part_size - 1) / part_size;
}

/* The sites of a part that is taken are gone, so the next part starts where it did. */
static bool try_each_part(gp_search *search, descent *d, gp_error *error)
{
    d->start = 0;
    while (d->start < d->sites.count) {
        size_t parts = count_parts(d->sites.count - d->start, d->part_size);
        size_t found;
        if (!gp_search_try(search, &(gp_candidates){make_edited, d, parts}, &found, error))
            return false;
        d->start += found * d->part_size;
        if (found < parts && !find_sites(search, d, error))
            return false;
    }
    return true;
}

static bool descend(gp_search *search, descent *d, size_t most_parts, gp_error *error)
{
    if (!find_sites(search, d, error))
        return false;
    d->part_size = d->sites.count;
    while (d->sites.count > 0 && count_parts(d->sites.count, d->part_size) <= most_parts) {
        if (!try_each_part(search, d, error))
            return false;
        if (d->part_size == 1)
            break;
        bool singly = d->sites.count <= FEW_SITES || most_parts == GP_EACH_SITE;
        d->part_size = singly ? 1 : (GP_MIN(d->part_size, d->sites.count) + 1) / 2;
    }
    return true;
}

bool gp_reduce_by_pass(gp_search *search, const gp_pass *pass, size_t most_parts, gp_error *error)
{
    search->stage = pass->name;
    descent d = {.arena = gp_arena_create(), .pass = pass};
    bool ok = d.arena || gp_fail_memory(error);
    for (d.variant = 0; ok && d.variant < pass->variant_count; d.variant++)
        ok = descend(search, &d, most_parts, error);
    gp_arena_destroy(d.arena);
    return ok;
}
