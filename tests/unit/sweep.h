/*
 * A job that applies many operations to many operands. Each invocation has a row of input words and
 * a row of output words; a component takes one word, or two if it is 64 bits wide.
 */
#ifndef TESTS_UNIT_SWEEP_H
#define TESTS_UNIT_SWEEP_H

#include "job/job.h"
#include "operations.h"

enum {
    SWEEP_INVOCATIONS = 512
};

/* Where one operation finds its operands and leaves its results, in words from a row's start. */
typedef struct {
    gp_operation operation;
    uint32_t operands[GP_OP_MAX_OPERANDS][GP_OP_MAX_COMPONENTS];
    uint32_t results[2 * GP_OP_MAX_COMPONENTS];
} sweep_case;

typedef struct {
    gp_job job; /* Resource 0 is the input and resource 1 the output. */
    sweep_case *cases;
    uint32_t input_words, output_words; /* In a row. */
    uint8_t float_modes[3];             /* As the module declares them. */
} sweep;

/* In test_arena. `float_modes` are GP_FLOAT_*, for each width that the operations have. */
sweep sweep_build(const gp_operation *operations, size_t count, uint8_t float_modes, uint64_t seed);

/* The shape of the result that has this component, counting on into the second result. */
gp_shape sweep_result_shape(const gp_operation *operation, unsigned component);

uint64_t sweep_read(gp_bytes rows, uint32_t row_words, unsigned invocation, uint32_t word,
                    gp_shape shape);

#endif
