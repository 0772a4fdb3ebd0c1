/*
 * Every operation at every width, on real drivers, against what the reference allows.
 * SWEEP_SEED picks other operands, and SWEEP_DRIVER names the manifest of a further driver.
 */
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif
#include <string.h>

#include "executor/executor.h"
#include "spirv/validate.h"
#include "sweep.h"
#include "testing.h"

enum {
    BATCH_COMPONENTS = 40,
    TIMEOUT_SECONDS = 120
};

/* One invocation's operands, and what the reference makes of them. */
typedef struct {
    gp_value operands[GP_OP_MAX_OPERANDS][GP_OP_MAX_COMPONENTS];
    gp_value results[2 * GP_OP_MAX_COMPONENTS];
    unsigned component; /* The result being judged. */
} sample;

static bool exponent_is_not_32_bits(const gp_operation *operation, const sample *in)
{
    return !in && operation->operands[1].width != 32;
}

static bool y_is_minus_zero_once_flushed(const gp_operation *operation, const sample *in)
{
    if (!in)
        return false;
    double y = gp_float_decode(in->operands[0][in->component].bits, operation->operands[0].width);
    return signbit(y) && -y < FLT_MIN;
}

static bool is_a_tie_as_a_single(const gp_operation *operation, const sample *in)
{
    if (!in || operation->operands[0].width != 64 || operation->result.width != 16)
        return false;
    double single = (float)gp_float_decode(in->operands[0][in->component].bits, 64);
    return 2 * gp_float_grain(single) == gp_float_ulp(gp_real_format_of(16), single);
}

static bool is_a_double_halfway(const gp_operation *operation, const sample *in)
{
    if (!in || operation->result.width != 64)
        return false;
    double x = gp_float_decode(in->operands[0][in->component].bits, 64);
    return x - floor(x) == 0.5;
}

/* F16C converts between halves and singles. Without it lavapipe has no 16-bit floats. */
static bool lavapipe_has_f16c(void)
{
    const char *override = getenv("GALLIUM_OVERRIDE_CPU_CAPS");
    if (override && strstr(override, "sse"))
        return false;
#ifdef __x86_64__
    unsigned a, b, c, d;
    return __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
#else
    return true;
#endif
}

static bool needs_missing_f16c(const gp_operation *operation, const sample *in)
{
    (void)operation;
    return !in && !lavapipe_has_f16c();
}

/* Where a driver breaks the specification. It is not an error if a later version does not. */
static const struct known_fault {
    const char *driver; /* Part of its name and version. */
    const char *opcode;
    bool (*applies)(const gp_operation *operation,
                    const sample *in); /* Without `in`: whether it cannot be run at all. */
} known_faults[] = {
    /* A crash or a hang in the compiler, though the exponent may be an integer of any width. */
    {"Mesa 22.", "Ldexp", exponent_is_not_32_bits},
    /* Under RoundingModeRTE, a double is rounded to a single first and then again to a half. */
    {"Mesa 22.", "OpFConvert", is_a_tie_as_a_single},
    /* Crashes in LLVM's own conversions. */
    {"Mesa 22.", "OpQuantizeToF16", needs_missing_f16c},
    {"Mesa 22.", "UnpackHalf2x16", needs_missing_f16c},
    /* A tie is rounded the wrong way, unless the processor can round a whole vector at once. */
    {"llvmpipe", "RoundEven", is_a_double_halfway},
    /* Pi for a positive x, where the angle is 0. */
    {"SwiftShader", "Atan2", y_is_minus_zero_once_flushed},
};

static bool is_known(const char *driver, const gp_operation *operation, const sample *in)
{
    for (size_t i = 0; i < GP_COUNT(known_faults); i++) {
        const struct known_fault *fault = &known_faults[i];
        if (strstr(driver, fault->driver) && strcmp(operation->op->name, fault->opcode) == 0 &&
            fault->applies(operation, in))
            return true;
    }
    return false;
}

typedef struct {
    uint8_t float_modes;
    uint8_t decorations;
    unsigned respects; /* The operations that the modes bind. */
} setting;

typedef struct {
    gp_executor *executor;
    const char *driver;
    setting setting;
    uint64_t seed;
    gp_random random;
    size_t judged_operations, unexplained;
} campaign;

static void report_fault(campaign *c, const gp_operation *operation, const char *what)
{
    print_error("%s: %s from %u to %u bits, modes %#x, decorations %#x: %s\n", c->driver,
                operation->op->name, operation->operands[0].width, operation->result.width,
                c->setting.float_modes, operation->decorations, what);
    c->unexplained++;
}

static void describe(gp_buffer *text, gp_shape shape, uint64_t bits)
{
    if (gp_scalar_is_float(shape.type))
        gp_buffer_printf(text, " %.17g", gp_float_decode(bits, shape.width));
    else
        gp_buffer_printf(text, " %#" PRIx64, bits);
}

static void evaluate(gp_arith *arith, const sweep *s, const sweep_case *c, unsigned invocation,
                     sample *out)
{
    for (unsigned i = 0; i < gp_op_operand_count(c->operation.op); i++) {
        gp_shape shape = c->operation.operands[i];
        for (unsigned j = 0; j < gp_shape_count(shape); j++) {
            uint64_t bits = sweep_read(s->job.resources[0].contents, s->input_words, invocation,
                                       c->operands[i][j], shape);
            out->operands[i][j] = (gp_value){bits, 0};
        }
    }
    const gp_value *operands[] = {out->operands[0], out->operands[1], out->operands[2],
                                  out->operands[3]};
    gp_evaluate(arith, &c->operation, operands, out->results);
}

static const char *explain(const gp_arith *arith, const gp_operation *operation, const sample *in,
                           uint64_t got)
{
    unsigned component = in->component;
    gp_buffer text = {0};
    for (unsigned i = 0; i < gp_op_operand_count(operation->op); i++) {
        for (unsigned j = 0; j < gp_shape_count(operation->operands[i]); j++)
            describe(&text, operation->operands[i], in->operands[i][j].bits);
        gp_buffer_add_text(&text, ";");
    }
    gp_shape shape = sweep_result_shape(operation, component);
    gp_buffer_printf(&text, " component %u is", component);
    describe(&text, shape, got);
    gp_buffer_add_text(&text, ", not");
    describe(&text, shape, in->results[component].bits);
    if (gp_tag_kind(in->results[component].tag) == GP_VALUE_BOUNDED) {
        gp_bounds bounds = gp_value_bounds(arith, in->results[component].tag);
        gp_buffer_printf(&text, " in [%.17g, %.17g]", bounds.low, bounds.high);
    }
    return gp_buffer_finish(&text, test_arena);
}

static int find_span(const void *key, const void *item)
{
    uint64_t offset = *(const uint64_t *)key;
    const gp_span *span = item;
    return offset < span->offset ? -1 : offset >= span->offset + span->size;
}

/* Whether the interpreter's report has the doubts that evaluating the operation alone gives. */
static bool has_same_doubt(const gp_arith *arith, const gp_contents *contents, uint64_t offset,
                           gp_shape shape, gp_value value)
{
    /* The shader stores a double as two words, and neither has bounds of its own. */
    if (shape.width == 64)
        value = gp_value_part(arith, value, 64, 0, 32);
    if (gp_tag_kind(value.tag) == GP_VALUE_PACKED)
        value = gp_value_part(arith, value, 64, 0, gp_value_part_width(arith, value.tag));
    const gp_span *span =
        contents->span_count
            ? bsearch(&offset, contents->spans, contents->span_count, sizeof *span, find_span)
            : NULL;
    if (!span || gp_tag_is_exact(value.tag))
        return !span && gp_tag_is_exact(value.tag);
    if (gp_tag_kind(value.tag) != GP_VALUE_BOUNDED)
        return span->kind == (gp_tag_kind(value.tag) == GP_VALUE_UNKNOWN ? GP_SPAN_UNSPECIFIED
                                                                         : GP_SPAN_UNDEFINED);
    gp_bounds bounds = gp_value_bounds(arith, value.tag);
    return span->kind == GP_SPAN_INTERVAL &&
           (isnan(bounds.low) ? span->may_be_nan
                              : span->low == bounds.low && span->high == bounds.high);
}

static void judge(campaign *c, const sweep *s, const sweep_case *one, const gp_report *report)
{
    const gp_operation *operation = &one->operation;
    unsigned count = gp_shape_count(operation->result) * gp_op_result_count(operation->op);
    /* The executor grants what practice promises; a driver is held only to the specifications. */
    gp_arith arith = {.is_practical = gp_executor_is_reference(c->executor)};
    memcpy(arith.float_modes, s->float_modes, sizeof arith.float_modes);
    unsigned judged = 0;
    unsigned wrong = 0;
    for (unsigned invocation = 0; invocation < SWEEP_INVOCATIONS; invocation++) {
        sample in;
        evaluate(&arith, s, one, invocation, &in);
        for (unsigned i = 0; i < count; i++) {
            gp_shape shape = sweep_result_shape(operation, i);
            uint64_t got = sweep_read(report->contents[1].bytes, s->output_words, invocation,
                                      one->results[i], shape);
            in.component = i;
            judged += gp_tag_kind(in.results[i].tag) < GP_VALUE_UNKNOWN;
            uint64_t offset = 4 * ((uint64_t)invocation * s->output_words + one->results[i]);
            bool is_right =
                gp_value_allows(&arith, in.results[i], got) &&
                (!gp_executor_is_reference(c->executor) ||
                 has_same_doubt(&arith, &report->contents[1], offset, shape, in.results[i]));
            if (!is_right && !is_known(c->driver, operation, &in) && wrong++ < 2)
                report_fault(c, operation, explain(&arith, operation, &in, got));
        }
    }
    gp_arith_release(&arith);
    c->judged_operations += judged > 0;
    if (!judged && !c->setting.decorations)
        report_fault(c, operation, "the reference allowed anything, every time");
}

/* A batch that a driver dies on is halved until the culprit is alone. */
static void run_batch(campaign *c, const gp_operation *operations, size_t count)
{
    sweep s = sweep_build(operations, count, c->setting.float_modes, gp_random_next(&c->random));
    assert_ok(gp_spirv_validate(s.job.shaders[0].code, NULL, &test_error));
    gp_report report;
    assert_ok(gp_executors_run(test_arena, &c->executor, 1, &s.job, TIMEOUT_SECONDS, &report,
                               &test_error));
    if (report.outcome == GP_OUTCOME_OK) {
        for (size_t i = 0; i < count; i++)
            judge(c, &s, &s.cases[i], &report);
    } else if (report.outcome == GP_OUTCOME_UNSUPPORTED) {
        return;
    } else if (count > 1) {
        run_batch(c, operations, count / 2);
        run_batch(c, operations + count / 2, count - count / 2);
    } else {
        report_fault(c, operations, report.message);
    }
}

static bool is_glsl(const gp_operation *operation, enum GLSLstd450 first, enum GLSLstd450 last)
{
    return operation->op->code >= GP_GLSL_BASE + first &&
           operation->op->code <= GP_GLSL_BASE + last;
}

static bool is_core(const gp_operation *operation, SpvOp first, SpvOp last)
{
    return operation->op->code >= first && operation->op->code <= last;
}

/* What SPIR-V and Vulkan forbid, though the reference could evaluate it. */
static bool is_allowed(const gp_operation *operation)
{
    unsigned from = operation->operands[0].width;
    unsigned to = operation->result.width;
    if (operation->result.rows > 4 || operation->operands[0].rows > 4)
        return false;
    if (is_core(operation, SpvOpUConvert, SpvOpFConvert))
        return from != to;
    if (is_core(operation, SpvOpBitFieldInsert, SpvOpBitCount) ||
        is_glsl(operation, GLSLstd450FindILsb, GLSLstd450FindUMsb))
        return from == 32;
    if (is_glsl(operation, GLSLstd450FrexpStruct, GLSLstd450FrexpStruct))
        return operation->second_result.width == 32;
    return !is_core(operation, SpvOpSDot, SpvOpSUDotAccSat) || to >= from;
}

/* The types that a driver must have for an operation, as a set. Batches do not mix such sets. */
static unsigned needs_of(const gp_operation *operation)
{
    const gp_shape *in = operation->operands;
    const gp_shape shapes[] = {
        operation->result, operation->second_result, in[0], in[1], in[2], in[3]};
    unsigned needs = is_core(operation, SpvOpSDot, SpvOpSUDotAccSat);
    for (size_t i = 0; i < GP_COUNT(shapes); i++) {
        if (shapes[i].width >= 8 && shapes[i].width != 32)
            needs |= (unsigned)shapes[i].width << (gp_scalar_is_float(shapes[i].type) ? 4 : 0);
    }
    return needs;
}

typedef struct {
    gp_operation *items;
    size_t count;
} operation_list;

static void add_once(operation_list *list, const gp_operation *operation)
{
    for (size_t i = list->count; i > 0 && list->items[i - 1].op == operation->op; i--) {
        const gp_operation *other = &list->items[i - 1];
        if (other->result.width == operation->result.width &&
            other->operands[0].width == operation->operands[0].width &&
            needs_of(other) == needs_of(operation))
            return;
    }
    *GP_PUSH(test_arena, list->items, list->count) = *operation;
}

static bool is_affected(const gp_operation *operation, setting s)
{
    bool has_float = gp_scalar_is_float(operation->result.type) ||
                     gp_scalar_is_float(operation->operands[0].type);
    if (s.float_modes)
        return has_float &&
               (s.respects & operation->op->respects || s.float_modes & GP_FLOAT_DENORM_FLUSH);
    if (s.decorations & GP_OP_RELAXED)
        return !needs_of(operation) && operation->result.width == 32 &&
               gp_op_result_count(operation->op) == 1;
    return true;
}

/* Vectors of 2 to 4 where the opcode needs them, and for odd seeds everywhere. */
static operation_list list_operations(const char *driver, setting s, uint64_t seed)
{
    operation_list list = {0};
    const gp_op *op;
    for (size_t i = 0; (op = test_op_at(i)); i++) {
        bool needs_vectors = strpbrk(op->signature, "NRC") || strstr(op->name, "TimesScalar");
        for (unsigned widths = 0; widths < 16; widths++) {
            unsigned size = needs_vectors || seed % 2 ? 2 + (seed + widths / 4) % 3 : 1;
            gp_operation operation;
            if (!test_operation(op, 8U << widths / 4, 8U << widths % 4, size, &operation))
                continue;
            operation.decorations = s.decorations;
            if (is_allowed(&operation) && is_affected(&operation, s) &&
                !is_known(driver, &operation, NULL))
                add_once(&list, &operation);
        }
    }
    return list;
}

static int by_needs(const void *left, const void *right)
{
    const gp_operation *a = left;
    const gp_operation *b = right;
    if (needs_of(a) != needs_of(b))
        return needs_of(a) < needs_of(b) ? -1 : 1;
    if (a->op->code != b->op->code)
        return a->op->code < b->op->code ? -1 : 1;
    return memcmp(&a->result, &b->result, sizeof a->result);
}

static void run_setting(campaign *c)
{
    operation_list list = list_operations(c->driver, c->setting, c->seed);
    if (!list.items)
        return;
    qsort(list.items, list.count, sizeof *list.items, by_needs);
    for (size_t first = 0, end = 0; first < list.count; first = end) {
        unsigned needs = needs_of(&list.items[first]);
        for (unsigned components = 0; end < list.count && components < BATCH_COMPONENTS &&
                                      needs_of(&list.items[end]) == needs;
             end++)
            components += gp_shape_count(list.items[end].result);
        run_batch(c, &list.items[first], end - first);
    }
}

static void sweep_executor(const char *spec, size_t least_judged)
{
    static const setting settings[] = {
        {0},
        {0, GP_OP_RELAXED},
        {GP_FLOAT_SPECIALS_PRESERVE, GP_OP_NO_CONTRACTION, GP_RESPECTS_SPECIALS},
        {GP_FLOAT_ROUND_RTE, 0, GP_RESPECTS_ROUNDING},
        {GP_FLOAT_ROUND_RTZ, 0, GP_RESPECTS_ROUNDING},
        {GP_FLOAT_DENORM_PRESERVE, 0, GP_RESPECTS_DENORMALS},
        {GP_FLOAT_DENORM_FLUSH},
    };

    const char *seed = getenv("SWEEP_SEED");
    assert_non_null(spec);
    gp_executors executors;
    assert_ok(gp_executors_open(&spec, 1, &executors, &test_error));
    const gp_device *device = gp_executor_device(executors.items[0], &test_error);
    assert_ok(device);
    campaign c = {executors.items[0], device->driver, .seed = seed ? strtoull(seed, NULL, 0) : 0};
    c.random = (gp_random){c.seed};
    for (size_t i = 0; i < GP_COUNT(settings); i++) {
        c.setting = settings[i];
        run_setting(&c);
    }
    gp_executors_close(&executors);
    print_message("%s: %zu operations judged\n", spec, c.judged_operations);
    assert_int_equal(c.unexplained, 0);
    assert_in_range(c.judged_operations, least_judged, SIZE_MAX);
}

TEST(lavapipe_gives_what_the_reference_allows)
{
    sweep_executor(getenv("LAVAPIPE"), lavapipe_has_f16c() ? 800 : 650);
}

TEST(swiftshader_gives_what_the_reference_allows)
{
    sweep_executor(getenv("SWIFTSHADER"), 250);
}

TEST(the_named_driver_gives_what_the_reference_allows)
{
    sweep_executor(getenv("SWEEP_DRIVER"), 250);
}

TEST(the_interpreter_decodes_every_operation_and_mode)
{
    sweep_executor("reference", 1200);
}

int main(void)
{
    const struct CMUnitTest named[] = {
        ARENA_TEST(the_named_driver_gives_what_the_reference_allows)};
    const struct CMUnitTest tests[] = {
        ARENA_TEST(lavapipe_gives_what_the_reference_allows),
        ARENA_TEST(swiftshader_gives_what_the_reference_allows),
        ARENA_TEST(the_interpreter_decodes_every_operation_and_mode),
    };
    if (getenv("SWEEP_DRIVER"))
        return cmocka_run_group_tests(named, NULL, NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
