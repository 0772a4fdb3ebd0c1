#define SPV_ENABLE_UTILITY_CODE
#include "spirv/grammar.h"

#include <string.h>

#include "spirv/types.h"

/* The header has only an inline definition; this makes the external one. */
extern void SpvHasResultAndType(SpvOp opcode, bool *hasResult, bool *hasResultType);

gp_op_results gp_op_results_of(SpvOp op)
{
    gp_op_results results;
    SpvHasResultAndType(op, &results.has_id, &results.has_type);
    return results;
}

gp_section gp_op_section(SpvOp op)
{
    switch (op) {
    case SpvOpCapability:
        return GP_SECTION_CAPABILITIES;
    case SpvOpExtension:
        return GP_SECTION_EXTENSIONS;
    case SpvOpExtInstImport:
        return GP_SECTION_IMPORTS;
    case SpvOpMemoryModel:
    case SpvOpSamplerImageAddressingModeNV:
        return GP_SECTION_MEMORY_MODEL;
    case SpvOpEntryPoint:
        return GP_SECTION_ENTRY_POINTS;
    case SpvOpExecutionMode:
    case SpvOpExecutionModeId:
        return GP_SECTION_EXECUTION_MODES;
    case SpvOpString:
    case SpvOpSource:
    case SpvOpSourceContinued:
    case SpvOpSourceExtension:
        return GP_SECTION_SOURCE;
    case SpvOpName:
    case SpvOpMemberName:
        return GP_SECTION_NAMES;
    case SpvOpModuleProcessed:
        return GP_SECTION_PROCESSES;
    case SpvOpDecorate:
    case SpvOpDecorateId:
    case SpvOpDecorateString:
    case SpvOpMemberDecorate:
    case SpvOpMemberDecorateString:
    case SpvOpDecorationGroup:
    case SpvOpGroupDecorate:
    case SpvOpGroupMemberDecorate:
        return GP_SECTION_ANNOTATIONS;
    case SpvOpFunction:
        return GP_SECTION_FUNCTIONS;
    default:
        return GP_SECTION_GLOBALS;
    }
}

bool gp_op_is_atomic(SpvOp op)
{
    return (op >= SpvOpAtomicLoad && op <= SpvOpAtomicXor) || op == SpvOpAtomicFAddEXT ||
           op == SpvOpAtomicFMinEXT || op == SpvOpAtomicFMaxEXT;
}

bool gp_op_is_terminator(SpvOp op)
{
    return (op >= SpvOpBranch && op <= SpvOpUnreachable) || op == SpvOpTerminateInvocation ||
           op == SpvOpIgnoreIntersectionKHR || op == SpvOpTerminateRayKHR ||
           op == SpvOpEmitMeshTasksEXT;
}

bool gp_op_is_type(SpvOp op)
{
    return (op >= SpvOpTypeVoid && op <= SpvOpTypePipe) || op == SpvOpTypeRayQueryKHR ||
           op == SpvOpTypeAccelerationStructureKHR || op == SpvOpTypeCooperativeMatrixNV;
}

bool gp_op_is_constant(SpvOp op)
{
    return op >= SpvOpConstantTrue && op <= SpvOpSpecConstantOp;
}

/*
 * A shape has a letter for each operand, and the last letter repeats: 'i' an id, 'l' a literal
 * word, 's' a string, 'm' memory operands. Opcodes that are not listed take only ids.
 */
static const char *const shapes[] = {
    [SpvOpSourceContinued] = "l",
    [SpvOpSource] = "llil",
    [SpvOpSourceExtension] = "l",
    [SpvOpName] = "il",
    [SpvOpMemberName] = "il",
    [SpvOpString] = "l",
    [SpvOpLine] = "il",
    [SpvOpExtension] = "l",
    [SpvOpExtInstImport] = "l",
    [SpvOpExtInst] = "ili",
    [SpvOpMemoryModel] = "l",
    [SpvOpEntryPoint] = "lisi",
    [SpvOpExecutionMode] = "il",
    [SpvOpCapability] = "l",
    [SpvOpTypeInt] = "l",
    [SpvOpTypeFloat] = "l",
    [SpvOpTypeVector] = "il",
    [SpvOpTypeMatrix] = "il",
    [SpvOpTypeImage] = "il",
    [SpvOpTypePointer] = "li",
    [SpvOpTypeForwardPointer] = "il",
    [SpvOpConstant] = "l",
    [SpvOpSpecConstant] = "l",
    [SpvOpFunction] = "li",
    [SpvOpVariable] = "li",
    [SpvOpLoad] = "im",
    [SpvOpStore] = "iim",
    [SpvOpCopyMemory] = "iim",
    [SpvOpArrayLength] = "il",
    [SpvOpDecorate] = "il",
    [SpvOpMemberDecorate] = "il",
    [SpvOpVectorShuffle] = "iil",
    [SpvOpCompositeExtract] = "il",
    [SpvOpCompositeInsert] = "iil",
    [SpvOpImageSampleExplicitLod] = "iili",
    [SpvOpImageSampleDrefExplicitLod] = "iiili",
    [SpvOpImageSampleProjExplicitLod] = "iili",
    [SpvOpImageSampleProjDrefExplicitLod] = "iiili",
    [SpvOpImageFetch] = "iili",
    [SpvOpImageGather] = "iiili",
    [SpvOpImageDrefGather] = "iiili",
    [SpvOpImageRead] = "iili",
    [SpvOpImageWrite] = "iiili",
    [SpvOpLoopMerge] = "iil",
    [SpvOpSelectionMerge] = "il",
    [SpvOpBranchConditional] = "iiil",
    [SpvOpModuleProcessed] = "l",
    [SpvOpExecutionModeId] = "ili",
    [SpvOpDecorateId] = "ili",
    [SpvOpGroupNonUniformBallotBitCount] = "ili",
};

static const char *shape_of(SpvOp op)
{
    if (op < GP_COUNT(shapes) && shapes[op])
        return shapes[op];
    if (op >= SpvOpGroupNonUniformIAdd && op <= SpvOpGroupNonUniformLogicalXor)
        return "ili";
    if (op >= SpvOpSDot && op <= SpvOpSUDot)
        return "iil";
    if (op >= SpvOpSDotAccSat && op <= SpvOpSUDotAccSat)
        return "iiil";
    if (op == SpvOpDecorateString || op == SpvOpMemberDecorateString)
        return "il";
    return "i";
}

/* A mask, then the alignment and the scopes that it announces. Returns the index after them. */
static uint32_t classify_memory_operands(const gp_inst *inst, uint32_t at, bool *is_id)
{
    uint32_t mask = inst->operands[at++];
    if (mask & SpvMemoryAccessAlignedMask)
        at++;
    int scopes = __builtin_popcount(
        mask & (SpvMemoryAccessMakePointerAvailableMask | SpvMemoryAccessMakePointerVisibleMask));
    for (; scopes > 0 && at < inst->count; scopes--)
        is_id[at++] = true;
    return at;
}

static void classify_by_shape(const gp_inst *inst, uint32_t at, const char *shape, bool *is_id)
{
    while (at < inst->count) {
        if (*shape == 's')
            at += gp_string_words(gp_operand_string(inst, at));
        else if (*shape == 'm')
            at = classify_memory_operands(inst, at, is_id);
        else
            is_id[at++] = *shape == 'i';
        if (shape[1])
            shape++;
    }
}

/* A case is a literal as wide as the selector, then a label. */
static void classify_switch(const gp_module *module, const gp_inst *inst, bool *is_id)
{
    uint32_t width = gp_type_width(module, gp_type_of(module, gp_operand(inst, 0)));
    uint32_t case_words = width > 32 ? 3 : 2;
    for (uint32_t i = 0; i < inst->count; i++)
        is_id[i] = i < 2 || (i - 1) % case_words == 0;
}

void gp_classify_operands(const gp_module *module, const gp_inst *inst, bool *is_id)
{
    memset(is_id, 0, inst->count * sizeof *is_id);
    if (inst->op == SpvOpSwitch) {
        classify_switch(module, inst, is_id);
    } else if (inst->op == SpvOpGroupMemberDecorate) {
        for (uint32_t i = 0; i < inst->count; i++)
            is_id[i] = i == 0 || i % 2 == 1;
    } else if (inst->op == SpvOpSpecConstantOp) {
        classify_by_shape(inst, 1, shape_of((SpvOp)(gp_operand(inst, 0) & SpvOpCodeMask)), is_id);
    } else {
        classify_by_shape(inst, 0, shape_of(inst->op), is_id);
    }
}
