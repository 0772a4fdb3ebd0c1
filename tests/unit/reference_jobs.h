/*
 * Small jobs for the reference's tests. A shader reads the words `a` at binding 0 and writes the
 * words `o` at binding 1, which start as zeros.
 */
#ifndef TESTS_UNIT_REFERENCE_JOBS_H
#define TESTS_UNIT_REFERENCE_JOBS_H

#include "reference/reference.h"
#include "testing.h"

#define WORDS(...) ((const uint32_t[]){__VA_ARGS__})
#define INPUT(...) .input = WORDS(__VA_ARGS__), .input_count = GP_COUNT(WORDS(__VA_ARGS__))

typedef struct {
    /* GLSL, in which `id` is the LocalInvocationIndex and line 1 is the first of `main`... */
    const char *globals;
    const char *main;
    /* ...or else assembly: see the frame in reference_jobs.c. */
    const char *capabilities;
    const char *modes;
    const char *decorations;
    const char *declarations;
    const char *code;
    const char *functions;

    uint32_t lanes, groups, outputs; /* each 1 unless given */
    const uint32_t *input;
    size_t input_count;
} test_shader;

/* The job's arrays have been built by GP_PUSH. */
gp_job *reference_job(test_shader shader);

/* Adds a resource at the next binding, and returns that binding. */
gp_binding *reference_bind(gp_job *job, gp_binding_kind kind, gp_resource resource);

void reference_require(gp_job *job, const char *feature);

gp_report reference_run(const gp_job *job, gp_reference_options options);

/*
 * What came of a run, as text: a resource's words in decimal, with "~" for an interval, "?" for an
 * unspecified value and "!" for an undefined one; or else the outcome, message and details.
 */
const char *reference_summary(const gp_report *report, uint32_t resource);

/* The summary of `o` after a run with the default options. */
const char *reference_result(const gp_job *job);

/* The same after a strict run, which is what verdicts use. */
const char *reference_strict_result(const gp_job *job);

#define RESULT_OF(...) reference_result(reference_job((test_shader){__VA_ARGS__}))
#define assert_output(expected, ...) assert_string_equal(RESULT_OF(__VA_ARGS__), expected)
#define assert_finding(words, ...) assert_contains(RESULT_OF(__VA_ARGS__), words)

#endif
