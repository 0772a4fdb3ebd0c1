/* Promises that the reference does not check, so that any edit could break one unnoticed. */
#include "reduce/stages.h"

static const uint32_t loop_hints = SpvLoopControlUnrollMask | SpvLoopControlDontUnrollMask;
static const uint32_t function_promises = SpvFunctionControlPureMask | SpvFunctionControlConstMask;

static bool makes_promise(const gp_inst *inst)
{
    switch (inst->op) {
    case SpvOpLoopMerge:
        return (inst->operands[2] & ~loop_hints) != 0;
    case SpvOpFunction:
        return (inst->operands[0] & function_promises) != 0;
    case SpvOpDecorate:
    case SpvOpDecorateId:
        return inst->operands[1] == SpvDecorationUniform ||
               inst->operands[1] == SpvDecorationUniformId;
    default:
        return false;
    }
}

static void drop_promise(gp_module *module, gp_inst *inst)
{
    if (inst->op == SpvOpLoopMerge)
        GP_REWRITE(module, inst, SpvOpLoopMerge, inst->operands[0], inst->operands[1],
                   inst->operands[2] & loop_hints);
    else if (inst->op == SpvOpFunction)
        inst->operands[0] &= ~function_promises;
    else
        gp_inst_remove(module, inst);
}

/* `code->count` is 0 if the shader makes none. */
static bool write_without_promises(gp_arena *arena, gp_spirv shader, gp_spirv *code,
                                   gp_error *error)
{
    gp_module *module;
    if (!gp_module_parse(arena, shader, &module, error))
        return false;
    bool has_changed = false;
    GP_EACH_INST (inst, module) {
        if (makes_promise(inst)) {
            drop_promise(module, inst);
            has_changed = true;
        }
    }
    *code = (gp_spirv){0};
    return !has_changed || gp_module_write(module, arena, code, error);
}

static bool make_from_code(const gp_search *search, const void *context, size_t index,
                           gp_arena *arena, gp_arena *scratch, gp_job *job, gp_error *error)
{
    (void)index;
    (void)scratch;
    return gp_search_job_with(search, *(const gp_spirv *)context, arena, job, error);
}

static bool reduce_shader(gp_arena *arena, gp_search *search, gp_error *error)
{
    gp_spirv code;
    if (!write_without_promises(arena, gp_search_code(search), &code, error))
        return false;
    if (code.count == 0)
        return true;
    size_t found;
    if (!gp_search_try(search, &(gp_candidates){make_from_code, &code, 1, GP_TAKE_ANY}, &found,
                       error))
        return false;
    return found == 0 ||
           gp_fail(error, GP_ERROR_UNSUPPORTED,
                   "the failure needs a promise that nothing here can check (a loop control such "
                   "as MinIterations, a Pure or Const function, or a Uniform value); see that the "
                   "shader keeps it");
}

bool gp_reduce_promises(gp_search *search, gp_error *error)
{
    search->stage = "drop promises";
    gp_arena *arena = gp_arena_create();
    bool ok = arena || gp_fail_memory(error);
    for (search->shader = 0; ok && search->shader < search->best->job.shader_count;
         search->shader++)
        ok = reduce_shader(arena, search, error);
    gp_arena_destroy(arena);
    return ok;
}
