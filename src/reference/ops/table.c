/* Finding an opcode's row, and checking shapes against its signature. */
#include "reference/ops/table.h"

#include <string.h>

const gp_op *const gp_op_tables[] = {
    gp_integer_ops,    gp_selection_ops, gp_float_ops, gp_conversion_ops,
    gp_elementary_ops, gp_linear_ops,    NULL,
};

const gp_op *gp_op_find(uint32_t code)
{
    for (const gp_op *const *table = gp_op_tables; *table; table++) {
        for (const gp_op *op = *table; op->name; op++) {
            if (op->code == code)
                return op;
        }
    }
    return NULL;
}

const gp_op *gp_op_core(uint32_t opcode)
{
    return opcode < GP_GLSL_BASE ? gp_op_find(opcode) : NULL;
}

const gp_op *gp_op_glsl(uint32_t instruction)
{
    if (instruction == GLSLstd450Modf)
        instruction = GLSLstd450ModfStruct;
    if (instruction == GLSLstd450Frexp)
        instruction = GLSLstd450FrexpStruct;
    return instruction < GLSLstd450Count ? gp_op_find(GP_GLSL_BASE + instruction) : NULL;
}

static bool is_type_letter(char c)
{
    return c >= 'a' && c <= 'z';
}

static bool is_dimension(char c)
{
    return (c >= '1' && c <= '9') || (c >= 'A' && c <= 'Z');
}

static unsigned count_items(const char *list)
{
    unsigned count = 0;
    for (; *list && *list != ':'; list++)
        count += is_type_letter(*list);
    return count;
}

unsigned gp_op_operand_count(const gp_op *op)
{
    const char *operands = op->signature;
    while (*operands++ != ':')
        continue;
    return count_items(operands);
}

unsigned gp_op_result_count(const gp_op *op)
{
    return count_items(op->signature);
}

static bool is_sound(gp_shape shape)
{
    bool is_float_width = shape.width == 16 || shape.width == 32 || shape.width == 64;
    unsigned count = gp_shape_count(shape);
    if (count == 0 || count > GP_OP_MAX_COMPONENTS)
        return false;
    if (shape.kind == GP_SHAPE_FLOAT)
        return is_float_width;
    return shape.kind == GP_SHAPE_BOOL ? shape.width == 1 : is_float_width || shape.width == 8;
}

static bool has_type(gp_shape shape, char letter)
{
    if (strchr("xy", letter))
        return true;
    if ((strchr("ws", letter) && shape.width != 32) || (letter == 'd' && shape.width != 64))
        return false;
    if (letter == 'e' && shape.width == 64)
        return false;
    if (shape.kind == GP_SHAPE_BOOL)
        return letter == 'b';
    return strchr(shape.kind == GP_SHAPE_FLOAT ? "efgsd" : "ijkw", letter) != NULL;
}

/* What each character of a signature has stood for so far; 0 if nothing yet. */
typedef struct {
    uint8_t of[128];
} bindings;

static bool bind(bindings *bound, char symbol, uint8_t number)
{
    if (symbol >= '1' && symbol <= '9')
        return number == symbol - '0';
    uint8_t *slot = &bound->of[(unsigned char)symbol];
    if (!*slot)
        *slot = number;
    return *slot == number;
}

/* Checks one shape against the next item of a signature, and moves past that item. */
static bool matches(const char **signature, bindings *bound, gp_shape shape)
{
    const char *item = *signature + (**signature == ':');
    char letter = *item++;
    char dimensions[2] = {'*', '#'};
    if (is_dimension(*item)) {
        dimensions[0] = *item++;
        dimensions[1] = '1';
    }
    if (is_dimension(*item))
        dimensions[1] = *item++;
    *signature = item;
    return is_sound(shape) && has_type(shape, letter) && bind(bound, letter, shape.width) &&
           bind(bound, dimensions[0], shape.rows) && bind(bound, dimensions[1], shape.columns);
}

bool gp_operation_is_valid(const gp_operation *operation)
{
    const gp_op *op = operation->op;
    const char *signature = op->signature;
    bindings bound = {{0}};
    if (operation->rounding > GP_ROUND_DOWN || !matches(&signature, &bound, operation->result))
        return false;
    if (*signature != ':' && !matches(&signature, &bound, operation->second_result))
        return false;
    for (unsigned i = 0; *signature; i++) {
        if (!matches(&signature, &bound, operation->operands[i]))
            return false;
    }
    return !op->fits || op->fits(operation);
}
