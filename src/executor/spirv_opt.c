#include "executor/spirv_opt.h"

#include <string.h>

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "base/random.h"
#include "base/text.h"

enum {
    MAX_CONFIG_SIZE = 1 << 20,
    MOST_DRAWN = 16,
};

static const double question_timeout = 30;

/* How the flags start that hold for the whole run, wherever they stand. */
static const char *const option_starts[] = {
    "--target-env",
    "--preserve-",
    "--skip-",
    "--relax-block-layout",
    "--relax-struct-store",
    "--relax-logical-pointer",
    "--scalar-block-layout",
    "--workgroup-scalar-block-layout",
    "--max-id-bound",
    "--before-hlsl-legalization",
    "--validate-after-all",
    "--loop-peeling-threshold",
    "--print-all",
    "--time-report",
};

/* None of these may change what a module does, or what it needs of its pipeline. */
static const char *const drawable_passes[] = {
    "--ccp",
    "--cfg-cleanup",
    "--combine-access-chains",
    "--compact-ids",
    "--convert-local-access-chains",
    "--copy-propagate-arrays",
    "--eliminate-dead-branches",
    "--eliminate-dead-code-aggressive",
    "--eliminate-dead-const",
    "--eliminate-dead-functions",
    "--eliminate-dead-inserts",
    "--eliminate-dead-variables",
    "--eliminate-local-multi-store",
    "--eliminate-local-single-block",
    "--eliminate-local-single-store",
    "--fold-spec-const-op-composite",
    "--if-conversion",
    "--inline-entry-points-exhaustive",
    "--local-redundancy-elimination",
    "--loop-fission=4",
    "--loop-fusion=20",
    "--loop-invariant-code-motion",
    "--loop-peeling",
    "--loop-unroll",
    "--loop-unroll-partial=2",
    "--loop-unroll-partial=3",
    "--loop-unswitch",
    "--merge-blocks",
    "--merge-return",
    "--private-to-local",
    "--reduce-load-size",
    "--redundancy-elimination",
    "--remove-duplicates",
    "--scalar-replacement=0",
    "--simplify-instructions",
    "--ssa-rewrite",
    "--strength-reduction",
    "--trim-capabilities",
    "--unify-const",
    "--vector-dce",
};

bool gp_is_spirv_opt(const char *program)
{
    return gp_text_starts_with(gp_path_name(program), "spirv-opt") &&
           !strchr(gp_path_name(program), '.');
}

const char *gp_passes_spell(gp_arena *arena, const gp_passes *passes)
{
    gp_buffer text = {0};
    for (size_t i = 0; i < passes->count; i++) {
        gp_buffer_add_text(&text, i > 0 ? " " : "");
        gp_text_add_shell_word(&text, passes->items[i]);
    }
    return gp_buffer_finish(&text, arena);
}

/* What the program prints for one flag; "" if it does not know that. NULL on failure. */
static const char *ask(gp_arena *arena, const char *program, const char *flag,
                       const char *const *environment, gp_error *error)
{
    gp_process_options options = {(const char *const[]){program, flag, NULL}, environment};
    gp_process_result result;
    const char *answer = NULL;
    if (gp_process_run(&options, (gp_bytes){0}, question_timeout, &result, error)) {
        const gp_buffer *stream = result.output.size > 0 ? &result.output : &result.errors;
        const char *text = gp_process_succeeded(&result) ? gp_buffer_text(stream) : "";
        if (!(answer = gp_arena_strdup(arena, text)))
            gp_fail_memory(error);
    }
    gp_process_result_release(&result);
    return answer;
}

/* Where the help describes a flag, or NULL. */
static const char *find_in_help(const char *help, const char *flag)
{
    size_t length = strcspn(flag, "=");
    for (const char *at = strstr(help, "\n  -"); at; at = strstr(at + 1, "\n  -")) {
        if (strncmp(at + 3, flag, length) == 0 && strchr("\n =[", at[3 + length]))
            return at + 3;
    }
    return NULL;
}

/* The help lists the passes of -O and -Os, each on a line that starts with tabs. */
static bool expand_recipe(gp_arena *arena, const char *help, const char *flag, gp_passes *passes,
                          gp_error *error)
{
    size_t before = passes->count;
    const char *entry = find_in_help(help, flag);
    const char *end = entry ? strstr(entry, "\n  -") : NULL;
    for (const char *at = entry; end && (at = strstr(at, "\n\t")) && at < end;) {
        at += strspn(at, "\n\t");
        if (!gp_texts_add(arena, passes,
                          gp_arena_printf(arena, "--%.*s", (int)strcspn(at, "\r\n"), at), error))
            return false;
    }
    return passes->count > before || gp_texts_add(arena, passes, flag, error);
}

static bool is_option(const char *flag)
{
    for (size_t i = 0; i < GP_COUNT(option_starts); i++) {
        if (gp_text_starts_with(flag, option_starts[i]))
            return true;
    }
    return false;
}

static bool expand(gp_arena *arena, const char *help, const char *flag, gp_spirv_opt *spirv_opt,
                   gp_error *error)
{
    if (strcmp(flag, "-O") == 0 || strcmp(flag, "-Os") == 0)
        return expand_recipe(arena, help, flag, &spirv_opt->expanded, error);
    return gp_texts_add(arena, is_option(flag) ? &spirv_opt->options : &spirv_opt->expanded, flag,
                        error);
}

static bool expand_config(gp_arena *arena, const char *help, const char *path,
                          gp_spirv_opt *spirv_opt, gp_error *error)
{
    char *text = gp_file_read_text(arena, path, MAX_CONFIG_SIZE, error);
    if (!text)
        return false;
    char *lines = NULL;
    for (char *line = strtok_r(text, "\n", &lines); line; line = strtok_r(NULL, "\n", &lines)) {
        char *words = NULL;
        for (const char *word = strtok_r(line, " \t", &words); word && word[0] != '#';
             word = strtok_r(NULL, " \t", &words)) {
            if (!expand(arena, help, word, spirv_opt, error))
                return false;
        }
    }
    return true;
}

static bool names_file(const char *word)
{
    return strcmp(word, "-o") == 0 || strstr(word, "{in}") || strstr(word, "{out}");
}

static bool sort_arguments(gp_arena *arena, const char *help, const char *const *words,
                           gp_spirv_opt *spirv_opt, gp_error *error)
{
    static const char config[] = "-Oconfig=";
    for (; *words; words++) {
        const char *flag = *words;
        if (names_file(flag))
            continue;
        if (words[1] && words[1][0] != '-' && !names_file(words[1]))
            flag = gp_arena_printf(arena, "%s=%s", flag, *++words); /* "--loop-fission 4" */
        if (!flag)
            return gp_fail_memory(error);
        if (!is_option(flag) && !gp_texts_add(arena, &spirv_opt->given, flag, error))
            return false;
        if (gp_text_starts_with(flag, config)
                ? !expand_config(arena, help, flag + strlen(config), spirv_opt, error)
                : !expand(arena, help, flag, spirv_opt, error))
            return false;
    }
    return true;
}

bool gp_spirv_opt_learn(gp_arena *arena, const char *const *arguments,
                        const char *const *environment, gp_spirv_opt *spirv_opt, gp_error *error)
{
    *spirv_opt = (gp_spirv_opt){0};
    const char *version = ask(arena, arguments[0], "--version", environment, error);
    const char *help = version ? ask(arena, arguments[0], "--help", environment, error) : NULL;
    if (!help || !sort_arguments(arena, help, arguments + 1, spirv_opt, error))
        return false;
    for (size_t i = 0; i < GP_COUNT(drawable_passes); i++) {
        if (find_in_help(help, drawable_passes[i]) &&
            !gp_texts_add(arena, &spirv_opt->drawable, drawable_passes[i], error))
            return false;
    }
    /* "SPIRV-Tools v2023.1 unknown hash, 2023-02-15" gives what stands before the comma. */
    spirv_opt->version = gp_arena_copy(arena, version, strcspn(version, ",\r\n"));
    return spirv_opt->version || gp_fail_memory(error);
}

bool gp_spirv_opt_draw(gp_arena *arena, const gp_spirv_opt *spirv_opt, uint64_t seed,
                       gp_passes *passes, gp_error *error)
{
    const gp_passes *pool = &spirv_opt->drawable;
    if (pool->count == 0)
        return gp_fail(error, GP_ERROR_UNSUPPORTED, "spirv-opt --help lists no pass to draw");
    *passes = (gp_passes){0};
    for (size_t i = 0; i < spirv_opt->given.count; i++) {
        if (!gp_texts_add(arena, passes, spirv_opt->given.items[i], error))
            return false;
    }
    gp_random random = {~seed}; /* not the numbers that shape the seed's shader */
    for (uint64_t left = 1 + gp_random_below(&random, MOST_DRAWN); left > 0; left--) {
        if (!gp_texts_add(arena, passes, pool->items[gp_random_below(&random, pool->count)], error))
            return false;
    }
    return true;
}
