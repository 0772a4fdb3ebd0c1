/*
 * Shaders of cooperative matrices. They need the Vulkan memory model and whole subgroups, so they
 * share no statements with the others.
 *
 * The subgroups share out a few tiles, whatever their number, and run the same statements on each.
 * A statement makes a matrix of earlier ones; those that nothing uses are stored.
 */
#include "fuzz/generate/cooperative.h"

#include <math.h>
#include <string.h>

#include "data/scalar.h"
#include "spirv/builder.h"
#include "spirv/matrices.h"
#include "spirv/types.h"

enum {
    LANES = 64,
    TILES = 3,
    ALIGNMENT = 16,
    MOST_VALUES = 128,
    MOST_SHARED_BYTES = 12 << 10,
    GREATEST_INPUT = 2,
    /* Sums of halves stay below this in any arrangement, so that none can overflow. */
    HALF_ROOM = 30000,
};

enum {
    USE_A,
    USE_B,
    USE_SUM
};

/* Their numbers are the bindings of the first three. */
typedef enum {
    FACTORS, /* halves or bytes */
    ADDENDS, /* singles or words */
    OUTPUT,
    SHARED,
    MEMORY_COUNT
} memory_kind;

typedef struct {
    uint32_t variable;
    uint32_t element, unit; /* its type, and the size of that */
    uint32_t size;          /* as far as it is used */
} memory;

/* Multiplied out, a float element has at most `terms`, whose magnitudes add up to `mass`. */
typedef struct {
    uint32_t id;
    double mass, terms;
} matrix;

typedef struct {
    gp_module *module;
    gp_builder code;
    gp_random *random;
    gp_fuzz_features features;
    gp_inst *entry_point, *main;
    uint32_t u32, boolean;

    uint32_t m, n, k;
    bool has_floats, is_signed;
    uint32_t narrow, wide, sum; /* scalar types: of factors, of addends, and one of those */
    memory memories[MEMORY_COUNT];

    uint32_t block, tile;
    matrix values[MOST_VALUES];
    bool is_used[MOST_VALUES];
    uint32_t value_count;
} writer;

#define EMIT(w, op, type, ...) GP_EMIT(&(w)->code, op, type, __VA_ARGS__)

static uint32_t below(writer *w, uint32_t bound)
{
    return (uint32_t)gp_random_below(w->random, bound);
}

static bool has(const writer *w, gp_fuzz_feature feature)
{
    return w->features & GP_FUZZ_BIT(feature);
}

static uint32_t word(writer *w, uint32_t value)
{
    return gp_const_u32(w->module, value);
}

static void require_second_extension(writer *w, SpvCapability capability)
{
    gp_require_extension(w->module, "SPV_NV_cooperative_matrix2");
    gp_require_capability(w->module, capability);
}

/* ---- Types ---- */

static uint32_t sized_type(writer *w, uint32_t scalar, uint32_t rows, uint32_t columns,
                           uint32_t use)
{
    uint32_t operands[] = {scalar, SpvScopeSubgroup, rows, columns, use};
    for (size_t i = GP_TYPE_MATRIX_SCOPE; i < GP_COUNT(operands); i++)
        operands[i] = word(w, operands[i]);
    return gp_intern(w->module, SpvOpTypeCooperativeMatrixKHR, 0, operands, GP_COUNT(operands));
}

static uint32_t type_for(writer *w, uint32_t use)
{
    return sized_type(w, use == USE_SUM ? w->sum : w->narrow, use == USE_B ? w->k : w->m,
                      use == USE_A ? w->k : w->n, use);
}

static uint32_t type_of(const writer *w, matrix value)
{
    return gp_type_of(w->module, value.id);
}

static uint32_t scalar_of(const writer *w, uint32_t type)
{
    return gp_type_member(w->module, type, 0);
}

static uint32_t property_of(const writer *w, uint32_t type, uint32_t operand)
{
    return gp_operand(gp_def(w->module, gp_operand(gp_def(w->module, type), operand)), 0);
}

static uint32_t with_scalar(writer *w, uint32_t type, uint32_t scalar)
{
    return sized_type(w, scalar, property_of(w, type, GP_TYPE_MATRIX_ROWS),
                      property_of(w, type, GP_TYPE_MATRIX_COLUMNS),
                      property_of(w, type, GP_TYPE_MATRIX_USE));
}

/* Never 0 or -1, so it can divide. */
static uint32_t small_constant(writer *w, uint32_t scalar)
{
    static const int floats[] = {1, 2, -2};
    if (w->has_floats)
        return gp_const_float(w->module, scalar, floats[below(w, GP_COUNT(floats))]);
    return gp_const_int(w->module, scalar, 1 + below(w, 100));
}

/* ---- Control flow ---- */

static void begin_block(writer *w, uint32_t label)
{
    gp_emit_label(&w->code, label);
    w->block = label;
}

typedef struct {
    uint32_t entry, header, next, merge;
    gp_inst *counter;
    uint32_t carried;
} loop;

/* `for (i = start; i < end; ...)`, with a phi that starts as `carried` unless that is 0. */
static loop begin_loop(writer *w, uint32_t start, uint32_t end, uint32_t carried)
{
    gp_module *module = w->module;
    loop made = {w->block};
    made.header = gp_new_id(module);
    made.next = gp_new_id(module);
    made.merge = gp_new_id(module);
    uint32_t body = gp_new_id(module);
    EMIT(w, SpvOpBranch, 0, made.header);
    begin_block(w, made.header);
    made.counter =
        gp_emit_as(&w->code, SpvOpPhi, w->u32, gp_new_id(module), GP_WORDS(start, made.entry));
    if (carried)
        made.carried = EMIT(w, SpvOpPhi, gp_type_of(module, carried), carried, made.entry);
    uint32_t goes_on = EMIT(w, SpvOpULessThan, w->boolean, made.counter->id, end);
    EMIT(w, SpvOpLoopMerge, 0, made.merge, made.next, below(w, 3));
    EMIT(w, SpvOpBranchConditional, 0, goes_on, body, made.merge);
    begin_block(w, body);
    return made;
}

static void end_loop(writer *w, const loop *open, uint32_t step, uint32_t carried)
{
    EMIT(w, SpvOpBranch, 0, open->next);
    begin_block(w, open->next);
    uint32_t next = EMIT(w, SpvOpIAdd, w->u32, open->counter->id, step);
    EMIT(w, SpvOpBranch, 0, open->header);
    gp_inst_append(w->module, open->counter, GP_WORDS(next, open->next));
    if (open->carried)
        gp_inst_append(w->module, gp_def(w->module, open->carried), GP_WORDS(carried, open->next));
    begin_block(w, open->merge);
}

/* Functions are written in front of main. */
typedef struct {
    uint32_t id, parameters[4];
    uint32_t resumed_block;
} function;

static function begin_function(writer *w, const uint32_t *signature, uint32_t count)
{
    gp_module *module = w->module;
    function made = {.resumed_block = w->block};
    uint32_t type = gp_intern(module, SpvOpTypeFunction, 0, signature, count);
    w->code = gp_builder_before(module, w->main);
    made.id = EMIT(w, SpvOpFunction, signature[0], SpvFunctionControlMaskNone, type);
    for (uint32_t i = 1; i < count; i++)
        made.parameters[i - 1] = gp_emit(&w->code, SpvOpFunctionParameter, signature[i], NULL, 0);
    begin_block(w, gp_new_id(module));
    return made;
}

static void end_function(writer *w, const function *open, uint32_t value)
{
    EMIT(w, SpvOpReturnValue, 0, value);
    gp_emit(&w->code, SpvOpFunctionEnd, 0, NULL, 0);
    w->code = gp_builder_at_end(w->module);
    w->block = open->resumed_block;
}

/* ---- Memory ---- */

static void declare_memory(writer *w, memory_kind kind)
{
    gp_module *module = w->module;
    memory *made = &w->memories[kind];
    uint32_t words = 1U << below(w, 3);
    made->element = gp_type_vector(module, w->u32, words);
    made->unit = 4 * words;
    if (below(w, 2)) {
        made->element = kind == ADDENDS ? w->wide : kind == FACTORS ? w->narrow : w->sum;
        made->unit = gp_type_width(module, made->element) / 8;
    }
    if (kind == SHARED) {
        uint32_t array = gp_type_array(module, made->element, MOST_SHARED_BYTES / made->unit);
        made->variable = gp_global_variable(module, SpvStorageClassWorkgroup, array, 0);
    } else {
        uint32_t block =
            gp_declare_block(module, gp_declare_array(module, made->element, 0, made->unit));
        made->variable = gp_bound_variable(module, SpvStorageClassStorageBuffer, block, kind);
    }
    if (kind != SHARED && made->unit < 4)
        gp_require_capability(module, made->unit == 1 ? SpvCapabilityStorageBuffer8BitAccess
                                                      : SpvCapabilityStorageBuffer16BitAccess);
    gp_add_to_interface(module, w->entry_point, made->variable);
}

/* How a matrix lies in memory, in bytes. */
typedef struct {
    bool is_column_major;
    uint32_t stride, size;
} placement;

static placement choose_placement(writer *w, uint32_t type)
{
    placement made = {below(w, 2)};
    uint32_t rows = property_of(w, type, GP_TYPE_MATRIX_ROWS);
    uint32_t columns = property_of(w, type, GP_TYPE_MATRIX_COLUMNS);
    uint32_t line =
        (made.is_column_major ? rows : columns) * gp_type_width(w->module, scalar_of(w, type)) / 8;
    made.stride = (line + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT + (below(w, 3) ? 0 : ALIGNMENT);
    made.size = made.stride * (made.is_column_major ? columns : rows);
    return made;
}

/* A pointer `step` bytes further for each value of `index`. */
static uint32_t point_into(writer *w, memory_kind kind, uint32_t start, uint32_t index,
                           uint32_t step)
{
    memory *where = &w->memories[kind];
    if (!where->variable)
        declare_memory(w, kind);
    uint32_t offset = EMIT(w, SpvOpIMul, w->u32, index, word(w, step / where->unit));
    offset = EMIT(w, SpvOpIAdd, w->u32, offset, word(w, start / where->unit));
    SpvStorageClass storage =
        kind == SHARED ? SpvStorageClassWorkgroup : SpvStorageClassStorageBuffer;
    uint32_t type = gp_type_pointer(w->module, storage, where->element);
    return kind == SHARED ? EMIT(w, SpvOpAccessChain, type, where->variable, offset)
                          : EMIT(w, SpvOpAccessChain, type, where->variable, word(w, 0), offset);
}

/* Stores `stored`, or loads a matrix of `type` if that is 0. */
static uint32_t transfer(writer *w, memory_kind kind, uint32_t pointer, placement place,
                         uint32_t type, uint32_t stored)
{
    uint32_t layout = word(w, place.is_column_major);
    uint32_t stride = word(w, place.stride / GP_MAX(w->memories[kind].unit, 1));
    uint32_t operands = kind == SHARED ? SpvMemoryAccessNonPrivatePointerMask : 0;
    if (stored)
        return EMIT(w, SpvOpCooperativeMatrixStoreKHR, 0, pointer, stored, layout, stride,
                    operands);
    return EMIT(w, SpvOpCooperativeMatrixLoadKHR, type, pointer, layout, stride, operands);
}

/* `index` is below TILES. */
static matrix load_input(writer *w, uint32_t type, uint32_t index)
{
    memory_kind kind = gp_type_width(w->module, scalar_of(w, type)) == 32 ? ADDENDS : FACTORS;
    placement place = choose_placement(w, type);
    uint32_t start = ALIGNMENT * below(w, 8);
    uint32_t pointer = point_into(w, kind, start, index, ALIGNMENT);
    memory *from = &w->memories[kind];
    from->size = GP_MAX(from->size, start + TILES * ALIGNMENT + place.size);
    if (below(w, 12) == 0)
        place.stride = 0;
    return (matrix){transfer(w, kind, pointer, place, type, 0), GREATEST_INPUT, 1};
}

/* Each tile has a place of its own. Returns the pointer. */
static uint32_t store(writer *w, memory_kind kind, matrix value, placement place)
{
    uint32_t pointer = point_into(w, kind, w->memories[kind].size, w->tile, place.size);
    w->memories[kind].size += TILES * place.size;
    transfer(w, kind, pointer, place, 0, value.id);
    return pointer;
}

static void store_output(writer *w, matrix value)
{
    store(w, OUTPUT, value, choose_placement(w, type_of(w, value)));
}

/* ---- Operands ---- */

static bool has_room(const writer *w, double mass, double terms)
{
    return !w->has_floats || mass * terms <= HALF_ROOM;
}

/* One whose terms may be multiplied by `growth`. */
static matrix operand(writer *w, uint32_t type, double growth)
{
    for (uint32_t i = w->value_count; i-- > 0;) {
        matrix value = w->values[i];
        if (type_of(w, value) == type && has_room(w, value.mass * growth, value.terms) &&
            below(w, 4) > 0) {
            w->is_used[i] = true;
            return value;
        }
    }
    if (below(w, 6) > 0)
        return load_input(w, type, w->tile);
    uint32_t scalar = small_constant(w, scalar_of(w, type));
    return (matrix){below(w, 2) ? GP_INTERN(w->module, SpvOpConstantComposite, type, scalar)
                                : EMIT(w, SpvOpCompositeConstruct, type, scalar),
                    GREATEST_INPUT, 1};
}

static matrix any_operand(writer *w, double growth)
{
    static const uint32_t uses[] = {USE_A, USE_B, USE_SUM, USE_SUM};
    return operand(w, type_for(w, uses[below(w, GP_COUNT(uses))]), growth);
}

/* ---- Statements. One that does not fit returns no id. ---- */

enum {
    MOST_GROWTH = 16 /* of mass times terms, by any one of the functions on elements */
};

static matrix grown(uint32_t id, matrix a, matrix b)
{
    return (matrix){id, 2 * fmax(a.mass, b.mass) + GREATEST_INPUT, 2 * fmax(a.terms, b.terms)};
}

/* Of two matrices, or two of their elements. */
static uint32_t combine(writer *w, uint32_t a, uint32_t b)
{
    uint32_t type = gp_type_of(w->module, a);
    bool is_matrix = gp_type_is_cooperative(w->module, type);
    uint32_t constant = small_constant(w, is_matrix ? scalar_of(w, type) : type);
    uint32_t splat =
        is_matrix ? GP_INTERN(w->module, SpvOpConstantComposite, type, constant) : constant;
    bool is_float = w->has_floats;
    switch (below(w, 7)) {
    case 0:
        return EMIT(w, is_float ? SpvOpFAdd : SpvOpIAdd, type, a, b);
    case 1:
        return EMIT(w, is_float ? SpvOpFSub : SpvOpISub, type, a, b);
    case 2:
        return EMIT(w, is_float ? SpvOpFMul : SpvOpIMul, type, a, is_float ? splat : b);
    case 3:
        return EMIT(w, is_float ? SpvOpFDiv : w->is_signed ? SpvOpSDiv : SpvOpUDiv, type, a, splat);
    case 4:
        return EMIT(w, is_float ? SpvOpFNegate : SpvOpSNegate, type, a);
    default:
        if (is_matrix)
            return EMIT(w, SpvOpMatrixTimesScalar, type, a, constant);
        return GP_EMIT_GLSL(&w->code,
                            is_float       ? GLSLstd450FMax
                            : w->is_signed ? GLSLstd450SMin
                                           : GLSLstd450UMax,
                            type, a, b);
    }
}

static matrix write_arithmetic(writer *w)
{
    matrix a = any_operand(w, MOST_GROWTH);
    matrix b = operand(w, type_of(w, a), MOST_GROWTH);
    return grown(combine(w, a.id, b.id), a, b);
}

static uint32_t multiply(writer *w, uint32_t a, uint32_t b, uint32_t c)
{
    const uint32_t all_signed = 15;
    return EMIT(w, SpvOpCooperativeMatrixMulAddKHR, type_for(w, USE_SUM), a, b, c,
                w->is_signed ? all_signed : 0);
}

static matrix write_product(writer *w)
{
    double growth = 4.0 * GREATEST_INPUT * w->k * w->k;
    matrix a = operand(w, type_for(w, USE_A), growth);
    matrix b = operand(w, type_for(w, USE_B), growth / GREATEST_INPUT * a.mass * a.terms);
    matrix c = operand(w, type_for(w, USE_SUM), MOST_GROWTH);
    matrix sum = {0, w->k * a.mass * b.mass + c.mass, w->k * a.terms * b.terms + c.terms};
    if (has_room(w, sum.mass, sum.terms))
        sum.id = multiply(w, a.id, b.id, c.id);
    return sum;
}

/* The loop of a matrix multiplication, over its inner dimension. */
static matrix write_accumulation(writer *w)
{
    uint32_t trips = 1 + below(w, TILES);
    matrix start = operand(w, type_for(w, USE_SUM), MOST_GROWTH);
    double terms = trips * w->k;
    matrix sum = {0, start.mass + terms * GREATEST_INPUT * GREATEST_INPUT, start.terms + terms};
    if (!has_room(w, sum.mass, sum.terms))
        return sum;
    uint32_t zero = word(w, 0);
    loop open = begin_loop(w, zero, below(w, 2) ? word(w, trips) : w->tile, start.id);
    matrix a = load_input(w, type_for(w, USE_A), open.counter->id);
    matrix b = load_input(w, type_for(w, USE_B), open.counter->id);
    uint32_t next = multiply(w, a.id, b.id, open.carried);
    end_loop(w, &open, word(w, 1), next);
    sum.id = open.carried;
    return sum;
}

static matrix write_branch(writer *w)
{
    matrix a = any_operand(w, MOST_GROWTH);
    matrix b = operand(w, type_of(w, a), MOST_GROWTH);
    uint32_t entry = w->block;
    uint32_t then = gp_new_id(w->module);
    uint32_t merge = gp_new_id(w->module);
    uint32_t condition = EMIT(w, SpvOpINotEqual, w->boolean, w->tile, word(w, below(w, TILES)));
    EMIT(w, SpvOpSelectionMerge, 0, merge, below(w, 3));
    EMIT(w, SpvOpBranchConditional, 0, condition, then, merge);
    begin_block(w, then);
    uint32_t changed = combine(w, a.id, b.id);
    EMIT(w, SpvOpBranch, 0, merge);
    begin_block(w, merge);
    return grown(EMIT(w, SpvOpPhi, type_of(w, a), changed, then, b.id, entry), a, b);
}

static matrix write_call(writer *w)
{
    matrix a = any_operand(w, MOST_GROWTH);
    uint32_t type = type_of(w, a);
    matrix b = operand(w, type, MOST_GROWTH);
    function callee = begin_function(w, GP_WORDS(type, type, type));
    end_function(w, &callee, combine(w, callee.parameters[0], callee.parameters[1]));
    return grown(EMIT(w, SpvOpFunctionCall, type, callee.id, a.id, b.id), a, b);
}

static uint32_t local_pointer(writer *w, uint32_t type, uint32_t base, uint32_t index)
{
    return EMIT(w, SpvOpAccessChain, gp_type_pointer(w->module, SpvStorageClassFunction, type),
                base, index);
}

/* An array of two matrices, one of which is chosen by the tile and changed element by element. */
static matrix write_element_loop(writer *w)
{
    matrix a = any_operand(w, MOST_GROWTH);
    uint32_t type = type_of(w, a);
    uint32_t scalar = scalar_of(w, type);
    matrix b = operand(w, type, MOST_GROWTH);
    uint32_t array = gp_local_variable(w->module, w->main, gp_type_array(w->module, type, 2), 0);
    uint32_t chosen =
        below(w, 2) ? EMIT(w, SpvOpBitwiseAnd, w->u32, w->tile, word(w, 1)) : word(w, 0);
    uint32_t first = local_pointer(w, type, array, chosen);
    uint32_t other = EMIT(w, SpvOpBitwiseXor, w->u32, chosen, word(w, 1));
    uint32_t second = local_pointer(w, type, array, other);
    EMIT(w, SpvOpStore, 0, first, a.id);
    EMIT(w, SpvOpStore, 0, second, b.id);

    uint32_t length = EMIT(w, SpvOpCooperativeMatrixLengthKHR, w->u32, type);
    loop open = begin_loop(w, word(w, 0), length, 0);
    uint32_t element = local_pointer(w, scalar, first, open.counter->id);
    uint32_t x = EMIT(w, SpvOpLoad, scalar, element);
    uint32_t y = EMIT(w, SpvOpLoad, scalar, local_pointer(w, scalar, second, open.counter->id));
    EMIT(w, SpvOpStore, 0, element, combine(w, x, y));
    end_loop(w, &open, word(w, 1), 0);
    return grown(EMIT(w, SpvOpLoad, type, first), a, b);
}

/* To the other width of floats or the other signedness, and most often back. */
static matrix write_conversion(writer *w)
{
    matrix value = w->has_floats ? operand(w, type_for(w, USE_SUM), 1) : any_operand(w, 1);
    uint32_t type = type_of(w, value);
    uint32_t width = gp_type_width(w->module, scalar_of(w, type));
    uint32_t other = !w->has_floats ? gp_type_int(w->module, width, !w->is_signed)
                     : width == 32  ? w->narrow
                                    : w->wide;
    SpvOp op = w->has_floats ? SpvOpFConvert : SpvOpBitcast;
    value.id = EMIT(w, op, with_scalar(w, type, other), value.id);
    if (below(w, 3) > 0)
        value.id = EMIT(w, op, type, value.id);
    return value;
}

/* A square matrix may come back transposed, or as another operand of the product. */
static matrix write_exchange(writer *w)
{
    const uint32_t semantics =
        SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask |
        SpvMemorySemanticsMakeAvailableMask | SpvMemorySemanticsMakeVisibleMask;
    matrix value = any_operand(w, 1);
    uint32_t type = type_of(w, value);
    placement place = choose_placement(w, type);
    if (w->memories[SHARED].size + TILES * place.size > MOST_SHARED_BYTES)
        return (matrix){0};
    uint32_t pointer = store(w, SHARED, value, place);
    uint32_t scope = word(w, SpvScopeSubgroup);
    EMIT(w, SpvOpControlBarrier, 0, scope, scope, word(w, semantics));
    if (w->m == w->n && w->n == w->k) {
        uint32_t other = type_for(w, below(w, 3));
        type = scalar_of(w, other) == scalar_of(w, type) ? other : type;
        place.is_column_major = below(w, 2);
    }
    value.id = transfer(w, SHARED, pointer, place, type, 0);
    return value;
}

static matrix write_change_of_use(writer *w)
{
    uint32_t use = below(w, 2);
    bool transposes = use == USE_B && w->sum == w->narrow && w->m == w->n && below(w, 2);
    if (!has(w, GP_FUZZ_COOPERATIVE_CONVERSIONS) || (use == USE_A ? w->n : w->m) != w->k)
        return (matrix){0};
    require_second_extension(w, SpvCapabilityCooperativeMatrixConversionsNV);
    matrix value = operand(w, type_for(w, USE_SUM), 1);
    SpvOp op = transposes            ? SpvOpCooperativeMatrixTransposeNV
               : w->sum == w->narrow ? SpvOpCooperativeMatrixConvertNV
               : w->has_floats       ? SpvOpFConvert
               : w->is_signed        ? SpvOpSConvert
                                     : SpvOpUConvert;
    value.id = EMIT(w, op, type_for(w, use), value.id);
    return value;
}

static uint32_t write_combiner(writer *w, bool adds)
{
    function callee = begin_function(w, GP_WORDS(w->sum, w->sum, w->sum));
    const uint32_t *x = callee.parameters;
    enum GLSLstd450 extremum = w->has_floats  ? GLSLstd450FMin
                               : w->is_signed ? GLSLstd450SMax
                                              : GLSLstd450UMin;
    end_function(w, &callee,
                 adds ? EMIT(w, w->has_floats ? SpvOpFAdd : SpvOpIAdd, w->sum, x[0], x[1])
                      : GP_EMIT_GLSL(&w->code, extremum, w->sum, x[0], x[1]));
    return callee.id;
}

static matrix write_reduction(writer *w)
{
    if (!has(w, GP_FUZZ_COOPERATIVE_REDUCTIONS))
        return (matrix){0};
    require_second_extension(w, SpvCapabilityCooperativeMatrixReductionsNV);
    uint32_t type = type_for(w, USE_SUM);
    uint32_t mode = 1 + below(w, has(w, GP_FUZZ_COOPERATIVE_SIZES) ? 4 : 3);
    bool by_quarters = mode == SpvCooperativeMatrixReduce2x2Mask;
    double count = by_quarters ? 4
                               : (mode & SpvCooperativeMatrixReduceRowMask ? w->n : 1) *
                                     (mode & SpvCooperativeMatrixReduceColumnMask ? w->m : 1);
    matrix value =
        operand(w, by_quarters ? sized_type(w, w->sum, 2 * w->m, 2 * w->n, USE_SUM) : type, 1);
    bool adds = below(w, 2) && has_room(w, count * value.mass, count * value.terms);
    uint32_t combiner = write_combiner(w, adds);
    return (matrix){EMIT(w, SpvOpCooperativeMatrixReduceNV, type, value.id, mode, combiner),
                    value.mass * (adds ? count : 1), value.terms * (adds ? count : 1)};
}

/* A function of the element, of another matrix's or a scalar, and of the element's place. */
static matrix write_function_of_elements(writer *w)
{
    if (!has(w, GP_FUZZ_COOPERATIVE_FUNCTIONS))
        return (matrix){0};
    require_second_extension(w, SpvCapabilityCooperativeMatrixPerElementOperationsNV);
    matrix a = any_operand(w, MOST_GROWTH);
    uint32_t type = type_of(w, a);
    uint32_t scalar = scalar_of(w, type);
    matrix b = below(w, 2) ? operand(w, type, MOST_GROWTH)
                           : (matrix){small_constant(w, scalar), GREATEST_INPUT, 1};
    function callee = begin_function(w, GP_WORDS(scalar, w->u32, w->u32, scalar, scalar));
    const uint32_t *x = callee.parameters;
    uint32_t row = EMIT(w, SpvOpIAdd, w->u32, x[0], word(w, below(w, 4)));
    uint32_t is_above = EMIT(w, SpvOpULessThan, w->boolean, row, x[1]);
    uint32_t combined = combine(w, x[2], x[3]);
    end_function(w, &callee, EMIT(w, SpvOpSelect, scalar, is_above, x[2], combined));
    return grown(EMIT(w, SpvOpCooperativeMatrixPerElementOpNV, type, a.id, callee.id, b.id), a, b);
}

static void write_statements(writer *w)
{
    static matrix (*const statements[])(writer *) = {
        write_product,       write_product,  write_accumulation, write_arithmetic,
        write_arithmetic,    write_branch,   write_call,         write_conversion,
        write_element_loop,  write_exchange, write_reduction,    write_function_of_elements,
        write_change_of_use,
    };
    for (uint32_t count = 2 + below(w, 7); w->value_count < count;) {
        matrix made = statements[below(w, GP_COUNT(statements))](w);
        if (made.id || gp_module_failed(w->module))
            w->values[w->value_count++] = made;
    }
    for (uint32_t i = 0; i < w->value_count; i++)
        if (!w->is_used[i] || i + 1 == w->value_count)
            store_output(w, w->values[i]);
}

/* ---- The whole ---- */

static void choose_shape(writer *w)
{
    /* In the order of their features. */
    static const uint8_t shapes[GP_FUZZ_SHAPE_COUNT][3] = {
        {8, 8, 8}, {8, 8, 16}, {8, 16, 16}, {16, 8, 16},  {16, 16, 16},
        {8, 8, 8}, {8, 8, 32}, {8, 16, 32}, {16, 16, 16}, {16, 16, 32}};
    gp_module *module = w->module;
    uint32_t shape;
    do
        shape = below(w, GP_FUZZ_SHAPE_COUNT);
    while (!has(w, GP_FUZZ_FIRST_SHAPE + shape));
    w->m = shapes[shape][0];
    w->n = shapes[shape][1];
    w->k = shapes[shape][2];
    if (has(w, GP_FUZZ_COOPERATIVE_SIZES)) {
        uint32_t *const sides[] = {&w->m, &w->n, &w->k};
        for (size_t i = 0; i < GP_COUNT(sides); i++)
            *sides[i] *= below(w, 3) == 0 ? 2 : 1;
        gp_require_extension(module, "SPV_NV_cooperative_matrix2");
    }
    w->has_floats = GP_FUZZ_FIRST_SHAPE + shape < GP_FUZZ_BYTES_8X8X8;
    w->is_signed = !w->has_floats && below(w, 2);
    gp_require_capability(module, w->has_floats ? SpvCapabilityFloat16 : SpvCapabilityInt8);
    w->narrow = w->has_floats ? gp_type_float(module, 16) : gp_type_int(module, 8, w->is_signed);
    w->wide = w->has_floats ? gp_type_float(module, 32) : gp_type_int(module, 32, w->is_signed);
    w->sum = w->has_floats && below(w, 2) ? w->narrow : w->wide;
}

/* glslang puts main first, and other compilers last. Drivers have tripped over the difference. */
static void put_main_first(writer *w)
{
    gp_inst *first;
    while (!gp_module_failed(w->module) &&
           (first = gp_section_first(w->module, GP_SECTION_FUNCTIONS)) != w->main)
        gp_inst_move(w->module, first, NULL);
}

static void write_main(writer *w)
{
    gp_module *module = w->module;
    uint32_t id = gp_new_id(module);
    gp_require_capability(module, SpvCapabilityShader);
    gp_require_capability(module, SpvCapabilityGroupNonUniform);
    gp_require_capability(module, SpvCapabilityVulkanMemoryModel);
    gp_require_capability(module, SpvCapabilityCooperativeMatrixKHR);
    gp_require_extension(module, "SPV_KHR_cooperative_matrix");
    GP_DECLARE(module, SpvOpMemoryModel, 0, SpvAddressingModelLogical, SpvMemoryModelVulkan);
    w->entry_point = gp_add_entry_point(module, id, "main");
    GP_DECLARE(module, SpvOpExecutionMode, 0, id, SpvExecutionModeLocalSize, LANES, 1, 1);
    w->u32 = gp_type_int(module, 32, false);
    w->boolean = gp_type_bool(module);
    choose_shape(w);

    uint32_t no_result = gp_type_void(module);
    uint32_t type = GP_INTERN(module, SpvOpTypeFunction, 0, no_result);
    w->main = gp_emit_as(&w->code, SpvOpFunction, no_result, id,
                         GP_WORDS(SpvFunctionControlMaskNone, type));
    begin_block(w, gp_new_id(module));
    uint32_t subgroup = gp_emit_built_in_word(&w->code, id, SpvBuiltInSubgroupId);
    uint32_t subgroups = gp_emit_built_in_word(&w->code, id, SpvBuiltInNumSubgroups);
    loop tiles = begin_loop(w, subgroup, word(w, TILES), 0);
    w->tile = tiles.counter->id;
    write_statements(w);
    end_loop(w, &tiles, subgroups, 0);
    gp_emit(&w->code, SpvOpReturn, 0, NULL, 0);
    gp_emit(&w->code, SpvOpFunctionEnd, 0, NULL, 0);
}

/* Floats are mostly whole, so that sums are exact in any order. */
static void fill_input(writer *w, gp_resource *resource, uint8_t *bytes, uint32_t steps)
{
    size_t size = gp_scalar_size(resource->type);
    for (size_t at = 0; at < resource->contents.size; at += size) {
        uint64_t bits = gp_random_next(w->random);
        if (w->has_floats)
            bits = gp_scalar_from_double(resource->type,
                                         (double)(bits % (2 * GREATEST_INPUT * steps + 1)) / steps -
                                             GREATEST_INPUT);
        memcpy(bytes + at, &bits, size);
    }
}

static bool add_buffers(writer *w, gp_job *job, gp_pipeline *pipeline)
{
    static const char *const names[] = {"factors", "addends", "output"};
    gp_arena *arena = w->module->arena;
    uint32_t steps = below(w, 4) == 0 ? 7 : 1;
    for (memory_kind kind = FACTORS; kind <= OUTPUT; kind++) {
        uint32_t size = w->memories[kind].size;
        if (size == 0)
            continue;
        uint8_t *bytes = GP_NEW_ARRAY(arena, uint8_t, size);
        gp_binding *binding = GP_PUSH(arena, pipeline->bindings, pipeline->binding_count);
        gp_resource *resource = GP_PUSH(arena, job->resources, job->resource_count);
        if (!bytes || !binding || !resource)
            return false;
        *binding = (gp_binding){.kind = GP_BINDING_STORAGE_BUFFER,
                                .binding = kind,
                                .resource = (uint32_t)job->resource_count - 1};
        uint32_t scalar = kind == FACTORS ? w->narrow : kind == ADDENDS ? w->wide : w->sum;
        *resource = (gp_resource){.name = names[kind],
                                  .type = gp_type_number(w->module, scalar),
                                  .contents = {bytes, size},
                                  .is_output = kind == OUTPUT,
                                  .has_given_contents = true};
        if (kind != OUTPUT)
            fill_input(w, resource, bytes, steps);
    }
    return true;
}

bool gp_generate_cooperative(gp_arena *arena, gp_random *random, gp_fuzz_features features,
                             gp_job *job, gp_error *error)
{
    writer *w = GP_NEW(arena, writer);
    gp_module *module = gp_module_create(arena, GP_SPIRV_VERSION(1, 6));
    gp_shader *shader = GP_PUSH(arena, job->shaders, job->shader_count);
    gp_step *step = GP_PUSH(arena, job->steps, job->step_count);
    if (!w || !module || !shader || !step)
        return gp_fail_memory(error);
    *w = (writer){module, gp_builder_at_end(module), random, features};
    write_main(w);
    if (below(w, 2))
        put_main_first(w);
    *step = (gp_step){.pipeline.entry = "main", .groups = {1, 1, 1}};
    shader->name = job->name;
    return gp_module_write(module, arena, &shader->code, error) &&
           (add_buffers(w, job, &step->pipeline) || gp_fail_memory(error));
}
