/* Files and child processes. */
#include <glob.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/process.h"
#include "testing.h"

static const char *contents_of(const char *path)
{
    const char *text = gp_file_read_text(test_arena, path, 100, &test_error);
    assert_ok(text);
    return text;
}

static size_t count_hidden_files(void)
{
    glob_t found = {0};
    glob(test_path(".[a-z]*"), 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

TEST(replacing_a_file_keeps_its_mode_and_its_links)
{
    assert_ok(gp_file_write(test_path("file"), "old", 3, &test_error));
    assert_int_equal(chmod(test_path("file"), 0640), 0);
    assert_int_equal(symlink("file", test_path("link")), 0);
    assert_ok(gp_file_write_durably(test_path("link"), "new", 3, &test_error));
    assert_string_equal(contents_of(test_path("file")), "new");
    struct stat status;
    assert_int_equal(stat(test_path("file"), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0640);
    assert_int_equal(count_hidden_files(), 0);
}

TEST(a_link_to_a_missing_file_is_followed)
{
    assert_ok(gp_directory_make(test_path("real"), 0700, &test_error));
    assert_int_equal(symlink("file", test_path("real/inner")), 0);
    assert_int_equal(symlink(test_path("real/inner"), test_path("outer")), 0);
    assert_ok(gp_file_write(test_path("outer"), "new", 3, &test_error));
    assert_string_equal(contents_of(test_path("real/file")), "new");
}

static void limit_file_size(rlim_t size)
{
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    limit.rlim_cur = size < limit.rlim_max ? size : limit.rlim_max;
    setrlimit(RLIMIT_FSIZE, &limit);
}

TEST(a_failed_write_leaves_the_old_file)
{
    const char *path = test_path("file");
    assert_ok(gp_file_write(path, "old", 3, &test_error));
    signal(SIGXFSZ, SIG_IGN);
    limit_file_size(4);
    bool written = gp_file_write(path, "too long", 8, &test_error);
    limit_file_size(RLIM_INFINITY);
    assert_fails_with(written, "too large");
    assert_string_equal(contents_of(path), "old");
    assert_int_equal(count_hidden_files(), 0);
    assert_fails_with(gp_file_write("/dev/full", "x", 1, &test_error), "No space");
}

static void die(int number)
{
    (void)number;
    raise(SIGKILL);
}

static void get_killed_writing(const char *path)
{
    pid_t child = fork();
    if (child == 0) {
        signal(SIGXFSZ, die);
        limit_file_size(6);
        _exit(gp_file_write(path, "too long", 8, NULL));
    }
    assert_true(WIFSIGNALED(gp_process_wait(child)));
}

TEST(the_next_write_clears_what_a_killed_one_left)
{
    const char *path = test_path("file");
    get_killed_writing(path);
    assert_int_equal(access(path, F_OK), -1);
    assert_int_equal(count_hidden_files(), 1);
    assert_ok(gp_file_write(path, "new", 3, &test_error));
    assert_string_equal(contents_of(path), "new");
    assert_int_equal(count_hidden_files(), 0);
}

TEST(a_read_only_draft_neither_blocks_the_next_write_nor_lends_it_its_mode)
{
    const char *path = test_path("file");
    assert_ok(gp_file_write(path, "old", 3, &test_error));
    assert_int_equal(chmod(path, 0400), 0);
    get_killed_writing(path);
    assert_int_equal(unlink(path), 0);
    assert_ok(gp_file_write(path, "new", 3, &test_error));
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    assert_true(status.st_mode & S_IWUSR);
}

TEST(reading_stops_at_the_limit)
{
    gp_bytes bytes;
    assert_fails_with(gp_file_read(test_arena, "/dev/zero", 1000, &bytes, &test_error), "limit");
    assert_int_equal(test_error.code, GP_ERROR_LIMIT);
    assert_fails_with(gp_file_read(test_arena, "/", 1000, &bytes, &test_error), "directory");
}

TEST(directories_are_made_with_their_parents)
{
    assert_ok(gp_directory_make(test_path("a/b/"), 0700, &test_error));
    assert_ok(gp_file_write(test_path("a/b/c"), "", 0, &test_error));
    assert_fails_with(gp_directory_make(test_path("a/b/c"), 0700, &test_error), "Not a directory");
}

static gp_process_result run_script(const char *script, double timeout)
{
    gp_process_options options = {
        .arguments = (const char *[]){"sh", "-c", script, NULL},
        .environment = (const char *[]){"GREETING=hello", "HOME", NULL},
    };
    gp_process_result result;
    gp_bytes input = {(const uint8_t *)"input", 5};
    assert_ok(gp_process_run(&options, input, timeout, &result, &test_error));
    return result;
}

TEST(a_child_gets_its_input_and_environment)
{
    gp_process_result result = run_script("cat; echo \"$GREETING ${HOME-unset}\" >&2; exit 3", 60);
    assert_string_equal(gp_buffer_text(&result.output), "input");
    assert_string_equal(gp_buffer_text(&result.errors), "hello unset\n");
    assert_int_equal(WEXITSTATUS(result.status), 3);
    assert_false(gp_process_succeeded(&result));
    gp_process_result_release(&result);
}

TEST(a_run_ends_with_the_child_or_the_timeout)
{
    gp_process_result result = run_script("sleep 600 & echo done", 60);
    assert_true(gp_process_succeeded(&result));
    gp_process_result_release(&result);
    result = run_script("exec >&- 2>&-; sleep 600", 0.05);
    assert_true(result.timed_out);
    gp_process_result_release(&result);
}

TEST(a_missing_program_is_an_error)
{
    gp_process_options options = {.arguments = (const char *[]){"no-such-program", NULL}};
    assert_fails_with(gp_process_start(&options, &test_error) > 0, "no-such-program: No such");
    assert_false(gp_program_exists("no-such-program"));
    assert_true(gp_program_exists("sh"));
}

TEST(a_directory_on_the_path_is_no_program)
{
    const char *saved = gp_arena_strdup(test_arena, getenv("PATH"));
    assert_ok(gp_directory_make(test_path("bin/glslc"), 0700, &test_error));
    setenv("PATH", test_path("bin"), 1);
    bool exists = gp_program_exists("glslc");
    setenv("PATH", saved, 1);
    assert_false(exists);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(replacing_a_file_keeps_its_mode_and_its_links),
        ARENA_TEST(a_link_to_a_missing_file_is_followed),
        ARENA_TEST(a_failed_write_leaves_the_old_file),
        ARENA_TEST(the_next_write_clears_what_a_killed_one_left),
        ARENA_TEST(a_read_only_draft_neither_blocks_the_next_write_nor_lends_it_its_mode),
        ARENA_TEST(reading_stops_at_the_limit),
        ARENA_TEST(directories_are_made_with_their_parents),
        ARENA_TEST(a_child_gets_its_input_and_environment),
        ARENA_TEST(a_run_ends_with_the_child_or_the_timeout),
        ARENA_TEST(a_directory_on_the_path_is_no_program),
        ARENA_TEST(a_missing_program_is_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
