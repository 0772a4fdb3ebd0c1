/* Walks a module in order: modes, types and cells, constants, the start, then each function. */
#include "reference/lower/kernel.h"

#include "reference/instructions/instructions.h"
#include "reference/matrices/matrices.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

static void decode_mode(gp_decoder *decoder, const gp_inst *inst)
{
    gp_kernel *kernel = decoder->kernel;
    uint32_t mode = gp_operand(inst, 1);
    if (gp_is_float_control(mode))
        return;
    if (mode == SpvExecutionModeSubgroupUniformControlFlowKHR)
        kernel->reconvergence = GP_MAX(kernel->reconvergence, GP_RECONVERGE_SUBGROUP);
    else if (mode == SpvExecutionModeMaximallyReconvergesKHR)
        kernel->reconvergence = GP_RECONVERGE_MAXIMAL;
    else if (mode != SpvExecutionModeLocalSize && mode != SpvExecutionModeLocalSizeId)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "the execution mode %s (%u)",
                       gp_spirv_execution_mode_name(mode), mode);
}

static void decode_modes(gp_decoder *decoder)
{
    gp_kernel *kernel = decoder->kernel;
    const gp_reflection *reflection = &kernel->reflection;
    for (size_t i = 0; i < reflection->execution_mode_count; i++)
        decode_mode(decoder, reflection->execution_modes[i]);
    gp_decode_float_controls(decoder);

    const gp_inst *model = gp_section_first(decoder->module, GP_SECTION_MEMORY_MODEL);
    kernel->has_vulkan_memory_model = model && gp_operand(model, 1) == SpvMemoryModelVulkan;

    uint64_t lanes = 1;
    for (int axis = 0; axis < 3; axis++)
        lanes = GP_MIN(lanes * reflection->workgroup_size[axis], UINT32_MAX);
    kernel->lane_count = (uint32_t)lanes;
    if (lanes > GP_MAX_LANES)
        gp_decode_fail(decoder, GP_ERROR_LIMIT, "a workgroup has more than %d invocations",
                       GP_MAX_LANES);
}

/* More than GP_MAX_CELLS where no invocation could hold such a value. */
static uint64_t count_cells(gp_decoder *decoder, const gp_inst *type)
{
    gp_shape shape;
    uint64_t count = 0;
    switch (gp_is_long_vector(decoder, type->id) ? SpvOpTypeArray : type->op) {
    case SpvOpTypeVoid:
    case SpvOpTypeFunction:
        return 0;
    case SpvOpTypePointer:
    case SpvOpTypeImage:
    case SpvOpTypeSampler:
    case SpvOpTypeSampledImage:
        return 1;
    case SpvOpTypeRuntimeArray:
        return UINT32_MAX;
    case SpvOpTypeArray:
        return GP_MIN(gp_decode_length(decoder, type->id), UINT32_MAX) *
               gp_facts(decoder, gp_operand(type, 0))->count;
    case SpvOpTypeStruct:
        for (uint32_t i = 0; i < type->count; i++)
            count += gp_facts(decoder, type->operands[i])->count;
        return type->count ? count : 1;
    default:
        if (gp_decode_shape(decoder, type->id, &shape))
            return gp_shape_count(shape);
        count = gp_lay_out_cooperative_type(decoder, type);
        if (count == 0)
            gp_decode_refuse(decoder, type);
        return count;
    }
}

static bool holds_floats(gp_decoder *decoder, const gp_inst *type)
{
    for (uint32_t i = 0; type->op != SpvOpTypePointer && i < type->count; i++)
        if (type->is_id[i] && gp_facts(decoder, type->operands[i])->holds_floats)
            return true;
    return type->op == SpvOpTypeFloat;
}

static unsigned inner_qualifiers(gp_decoder *decoder, const gp_inst *type)
{
    if (type->op == SpvOpTypeArray || type->op == SpvOpTypeRuntimeArray)
        return gp_facts(decoder, gp_operand(type, 0))->inner_qualifiers;
    unsigned found = 0;
    for (uint32_t i = 0; type->op == SpvOpTypeStruct && i < type->count; i++)
        found |= gp_member_qualifiers(decoder->module, type->id, i) |
                 gp_facts(decoder, type->operands[i])->inner_qualifiers;
    return found;
}

static void give_cells(gp_decoder *decoder, const gp_inst *inst, gp_lifetime lifetime)
{
    bool is_type = gp_op_is_type(gp_def(decoder->module, inst->type)->op);
    uint32_t count = is_type ? gp_facts(decoder, inst->type)->count : 0;
    gp_decoded_id *facts = gp_facts(decoder, inst->id);
    facts->count = count;
    facts->cell = gp_decode_reserve(decoder, count, lifetime);
}

/* Hands an instruction to its family. */

static const gp_decode_rule *const families[] = {
    gp_access_rules,        gp_pointer_rules,         gp_constant_rules, gp_composite_rules,
    gp_variable_rules,      gp_control_rules,         gp_barrier_rules,  gp_atomic_rules,
    gp_subgroup_rules,      gp_image_rules,           gp_promise_rules,  gp_matrix_arithmetic_rules,
    gp_matrix_access_rules, gp_matrix_callback_rules, gp_tensor_rules,
};

static const gp_decode_rule *find_rule(SpvOp op)
{
    for (size_t i = 0; i < GP_COUNT(families); i++)
        for (const gp_decode_rule *rule = families[i]; rule->decode; rule++)
            if (rule->op == op)
                return rule;
    return NULL;
}

static void decode_by_rule(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_decode_rule *rule = find_rule(inst->op);
    if (!rule) {
        gp_decode_refuse(decoder, inst);
        return;
    }
    rule->decode(decoder, inst);
    gp_check_layout_is_kept(decoder, inst->id);

    gp_cell cell = gp_facts(decoder, inst->id)->cell;
    if (inst->type && gp_decoration(decoder->module, inst->id, SpvDecorationRelaxedPrecision, NULL))
        gp_lower_relaxing(decoder, inst->type, cell);
    gp_lower_relaxing_members(decoder, inst->type, cell);
}

void gp_decode_instruction(gp_decoder *decoder, const gp_inst *inst)
{
    decoder->inst = inst;
    bool is_done = decoder->kernel->has_matrices && gp_decode_with_matrices(decoder, inst);
    if (!is_done && !gp_decode_arithmetic(decoder, inst))
        decode_by_rule(decoder, inst);
    gp_check_uniform_result(decoder, inst);
}

static bool is_used(const gp_decoder *decoder, const gp_inst *inst)
{
    return inst->id && decoder->kernel->reflection.used[inst->id] &&
           !gp_inst_is_debug(decoder->module, inst);
}

static void lay_out_globals(gp_decoder *decoder)
{
    /* An array or struct may hold a pointer whose type is declared after it. */
    GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_GLOBALS)
        if (inst->op == SpvOpTypePointer)
            gp_facts(decoder, inst->id)->count = 1;

    GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_GLOBALS) {
        if (!is_used(decoder, inst))
            continue;
        decoder->inst = inst;
        if (gp_op_is_type(inst->op)) {
            uint64_t count = count_cells(decoder, inst);
            gp_facts(decoder, inst->id)->count = (uint32_t)GP_MIN(count, GP_MAX_CELLS + 1);
            gp_facts(decoder, inst->id)->holds_floats = holds_floats(decoder, inst);
            gp_facts(decoder, inst->id)->inner_qualifiers = inner_qualifiers(decoder, inst);
        } else if (inst->op == SpvOpVariable || inst->op == SpvOpUndef ||
                   gp_op_is_constant(inst->op)) {
            give_cells(decoder, inst, GP_LIVES_IN_INVOCATION);
            gp_trace_provenance(decoder, inst);
        } else {
            gp_decode_refuse(decoder, inst);
        }
    }
}

/* A parameter is written only by a call, when no other invocation is in the function. */
static gp_lifetime lifetime_of(const gp_decoder *decoder, const gp_inst *inst, uint32_t block)
{
    if (inst->op == SpvOpFunction)
        return GP_LIVES_IN_INVOCATION;
    for (const gp_use *use = gp_uses_of(&decoder->uses, inst->id).first; use && block;
         use = use->next)
        if (use->block != block)
            return GP_LIVES_IN_CALL;
    return GP_LIVES_IN_BLOCK;
}

static void lay_out_function(gp_decoder *decoder, gp_inst *function)
{
    decoder->kernel->function_count++;
    decoder->function = function;
    uint32_t block = 0;
    GP_EACH_UNTIL (inst, function, SpvOpFunctionEnd) {
        block = inst->op == SpvOpLabel ? inst->id : block;

        if (gp_inst_is_debug(decoder->module, inst))
            continue;
        decoder->inst = inst;
        if (inst->type)
            give_cells(decoder, inst, lifetime_of(decoder, inst, block));
        uint32_t root = gp_uses_of(&decoder->uses, inst->id).root;
        if (root)
            gp_facts(decoder, inst->id)->root = root;
        gp_note_passed_on(decoder, inst);
        gp_trace_provenance(decoder, inst);
        gp_note_barrier(decoder, inst);
        gp_note_access(decoder, inst);
    }
}

static void decode_constants(gp_decoder *decoder)
{
    gp_begin_segment(decoder);
    GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_GLOBALS) {
        if (decoder->failed || !is_used(decoder, inst) || gp_op_is_type(inst->op))
            continue;
        decoder->inst = inst;
        if (inst->op == SpvOpVariable)
            gp_declare_global(decoder, inst);
        else
            gp_decode_instruction(decoder, inst);
    }
}

static void decode_start(gp_decoder *decoder)
{
    gp_begin_segment(decoder);
    GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_GLOBALS) {
        if (inst->op == SpvOpVariable && is_used(decoder, inst)) {
            decoder->inst = inst;
            gp_initialise_global(decoder, inst);
        }
    }
    decoder->inst = gp_def(decoder->module, decoder->kernel->reflection.entry_function);
    gp_current_segment(decoder)->steps++;
    gp_lower_call(decoder, decoder->inst->id);
}

static void decode_parameters(gp_decoder *decoder, gp_inst *function)
{
    decoder->inst = function;
    gp_lower_trace(decoder, function);
    GP_EACH_UNTIL (inst, function, SpvOpLabel) {
        if (inst->op == SpvOpFunctionParameter) {
            gp_decode_instruction(decoder, inst);
            gp_lower_trace(decoder, inst);
        }
    }
}

static void decode_block_body(gp_decoder *decoder, const gp_block *block, const gp_block_flow *flow)
{
    decoder->block = block;
    gp_facts(decoder, block->label->id)->is_in_loop = flow->loop_depth > 0;
    decoder->has_loops |= flow->loop_depth > 0;
    decoder->inst = block->label;
    gp_check_loop_promises(decoder, flow);
    gp_lower_trace(decoder, block->label);
    for (gp_inst *inst = gp_inst_next(block->label); inst != block->terminator && !decoder->failed;
         inst = gp_inst_next(inst)) {
        if (gp_inst_is_debug(decoder->module, inst)) {
            gp_decode_printf(decoder, inst);
        } else if (inst != block->merge && inst->op != SpvOpNop) {
            gp_current_segment(decoder)->steps++;
            gp_watch_before(decoder, inst);
            gp_decode_instruction(decoder, inst);
            gp_watch_after(decoder, inst);
            gp_lower_trace(decoder, inst);
        }
    }
    gp_watch_before(decoder, block->terminator);
}

/* In reverse postorder, a pointer is decoded before those that are made from it. */
static void decode_function(gp_decoder *decoder, gp_inst *function)
{
    gp_cfg cfg;
    decoder->function = decoder->inst = function;
    if (!gp_cfg_build(decoder->module, function, &cfg, decoder->error)) {
        decoder->failed = true;
        return;
    }
    if (!gp_decode_check(decoder, cfg.reachable_count > 0))
        return;
    const gp_block_flow *flow = gp_study_flow(decoder, &cfg);
    gp_prepare_phis(decoder, &cfg);

    for (uint32_t i = 0; i < cfg.reachable_count && !decoder->failed; i++) {
        const gp_block *block = cfg.order[i];
        uint32_t segment = gp_begin_segment(decoder);
        gp_facts(decoder, block->label->id)->segment = segment;
        if (i == 0) {
            gp_facts(decoder, function->id)->segment = segment;
            decode_parameters(decoder, function);
        }
        if (decoder->kernel->has_matrices)
            gp_study_element_loop(decoder, &cfg, block);
        decode_block_body(decoder, block, &flow[block->index]);
        gp_decode_terminator(decoder, &cfg, flow, block);
    }
}

static void for_each_function(gp_decoder *decoder, void (*visit)(gp_decoder *, gp_inst *))
{
    GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_FUNCTIONS)
        if (inst->op == SpvOpFunction && is_used(decoder, inst) && !decoder->failed)
            visit(decoder, inst);
}

static void mark_written_views(gp_decoder *decoder)
{
    for (size_t i = 0; i < decoder->kernel->view_count; i++) {
        gp_memory_view *view = &decoder->kernel->views[i];
        view->is_written =
            decoder->writes_any_view || gp_facts(decoder, view->variable)->is_written;
        view->has_atomics = gp_facts(decoder, view->variable)->has_atomics;
    }
}

static void prepare_trace(gp_decoder *decoder)
{
    gp_trace *trace = decoder->kernel->trace;
    if (!trace || trace->ids)
        return;
    trace->bound = decoder->module->bound;
    trace->ids = gp_decode_keep(
        decoder, GP_NEW_ARRAY(decoder->kernel->trace_arena, gp_trace_entry, trace->bound));
}

static void finish_kernel(gp_decoder *decoder)
{
    gp_kernel *kernel = decoder->kernel;
    mark_written_views(decoder);
    kernel->lifetimes =
        gp_decode_keep(decoder, gp_buffer_finish(&decoder->lifetimes, decoder->arena));
    /* The sanitizer's one execution has the invocations together wherever they can be. */
    kernel->follows_convergence &= !kernel->sanitizer;
    if (decoder->has_loops && !decoder->failed)
        gp_find_steering(decoder);
    kernel->may_wait = kernel->sanitizer && kernel->read_atomics;
    kernel->screens_atomics = !kernel->is_strict && !decoder->has_unusual_atomics &&
                              (kernel->sanitizer || !decoder->atomics.is_ordered);
    kernel->orders_atomics = decoder->resource_atomics.is_ordered ||
                             (decoder->resource_atomics.kind && !kernel->screens_atomics);

    if (kernel->segment_at)
        kernel->segment_runs = gp_decode_alloc(decoder, kernel->segment_count, sizeof(uint64_t));
}

bool gp_kernel_decode(gp_arena *arena, const gp_job *job, gp_kernel *kernel, gp_error *error)
{
    kernel->shader = &job->shaders[kernel->pipeline->shader];
    if (!gp_pipeline_reflect(arena, job, kernel->pipeline, &kernel->reflection, error))
        return false;

    gp_module *module = kernel->reflection.module;
    kernel->origin_count = module->last->position + 1;
    gp_decoder decoder = {.arena = arena, .job = job, .kernel = kernel, .module = module};
    decoder.error = error;
    decoder.coherent_members.arena = arena;
    decoder.inst = module->first;
    decoder.ids = gp_decode_alloc(&decoder, module->bound, sizeof *decoder.ids);
    decoder.uses = gp_find_uses(module);
    gp_memory_view *null_view = GP_PUSH(arena, kernel->views, kernel->view_count);
    prepare_trace(&decoder);
    if (kernel->sanitizer && kernel->sanitizer->wants_coverage)
        kernel->segment_at = gp_decode_alloc(&decoder, kernel->origin_count, sizeof(uint32_t));
    if (!gp_decode_keep(&decoder, null_view) || decoder.failed || !gp_module_check(module, error))
        return false;
    null_view->object = GP_NO_OBJECT;

    decode_modes(&decoder);
    gp_prepare_matrices(&decoder);
    lay_out_globals(&decoder);
    for_each_function(&decoder, lay_out_function);
    gp_settle_provenance(&decoder);
    decode_constants(&decoder);
    decode_start(&decoder);
    for_each_function(&decoder, decode_function);
    gp_link_segments(&decoder);
    finish_kernel(&decoder);
    return !decoder.failed;
}
