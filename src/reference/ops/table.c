/* Finding an opcode's row, and checking shapes against its signature. */
#include "reference/ops/table.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

const gp_op *const gp_op_tables[] = {
    gp_integer_ops,    gp_selection_ops, gp_float_ops, gp_conversion_ops,
    gp_elementary_ops, gp_linear_ops,    NULL,
};

/* The rows by their codes, with linear probing. There are far fewer than this. */
enum {
    INDEX_SIZE = 1021
};
static const gp_op *index_by_code[INDEX_SIZE];

static const gp_op **slot_for(uint32_t code)
{
    uint32_t slot = code % INDEX_SIZE;
    while (index_by_code[slot] && index_by_code[slot]->code != code)
        slot = (slot + 1) % INDEX_SIZE;
    return &index_by_code[slot];
}

static void build_index(void)
{
    for (const gp_op *const *table = gp_op_tables; *table; table++)
        for (const gp_op *op = *table; op->name; op++)
            *slot_for(op->code) = op;
}

const gp_op *gp_op_find(uint32_t code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, build_index);
    return *slot_for(code);
}

const gp_op *gp_op_core(uint32_t opcode)
{
    /* It is always fused, which is one of the ways to compute the other. */
    if (opcode == SpvOpFmaKHR)
        return gp_op_glsl(GLSLstd450Fma);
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
    return shape.width > 0 && gp_shape_count(shape) > 0 &&
           gp_shape_count(shape) <= GP_OP_MAX_COMPONENTS;
}

static bool has_type(gp_shape shape, char letter)
{
    if (letter == 'x' || letter == 'y')
        return true;
    if (gp_scalar_is_encoded(shape.type))
        return letter == 'l' || letter == 'm';
    if (gp_shape_is_bool(shape))
        return letter == 'b';
    if (!gp_scalar_is_float(shape.type))
        return (letter >= 'i' && letter <= 'k') || (letter == 'w' && shape.width == 32);
    return strchr(shape.width == 64 ? "fglmd" : shape.width == 32 ? "efglms" : "efglm", letter);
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

/* ---- Evaluating ---- */

gp_value gp_call_unknown(const gp_call *call, uint64_t bits, gp_reason reason)
{
    return (gp_value){bits, gp_tag_make(GP_VALUE_UNKNOWN, reason, call->operation->origin)};
}

gp_value gp_call_undefined(const gp_call *call, gp_reason reason)
{
    return (gp_value){0, gp_tag_make(GP_VALUE_UNDEFINED, reason, call->operation->origin)};
}

gp_tag gp_blame_if(const gp_float_rules *rules, bool possible, bool certain, gp_reason reason)
{
    if (!possible || (rules->is_concrete && !certain))
        return 0;
    return certain ? gp_tag_make(GP_VALUE_UNDEFINED, reason, rules->origin)
                   : gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_FLOAT_LATITUDE, rules->origin);
}

/* The functions whose bounds come from a formula that would lose precision, or overflow. */
static bool evaluate_by_library(const gp_float_rules *rules, uint32_t code, const gp_real *in,
                                double *result)
{
    static double (*const functions[GLSLstd450Count])(double) = {
        [GLSLstd450FAbs] = fabs,   [GLSLstd450Exp] = exp,     [GLSLstd450Exp2] = exp2,
        [GLSLstd450Log] = log,     [GLSLstd450Log2] = log2,   [GLSLstd450Sin] = sin,
        [GLSLstd450Cos] = cos,     [GLSLstd450Tan] = tan,     [GLSLstd450Asin] = asin,
        [GLSLstd450Acos] = acos,   [GLSLstd450Atan] = atan,   [GLSLstd450Sinh] = sinh,
        [GLSLstd450Cosh] = cosh,   [GLSLstd450Tanh] = tanh,   [GLSLstd450Asinh] = asinh,
        [GLSLstd450Acosh] = acosh, [GLSLstd450Atanh] = atanh,
    };
    uint32_t glsl = code < GP_GLSL_BASE ? GLSLstd450Bad : code - GP_GLSL_BASE;
    double x = in[0].nominal;
    if (functions[glsl])
        *result = functions[glsl](x);
    else if (glsl == GLSLstd450Pow || glsl == GLSLstd450Atan2)
        *result = (glsl == GLSLstd450Pow ? pow : atan2)(x, in[1].nominal);
    else if (glsl == GLSLstd450Fma && rules->width == 64)
        *result = fma(x, in[1].nominal, in[2].nominal);
    else if (glsl == GLSLstd450Fma)
        *result = fmaf((float)x, (float)in[1].nominal, (float)in[2].nominal);
    else
        return false;
    return true;
}

static void evaluate_real(const gp_call *call, const gp_value *in, gp_value *out)
{
    const gp_op *op = call->operation->op;
    gp_real operands[GP_OP_MAX_OPERANDS];
    for (unsigned i = 0; i < GP_OP_MAX_OPERANDS; i++)
        operands[i].nominal = 0;
    gp_tag blame = 0;
    for (unsigned i = 0; i < call->operand_count; i++) {
        operands[i] = gp_real_load(&call->rules, in[i]);
        blame = gp_tag_worse(blame, operands[i].blame);
    }
    if (!blame && op->domain)
        blame = op->domain(&call->rules, operands);
    gp_real result;
    double concrete;
    if (blame)
        result = gp_real_blamed(blame);
    else if (call->rules.is_concrete &&
             evaluate_by_library(&call->rules, op->code, operands, &concrete))
        result = gp_real_concrete(&call->rules, (gp_unrounded){concrete, 0});
    else
        result = op->real(&call->rules, operands);
    *out = gp_real_store(&call->rules, &result);
}

static void evaluate_components(const gp_call *call, gp_component_function *evaluate)
{
    const gp_operation *operation = call->operation;
    unsigned count = gp_shape_count(operation->result);
    bool has_second = operation->second_result.rows > 0 && gp_op_result_count(operation->op) == 2;
    for (unsigned component = 0; component < count; component++) {
        gp_value in[GP_OP_MAX_OPERANDS] = {{0}};
        gp_value out[2] = {{0}};
        for (unsigned i = 0; i < call->operand_count; i++)
            in[i] = call->operands[i][gp_shape_count(operation->operands[i]) > 1 ? component : 0];
        evaluate(call, in, out);
        call->result[component] = out[0];
        if (has_second)
            call->result[count + component] = out[1];
    }
}

void gp_evaluate(gp_arith *arith, const gp_operation *operation, const gp_value *const operands[],
                 gp_value *result)
{
    const gp_op *op = operation->op;
    gp_call call = {arith, operation, operands, gp_op_operand_count(op), result, {0}};
    gp_shape first = operation->operands[0];
    gp_shape ruling = gp_scalar_is_float(first.type) ? first : operation->result;
    if (gp_scalar_is_float(ruling.type))
        call.rules = gp_float_rules_for(arith, operation, op->respects, ruling);

    if (op->whole)
        op->whole(&call);
    else if (op->component)
        evaluate_components(&call, op->component);
    else
        evaluate_components(&call, op->real ? evaluate_real : gp_evaluate_integers);
}
