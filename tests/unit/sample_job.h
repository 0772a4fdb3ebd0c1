/* Jobs made by hand, in test_arena, for tests that must not depend on a loader. */
#ifndef TESTS_UNIT_SAMPLE_JOB_H
#define TESTS_UNIT_SAMPLE_JOB_H

#include "job/report.h"

enum {
    SAMPLE_WORDS = 8,
    SAMPLE_FACTOR = 3,
};

/* In place, multiplies the words 1, 2, 3... of one buffer by constant 0, which is SAMPLE_FACTOR. */
gp_job sample_job(void);

/* Asserts that each word has been multiplied by `factor`. */
void assert_multiplied(const gp_report *report, uint32_t factor);

#endif
