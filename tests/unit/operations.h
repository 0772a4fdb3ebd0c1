/* Operations of the reference and operands for them, for the tests that sweep them all. */
#ifndef TESTS_UNIT_OPERATIONS_H
#define TESTS_UNIT_OPERATIONS_H

#include "base/random.h"
#include "reference/ops/table.h"

/* The opcode at `index` among all that the reference evaluates; NULL past the last. */
const gp_op *test_op_at(size_t index);

/* By its name in the tables. Fails the test if there is none. */
const gp_op *test_op_named(const char *name);

/*
 * Fills in shapes from the opcode's signature: `width` for the first operand's type, `other_width`
 * for any other, and `size` rows where it takes vectors. False if no such operation exists.
 */
bool test_operation(const gp_op *op, unsigned width, unsigned other_width, unsigned size,
                    gp_operation *operation);

/* A scalar of the shape's type: an edge value, a small one, or any bits. */
uint64_t test_operand(gp_random *random, gp_shape shape);

#endif
