#include "testing.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

gp_arena *test_arena;
gp_error test_error;

static char *scratch_directory;

int test_set_up(__attribute__((unused)) void **state)
{
    test_arena = gp_arena_create();
    test_error = (gp_error){0};
    scratch_directory = NULL;
    return test_arena ? 0 : -1;
}

static int remove_entry(const char *path, __attribute__((unused)) const struct stat *status,
                        __attribute__((unused)) int kind, __attribute__((unused)) struct FTW *walk)
{
    return remove(path);
}

int test_tear_down(__attribute__((unused)) void **state)
{
    int status =
        scratch_directory ? nftw(scratch_directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS) : 0;
    gp_arena_destroy(test_arena);
    return status;
}

void test_fail_with_error(const char *call, const char *file, int line)
{
    print_error("%s failed: %s\n", call, test_error.message);
    _fail(file, line);
    abort();
}

void test_assert_contains(const char *text, const char *words, const char *file, int line)
{
    if (text && strstr(text, words))
        return;
    print_error("\"%s\" lacks \"%s\"\n", text ? text : "(null)", words);
    _fail(file, line);
}

const char *test_path(const char *name)
{
    if (!scratch_directory) {
        const char *parent = getenv("TMPDIR");
        scratch_directory =
            gp_arena_printf(test_arena, "%s/gpuprobe-test-XXXXXX", parent ? parent : "/tmp");
        assert_non_null(mkdtemp(scratch_directory));
    }
    return gp_arena_printf(test_arena, "%s/%s", scratch_directory, name);
}
