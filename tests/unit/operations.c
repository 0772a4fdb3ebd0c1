#include "operations.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "base/bits.h"
#include "testing.h"

const gp_op *test_op_at(size_t index)
{
    for (const gp_op *const *table = gp_op_tables; *table; table++) {
        for (const gp_op *op = *table; op->name; op++) {
            if (index-- == 0)
                return op;
        }
    }
    return NULL;
}

const gp_op *test_op_named(const char *name)
{
    const gp_op *op;
    for (size_t i = 0; (op = test_op_at(i)); i++) {
        if (strcmp(op->name, name) == 0)
            return op;
    }
    fail_msg("no opcode is called %s", name);
    return NULL;
}

static gp_shape scalar_for(char letter, unsigned width)
{
    if (letter == 'b')
        return GP_BOOL_SHAPE;
    if (strchr("wsd", letter))
        width = letter == 'd' ? 64 : 32;
    bool is_float = strchr("efglmsd", letter) || (letter == 'x' && width > 8);
    return gp_shape_of_type(is_float ? gp_scalar_float(width / 8)
                                     : gp_scalar_integer(width / 8, false));
}

/* Matrices get unequal sides where they may have them. */
static uint8_t dimension_for(char symbol, unsigned size)
{
    if (isdigit(symbol))
        return (uint8_t)(symbol - '0');
    return (uint8_t)(symbol == 'C' ? 2 + (size + 2) % 3 : size);
}

static const char *read_shape(const char *item, char main_letter, const unsigned widths[2],
                              unsigned size, gp_shape *shape)
{
    char letter = *item++;
    *shape = scalar_for(letter, widths[letter != main_letter]);
    shape->rows = (uint8_t)size;
    shape->columns = 1;
    if (isupper(*item) || isdigit(*item))
        shape->rows = dimension_for(*item++, size);
    if (isupper(*item) || isdigit(*item))
        shape->columns = dimension_for(*item++, size);
    return item;
}

bool test_operation(const gp_op *op, unsigned width, unsigned other_width, unsigned size,
                    gp_operation *operation)
{
    const unsigned widths[2] = {width, other_width};
    char main_letter = strchr(op->signature, ':')[1];
    *operation = (gp_operation){.op = op};
    const char *item = read_shape(op->signature, main_letter, widths, size, &operation->result);
    if (*item != ':')
        item = read_shape(item, main_letter, widths, size, &operation->second_result);
    item++;
    for (unsigned i = 0; *item; i++)
        item = read_shape(item, main_letter, widths, size, &operation->operands[i]);

    if (op->code == SpvOpMatrixTimesScalar)
        operation->result.columns = operation->operands[0].columns = 2;
    if (op->code == SpvOpBitcast) {
        operation->operands[0].rows = (uint8_t)GP_MAX(other_width / width, 1);
        operation->result.rows = (uint8_t)GP_MAX(width / other_width, 1);
    }
    /* No driver at hand has these. */
    bool is_mixed_dot = gp_op_sums_products(op) && gp_op_operand_count(op) > 2;
    return !is_mixed_dot && gp_operation_is_valid(operation);
}

static uint64_t integer_operand(gp_random *random, unsigned width)
{
    uint64_t any = gp_random_next(random);
    uint64_t power = UINT64_C(1) << gp_random_below(random, width);
    uint64_t sign = UINT64_C(1) << (width - 1);
    const uint64_t edges[] = {0, 1, UINT64_MAX, sign, sign - 1, sign + 1, width, width - 1};
    switch (gp_random_below(random, 8)) {
    case 0:
    case 1:
        return edges[any % GP_COUNT(edges)];
    case 2:
    case 3:
        return any % (width / 2 + 2);
    case 4:
        return power - 1 + any % 3;
    case 5:
        return 0 - any % 160;
    case 6:
        return any & (power - 1);
    default:
        return any;
    }
}

static double float_magnitude(gp_random *random, const gp_real_format *format)
{
    const double edges[] = {
        0,
        0,
        0.5,
        1,
        1,
        2,
        1 + format->epsilon,
        1 - format->epsilon / 2,
        0.5 - format->epsilon / 4,
        M_PI,
        M_PI / 2,
        65504,
        0x1p31,
        0x1p32,
        0x1p63,
        1 / format->epsilon,
        1 / format->min_normal,
        format->min_normal,
        format->min_normal / 2,
        format->min_normal * format->epsilon,
        format->max,
        INFINITY,
        NAN,
    };
    double unit = gp_random_unit(random);
    switch (gp_random_below(random, 8)) {
    case 0:
    case 1:
        return edges[gp_random_below(random, GP_COUNT(edges))];
    case 2:
        return floor(unit * 40) / 4;
    case 3:
    case 4:
        return unit;
    case 5:
        return unit * 4;
    case 6:
        return ldexp(1 + unit, (int)gp_random_below(random, 30) - 15);
    default:
        return ldexp(1 + unit, (int)((gp_random_unit(random) * 2.1 - 1.1) * ilogb(format->max)));
    }
}

uint64_t test_operand(gp_random *random, gp_shape shape)
{
    if (gp_shape_is_bool(shape))
        return gp_random_below(random, 2);
    if (!gp_scalar_is_float(shape.type))
        return integer_operand(random, shape.width) & gp_bits_mask(shape.width);
    const gp_real_format *format = gp_real_format_of(shape.width);
    double x = gp_round_double(format, float_magnitude(random, format), GP_ROUND_NEAREST_EVEN);
    return gp_float_encode(gp_random_below(random, 3) ? x : -x, shape.width);
}
