/* cmocka, and what most unit tests share. They run in the repository's root. */
#ifndef TESTS_UNIT_TESTING_H
#define TESTS_UNIT_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/arena.h"
#include "base/error.h"

/* Fresh for each test that is listed with ARENA_TEST. */
extern gp_arena *test_arena;
extern gp_error test_error;

int test_set_up(void **state);
int test_tear_down(void **state);

#define ARENA_TEST(function) cmocka_unit_test_setup_teardown(function, test_set_up, test_tear_down)

/* Defines a test function. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Ends the test with test_error's message. */
_Noreturn void test_fail_with_error(const char *call, const char *file, int line);

/* For a call that was given &test_error and returns false or NULL on failure. */
#define assert_ok(call) ((call) ? (void)0 : test_fail_with_error(#call, __FILE__, __LINE__))

#define assert_fails_with(call, words)                                                             \
    do {                                                                                           \
        assert_false(call);                                                                        \
        assert_contains(test_error.message, words);                                                \
    } while (0)

#define assert_contains(text, words) test_assert_contains(text, words, __FILE__, __LINE__)
void test_assert_contains(const char *text, const char *words, const char *file, int line);

/* A path in a directory that is removed after the test. */
const char *test_path(const char *name);

#endif
