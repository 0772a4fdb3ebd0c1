#include "sweep.h"

#include <string.h>

#include "spirv/builder.h"
#include "testing.h"

enum {
    WORKGROUP_SIZE = 64,
    INPUT = 0,
    OUTPUT = 1
};

/* Operations share their operands, since drivers are slow to compile loads. */
typedef struct {
    gp_shape shape;
    unsigned operand, component;
    uint32_t word, id;
} input;

typedef struct {
    gp_module *module;
    gp_builder code;
    sweep *sweep;
    uint32_t main, u32, buffers[2], rows[2], row_words[2];
    input *inputs;
    size_t input_count;
    bool has_float[3];
} writer;

static uint32_t words_in(gp_shape shape)
{
    return shape.width == 64 ? 2 : 1;
}

gp_shape sweep_result_shape(const gp_operation *operation, unsigned component)
{
    return component < gp_shape_count(operation->result) ? operation->result
                                                         : operation->second_result;
}

uint64_t sweep_read(gp_bytes rows, uint32_t row_words, unsigned invocation, uint32_t word,
                    gp_shape shape)
{
    uint64_t bits = 0;
    memcpy(&bits, rows.data + 4 * ((size_t)invocation * row_words + word), 4 * words_in(shape));
    return bits;
}

static uint32_t scalar_type(writer *w, gp_shape shape)
{
    if (gp_shape_is_bool(shape))
        return gp_type_bool(w->module);
    bool is_float = gp_scalar_is_float(shape.type);
    if (shape.width == 8)
        gp_require_capability(w->module, SpvCapabilityInt8);
    if (shape.width == 16)
        gp_require_capability(w->module, is_float ? SpvCapabilityFloat16 : SpvCapabilityInt16);
    if (shape.width == 64)
        gp_require_capability(w->module, is_float ? SpvCapabilityFloat64 : SpvCapabilityInt64);
    w->has_float[shape.width / 32] |= is_float;
    return is_float ? gp_type_float(w->module, shape.width)
                    : gp_type_int(w->module, shape.width, false);
}

static uint32_t column_type(writer *w, gp_shape shape)
{
    return gp_type_vector(w->module, scalar_type(w, shape), shape.rows);
}

static uint32_t type_of(writer *w, gp_shape shape)
{
    uint32_t column = column_type(w, shape);
    return shape.columns > 1 ? gp_type_matrix(w->module, column, shape.columns) : column;
}

static uint32_t word_pointer(writer *w, unsigned buffer, uint32_t word)
{
    uint32_t type = gp_type_pointer(w->module, SpvStorageClassStorageBuffer, w->u32);
    uint32_t index =
        GP_EMIT(&w->code, SpvOpIAdd, w->u32, w->rows[buffer], gp_const_u32(w->module, word));
    return GP_EMIT(&w->code, SpvOpAccessChain, type, w->buffers[buffer], gp_const_u32(w->module, 0),
                   index);
}

static uint32_t load_scalar(writer *w, gp_shape shape, uint32_t word)
{
    uint32_t type = scalar_type(w, shape);
    uint32_t bits = GP_EMIT(&w->code, SpvOpLoad, w->u32, word_pointer(w, INPUT, word));
    if (gp_shape_is_bool(shape))
        return GP_EMIT(&w->code, SpvOpINotEqual, type, bits, gp_const_u32(w->module, 0));
    if (shape.width == 64) {
        uint32_t high = GP_EMIT(&w->code, SpvOpLoad, w->u32, word_pointer(w, INPUT, word + 1));
        bits = GP_EMIT(&w->code, SpvOpCompositeConstruct, gp_type_vector(w->module, w->u32, 2),
                       bits, high);
    } else if (shape.width < 32) {
        bits = GP_EMIT(&w->code, SpvOpUConvert,
                       scalar_type(w, gp_shape_of_type(gp_scalar_integer(shape.width / 8U, false))),
                       bits);
    }
    return GP_EMIT(&w->code, SpvOpBitcast, type, bits);
}

static void store_word(writer *w, uint32_t bits)
{
    GP_EMIT(&w->code, SpvOpStore, 0, word_pointer(w, OUTPUT, w->sweep->output_words++), bits);
}

static void store_scalar(writer *w, gp_shape shape, uint32_t id)
{
    if (gp_shape_is_bool(shape)) {
        uint32_t one = gp_const_u32(w->module, 1);
        store_word(w, GP_EMIT(&w->code, SpvOpSelect, w->u32, id, one, gp_const_u32(w->module, 0)));
    } else if (shape.width == 64) {
        uint32_t pair = GP_EMIT(&w->code, SpvOpBitcast, gp_type_vector(w->module, w->u32, 2), id);
        for (uint32_t i = 0; i < 2; i++)
            store_word(w, GP_EMIT(&w->code, SpvOpCompositeExtract, w->u32, pair, i));
    } else {
        uint32_t bits = GP_EMIT(
            &w->code, SpvOpBitcast,
            scalar_type(w, gp_shape_of_type(gp_scalar_integer(shape.width / 8U, false))), id);
        store_word(w, shape.width < 32 ? GP_EMIT(&w->code, SpvOpUConvert, w->u32, bits) : bits);
    }
}

static const input *input_for(writer *w, gp_shape shape, unsigned operand, unsigned component)
{
    for (size_t i = 0; i < w->input_count; i++) {
        const input *in = &w->inputs[i];
        if (in->shape.type == shape.type && in->operand == operand && in->component == component)
            return in;
    }
    input *in = GP_PUSH(test_arena, w->inputs, w->input_count);
    *in = (input){shape, operand, component, w->sweep->input_words};
    in->id = load_scalar(w, shape, in->word);
    w->sweep->input_words += words_in(shape);
    return in;
}

static uint32_t construct(writer *w, uint32_t type, const uint32_t *parts, uint32_t count)
{
    return count > 1 ? gp_emit(&w->code, SpvOpCompositeConstruct, type, parts, count) : parts[0];
}

static uint32_t load_operand(writer *w, sweep_case *c, unsigned operand)
{
    gp_shape shape = c->operation.operands[operand];
    uint32_t components[GP_OP_MAX_COMPONENTS] = {0};
    uint32_t columns[4] = {0};
    for (unsigned i = 0; i < gp_shape_count(shape); i++) {
        const input *in = input_for(w, shape, operand, i);
        c->operands[operand][i] = in->word;
        components[i] = in->id;
    }
    for (unsigned i = 0; i < shape.columns; i++)
        columns[i] = construct(w, column_type(w, shape), &components[i * shape.rows], shape.rows);
    return construct(w, type_of(w, shape), columns, shape.columns);
}

static void store_results(writer *w, sweep_case *c, uint32_t id)
{
    unsigned result_count = gp_op_result_count(c->operation.op);
    unsigned count = gp_shape_count(c->operation.result);
    for (unsigned i = 0; i < count * result_count; i++) {
        gp_shape shape = sweep_result_shape(&c->operation, i);
        uint32_t path[4] = {id};
        uint32_t length = 1;
        if (result_count > 1)
            path[length++] = i / count;
        if (shape.columns > 1)
            path[length++] = i % count / shape.rows;
        if (shape.rows > 1)
            path[length++] = i % shape.rows;
        c->results[i] = w->sweep->output_words;
        store_scalar(w, shape,
                     length > 1 ? gp_emit(&w->code, SpvOpCompositeExtract, scalar_type(w, shape),
                                          path, length)
                                : id);
    }
}

static void write_case(writer *w, sweep_case *c)
{
    const gp_operation *operation = &c->operation;
    uint32_t code = operation->op->code;
    uint32_t operands[GP_OP_MAX_OPERANDS];
    uint32_t count = gp_op_operand_count(operation->op);
    for (unsigned i = 0; i < count; i++)
        operands[i] = load_operand(w, c, i);
    uint32_t type = type_of(w, operation->result);
    if (gp_op_result_count(operation->op) > 1) {
        uint32_t second = type_of(w, operation->second_result);
        type = GP_DECLARE(w->module, SpvOpTypeStruct, 0, type, second);
    }
    if (code >= SpvOpSDot && code <= SpvOpSUDotAccSat) {
        gp_require_extension(w->module, "SPV_KHR_integer_dot_product");
        gp_require_capability(w->module, SpvCapabilityDotProduct);
        gp_require_capability(w->module, SpvCapabilityDotProductInputAll);
    }
    uint32_t id = code < GP_GLSL_BASE
                      ? gp_emit(&w->code, (SpvOp)code, type, operands, count)
                      : gp_emit_glsl(&w->code, code - GP_GLSL_BASE, type, operands, count);
    if (operation->decorations & GP_OP_RELAXED)
        GP_DECORATE(w->module, id, SpvDecorationRelaxedPrecision);
    if (operation->decorations & GP_OP_NO_CONTRACTION)
        GP_DECORATE(w->module, id, SpvDecorationNoContraction);
    store_results(w, c, id);
}

static void declare_buffers(writer *w)
{
    uint32_t words = GP_DECLARE(w->module, SpvOpTypeRuntimeArray, 0, w->u32);
    uint32_t block = GP_DECLARE(w->module, SpvOpTypeStruct, 0, words);
    GP_DECORATE(w->module, words, SpvDecorationArrayStride, 4);
    GP_DECORATE(w->module, block, SpvDecorationBlock);
    GP_DECORATE_MEMBER(w->module, block, 0, SpvDecorationOffset, 0);
    for (uint32_t i = 0; i < 2; i++) {
        w->buffers[i] = gp_global_variable(w->module, SpvStorageClassStorageBuffer, block, 0);
        GP_DECORATE(w->module, w->buffers[i], SpvDecorationDescriptorSet, 0);
        GP_DECORATE(w->module, w->buffers[i], SpvDecorationBinding, i);
        /* The length of a row is not known yet. */
        w->row_words[i] = GP_DECLARE(w->module, SpvOpSpecConstant, w->u32, 1);
        GP_DECORATE(w->module, w->row_words[i], SpvDecorationSpecId, i);
    }
}

static void begin_main(writer *w)
{
    gp_module *module = w->module;
    gp_require_capability(module, SpvCapabilityShader);
    GP_DECLARE(module, SpvOpMemoryModel, 0, SpvAddressingModelLogical, SpvMemoryModelGLSL450);
    w->u32 = gp_type_int(module, 32, false);
    declare_buffers(w);
    uint32_t u32x3 = gp_type_vector(module, w->u32, 3);
    uint32_t global_id = gp_global_variable(module, SpvStorageClassInput, u32x3, 0);
    GP_DECORATE(module, global_id, SpvDecorationBuiltIn, SpvBuiltInGlobalInvocationId);

    uint32_t nothing = gp_type_void(module);
    uint32_t signature = GP_INTERN(module, SpvOpTypeFunction, 0, nothing);
    w->code = gp_builder_at_end(module);
    w->main = GP_EMIT(&w->code, SpvOpFunction, nothing, SpvFunctionControlMaskNone, signature);
    gp_emit_label(&w->code, gp_new_id(module));
    gp_add_to_interface(module, gp_add_entry_point(module, w->main, "main"), global_id);
    GP_DECLARE(module, SpvOpExecutionMode, 0, w->main, SpvExecutionModeLocalSize, WORKGROUP_SIZE, 1,
               1);

    uint32_t position = GP_EMIT(&w->code, SpvOpLoad, u32x3, global_id);
    uint32_t invocation = GP_EMIT(&w->code, SpvOpCompositeExtract, w->u32, position, 0);
    for (unsigned i = 0; i < 2; i++)
        w->rows[i] = GP_EMIT(&w->code, SpvOpIMul, w->u32, invocation, w->row_words[i]);
}

/* The modes, their capabilities and the GP_FLOAT_* bits are all in the same order. */
static void declare_float_modes(writer *w, uint8_t float_modes)
{
    for (uint32_t mode = 0; float_modes >> mode; mode++) {
        if (!(float_modes >> mode & 1))
            continue;
        gp_require_extension(w->module, "SPV_KHR_float_controls");
        gp_require_capability(w->module, SpvCapabilityDenormPreserve + mode);
        for (uint32_t i = 0; i < 3; i++) {
            if (w->has_float[i])
                GP_DECLARE(w->module, SpvOpExecutionMode, 0, w->main,
                           SpvExecutionModeDenormPreserve + mode, 16U << i);
        }
    }
}

static gp_resource *make_resources(const writer *w, uint64_t seed)
{
    gp_random random = {seed};
    size_t input_size = (size_t)4 * SWEEP_INVOCATIONS * w->sweep->input_words;
    size_t output_size = (size_t)4 * SWEEP_INVOCATIONS * w->sweep->output_words;
    uint8_t *rows = GP_NEW_ARRAY(test_arena, uint8_t, input_size);
    for (size_t row = 0; row < SWEEP_INVOCATIONS; row++) {
        for (const input *in = w->inputs; in < w->inputs + w->input_count; in++) {
            uint64_t bits = test_operand(&random, in->shape);
            memcpy(rows + 4 * (row * w->sweep->input_words + in->word), &bits,
                   4 * words_in(in->shape));
        }
    }
    gp_resource *resources = GP_NEW_ARRAY(test_arena, gp_resource, 2);
    resources[INPUT] = (gp_resource){.name = "input", .contents = {rows, input_size}};
    resources[OUTPUT] =
        (gp_resource){.name = "output",
                      .contents = {GP_NEW_ARRAY(test_arena, uint8_t, output_size), output_size}};
    return resources;
}

static gp_job make_job(const writer *w, uint64_t seed)
{
    static gp_binding bindings[] = {
        {GP_BINDING_STORAGE_BUFFER, .binding = INPUT, .resource = INPUT},
        {GP_BINDING_STORAGE_BUFFER, .binding = OUTPUT, .resource = OUTPUT},
    };
    gp_step *step = GP_NEW(test_arena, gp_step);
    *step = (gp_step){GP_STEP_DISPATCH, .groups = {SWEEP_INVOCATIONS / WORKGROUP_SIZE, 1, 1}};
    gp_constant *constants = GP_NEW_ARRAY(test_arena, gp_constant, 2);
    constants[INPUT] = (gp_constant){INPUT, 4, w->sweep->input_words};
    constants[OUTPUT] = (gp_constant){OUTPUT, 4, w->sweep->output_words};
    step->pipeline = (gp_pipeline){.entry = "main",
                                   .constants = constants,
                                   .constant_count = 2,
                                   .bindings = bindings,
                                   .binding_count = 2};
    gp_shader *shader = GP_NEW(test_arena, gp_shader);
    shader->name = "sweep";
    assert_ok(gp_module_write(w->module, test_arena, &shader->code, &test_error));
    return (gp_job){"sweep", shader, 1, make_resources(w, seed), 2, step, 1};
}

sweep sweep_build(const gp_operation *operations, size_t count, uint8_t float_modes, uint64_t seed)
{
    sweep result = {.cases = GP_NEW_ARRAY(test_arena, sweep_case, count)};
    writer w = {.module = gp_module_create(test_arena, GP_SPIRV_VERSION(1, 3)), .sweep = &result};
    begin_main(&w);
    for (size_t i = 0; i < count; i++) {
        result.cases[i].operation = operations[i];
        write_case(&w, &result.cases[i]);
    }
    gp_emit(&w.code, SpvOpReturn, 0, NULL, 0);
    gp_emit(&w.code, SpvOpFunctionEnd, 0, NULL, 0);
    declare_float_modes(&w, float_modes);
    for (size_t i = 0; i < GP_COUNT(w.has_float); i++)
        result.float_modes[i] = w.has_float[i] ? float_modes : 0;
    result.job = make_job(&w, seed);
    return result;
}
