#include "cli/fuzz_output.h"

#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "cli/console.h"
#include "cli/json_value.h"

enum {
    SEEDS_SHOWN = 20,
};

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void show_description(const gp_finding *finding)
{
    bool has_fault = finding->fault && finding->fault[0];
    printf("%s%s%s%s%s\n", finding->shape, has_fault ? " [" : "", has_fault ? finding->fault : "",
           has_fault ? "]" : "", finding->is_complete ? "" : " (out of time)");
}

static void show_findings(gp_arena *arena, const char *directory, const gp_campaign_state *state)
{
    size_t longest = 0;
    for (size_t i = 0; i < state->finding_count; i++)
        longest = GP_MAX(longest, strlen(state->findings[i].folder));
    int width = (int)(strlen(directory) + 1 + longest);
    printf("%s%-*s  %8s  %7s  %8s  %12s  %s%s\n", cli_paint(CLI_BOLD), width, "FINDING", "SEED",
           "REDUCED", "PRESUMED", "INSTRUCTIONS", "SHAPE [FAULT]", cli_paint(CLI_PLAIN));
    for (size_t i = 0; i < state->finding_count; i++) {
        const gp_finding *finding = &state->findings[i];
        const char *path = gp_path_join(arena, directory, finding->folder);
        if (!path)
            cli_output_fail();
        cli_print("%-*s  %8" PRIu64 "  %7" PRIu64 "  %8" PRIu64 "  %12" PRIu64 "  ", width,
                  path ?: "", finding->seeds.items[0], finding->reduced, finding->presumed,
                  finding->instructions);
        show_description(finding);
    }
    putchar('\n');
}

static size_t count_known(const gp_campaign_state *state, gp_standing standing)
{
    size_t count = 0;
    for (size_t i = 0; i < state->known_count; i++)
        count += state->known[i].standing == standing;
    return count;
}

/* Those that still fail are no news, so they are only counted. */
static void show_known(const gp_campaign_state *state)
{
    uint64_t failures = 0;
    for (size_t i = 0; i < state->known_count; i++) {
        const gp_finding *finding = &state->known[i];
        failures += finding->reduced + finding->presumed;
        if (finding->standing == GP_STANDING_KNOWN && !cli_is_verbose())
            continue;
        printf("%s: %s: ", gp_standing_name(finding->standing), finding->folder);
        show_description(finding);
    }
    printf("%zu known finding%s, with %" PRIu64 " failure%s here", state->known_count,
           plural(state->known_count), failures, plural(failures));
    for (gp_standing standing = GP_STANDING_FIXED; standing < GP_STANDING_COUNT; standing++) {
        if (count_known(state, standing) > 0)
            printf("; %zu %s", count_known(state, standing), gp_standing_name(standing));
    }
    putchar('\n');
}

static void show_hangs(const gp_hangs *hangs)
{
    printf("%s hangs on seed%s", hangs->driver, plural(hangs->count));
    size_t shown = GP_MIN(hangs->seeds.count, SEEDS_SHOWN);
    for (size_t i = 0; i < shown; i++)
        printf("%s %" PRIu64, i > 0 ? "," : "", hangs->seeds.items[i]);
    if (hangs->count > shown)
        printf(" and %" PRIu64 " more", hangs->count - shown);
    putchar('\n');
}

static uint64_t count_presumed(const gp_campaign_state *state)
{
    uint64_t count = 0;
    for (size_t i = 0; i < state->finding_count; i++)
        count += state->findings[i].presumed;
    for (size_t i = 0; i < state->known_count; i++)
        count += state->known[i].presumed;
    return count;
}

static void show_totals(const gp_campaign_state *state)
{
    const uint64_t *tally = state->tally.of;
    uint64_t seeds = gp_tally_seeds(&state->tally);
    printf("%zu %sfinding%s in %" PRIu64 " seed%s: %" PRIu64 " passed", state->finding_count,
           state->known_count > 0 ? "new " : "", plural(state->finding_count), seeds, plural(seeds),
           tally[GP_TALLY_PASSED]);
    for (gp_tally_kind kind = GP_TALLY_FAILED; kind < GP_TALLY_ENDINGS; kind++) {
        if (tally[kind] > 0)
            printf(", %" PRIu64 " %s", tally[kind], gp_tally_name(kind));
    }
    putchar('\n');
    uint64_t presumed = count_presumed(state);
    if (presumed > 0)
        printf("%" PRIu64
               " failure%s only presumed; the same command with --reduce-all makes sure\n",
               presumed, presumed == 1 ? " was" : "s were");

    double seconds = gp_tally_seconds(&state->tally);
    double percent = seconds * 1e6 / 100;
    if (seconds > 0)
        printf("%.1f s of work: %.1f%% generating, %.1f%% judging, %.1f%% in drivers, %.1f%% "
               "reducing\n",
               seconds, (double)tally[GP_TALLY_GENERATING] / percent,
               (double)tally[GP_TALLY_JUDGING] / percent, (double)tally[GP_TALLY_RUNNING] / percent,
               (double)tally[GP_TALLY_REDUCING] / percent);
}

void cli_show_campaign(gp_arena *arena, const char *directory, const gp_campaign_state *state)
{
    if (state->finding_count > 0)
        show_findings(arena, directory, state);
    if (state->known_count > 0)
        show_known(state);
    for (size_t i = 0; i < state->hangs_count; i++)
        show_hangs(&state->hangs[i]);
    show_totals(state);
}

void cli_show_campaign_as_json(gp_arena *arena, const char *directory,
                               const gp_campaign_state *state)
{
    for (size_t i = 0; i < state->finding_count; i++) {
        const gp_finding *finding = &state->findings[i];
        const char *path = gp_path_join(arena, directory, finding->folder);
        json_t *object = path ? gp_finding_as_json(finding) : NULL;
        cli_print_json(cli_json_with_text(object, "path", path));
    }
    json_t *known = json_array();
    for (size_t i = 0; i < state->known_count; i++)
        known = cli_json_append(known, gp_finding_as_json(&state->known[i]));
    json_t *hangs = json_array();
    for (size_t i = 0; i < state->hangs_count; i++)
        hangs = cli_json_append(hangs, gp_hangs_as_json(&state->hangs[i]));
    json_t *totals = json_pack("{sI sI so so so}", "findings", (json_int_t)state->finding_count,
                               "seeds", (json_int_t)gp_tally_seeds(&state->tally), "tally",
                               gp_tally_as_json(&state->tally), "known", known, "hangs", hangs);
    cli_print_json(totals);
}
