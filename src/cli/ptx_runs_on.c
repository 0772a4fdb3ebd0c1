#include <inttypes.h>
#include <stdlib.h>

#include "cli/console.h"
#include "cli/json_value.h"
#include "cli/ptx_listing.h"
#include "fatbin/arch.h"

enum {
    MAX_TARGETS = 256, /* that are searched for a repeat; a real fatbin has a few dozen at most */
};

typedef struct {
    uint16_t kind;
    gp_fatbin_arch arch;
} target;

typedef struct cli_fatbin {
    const char *member;
    uint64_t member_number;
    uint64_t number;
    uint64_t offset; /* of its first entry */
    const char *source_name;
    target *targets;
    size_t target_count;
} fatbin;

/* From the worst for the user to the best. */
typedef enum {
    NOT_LOADABLE, /* LTO-IR alone, which a linker takes and no GPU does */
    MISSING,
    BY_PTX,
    BY_CUBIN,
    SUPPORT_COUNT,
} support;

/* Of one file or member, for one GPU. */
typedef struct {
    const gp_extract_input *input;
    const fatbin *first, *end;
    uint32_t gpu;
    uint64_t counts[SUPPORT_COUNT];
} verdict;

static fatbin *fatbin_for(cli_runs_on *report, const gp_extract_module *module)
{
    fatbin *last = report->fatbin_count ? &report->fatbins[report->fatbin_count - 1] : NULL;
    if (last && last->number == module->entry->container)
        return last;
    bool is_same_member = last && last->member_number == module->member_number;
    const char *member =
        is_same_member ? last->member : gp_arena_strdup(report->arena, module->member);
    fatbin *added = member ? GP_PUSH(report->arena, report->fatbins, report->fatbin_count) : NULL;
    if (added)
        *added = (fatbin){member, module->member_number, module->entry->container,
                          module->entry->offset, ""};
    return added;
}

bool cli_runs_on_add(cli_runs_on *report, const gp_extract_module *module, gp_error *error)
{
    const gp_fatbin_entry *entry = module->entry;
    fatbin *within = fatbin_for(report, module);
    if (within && !within->source_name[0] && entry->source_name[0])
        within->source_name = gp_arena_strdup(report->arena, entry->source_name);
    if (!within || !within->source_name)
        return gp_fail_memory(error);
    for (size_t i = 0; i < GP_MIN(within->target_count, MAX_TARGETS); i++) {
        const target *known = &within->targets[i];
        if (known->kind == entry->kind && gp_fatbin_compare_archs(known->arch, entry->arch) == 0)
            return true;
    }
    target added = {entry->kind, entry->arch};
    return GP_APPEND(report->arena, within->targets, within->target_count, added) ||
           gp_fail_memory(error);
}

static support support_of(const fatbin *code, uint32_t gpu)
{
    support best = NOT_LOADABLE;
    for (size_t n = 0; n < code->target_count; n++) {
        const target *next = &code->targets[n];
        bool is_cubin = next->kind == GP_FATBIN_KIND_CUBIN;
        if (gp_fatbin_runs_on(&(gp_fatbin_entry){.kind = next->kind, .arch = next->arch}, gpu))
            best = GP_MAX(best, is_cubin ? BY_CUBIN : BY_PTX);
        else if (is_cubin || next->kind == GP_FATBIN_KIND_PTX)
            best = GP_MAX(best, MISSING);
    }
    return best;
}

static uint64_t judged_count(const verdict *found)
{
    return found->counts[MISSING] + found->counts[BY_PTX] + found->counts[BY_CUBIN];
}

/* Damage may have hidden a fatbin, or the very entry that one lacks. */
static bool is_known(const verdict *found)
{
    return found->input->fault_count == 0 && judged_count(found) > 0;
}

static void print_summary(const verdict *found)
{
    const uint64_t *counts = found->counts;
    const char *answer = counts[MISSING] ? "no" : "yes";
    cli_ptx_print_file_name(found->input, found->first->member);
    printf(": sm_%" PRIu32 ": %s: ", found->gpu, is_known(found) ? answer : "unknown");
    if (found->input->fault_count > 0)
        printf("not all could be read; ");
    printf("of %" PRIu64 " fatbin%s, %" PRIu64 " with a cubin for it, %" PRIu64
           " with PTX only, %" PRIu64 " with neither",
           judged_count(found), judged_count(found) == 1 ? "" : "s", counts[BY_CUBIN],
           counts[BY_PTX], counts[MISSING]);
    if (counts[NOT_LOADABLE] > 0)
        printf("; %" PRIu64 " more with only LTO-IR or unknown kinds, not judged",
               counts[NOT_LOADABLE]);
    putchar('\n');
}

static void print_missing(const fatbin *code)
{
    printf("    %04" PRIu64 " at offset %" PRIu64, code->number, code->offset);
    if (code->source_name[0])
        cli_print(", from %s,", code->source_name);
    printf(" has");
    for (size_t i = 0; i < code->target_count; i++) {
        const target *next = &code->targets[i];
        if (i == 0 || next->kind != next[-1].kind)
            printf("%s %s", i == 0 ? "" : ",", gp_fatbin_kind_name(next->kind));
        printf(" %s", gp_fatbin_name_arch(next->arch).text);
    }
    putchar('\n');
}

static void print_text(const verdict *found)
{
    print_summary(found);
    for (const fatbin *next = found->first; next < found->end; next++) {
        if (support_of(next, found->gpu) == MISSING)
            print_missing(next);
    }
}

static json_t *json_missing(const fatbin *code)
{
    json_t *targets = json_array();
    for (size_t i = 0; i < code->target_count; i++) {
        const target *next = &code->targets[i];
        targets =
            cli_json_append(targets, json_pack("{ssss}", "kind", gp_fatbin_kind_name(next->kind),
                                               "arch", gp_fatbin_name_arch(next->arch).text));
    }
    return json_pack("{sIsIsoso}", "container", (json_int_t)code->number, "offset",
                     (json_int_t)code->offset, "source", cli_json_text(code->source_name), "has",
                     targets);
}

static void print_json(const verdict *found)
{
    json_t *missing = json_array();
    for (const fatbin *next = found->first; next < found->end; next++) {
        if (support_of(next, found->gpu) == MISSING)
            missing = cli_json_append(missing, json_missing(next));
    }
    const uint64_t *counts = found->counts;
    json_t *answer =
        json_pack("{sssosIsIsIso}", "gpu", gp_fatbin_name_arch((gp_fatbin_arch){found->gpu}).text,
                  "runs", is_known(found) ? json_boolean(counts[MISSING] == 0) : json_null(),
                  "by_cubin", (json_int_t)counts[BY_CUBIN], "by_ptx", (json_int_t)counts[BY_PTX],
                  "not_judged", (json_int_t)counts[NOT_LOADABLE], "missing", missing);
    cli_print_json(cli_json_join(cli_ptx_json_file(found->input, found->first->member), answer));
}

static int compare_targets(const void *first, const void *second)
{
    const target *a = first;
    const target *b = second;
    return a->kind != b->kind ? a->kind - b->kind : gp_fatbin_compare_archs(a->arch, b->arch);
}

static void judge(cli_runs_on *report, verdict found)
{
    for (const fatbin *next = found.first; next < found.end; next++)
        found.counts[support_of(next, found.gpu)]++;
    if (found.counts[MISSING] > 0)
        report->no_count++;
    else if (judged_count(&found) > 0)
        report->yes_count++;
    (report->json ? print_json : print_text)(&found);
}

void cli_runs_on_print(cli_runs_on *report, const gp_extract_input *input)
{
    const fatbin *all = report->fatbins;
    for (size_t i = 0; i < report->fatbin_count; i++)
        qsort(all[i].targets, all[i].target_count, sizeof(target), compare_targets);
    for (size_t first = 0, end = 0; first < report->fatbin_count; first = end) {
        while (end < report->fatbin_count && all[end].member_number == all[first].member_number)
            end++;
        for (size_t i = 0; i < report->gpu_count; i++)
            judge(report, (verdict){input, all + first, all + end, report->gpus[i].number});
    }
    gp_arena_reset(report->arena);
    report->fatbins = NULL;
    report->fatbin_count = 0;
}
