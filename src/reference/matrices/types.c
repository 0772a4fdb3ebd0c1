/* The types of a kernel's matrices, the subgroup sizes that they suit, and who decodes what. */
#include "reference/matrices/matrices.h"
#include "reference/ops/table.h"
#include "spirv/decorations.h"

enum {
    MOST_ROWS = 1 << 12, /* or columns */
    TALL_MATRIX_ROWS = 16,
    TALL_MATRIX_LANES = 32,
};

static bool is_used(const gp_decoder *decoder, const gp_inst *inst)
{
    return inst->id && decoder->kernel->reflection.used[inst->id];
}

static bool asks_for_subgroup_size(const gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t built_in = 0;
    return inst->op == SpvOpVariable &&
           gp_decoration(decoder->module, inst->id, SpvDecorationBuiltIn, &built_in) &&
           (built_in == SpvBuiltInSubgroupSize || built_in == SpvBuiltInNumSubgroups);
}

/* The subgroup size of most devices that have a matrix of this shape. */
static uint32_t usual_subgroup_size(gp_decoder *decoder, const gp_inst *type)
{
    uint64_t rows = gp_decode_constant(decoder, gp_operand(type, GP_TYPE_MATRIX_ROWS));
    uint64_t columns = gp_decode_constant(decoder, gp_operand(type, GP_TYPE_MATRIX_COLUMNS));
    uint64_t use = gp_decode_constant(decoder, gp_operand(type, GP_TYPE_MATRIX_USE));
    if (use != SpvCooperativeMatrixUseMatrixAccumulatorKHR)
        return 0;
    uint32_t size = GP_USUAL_MIN_SUBGROUP_SIZE;
    while (size < TALL_MATRIX_LANES && (size < columns || rows >= TALL_MATRIX_ROWS))
        size *= 2;
    return size;
}

/* Constants are evaluated before any matrix is dealt out. */
static void refuse_arrays_of_matrix_length(gp_decoder *decoder)
{
    bool has_lengths = false;
    uint64_t length;
    GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_GLOBALS) {
        has_lengths |= inst->op == SpvOpSpecConstantOp &&
                       gp_operand(inst, 0) == SpvOpCooperativeMatrixLengthKHR;
        if (has_lengths && inst->op == SpvOpTypeArray && is_used(decoder, inst) &&
            !gp_constants_get(decoder->kernel->reflection.constants, gp_operand(inst, 1), 0,
                              &length))
            gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED,
                           "an array whose length is that of a cooperative matrix");
    }
}

/*
 * Subgroups must be full, so their size divides the workgroup's width. And a kernel that never asks
 * for their size has one built in, as it has its matrices' shapes.
 */
void gp_prepare_matrices(gp_decoder *decoder)
{
    gp_kernel *kernel = decoder->kernel;
    bool has_subgroup_matrices = false;
    bool adapts = false;
    uint32_t usual = 0;
    GP_EACH_IN_SECTION (inst, decoder->module, GP_SECTION_GLOBALS) {
        adapts |= is_used(decoder, inst) && asks_for_subgroup_size(decoder, inst);
        if (inst->op != SpvOpTypeCooperativeMatrixKHR || !is_used(decoder, inst))
            continue;
        decoder->inst = inst;
        kernel->has_matrices = kernel->has_collectives = true;
        if (gp_decode_constant(decoder, gp_operand(inst, GP_TYPE_MATRIX_SCOPE)) != SpvScopeSubgroup)
            continue;
        has_subgroup_matrices = true;
        usual = GP_MAX(usual, usual_subgroup_size(decoder, inst));
    }
    if (!kernel->has_matrices)
        return;

    refuse_arrays_of_matrix_length(decoder);
    gp_size_range *sizes = &kernel->subgroup_sizes;
    uint32_t width = kernel->reflection.workgroup_size[0];
    uint32_t widest = GP_MIN(GP_MAX(width & -width, 1), sizes->greatest);
    if (sizes->least == 0 && usual > 0 && !adapts)
        sizes->least = sizes->greatest = GP_MIN(usual, widest);
    else
        sizes->greatest = GP_MAX(widest, sizes->least);
    kernel->follows_convergence |= kernel->is_strict;
    kernel->sees_subgroups |= has_subgroup_matrices;
    if (has_subgroup_matrices && kernel->matrix_lanes == 0)
        kernel->matrix_lanes =
            GP_MIN(GP_MAX(sizes->least, GP_USUAL_MIN_SUBGROUP_SIZE), sizes->greatest);
}

static const gp_matrix *decode_matrix_type(gp_decoder *decoder, const gp_inst *type)
{
    uint64_t scope = gp_decode_constant(decoder, gp_operand(type, GP_TYPE_MATRIX_SCOPE));
    uint64_t rows = gp_decode_constant(decoder, gp_operand(type, GP_TYPE_MATRIX_ROWS));
    uint64_t columns = gp_decode_constant(decoder, gp_operand(type, GP_TYPE_MATRIX_COLUMNS));
    uint64_t use = gp_decode_constant(decoder, gp_operand(type, GP_TYPE_MATRIX_USE));
    uint32_t component = gp_operand(type, GP_TYPE_MATRIX_COMPONENT);
    gp_shape shape = gp_decode_require_shape(decoder, component);
    if (scope != SpvScopeSubgroup && scope != SpvScopeWorkgroup)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED,
                       "a cooperative matrix that is neither a subgroup's nor a workgroup's");
    if (use > SpvCooperativeMatrixUseMatrixAccumulatorKHR)
        gp_decode_fail(decoder, GP_ERROR_UNSUPPORTED, "the cooperative matrix use %u",
                       (uint32_t)use);
    if (rows > MOST_ROWS || columns > MOST_ROWS)
        gp_decode_fail(decoder, GP_ERROR_LIMIT,
                       "a cooperative matrix has more than %d rows or columns", MOST_ROWS);
    gp_matrix *matrix = gp_decode_alloc(decoder, 1, sizeof *matrix);
    if (!gp_decode_check(decoder, gp_shape_count(shape) == 1 && !gp_shape_is_bool(shape)) ||
        !matrix)
        return NULL;

    /* Code that a specialization leaves dead may have matrices without elements. */
    *matrix = (gp_matrix){shape,
                          component,
                          (uint32_t)GP_MAX(rows, 1),
                          (uint32_t)GP_MAX(columns, 1),
                          (uint32_t)use,
                          scope == SpvScopeWorkgroup};
    const gp_kernel *kernel = decoder->kernel;
    matrix->lanes = GP_MAX(matrix->is_workgroups ? kernel->lane_count : kernel->matrix_lanes, 1);
    matrix->length = (gp_matrix_size(matrix) + matrix->lanes - 1) / matrix->lanes;
    matrix->rotation = (matrix->use + 1) % matrix->lanes;
    return matrix;
}

/* So that names and walks over a value's cells find their way past it. */
static uint32_t lay_out_as_array(gp_decoder *decoder, uint32_t type, const gp_layout *element,
                                 uint32_t count)
{
    if (element && !gp_layout_define_array(decoder->kernel->reflection.layouts, type, element,
                                           count, decoder->error))
        decoder->failed = true;
    return count;
}

uint32_t gp_lay_out_cooperative_type(gp_decoder *decoder, const gp_inst *type)
{
    static const gp_layout opaque = {.kind = GP_LAYOUT_OPAQUE, .alignment = 1};
    gp_decoded_id *facts = gp_facts(decoder, type->id);
    if (type->op == SpvOpTypeCooperativeMatrixKHR)
        facts->matrix = decode_matrix_type(decoder, type);
    else if (type->op == SpvOpTypeTensorLayoutNV || type->op == SpvOpTypeTensorViewNV)
        facts->tensor = gp_decode_tensor_type(decoder, type);
    if (facts->matrix)
        return lay_out_as_array(decoder, type->id,
                                gp_decode_layout(decoder, facts->matrix->component_type),
                                facts->matrix->length);
    return facts->tensor ? lay_out_as_array(decoder, type->id, &opaque, facts->tensor->cell_count)
                         : 0;
}

static bool is_splat(SpvOp op)
{
    return op == SpvOpCompositeConstruct || op == SpvOpConstantComposite ||
           op == SpvOpSpecConstantComposite || op == SpvOpCompositeConstructReplicateEXT;
}

bool gp_decode_with_matrices(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_matrix *result = gp_facts(decoder, inst->type)->matrix;
    if (result && gp_inst_is_cooperative(decoder->module, inst))
        gp_require_whole_scope(decoder, result);
    if (result && is_splat(inst->op))
        gp_decode_splat(decoder, inst);
    else if (result && inst->op != SpvOpSelect &&
             (gp_op_core(inst->op) || inst->op == SpvOpExtInst))
        gp_decode_elementwise(decoder, inst);
    else
        return gp_decode_element_access(decoder, inst);
    return true;
}
