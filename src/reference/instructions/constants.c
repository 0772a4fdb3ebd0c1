/* Constants, specialization constants and OpUndef. Composite ones are in composites.c. */
#include "reference/instructions/instructions.h"

static void fill_result(gp_decoder *decoder, const gp_inst *inst, gp_value value)
{
    const gp_decoded_id *facts = gp_facts(decoder, inst->id);
    gp_emit_fill(decoder, facts->cell, facts->count, value);
}

static void decode_scalar(gp_decoder *decoder, const gp_inst *inst)
{
    fill_result(decoder, inst, (gp_value){gp_decode_constant(decoder, inst->id), 0});
}

static void decode_null(gp_decoder *decoder, const gp_inst *inst)
{
    fill_result(decoder, inst, (gp_value){0, 0});
}

static void decode_undef(gp_decoder *decoder, const gp_inst *inst)
{
    gp_tag tag = gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_OP_UNDEF, gp_decode_origin(decoder));
    fill_result(decoder, inst, (gp_value){0, tag});
}

/* It means what the instruction inside it means, undefined results included. */
static void decode_operation(gp_decoder *decoder, const gp_inst *inst)
{
    gp_inst inner = *inst;
    inner.op = (SpvOp)gp_operand(inst, 0);
    bool is_pure = gp_op_core(inner.op) || inner.op == SpvOpVectorShuffle ||
                   inner.op == SpvOpCompositeExtract || inner.op == SpvOpCompositeInsert;
    if (!gp_decode_check(decoder, inst->count > 0 && is_pure))
        return;
    inner.operands++;
    inner.is_id++;
    inner.count--;
    gp_decode_instruction(decoder, &inner);
    decoder->inst = inst;
}

const gp_decode_rule gp_constant_rules[] = {
    {SpvOpConstant, decode_scalar},          {SpvOpConstantTrue, decode_scalar},
    {SpvOpConstantFalse, decode_scalar},     {SpvOpSpecConstant, decode_scalar},
    {SpvOpSpecConstantTrue, decode_scalar},  {SpvOpSpecConstantFalse, decode_scalar},
    {SpvOpConstantNull, decode_null},        {SpvOpUndef, decode_undef},
    {SpvOpSpecConstantOp, decode_operation}, {SpvOpNop, NULL},
};
