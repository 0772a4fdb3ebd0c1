#include "job/validate.h"

#include <string.h>

#include "base/bits.h"
#include "spirv/builder.h"
#include "spirv/constants.h"
#include "spirv/types.h"
#include "spirv/validate.h"

bool gp_job_require(gp_arena *arena, gp_job *job, gp_requirement_kind kind, const char *name,
                    gp_error *error)
{
    for (size_t i = 0; i < job->requirement_count; i++) {
        if (job->requirements[i].kind == kind && strcmp(job->requirements[i].name, name) == 0)
            return true;
    }
    gp_requirement *requirements = GP_NEW_ARRAY(arena, gp_requirement, job->requirement_count + 1);
    if (!requirements)
        return gp_fail_memory(error);
    for (size_t i = 0; i < job->requirement_count; i++)
        requirements[i] = job->requirements[i];
    requirements[job->requirement_count++] = (gp_requirement){kind, name};
    job->requirements = requirements;
    return true;
}

static bool require_layout(gp_arena *arena, gp_job *job, gp_block_layout layout, gp_error *error)
{
    static const char *const features[] = {
        [GP_BLOCK_LAYOUT_UNIFORM_STANDARD] = "uniformBufferStandardLayout",
        [GP_BLOCK_LAYOUT_SCALAR] = "scalarBlockLayout",
        [GP_BLOCK_LAYOUT_WORKGROUP_SCALAR] = "workgroupMemoryExplicitLayoutScalarBlockLayout",
    };
    return layout == GP_BLOCK_LAYOUT_RELAXED ||
           gp_job_require(arena, job, GP_REQUIRE_FEATURE, features[layout], error);
}

static bool is_spec_constant(SpvOp op)
{
    return gp_op_has(op, GP_TRAIT_SPECIALIZABLE);
}

/* Most modules have none, and this costs far less than reading one. */
static bool has_spec_constants(gp_spirv code)
{
    for (size_t at = GP_SPIRV_HEADER_WORDS; at < code.count;
         at += code.words[at] >> SpvWordCountShift) {
        if (is_spec_constant(code.words[at] & SpvOpCodeMask))
            return true;
    }
    return false;
}

/* Whether no rule of validation looks at the values of this instruction's operands. */
static bool takes_any_value(const gp_inst *inst)
{
    switch (inst->op) {
    case SpvOpStore:
    case SpvOpCompositeConstruct:
    case SpvOpCompositeExtract:
    case SpvOpFunctionCall:
    case SpvOpExtInst:
    case SpvOpPhi:
    case SpvOpBranchConditional:
    case SpvOpSwitch:
    case SpvOpReturnValue:
        return true;
    default:
        return inst->section < GP_SECTION_GLOBALS || gp_op_is_constant(inst->op) ||
               (inst->op >= SpvOpConvertFToU && inst->op <= SpvOpBitCount);
    }
}

static bool validity_may_vary(const gp_module *module)
{
    GP_EACH_INST (inst, module) {
        for (uint32_t i = 0; i < inst->count && !takes_any_value(inst); i++) {
            if (inst->is_id[i] && is_spec_constant(gp_def(module, inst->operands[i])->op))
                return true;
        }
    }
    return false;
}

static void freeze_scalar(gp_module *module, gp_inst *inst, uint64_t bits)
{
    uint32_t width = gp_type_width(module, inst->type);
    if (width == 0) {
        gp_inst_rewrite(module, inst, bits ? SpvOpConstantTrue : SpvOpConstantFalse, NULL, 0);
        return;
    }
    if (gp_type_is_signed(module, inst->type))
        bits = (uint64_t)gp_bits_signed(bits, width);
    const uint32_t words[] = {(uint32_t)bits, (uint32_t)(bits >> 32)};
    gp_inst_rewrite(module, inst, SpvOpConstant, words, width > 32 ? 2 : 1);
}

static void freeze_composite(gp_module *module, gp_inst *inst)
{
    for (uint32_t i = 0; i < inst->count; i++) {
        if (is_spec_constant(gp_def(module, inst->operands[i])->op))
            return;
    }
    inst->op = SpvOpConstantComposite;
}

/* Makes constants of specialization constants. An operation whose value is not known stays one. */
static void freeze(gp_module *module, const gp_constants *constants)
{
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_ANNOTATIONS) {
        if (inst->op == SpvOpDecorate && gp_operand(inst, 1) == SpvDecorationSpecId)
            gp_inst_remove(module, inst);
    }
    GP_EACH_IN_SECTION (inst, module, GP_SECTION_GLOBALS) {
        uint64_t bits;
        if (inst->op == SpvOpSpecConstantComposite)
            freeze_composite(module, inst);
        else if (is_spec_constant(inst->op) && gp_type_components(module, inst->type) == 1 &&
                 gp_constants_get(constants, inst->id, 0, &bits))
            freeze_scalar(module, inst, bits);
    }
}

static const gp_constants *evaluate_constants(gp_module *module, const gp_pipeline *pipeline)
{
    gp_specialization *values = gp_module_alloc(module, pipeline->constant_count, sizeof *values);
    for (size_t i = 0; values && i < pipeline->constant_count; i++)
        values[i] = (gp_specialization){pipeline->constants[i].id, pipeline->constants[i].bits};
    return values ? gp_constants_evaluate(module, values, pipeline->constant_count) : NULL;
}

/* `code` is valid as it stands. It is left alone where no value could change that. */
static bool specialize(gp_arena *arena, const gp_pipeline *pipeline, gp_spirv *code,
                       gp_error *error)
{
    gp_module *module;
    if (!gp_module_scan(arena, *code, &module, error))
        return false;
    if (!validity_may_vary(module))
        return true;
    const gp_constants *constants = evaluate_constants(module, pipeline);
    if (!constants)
        return gp_fail_memory(error);
    freeze(module, constants);
    return gp_module_write(module, arena, code, error);
}

/*
 * VUID-VkPipelineShaderStageCreateInfo-pSpecializationInfo-06849. The validator takes no value for
 * a specialization constant, not even its default, so it cannot see an array outgrow its place.
 */
static bool validate_specialized(gp_arena *arena, gp_job *job, const gp_pipeline *pipeline,
                                 gp_error *error)
{
    const gp_shader *shader = &job->shaders[pipeline->shader];
    if (!has_spec_constants(shader->code))
        return true;
    gp_arena *scratch = gp_arena_create();
    if (!scratch)
        return gp_fail_memory(error);
    gp_spirv code = shader->code;
    gp_block_layout layout;
    bool ok =
        specialize(scratch, pipeline, &code, error) && gp_spirv_validate(code, &layout, error);
    gp_arena_destroy(scratch);
    return ok ? require_layout(arena, job, layout, error)
              : gp_fail_in(error, "%s, as specialized", shader->name);
}

bool gp_job_validate(gp_arena *arena, gp_job *job, gp_error *error)
{
    if (job->skip_validation)
        return true;
    for (size_t i = 0; i < job->shader_count; i++) {
        gp_block_layout layout;
        if (!gp_spirv_validate(job->shaders[i].code, &layout, error))
            return gp_fail_in(error, "%s", job->shaders[i].name);
        if (!require_layout(arena, job, layout, error))
            return false;
    }
    gp_pipelines pipelines;
    if (!gp_job_pipelines(arena, job, &pipelines, error))
        return false;
    for (size_t i = 0; i < pipelines.count; i++) {
        if (!validate_specialized(arena, job, pipelines.items[i], error))
            return false;
    }
    return true;
}
