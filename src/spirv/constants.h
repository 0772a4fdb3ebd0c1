/*
 * The values of constants, as far as sizes and guards need them: scalars and vectors, as bits
 * zero-extended to 64; booleans are 0 or 1.
 */
#ifndef GP_SPIRV_CONSTANTS_H
#define GP_SPIRV_CONSTANTS_H

#include "spirv/module.h"

/* The value that a scalar constant spells out; for a specialization constant, its default. */
uint64_t gp_literal_bits(const gp_module *module, const gp_inst *inst);

/* The id at `index` in a composite constant; 0 for any other instruction. */
uint32_t gp_constituent(const gp_inst *composite, uint32_t index);

/* One component (0 for a scalar) of a constant that no specialization can change. */
bool gp_constant_bits(const gp_module *module, uint32_t id, uint32_t component, uint64_t *bits);

/* As integer.h says. False where the result is undefined, and for any other operation. */
bool gp_fold_integers(SpvOp op, uint64_t a, uint64_t b, unsigned width, uint64_t *result);

/* A value for every constant that is decorated with this SpecId. */
typedef struct {
    uint32_t id;
    uint64_t bits;
} gp_specialization;

/* Every constant of a module under one specialization. The module's arena owns it. */
typedef struct gp_constants gp_constants;

/* NULL if memory ran out. Of two entries with one id the later counts. */
gp_constants *gp_constants_evaluate(gp_module *module, const gp_specialization *values,
                                    size_t count);

/*
 * False for what is no scalar or vector constant, and for a value that is undefined or depends on
 * float arithmetic.
 */
bool gp_constants_get(const gp_constants *constants, uint32_t id, uint32_t component,
                      uint64_t *bits);

#endif
