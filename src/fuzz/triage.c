#include "fuzz/triage.h"

#include <string.h>

#include "base/text.h"
#include "fuzz/shape.h"

bool gp_occurrence_begin(gp_arena *arena, uint64_t seed, const gp_run *culprit,
                         gp_occurrence *occurrence, gp_error *error)
{
    const char *signature = culprit->report.signature;
    /* Printable, as the state's file will give them back. */
    *occurrence = (gp_occurrence){
        .seed = seed,
        .driver = gp_text_copy_printable(arena, culprit->report.executor),
        .kind = gp_failure_name(culprit->failure),
        .signature = gp_text_copy_printable(arena, signature ? signature : ""),
    };
    return (occurrence->driver && occurrence->signature) || gp_fail_memory(error);
}

bool gp_occurrence_slice(gp_arena *arena, const gp_verdict *verdict, const gp_run *culprit,
                         gp_occurrence *occurrence, gp_error *error)
{
    uint32_t store;
    return gp_find_wrong_store(arena, &verdict->prepared, culprit, &store, error) &&
           gp_shape_of(arena, verdict->prepared.job.shaders[0].code, GP_SHAPE_SLICE, store,
                       &occurrence->shape, error);
}

/* NULL unless the fault is a tool's wrong constant. */
static const char *folding_of(const char *fault)
{
    return fault ? strstr(fault, GP_FAULT_FOLDING) : NULL;
}

bool gp_occurrence_reduce(gp_arena *arena, const gp_judge *judge, const gp_verdict *verdict,
                          const gp_run *culprit, const gp_reduce_options *options,
                          gp_occurrence *occurrence, gp_error *error)
{
    gp_reduction *reduction = &occurrence->reduction;
    if (!gp_reduce(judge, verdict, culprit, options, reduction, error))
        return false;
    occurrence->is_reduced = true;
    if (reduction->end == GP_REDUCTION_BROKEN || reduction->end == GP_REDUCTION_INTERRUPTED) {
        *error = reduction->trouble;
        return false;
    }
    const char *fault = gp_reduction_fault(arena, reduction);
    occurrence->fault = fault ? gp_text_copy_printable(arena, fault) : NULL;
    if (verdict->is_about_tool && reduction->blame.passes.count > 0) {
        const char *passes = gp_passes_spell(arena, &reduction->blame.passes);
        if (!passes || !(occurrence->passes = gp_text_copy_printable(arena, passes)))
            return gp_fail_memory(error);
    }
    if (!occurrence->fault)
        return gp_fail_memory(error);
    gp_spirv code = reduction->verdict.prepared.job.shaders[0].code;
    gp_shape_scope scope = folding_of(occurrence->fault) ? GP_SHAPE_INSTRUCTION : GP_SHAPE_REDUCED;
    return gp_shape_of(arena, code, scope, reduction->blame.folding.position, &occurrence->shape,
                       error);
}

void gp_occurrence_release(gp_occurrence *occurrence)
{
    if (occurrence->is_reduced)
        gp_reduction_release(&occurrence->reduction);
    occurrence->is_reduced = false;
}

/* ---- Matching ---- */

static bool crashes_in_same_place(const gp_finding *finding, const gp_occurrence *occurrence)
{
    return occurrence->signature[0] && strcmp(finding->signature, occurrence->signature) == 0;
}

/* A wrong constant may be stored, or lead to undefined behaviour. */
static bool has_kind_of(const gp_finding *finding, const gp_occurrence *occurrence)
{
    bool is_about_values = !finding->signature[0] && !occurrence->signature[0] &&
                           strcmp(occurrence->kind, gp_failure_name(GP_FAILURE_TIMEOUT)) != 0;
    return strcmp(finding->kind, occurrence->kind) == 0 ||
           (is_about_values && folding_of(finding->fault));
}

/* One bad instruction can bring a compiler down in many places. */
static bool fails_alike(const gp_finding *finding, const gp_occurrence *occurrence)
{
    return finding->standing != GP_STANDING_FIXED &&
           strcmp(finding->driver, occurrence->driver) == 0 && has_kind_of(finding, occurrence) &&
           (strcmp(finding->signature, occurrence->signature) == 0 ||
            gp_shape_is_telling(finding->shape));
}

/* A switch may hide a bug by chance, so it is enough that two faults have one word in common. */
static bool lies_elsewhere(const gp_finding *finding, const gp_occurrence *occurrence)
{
    return finding->fault && finding->fault[0] && occurrence->fault[0] &&
           !gp_words_meet(finding->fault, occurrence->fault);
}

/* A crash's signature says much already, so its shapes need less in common. */
static bool has_same_shape(const gp_finding *finding, const gp_occurrence *occurrence)
{
    if (crashes_in_same_place(finding, occurrence))
        return gp_shapes_overlap(finding->shape, occurrence->shape);
    return gp_shapes_are_alike(finding->shape, occurrence->shape);
}

static bool is_complete(const gp_occurrence *occurrence)
{
    return occurrence->is_reduced && occurrence->reduction.end == GP_REDUCTION_COMPLETE;
}

bool gp_triage_is_same(const gp_finding *finding, const gp_occurrence *occurrence)
{
    if (!fails_alike(finding, occurrence))
        return false;
    /* Several passes fold by the same rules, and what uses the constant does not matter. */
    const char *known = folding_of(finding->fault);
    const char *seen = folding_of(occurrence->fault);
    if (known || seen)
        return known && seen && strcmp(known, seen) == 0;
    return !lies_elsewhere(finding, occurrence) && has_same_shape(finding, occurrence);
}

/* Earlier campaigns' findings come first, so that what they explain is not taken for new. */
static gp_finding *nth_finding(const gp_campaign_state *state, size_t n)
{
    if (n < state->known_count)
        return &state->known[n];
    n -= state->known_count;
    return n < state->finding_count ? &state->findings[n] : NULL;
}

static gp_finding *find_same(const gp_campaign_state *state, const gp_occurrence *occurrence)
{
    gp_finding *finding;
    for (size_t i = 0; (finding = nth_finding(state, i)); i++) {
        bool is_as_good = finding->is_complete || !is_complete(occurrence);
        if (is_as_good && gp_triage_is_same(finding, occurrence))
            return finding;
    }
    return NULL;
}

gp_finding *gp_triage_likeliest(const gp_campaign_state *state, const gp_occurrence *occurrence)
{
    gp_finding *likeliest = NULL;
    gp_finding *finding;
    for (size_t i = 0; (finding = nth_finding(state, i)); i++) {
        if (fails_alike(finding, occurrence) &&
            strcmp(finding->signature, occurrence->signature) == 0 &&
            gp_shape_includes(occurrence->shape, finding->shape) &&
            (!likeliest || finding->reduced > likeliest->reduced))
            likeliest = finding;
    }
    return likeliest;
}

/* ---- Counting ---- */

static void narrow(gp_arena *arena, const char **words, const char *other)
{
    const char *common = *words && (*words)[0] ? gp_shape_in_common(arena, *words, other) : other;
    if (common && common[0])
        *words = common;
}

bool gp_triage_count(gp_arena *arena, gp_campaign_state *state, const gp_occurrence *occurrence)
{
    gp_finding *finding = occurrence->is_reduced ? find_same(state, occurrence) : NULL;
    if (finding) {
        finding->reduced++;
        narrow(arena, &finding->shape, occurrence->shape);
        narrow(arena, &finding->fault, occurrence->fault);
    } else {
        /* What an unfinished reduction leaves may have nothing to do with the bug. */
        finding = is_complete(occurrence) ? NULL : gp_triage_likeliest(state, occurrence);
        if (!finding)
            return false;
        finding->presumed++;
        gp_seed_list_add(&finding->presumed_seeds, occurrence->seed);
    }
    gp_seed_list_add(&finding->seeds, occurrence->seed);
    return true;
}

gp_finding gp_triage_finding_of(const gp_occurrence *occurrence)
{
    return (gp_finding){
        .folder = "",
        .driver = occurrence->driver,
        .kind = occurrence->kind,
        .signature = occurrence->signature,
        .shape = occurrence->shape,
        .fault = occurrence->fault,
        .passes = occurrence->passes,
        .instructions = occurrence->reduction.instructions,
        .is_complete = is_complete(occurrence),
        .reduced = 1,
        .seeds = {{occurrence->seed}, 1},
    };
}

bool gp_triage_retract(gp_campaign_state *state, const gp_occurrence *occurrence)
{
    gp_finding *finding;
    for (size_t i = 0; (finding = nth_finding(state, i)); i++) {
        if (strcmp(finding->driver, occurrence->driver) == 0 &&
            gp_seed_list_remove(&finding->presumed_seeds, occurrence->seed)) {
            gp_seed_list_remove(&finding->seeds, occurrence->seed);
            finding->presumed -= finding->presumed > 0;
            return true;
        }
    }
    return false;
}

bool gp_triage_presumed_seeds(gp_arena *arena, const gp_campaign_state *state, gp_seed_set *seeds)
{
    *seeds = (gp_seed_set){0};
    const gp_finding *finding;
    for (size_t i = 0; (finding = nth_finding(state, i)); i++) {
        const gp_seed_list *list = &finding->presumed_seeds;
        for (size_t j = 0; j < list->count; j++) {
            if (!gp_seed_set_add(arena, seeds, (gp_seed_range){list->items[j], list->items[j]}))
                return false;
        }
    }
    return true;
}

bool gp_triage_count_hang(gp_arena *arena, gp_campaign_state *state, const char *driver,
                          uint64_t seed)
{
    driver = gp_text_copy_printable(arena, driver);
    size_t i = 0;
    while (driver && i < state->hangs_count && strcmp(state->hangs[i].driver, driver) != 0)
        i++;
    if (!driver || (i == state->hangs_count && !GP_PUSH(arena, state->hangs, state->hangs_count)))
        return false;
    state->hangs[i].driver = driver;
    state->hangs[i].count++;
    gp_seed_list_add(&state->hangs[i].seeds, seed);
    return true;
}
