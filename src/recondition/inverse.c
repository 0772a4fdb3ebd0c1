/*
 * Determinant has no stated precision, and a driver that fuses its products finds a remainder where
 * another finds 0. So that all take the same side of the guard, it is spelled out.
 */
#include "recondition/inverse.h"

#include "recondition/guards.h"

typedef struct {
    uint32_t size;
    uint32_t entries[GP_GUARD_MAX_COMPONENTS][GP_GUARD_MAX_COMPONENTS]; /* by column, then row */
} matrix;

/* By cofactors, of the columns from `column` on and the rows whose bits are set in `rows`. */
static uint32_t determinant(gp_guard_pass *pass, const matrix *m, uint32_t column, uint32_t rows)
{
    uint32_t sum = 0;
    uint32_t term_count = 0;
    for (uint32_t row = 0; row < m->size; row++) {
        uint32_t other_rows = rows & ~(1u << row);
        if (other_rows == rows)
            continue;
        uint32_t term = m->entries[column][row];
        if (other_rows)
            term =
                gp_emit_pinned(pass, SpvOpFMul, term, determinant(pass, m, column + 1, other_rows));
        SpvOp op = term_count % 2 == 0 ? SpvOpFAdd : SpvOpFSub;
        sum = term_count++ == 0 ? term : gp_emit_pinned(pass, op, sum, term);
    }
    return sum;
}

static uint32_t test_invertible(gp_guard_pass *pass, uint32_t value, uint32_t size)
{
    uint32_t scalar = gp_type_scalar(pass->module, gp_type_of(pass->module, value));
    matrix m = {.size = size};
    for (uint32_t column = 0; column < size; column++) {
        for (uint32_t row = 0; row < size; row++)
            m.entries[column][row] =
                GP_EMIT(&pass->cursor, SpvOpCompositeExtract, scalar, value, column, row);
    }
    return gp_test_nonzero(pass, determinant(pass, &m, 0, (1u << size) - 1));
}

static uint32_t unit_vector(gp_module *module, uint32_t type, uint32_t axis, uint32_t count)
{
    uint32_t components[GP_GUARD_MAX_COMPONENTS];
    for (uint32_t i = 0; i < count; i++)
        components[i] = gp_const_float(module, gp_type_scalar(module, type), i == axis);
    return gp_intern(module, SpvOpConstantComposite, type, components, count);
}

void gp_guard_inverse(gp_guard_pass *pass, gp_inst *inst)
{
    gp_module *module = pass->module;
    uint32_t *value = gp_arguments(inst);
    uint32_t column_type = gp_type_member(module, inst->type, 0);
    uint32_t size = gp_type_components(module, column_type);
    if (size > GP_GUARD_MAX_COMPONENTS || !gp_begin_guard(pass, inst))
        return;
    uint32_t ok = test_invertible(pass, *value, size);
    uint32_t columns[GP_GUARD_MAX_COMPONENTS];
    for (uint32_t i = 0; i < size; i++) {
        uint32_t column = GP_EMIT(&pass->cursor, SpvOpCompositeExtract, column_type, *value, i);
        columns[i] = gp_select(pass, ok, column, unit_vector(module, column_type, i, size));
    }
    *value = gp_emit(&pass->cursor, SpvOpCompositeConstruct, inst->type, columns, size);
}
