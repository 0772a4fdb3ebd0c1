#include "cli/show_campaign.h"

#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/json_value.h"

/* The directory as it may be shown; the ledger's texts are printable already. */
static char *folder_path(gp_arena *arena, const char *directory, const gp_finding *finding)
{
    char *path = gp_path_join(arena, directory, finding->folder);
    if (path)
        gp_text_make_printable(path);
    return path;
}

static bool show_findings(gp_arena *arena, const char *directory, const gp_ledger *ledger,
                          gp_error *error)
{
    size_t longest = 0;
    for (size_t i = 0; i < ledger->finding_count; i++)
        longest = GP_MAX(longest, strlen(ledger->findings[i].folder));
    int width = (int)(strlen(directory) + 1 + longest);
    printf("%s%-*s  %8s  %8s  %12s  %s%s\n", cli_paint(CLI_BOLD), width, "FINDING", "SEED",
           "FAILURES", "INSTRUCTIONS", "SHAPE", cli_paint(CLI_PLAIN));
    for (size_t i = 0; i < ledger->finding_count; i++) {
        const gp_finding *finding = &ledger->findings[i];
        const char *path = folder_path(arena, directory, finding);
        if (!path)
            return gp_fail_memory(error);
        printf("%-*s  %8" PRIu64 "  %8" PRIu64 "  %12" PRIu64 "  %s%s\n", width, path,
               finding->seeds[0], finding->reduced + finding->presumed, finding->instructions,
               finding->shape, finding->is_complete ? "" : " (out of time)");
    }
    putchar('\n');
    return true;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

static void show_totals(const gp_ledger *ledger)
{
    const uint64_t *tally = ledger->tally.of;
    uint64_t seeds = gp_tally_seeds(&ledger->tally);
    printf("%zu finding%s in %" PRIu64 " seed%s: %" PRIu64 " passed", ledger->finding_count,
           plural(ledger->finding_count), seeds, plural(seeds), tally[GP_TALLY_PASSED]);
    for (gp_tally_kind kind = GP_TALLY_FAILED; kind < GP_TALLY_ENDINGS; kind++) {
        if (tally[kind] > 0)
            printf(", %" PRIu64 " %s", tally[kind], gp_tally_name(kind));
    }
    putchar('\n');

    double total = 0;
    for (gp_tally_kind kind = GP_TALLY_ENDINGS; kind < GP_TALLY_COUNT; kind++)
        total += (double)tally[kind];
    if (total == 0)
        return;
    double percent = total / 100;
    printf(
        "%.1f s of work: %.1f%% generating, %.1f%% judging, %.1f%% in drivers, %.1f%% reducing\n",
        total / 1e6, (double)tally[GP_TALLY_GENERATING] / percent,
        (double)tally[GP_TALLY_JUDGING] / percent, (double)tally[GP_TALLY_RUNNING] / percent,
        (double)tally[GP_TALLY_REDUCING] / percent);
}

bool cli_show_campaign(gp_arena *arena, const char *directory, const gp_ledger *ledger,
                       gp_error *error)
{
    if (ledger->finding_count > 0 && !show_findings(arena, directory, ledger, error))
        return false;
    show_totals(ledger);
    return true;
}

bool cli_show_campaign_as_json(gp_arena *arena, const char *directory, const gp_ledger *ledger,
                               gp_error *error)
{
    for (size_t i = 0; i < ledger->finding_count; i++) {
        const gp_finding *finding = &ledger->findings[i];
        const char *path = gp_path_join(arena, directory, finding->folder);
        json_t *object = path ? gp_finding_as_json(finding) : NULL;
        if (!cli_print_json(cli_json_with_text(object, "path", path), error))
            return false;
    }
    json_t *totals = json_pack("{sI sI so}", "findings", (json_int_t)ledger->finding_count, "seeds",
                               (json_int_t)gp_tally_seeds(&ledger->tally), "tally",
                               gp_tally_as_json(&ledger->tally));
    return cli_print_json(totals, error);
}
