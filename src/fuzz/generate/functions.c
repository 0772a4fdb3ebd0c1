/* Functions and calls. A function calls only those that were written before it. */
#include "fuzz/generate/gen.h"

static bool is_pointer(const gp_gen *g, uint32_t type)
{
    return gp_def(g->module, type)->op == SpvOpTypePointer;
}

/* Private variables pass from function to function. */
static void forget_locals(gp_gen *g)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < g->variable_count; i++) {
        uint32_t type = gp_type_of(g->module, g->variables[i].pointer);
        if (gp_type_storage(g->module, type) == SpvStorageClassPrivate)
            g->variables[kept++] = g->variables[i];
    }
    g->variable_count = kept;
}

static void declare_parameters(gp_gen *g, const gp_inst *function_type)
{
    g->is_varying = true;
    for (uint32_t i = 1; i < function_type->count; i++) {
        uint32_t type = function_type->operands[i];
        uint32_t parameter = gp_emit(&g->code, SpvOpFunctionParameter, type, NULL, 0);
        if (is_pointer(g, type))
            gp_gen_add_variable(g, parameter);
        else
            gp_gen_offer(g, parameter);
    }
}

static void offer_first_values(gp_gen *g)
{
    g->is_varying = false;
    uint32_t index = gp_const_u32(g->module, gp_gen_below(g, GP_GEN_INPUT_WORDS));
    gp_gen_offer(g, gp_gen_input_word(g, index));
    if (!g->is_main)
        return;
    g->is_varying = true;
    g->lane = g->invocation = gp_gen_built_in(g, SpvBuiltInLocalInvocationIndex, g->u32);
    if (g->group_count > 1) {
        uint32_t vector = gp_type_vector(g->module, g->u32, 3);
        uint32_t group = gp_gen_built_in(g, SpvBuiltInWorkgroupId, vector);
        group = GP_GEN(g, SpvOpCompositeExtract, g->u32, group, 0);
        uint32_t first = gp_gen_with_constant(g, SpvOpIMul, group, g->lane_count);
        g->invocation = GP_GEN(g, SpvOpIAdd, g->u32, first, g->lane);
    }
    gp_gen_offer(g, g->invocation);
    index = gp_gen_with_constant(g, SpvOpBitwiseAnd, g->invocation, GP_GEN_INPUT_WORDS - 1);
    gp_gen_offer(g, gp_gen_input_word(g, index));
}

void gp_gen_begin_function(gp_gen *g, uint32_t id, uint32_t type)
{
    static const uint32_t controls[] = {0, 0, SpvFunctionControlInlineMask,
                                        SpvFunctionControlDontInlineMask};
    const gp_inst *signature = gp_def(g->module, type);
    uint32_t control = g->is_main ? 0 : GP_GEN_PICK(g, controls);
    g->function =
        gp_emit_as(&g->code, SpvOpFunction, gp_operand(signature, 0), id, GP_WORDS(control, type));
    g->scope = g->newest = 0;
    g->most_trips = 1;
    forget_locals(g);
    declare_parameters(g, signature);
    gp_gen_begin_block(g, gp_new_id(g->module));
    offer_first_values(g);

    g->carried_count = gp_gen_has(g, GP_FUZZ_PHIS) ? gp_gen_between(g, 1, GP_GEN_MAX_CARRIED) : 0;
    for (uint32_t i = 0; i < g->carried_count; i++)
        g->carried.ids[i] = gp_gen_operand(g, gp_gen_chance(g, 65) ? g->u32 : gp_gen_any_type(g));
    if (gp_gen_has(g, GP_FUZZ_VARIABLES))
        gp_gen_declare_variables(g);
}

/* The value to return, or 0. */
static uint32_t choose_result(gp_gen *g)
{
    uint32_t type = g->function->type;
    return gp_def(g->module, type)->op == SpvOpTypeVoid ? 0 : gp_gen_value_of(g, type);
}

static void return_result(gp_gen *g, uint32_t result)
{
    gp_emit(&g->code, result ? SpvOpReturnValue : SpvOpReturn, 0, &result, result ? 1 : 0);
}

void gp_gen_return(gp_gen *g)
{
    return_result(g, choose_result(g));
}

void gp_gen_end_function(gp_gen *g)
{
    uint32_t result = choose_result(g);
    gp_gen_flush_function(g);
    return_result(g, result);
    gp_emit(&g->code, SpvOpFunctionEnd, 0, NULL, 0);
}

/* Only the first parameter may be a pointer, so that no two can alias. */
static uint32_t choose_signature(gp_gen *g)
{
    uint32_t types[1 + GP_GEN_MAX_PARAMETERS] = {0};
    uint32_t count = 1 + gp_gen_between(g, 1, GP_GEN_MAX_PARAMETERS);
    for (uint32_t i = 0; i < count; i++)
        types[i] = gp_gen_chance(g, 40) ? g->u32 : gp_gen_any_type(g);
    if (gp_gen_has(g, GP_FUZZ_VARIABLES) && gp_gen_chance(g, 50))
        types[1] = gp_type_pointer(g->module, SpvStorageClassFunction, types[1]);
    if (gp_gen_chance(g, 10))
        types[0] = gp_type_void(g->module);
    return gp_intern(g->module, SpvOpTypeFunction, 0, types, count);
}

void gp_gen_write_callee(gp_gen *g, uint32_t budget)
{
    uint32_t type = choose_signature(g);
    uint32_t id = gp_new_id(g->module);
    g->place = (gp_gen_place){.flow = GP_GEN_FLOW_LOOSE, .trips = 1, .may_return = true};
    g->budget = budget;
    gp_gen_begin_function(g, id, type);
    gp_gen_statements(g, budget);
    gp_gen_end_function(g);
    g->functions[g->function_count++] = (gp_gen_function){id, type, g->most_trips};
}

static uint32_t make_argument(gp_gen *g, uint32_t type)
{
    if (!is_pointer(g, type))
        return gp_gen_value_of(g, type);
    uint32_t pointee = gp_type_pointee(g->module, type);
    uint32_t variable = gp_local_variable(g->module, g->function, pointee, 0);
    GP_GEN(g, SpvOpStore, 0, variable, gp_gen_value_of(g, pointee));
    return variable;
}

static void call(gp_gen *g, gp_gen_function *callee)
{
    const gp_inst *signature = gp_def(g->module, callee->type);
    uint32_t operands[1 + GP_GEN_MAX_PARAMETERS] = {callee->id};
    for (uint32_t i = 1; i < signature->count; i++)
        operands[i] = make_argument(g, signature->operands[i]);
    uint32_t type = gp_operand(signature, 0);
    uint32_t result = gp_emit(&g->code, SpvOpFunctionCall, type, operands, signature->count);
    g->is_varying = true;
    if (gp_def(g->module, type)->op != SpvOpTypeVoid)
        gp_gen_offer(g, result);
    if (is_pointer(g, gp_operand(signature, 1)))
        gp_gen_offer(g, gp_gen_load(g, operands[1]));

    callee->is_called = true;
    g->most_trips = GP_MAX(g->most_trips, g->place.trips * callee->trips);
    if (g->place.flow == GP_GEN_FLOW_BRANCHED)
        g->place.flow = GP_GEN_FLOW_LOOSE;
}

bool gp_gen_call(gp_gen *g)
{
    gp_gen_function *callee = &g->functions[gp_gen_below(g, g->function_count)];
    if (g->function_count == 0 || g->place.trips * callee->trips > GP_GEN_MAX_TRIPS)
        return false;
    /* Drivers inline it, so it is as dear as several statements. */
    g->budget -= GP_MIN(g->budget, callee->is_called ? 3 : 0);
    call(g, callee);
    return true;
}

void gp_gen_call_the_uncalled(gp_gen *g)
{
    for (uint32_t i = 0; i < g->function_count; i++) {
        if (!g->functions[i].is_called)
            call(g, &g->functions[i]);
    }
}
