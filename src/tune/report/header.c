#include "tune/report/report.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cache/scalar.h"
#include "data/scalar.h"
#include "syntax/expression.h"

typedef struct {
    size_t config;
    const gp_shape_row *shape; /* the first that uses it */
    const json_t *record;
    json_t *build; /* gp_recipe_describe's; NULL for a command */
} kernel;

typedef struct {
    gp_arena *arena;
    const gp_shape_table *table;
    const char *prefix;
    const char *macro_prefix;
    kernel *kernels;
    size_t kernel_count;
    size_t *kernel_of_shape;
    const char **size_names; /* as identifiers */
    gp_buffer *out;
    gp_error *error;
} writer;

/* Adds gpuprobe's own text, in which '$' stands for the prefix and '@' for that in capitals. */
static void add_code(const writer *w, const char *format, ...) GP_PRINTF(2, 3);
static void add_code(const writer *w, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *code = gp_arena_vprintf(w->arena, format, arguments);
    va_end(arguments);
    w->out->failed |= !code;
    for (; code && *code; code++) {
        if (*code == '$' || *code == '@')
            gp_buffer_add_text(w->out, *code == '$' ? w->prefix : w->macro_prefix);
        else
            gp_buffer_add_char(w->out, *code);
    }
}

/* Users' text, which must not end the comment, open another or make a trigraph. */
static void add_comment_text(const writer *w, const char *text)
{
    for (const char *start = text; *text; text++) {
        if (text > start && strchr("*/?", text[-1]) && strchr("*/?", *text))
            gp_buffer_add_char(w->out, ' ');
        gp_buffer_add_char(w->out, *text >= ' ' && *text <= '~' ? *text : '_');
    }
}

static void add_string(const writer *w, const char *text)
{
    gp_buffer_add_char(w->out, '"');
    for (text = text ? text : ""; *text; text++) {
        if (*text < ' ' || *text > '~')
            gp_buffer_printf(w->out, "\\%03o", (unsigned char)*text);
        else
            gp_buffer_printf(w->out, "%s%c", strchr("\"\\?", *text) ? "\\" : "", *text);
    }
    gp_buffer_add_char(w->out, '"');
}

/* `start` keeps it clear of keywords and macros, and `index` of other names that had to change. */
static const char *make_identifier(const writer *w, const char *start, const char *name,
                                   size_t index)
{
    char *identifier = gp_expression_is_name(name) || index == SIZE_MAX
                           ? gp_arena_printf(w->arena, "%s%s", start, name)
                           : gp_arena_printf(w->arena, "%s%zu_%s", start, index, name);
    w->out->failed |= !identifier;
    for (char *next = identifier; next && *next; next++)
        *next = isascii(*next) && isalnum(*next) ? *next : '_';
    return identifier ? identifier : "";
}

static const char *integer_literal(const writer *w, int64_t value)
{
    const char *text = value == INT64_MIN ? "INT64_MIN"
                                          : gp_arena_printf(w->arena, "%" PRId64 "%s", value,
                                                            value == (int32_t)value ? "" : "LL");
    w->out->failed |= !text;
    return text ? text : "";
}

static bool list_kernels(writer *w, const gp_cover *cover)
{
    const gp_shape_table *table = w->table;
    w->kernel_of_shape = GP_NEW_ARRAY(w->arena, size_t, table->shape_count);
    for (size_t i = 0; w->kernel_of_shape && i < table->shape_count; i++) {
        const json_t *record = table->shapes[i].cells[cover->choices[i]].record;
        json_t *build = json_object_get(record, "kernel");
        kernel found = {cover->choices[i], &table->shapes[i], record,
                        json_is_object(build) ? build : NULL};
        size_t k = 0;
        while (k < w->kernel_count && !(w->kernels[k].config == found.config &&
                                        (!found.build || json_equal(w->kernels[k].build, build))))
            k++;
        if (k == w->kernel_count && !GP_PUSH(w->arena, w->kernels, w->kernel_count))
            return false;
        if (!w->kernels[k].shape)
            w->kernels[k] = found;
        w->kernel_of_shape[i] = k;
    }
    return w->kernel_of_shape != NULL;
}

static void add_introduction(const writer *w, const gp_cover *cover)
{
    const gp_shape_table *table = w->table;
    const char *const facts[][2] = {{"Function", table->function},
                                    {"Device", table->device},
                                    {"Driver", table->shapes->tuned->fingerprint.driver}};
    add_code(w, "/*\n * " GP_HEADER_SIGNATURE ". Export it again instead of editing it.\n *\n");
    for (size_t i = 0; i < GP_COUNT(facts); i++) {
        if (!facts[i][1] || !*facts[i][1])
            continue;
        add_code(w, " * %s: ", facts[i][0]);
        add_comment_text(w, facts[i][1]);
        add_code(w, "\n");
    }
    add_code(
        w,
        " * Configurations: %zu. Shapes: %zu. The worst loss that was measured is %.1f%%.\n"
        " *\n * Call $_pick. Include <vulkan/vulkan.h> first to have Vulkan's own types.\n */\n"
        "#ifndef @_TUNED_H\n#define @_TUNED_H\n\n#include <stddef.h>\n#include <stdint.h>\n\n",
        cover->count, table->shape_count, (cover->worst - 1) * 100);
    add_code(w, "#define @_KERNEL_COUNT %zu\n#define @_SHAPE_COUNT %zu\n#define @_DEVICE ",
             w->kernel_count, table->shape_count);
    add_string(w, table->device);
    add_code(w, "\n\n");
}

static gp_typed_scalar parameter_value(const kernel *k, const char *name)
{
    gp_yaml_node node =
        gp_scalar_from_choice(gp_record_text(json_object_get(k->record, "config"), name));
    return gp_scalar_resolve(&node);
}

/* The narrowest of int64_t, double and text that holds the parameter's value in every kernel. */
static gp_typed_scalar_kind parameter_kind(const writer *w, const char *name)
{
    gp_typed_scalar_kind kind = GP_SCALAR_IS_INTEGER;
    for (size_t i = 0; i < w->kernel_count; i++) {
        gp_typed_scalar value = parameter_value(&w->kernels[i], name);
        if (value.kind == GP_SCALAR_IS_FLOAT && isfinite(value.real))
            kind = GP_SCALAR_IS_FLOAT;
        else if (value.kind != GP_SCALAR_IS_INTEGER && value.kind != GP_SCALAR_IS_BOOLEAN)
            return GP_SCALAR_IS_STRING;
    }
    return kind;
}

static const char VULKAN_TYPES[] =
    "#ifdef VK_VERSION_1_0\n"
    "typedef VkSpecializationMapEntry $_map_entry;\n"
    "typedef VkSpecializationInfo $_specialization;\n"
    "#else\n"
    "typedef struct {\n    uint32_t constantID;\n    uint32_t offset;\n    size_t size;\n"
    "} $_map_entry;\n"
    "typedef struct {\n    uint32_t mapEntryCount;\n    const $_map_entry *pMapEntries;\n"
    "    size_t dataSize;\n    const void *pData;\n} $_specialization;\n"
    "#endif\n\n";

static const char BUILD_MEMBERS[] =
    "    $_specialization specialization;\n"
    "    const char *const *defines; /* \"NAME=VALUE\" for the compiler, and then NULL */\n"
    "    const char *entry;\n"
    "    uint32_t workgroup[3]; /* the module must have this local size once it is specialized */\n"
    "    uint32_t subgroup_size; /* to require; 0: any, 0xfffffffe: the least, 0xffffffff: the "
    "most */\n"
    "    int full_subgroups;\n"
    "    int varying_subgroup_size;\n";

static void add_types(const writer *w)
{
    add_code(w, "%stypedef struct {\n", w->kernels->build ? VULKAN_TYPES : "");
    const char *name = NULL;
    json_t *value = NULL;
    size_t index = 0;
    json_object_foreach(json_object_get(w->kernels->record, "config"), name, value)
    {
        gp_typed_scalar_kind kind = parameter_kind(w, name);
        add_code(w, "    %s%s;\n",
                 kind == GP_SCALAR_IS_STRING  ? "const char *"
                 : kind == GP_SCALAR_IS_FLOAT ? "double "
                                              : "int64_t ",
                 make_identifier(w, "param_", name, index++));
    }
    add_code(w, "%s} $_kernel;\n\n", w->kernels->build ? BUILD_MEMBERS : "");
}

/* A float that C has no literal for is held as its bits. */
static void add_constant(const writer *w, const json_t *constant, bool as_member)
{
    const char *type_name = gp_record_text(constant, "type");
    gp_scalar_type type = gp_scalar_by_name(type_name);
    uint64_t bits = strtoull(gp_record_text(constant, "bits"), NULL, 16);
    type = type == GP_TYPE_UNKNOWN ? GP_TYPE_U32 : type;
    size_t size = gp_scalar_size(type);
    bool is_real =
        gp_scalar_is_float(type) && size > 2 && isfinite(gp_scalar_to_double(type, bits));
    bool is_signed = !gp_scalar_is_float(type) && gp_scalar_is_signed(type);
    size_t unused_bits = 64 - 8 * size;
    if (as_member && is_real)
        add_code(w, "%s", size == 4 ? "float" : "double");
    else if (as_member)
        add_code(w, "%sint%zu_t", is_signed ? "" : "u", size * 8);
    else if (is_real)
        add_code(w, size == 4 ? "%.8ef" : "%.16e", gp_scalar_to_double(type, bits));
    else if (is_signed)
        add_code(w, "%s", integer_literal(w, (int64_t)(bits << unused_bits) >> unused_bits));
    else
        add_code(w, gp_scalar_is_float(type) ? "0x%" PRIx64 "u" : "%" PRIu64 "u", bits);
}

static long long id_of(const json_t *constant)
{
    return json_integer_value(json_object_get(constant, "id"));
}

static void add_constants(const writer *w, size_t k, const json_t *constants)
{
    size_t i = 0;
    const json_t *constant = NULL;
    add_code(w, "typedef struct {\n");
    json_array_foreach(constants, i, constant)
    {
        add_code(w, "    ");
        add_constant(w, constant, true);
        add_code(w, " id%lld; /* ", id_of(constant));
        add_comment_text(w, gp_record_text(constant, "type"));
        add_code(w, *gp_record_text(constant, "name") ? " " : "%s", "");
        add_comment_text(w, gp_record_text(constant, "name"));
        add_code(w, " */\n");
    }
    add_code(w, "} $_constants_%zu;\nstatic const $_constants_%zu $_data_%zu = {", k, k, k);
    json_array_foreach(constants, i, constant)
    {
        add_code(w, "%s", i ? ", " : "");
        add_constant(w, constant, false);
    }
    add_code(w, "};\nstatic const $_map_entry $_map_%zu[] = {\n", k);
    json_array_foreach(constants, i, constant)
        add_code(w, "    {%lldu, offsetof($_constants_%zu, id%lld), sizeof $_data_%zu.id%lld},\n",
                 id_of(constant), k, id_of(constant), k, id_of(constant));
    add_code(w, "};\n");
}

static void add_build_data(const writer *w, size_t k)
{
    const json_t *build = w->kernels[k].build;
    const json_t *defines = json_object_get(build, "defines");
    add_code(w, "/* Kernel %zu: ", k);
    add_comment_text(w, w->table->configs[w->kernels[k].config]);
    add_code(w, " */\n");
    if (json_array_size(json_object_get(build, "constants")) > 0)
        add_constants(w, k, json_object_get(build, "constants"));
    add_code(w, "static const char *const $_defines_%zu[] = {\n", k);
    for (size_t i = 0; i < json_array_size(defines); i++) {
        add_code(w, "    ");
        add_string(w, json_string_value(json_array_get(defines, i)));
        add_code(w, ",\n");
    }
    add_code(w, "    NULL,\n};\n\n");
}

static void add_build_members(const writer *w, size_t k)
{
    const json_t *build = w->kernels[k].build;
    size_t constant_count = json_array_size(json_object_get(build, "constants"));
    if (constant_count > 0)
        add_code(w, "{%zu, $_map_%zu, sizeof $_data_%zu, &$_data_%zu}, ", constant_count, k, k, k);
    else
        add_code(w, "{0, NULL, 0, NULL}, ");
    add_code(w, "$_defines_%zu, ", k);
    add_string(w, gp_record_text(build, "entry"));
    for (size_t i = 0; i < 3; i++)
        add_code(w, ", %s%lld", i ? "" : "{",
                 json_integer_value(json_array_get(json_object_get(build, "workgroup"), i)));
    add_code(w, "}, %lldu, %d, %d", json_integer_value(json_object_get(build, "subgroup_size")),
             json_is_true(json_object_get(build, "full_subgroups")),
             json_is_true(json_object_get(build, "varying_subgroup_size")));
}

static void add_kernel(const writer *w, size_t k)
{
    const char *name = NULL;
    json_t *ignored = NULL;
    add_code(w, "    {");
    json_object_foreach(json_object_get(w->kernels->record, "config"), name, ignored)
    {
        gp_typed_scalar value = parameter_value(&w->kernels[k], name);
        if (parameter_kind(w, name) == GP_SCALAR_IS_STRING)
            add_string(w, value.text);
        else if (value.kind == GP_SCALAR_IS_FLOAT)
            add_code(w, "%.16e", value.real);
        else
            add_code(w, "%s", integer_literal(w, value.integer));
        add_code(w, ", ");
    }
    if (w->kernels->build)
        add_build_members(w, k);
    add_code(w, "},\n");
}

static void add_shape(const writer *w, size_t index)
{
    const gp_shape_row *shape = &w->table->shapes[index];
    size_t k = w->kernel_of_shape[index];
    const gp_shape_cell *cell = &shape->cells[w->kernels[k].config];
    add_code(w, "    {{");
    for (size_t i = 0; i < w->table->size_count; i++)
        add_code(w, "%s%s", i ? ", " : "", integer_literal(w, shape->sizes[i].value));
    add_code(w, "%s}, %zu, %.4f, %d},", w->table->size_count ? "" : "0", k, cell->slowdown,
             json_is_true(json_object_get(cell->record, "checked")));
    if (*cell->message) {
        add_code(w, " /* not checked on the reference: ");
        add_comment_text(w, cell->message);
        add_code(w, " */");
    }
    add_code(w, "\n");
}

static void add_tables(const writer *w)
{
    for (size_t k = 0; w->kernels->build && k < w->kernel_count; k++)
        add_build_data(w, k);
    add_code(w, "static const $_kernel $_kernels[@_KERNEL_COUNT] = {\n");
    for (size_t k = 0; k < w->kernel_count; k++)
        add_kernel(w, k);
    add_code(
        w,
        "};\n\n/* At each of these shapes its kernel was timed, and gave the right output. */\n"
        "static const struct {\n    int64_t sizes[%zu]; /*",
        GP_MAX(w->table->size_count, (size_t)1));
    for (size_t i = 0; i < w->table->size_count; i++)
        add_code(w, " %s", w->size_names[i]);
    add_code(w,
             " */\n    int kernel;\n"
             "    double slowdown; /* over the best that was measured at the shape */\n"
             "    int is_checked;  /* the reference interpreter found no undefined behaviour */\n"
             "} $_shapes[@_SHAPE_COUNT] = {\n");
    for (size_t i = 0; i < w->table->shape_count; i++)
        add_shape(w, i);
    add_code(w, "};\n\n");
}

static const char *combine(const writer *w, gp_expression_op op, const char *a, const char *b)
{
    static const char *const forms[][3] = {
        [GP_EXPR_ADD] = {"(", " + ", ")"},
        [GP_EXPR_SUBTRACT] = {"(", " - ", ")"},
        [GP_EXPR_MULTIPLY] = {"(", " * ", ")"},
        [GP_EXPR_DIVIDE] = {"(", " / $_divisor(", ", &fits))"},
        [GP_EXPR_REMAINDER] = {"(", " % $_divisor(", ", &fits))"},
        [GP_EXPR_CEIL_DIV] = {"$_ceil_div(", ", $_divisor(", ", &fits))"},
        [GP_EXPR_SHIFT_LEFT] = {"(", " * (1LL << $_shift(", ", &fits)))"},
        [GP_EXPR_SHIFT_RIGHT] = {"((int64_t)", " >> $_shift(", ", &fits))"},
        [GP_EXPR_BIT_AND] = {"(", " & ", ")"},
        [GP_EXPR_BIT_OR] = {"(", " | ", ")"},
        [GP_EXPR_BIT_XOR] = {"(", " ^ ", ")"},
        [GP_EXPR_LESS] = {"(", " < ", ")"},
        [GP_EXPR_LESS_EQUAL] = {"(", " <= ", ")"},
        [GP_EXPR_GREATER] = {"(", " > ", ")"},
        [GP_EXPR_GREATER_EQUAL] = {"(", " >= ", ")"},
        [GP_EXPR_EQUAL] = {"(", " == ", ")"},
        [GP_EXPR_NOT_EQUAL] = {"(", " != ", ")"},
        [GP_EXPR_MIN] = {"$_min(", ", ", ")"},
        [GP_EXPR_MAX] = {"$_max(", ", ", ")"},
    };
    return a && b ? gp_arena_printf(w->arena, "%s%s%s%s%s", forms[op][0], a, forms[op][1], b,
                                    forms[op][2])
                  : NULL;
}

/* A term as C. NULL when memory runs out. */
static const char *translate(const writer *w, const gp_term *term, const int64_t *values)
{
    if (term->op == GP_EXPR_VARIABLE && (size_t)term->value < w->table->size_count)
        return gp_arena_printf(w->arena, "sizes[%" PRId64 "]", term->value);
    if (term->op == GP_EXPR_VARIABLE || term->op == GP_EXPR_NUMBER) {
        int64_t value = term->op == GP_EXPR_NUMBER ? term->value : values[term->value];
        return value == INT64_MIN ? "INT64_MIN" : gp_arena_printf(w->arena, "%" PRId64 "LL", value);
    }
    const char *a = translate(w, term->operands[0], values);
    const char *b = translate(w, term->operands[1], values);
    if (term->op != GP_EXPR_CONDITIONAL)
        return combine(w, term->op, a, b);
    const char *c = translate(w, term->operands[2], values);
    return a && b && c ? gp_arena_printf(w->arena, "(%s != 0 ? %s : %s)", a, b, c) : NULL;
}

/* Adds a statement that holds an expression of the job's, with a kernel's parameters put in. */
static bool add_expression(const writer *w, const kernel *k, const char *before, const json_t *text,
                           const char *after)
{
    json_t *integers = json_object_get(k->record, "integers");
    size_t count = w->table->size_count;
    const char **names = GP_NEW_ARRAY(w->arena, const char *, count + json_object_size(integers));
    int64_t *values = GP_NEW_ARRAY(w->arena, int64_t, count + json_object_size(integers));
    if (!names || !values)
        return gp_fail_memory(w->error);
    for (size_t i = 0; i < count; i++)
        names[i] = k->shape->sizes[i].name;
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(integers, name, value)
    {
        names[count] = name;
        values[count++] = json_integer_value(value);
    }
    const char *source = json_is_string(text) ? json_string_value(text) : "";
    const gp_expression *expression =
        gp_expression_compile(w->arena, source, names, count, w->error);
    if (!expression)
        return false;
    const char *code = translate(w, expression->root, values);
    if (!code)
        return gp_fail_memory(w->error);
    add_code(w, "        %s%s%s; /* ", before, code, after);
    add_comment_text(w, source);
    add_code(w, " */\n");
    return true;
}

/* Why a kernel must not be offered for a shape at which it was not measured, or NULL. */
static const char *find_objection(const writer *w, const kernel *k)
{
    for (size_t i = 0; i < w->table->shape_count; i++) {
        const gp_shape_cell *cell = &w->table->shapes[i].cells[k->config];
        if (json_object_get(cell->record, "integers") && isinf(cell->slowdown))
            return "It failed at one of the shapes";
    }
    return json_is_true(json_object_get(k->build, "uses_sizes")) ? "It is built for its own sizes"
                                                                 : NULL;
}

static bool add_case(const writer *w, size_t index)
{
    static const char *const targets[] = {"counts[0] = ", "counts[1] = ", "counts[2] = "};
    const kernel *k = &w->kernels[index];
    const json_t *constraints = json_object_get(k->shape->record, "constraints");
    const char *objection = find_objection(w, k);
    add_code(w, "    case %zu:\n", index);
    if (objection)
        add_code(w, "        fits = is_measured; /* %s. */\n", objection);
    for (size_t i = 0; i < json_array_size(constraints); i++)
        if (!add_expression(w, k, "if (", json_array_get(constraints, i),
                            " == 0)\n            return 0"))
            return false;
    for (size_t i = 0; k->build && i < GP_COUNT(targets); i++)
        if (!add_expression(w, k, targets[i],
                            json_array_get(json_object_get(k->build, "groups"), i), ""))
            return false;
    add_code(w, "        break;\n");
    return true;
}

static const char ARITHMETIC[] =
    "static inline int64_t $_min(int64_t a, int64_t b) { return a < b ? a : b; }\n"
    "static inline int64_t $_max(int64_t a, int64_t b) { return a > b ? a : b; }\n"
    "static inline int64_t $_divisor(int64_t a, int *fits) { return a ? a : (*fits = 0) + 1; }\n"
    "static inline int64_t $_shift(int64_t a, int *fits) { return a >= 0 && a < 63 ? a : (*fits = "
    "0); }\n"
    "static inline int64_t $_ceil_div(int64_t a, int64_t b)\n"
    "{\n    return a / b + (a % b != 0 && (a < 0) == (b < 0));\n}\n\n"
    "/* Whether the constraints allow a kernel at these sizes, and if so its counts of groups. */\n"
    "static inline int $_fits(int kernel, const int64_t *sizes, int is_measured, uint32_t "
    "*groups)\n"
    "{\n    int64_t counts[3] = {1, 1, 1};\n    int fits = 1;\n"
    "    (void)sizes;\n    (void)is_measured;\n    switch (kernel) {\n";

static const char CHOICE[] =
    "    default:\n        return 0;\n    }\n"
    "    for (int i = 0; i < 3; i++) {\n"
    "        fits = fits && counts[i] >= 1 && counts[i] <= UINT32_MAX;\n"
    "        groups[i] = (uint32_t)counts[i];\n    }\n    return fits;\n}\n\n"
    "typedef struct {\n"
    "    const $_kernel *kernel; /* NULL if none may be used at these sizes */\n"
    "    int index;              /* its place among the kernels, or -1 */\n"
    "    int shape;              /* the place of the shape that it was chosen for, or -1 */\n"
    "    int is_measured;        /* 0: that is only the nearest, and these sizes are untested */\n"
    "    uint32_t groups[3];     /* for vkCmdDispatch; all 1 for a tuned command */\n"
    "} $_choice;\n\n"
    "/* The kernel of the nearest shape, by ratio, among those that the constraints allow here. "
    "*/\n"
    "static inline $_choice $_pick(";

static const char SEARCH[] =
    "};\n"
    "    $_choice best = {NULL, -1, -1, 0, {0, 0, 0}};\n"
    "    double least = 0;\n"
    "    for (int i = 0; i < @_SHAPE_COUNT && !best.is_measured; i++) {\n"
    "        int index = $_shapes[i].kernel;\n"
    "        $_choice next = {&$_kernels[index], index, i, 1, {0, 0, 0}};\n"
    "        double distance = 1;\n"
    "        for (size_t j = 0; j < sizeof sizes / sizeof sizes[0]; j++) {\n"
    "            double a = sizes[j] > 0 ? (double)sizes[j] : 0.5;\n"
    "            double b = $_shapes[i].sizes[j] > 0 ? (double)$_shapes[i].sizes[j] : 0.5;\n"
    "            distance *= a > b ? a / b : b / a;\n"
    "            next.is_measured = next.is_measured && sizes[j] == $_shapes[i].sizes[j];\n"
    "        }\n"
    "        if ((!best.kernel || next.is_measured || distance < least) &&\n"
    "            $_fits(index, sizes, next.is_measured, next.groups)) {\n"
    "            best = next;\n            least = distance;\n        }\n"
    "    }\n    return best;\n}\n\n#endif\n";

/* A job's sizes come in the order of its file, and a command's in that of their names. */
static size_t size_of_argument(const writer *w, size_t argument)
{
    const json_t *name = json_array_get(json_object_get(w->kernels->build, "sizes"), argument);
    for (size_t i = 0; json_is_string(name) && i < w->table->size_count; i++)
        if (strcmp(w->table->shapes->sizes[i].name, json_string_value(name)) == 0)
            return i;
    return argument;
}

static bool add_functions(const writer *w)
{
    size_t count = w->table->size_count;
    add_code(w, "%s", ARITHMETIC);
    for (size_t k = 0; k < w->kernel_count; k++)
        if (!add_case(w, k))
            return false;
    add_code(w, "%s%s", CHOICE, count ? "" : "void");
    for (size_t i = 0; i < count; i++)
        add_code(w, "%sint64_t %s", i ? ", " : "", w->size_names[size_of_argument(w, i)]);
    add_code(w, ")\n{\n    const int64_t sizes[] = {%s", count ? "" : "0");
    for (size_t i = 0; i < count; i++)
        add_code(w, "%s%s", i ? ", " : "", w->size_names[i]);
    add_code(w, "%s", SEARCH);
    return true;
}

bool gp_header_format(gp_arena *arena, const gp_shape_table *table, const gp_cover *cover,
                      const char *prefix, gp_buffer *out, gp_error *error)
{
    writer w = {arena, table, prefix, .out = out, .error = error};
    const char *arrow = strrchr(table->function, '>');
    const char *name = arrow ? arrow + 1 : table->function;
    if (!prefix)
        w.prefix =
            make_identifier(&w, isascii(*name) && isalpha(*name) ? "" : "tuned_", name, SIZE_MAX);
    char *capitals = gp_arena_strdup(arena, w.prefix);
    w.size_names = GP_NEW_ARRAY(arena, const char *, table->size_count);
    if (!capitals || !w.size_names || !list_kernels(&w, cover))
        return gp_fail_memory(error);
    w.macro_prefix = capitals;
    for (; *capitals; capitals++)
        *capitals = (char)toupper(*capitals);
    for (size_t i = 0; i < table->size_count; i++)
        w.size_names[i] = make_identifier(&w, "size_", table->shapes->sizes[i].name, i);
    add_introduction(&w, cover);
    add_types(&w);
    add_tables(&w);
    return add_functions(&w) && gp_buffer_check(out, error);
}
