/* Statements on vectors, matrices, arrays and structs as wholes. */
#include "fuzz/generate/gen.h"

static uint32_t shuffle(gp_gen *g, uint32_t vector, uint32_t type)
{
    uint32_t count = gp_gen_between(g, 2, 4);
    uint32_t operands[2 + 4] = {vector, gp_gen_operand(g, type)};
    for (uint32_t i = 0; i < count; i++)
        operands[2 + i] = gp_gen_below(g, 2 * gp_gen_length(g, type));
    uint32_t result = gp_type_vector(g->module, gp_type_scalar(g->module, type), count);
    return gp_emit(&g->code, SpvOpVectorShuffle, result, operands, 2 + count);
}

/* Splits integers into narrower ones or joins them, where the bits fit a type. */
static uint32_t regroup_bits(gp_gen *g, uint32_t value, uint32_t type)
{
    uint32_t scalar = gp_gen_int_scalar(g);
    uint32_t width = GP_MAX(gp_type_width(g->module, scalar), 1);
    uint32_t bits = gp_type_width(g->module, type) * gp_type_components(g->module, type);
    if (!gp_type_is_int(g->module, type) || bits % width != 0 || bits / width > 4)
        return shuffle(g, value, type);
    uint32_t result = gp_type_vector(g->module, scalar, bits / width);
    return result == type ? shuffle(g, value, type) : GP_GEN(g, SpvOpBitcast, result, value);
}

bool gp_gen_rearrange_vector(gp_gen *g)
{
    uint32_t type = gp_gen_plain_type(g);
    uint32_t scalar = gp_type_scalar(g->module, type);
    if (type == scalar)
        type = gp_type_vector(g->module, scalar, gp_gen_between(g, 2, 4));
    uint32_t vector = gp_gen_value_of(g, type);
    uint32_t choice = gp_gen_below(g, 4);
    if (choice < 2) {
        gp_gen_offer(g, choice == 0 ? shuffle(g, vector, type) : regroup_bits(g, vector, type));
        return true;
    }
    uint32_t index = gp_gen_index(g, gp_gen_length(g, type));
    if (choice == 2)
        gp_gen_offer(g, GP_GEN(g, SpvOpVectorExtractDynamic, scalar, vector, index));
    else
        gp_gen_offer(g, GP_GEN(g, SpvOpVectorInsertDynamic, type, vector,
                               gp_gen_value_of(g, scalar), index));
    return true;
}

bool gp_gen_rearrange_composite(gp_gen *g)
{
    uint32_t type = gp_gen_any_type(g);
    if (gp_gen_is_plain(g, type))
        return false;
    /* The object to insert, the composite, and a path into it. */
    uint32_t operands[2 + 4] = {0, gp_gen_value_of(g, type)};
    uint32_t count = 2;
    uint32_t part = type;
    do {
        operands[count] = gp_gen_below(g, gp_gen_length(g, part));
        part = gp_type_member(g->module, part, operands[count++]);
    } while (count < GP_COUNT(operands) && gp_gen_length(g, part) > 0 && gp_gen_chance(g, 70));

    if (gp_gen_chance(g, 30)) {
        gp_gen_offer(g, gp_emit(&g->code, SpvOpCompositeExtract, part, operands + 1, count - 1));
        return true;
    }
    operands[0] = gp_gen_value_of(g, part);
    gp_gen_offer(g, gp_emit(&g->code, SpvOpCompositeInsert, type, operands, count));
    return true;
}

static uint32_t some_column(gp_gen *g, uint32_t matrix)
{
    uint32_t column = gp_type_member(g->module, gp_type_of(g->module, matrix), 0);
    return gp_gen_convert(g, matrix, column);
}

/* `row` and `column` are the types of the matrix's. The result is a vector. */
static uint32_t multiply(gp_gen *g, uint32_t matrix, uint32_t row, uint32_t column)
{
    gp_module *module = g->module;
    uint32_t type = gp_type_of(module, matrix);
    switch (gp_gen_below(g, 4)) {
    case 0:
        return GP_GEN(g, SpvOpMatrixTimesVector, column, matrix, gp_gen_operand(g, row));
    case 1:
        return GP_GEN(g, SpvOpVectorTimesMatrix, row, gp_gen_operand(g, column), matrix);
    case 2: {
        uint32_t factor = gp_gen_operand(g, gp_type_scalar(module, type));
        return some_column(g, GP_GEN(g, SpvOpMatrixTimesScalar, type, matrix, factor));
    }
    default: {
        uint32_t right = gp_gen_operand(g, gp_type_matrix(module, row, 2));
        uint32_t result = gp_type_matrix(module, column, 2);
        return some_column(g, GP_GEN(g, SpvOpMatrixTimesMatrix, result, matrix, right));
    }
    }
}

bool gp_gen_matrix_product(gp_gen *g)
{
    gp_module *module = g->module;
    uint32_t type = gp_gen_any_type(g);
    if (gp_def(module, type)->op != SpvOpTypeMatrix)
        type = gp_gen_matrix_type(g);
    uint32_t column = gp_type_member(module, type, 0);
    uint32_t row = gp_type_vector(module, gp_type_scalar(module, type), gp_gen_length(g, type));
    uint32_t choice = gp_gen_below(g, 6);
    if (choice == 0) {
        uint32_t left = gp_gen_value_of(g, column);
        uint32_t product = GP_GEN(g, SpvOpOuterProduct, type, left, gp_gen_operand(g, row));
        gp_gen_offer_float(g, some_column(g, product));
    } else if (choice == 1) {
        uint32_t transposed = gp_type_matrix(module, row, gp_gen_length(g, column));
        gp_gen_offer(g, GP_GEN(g, SpvOpTranspose, transposed, gp_gen_value_of(g, type)));
    } else {
        gp_gen_offer_float(g, multiply(g, gp_gen_value_of(g, type), row, column));
    }
    return true;
}
