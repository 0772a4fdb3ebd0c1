/* Instructions that only move scalars between values, and constants. */
#include "reference/instructions/instructions.h"
#include "spirv/decorations.h"
#include "spirv/types.h"

static void decode_construct(gp_decoder *decoder, const gp_inst *inst)
{
    const gp_decoded_id *result = gp_facts(decoder, inst->id);
    gp_cell first = result->cell;
    uint32_t total = result->count;
    uint32_t done = 0;
    for (uint32_t i = 0; i < inst->count; i++) {
        uint32_t count = gp_facts(decoder, inst->operands[i])->count;
        gp_cell from = gp_decode_cell(decoder, inst->operands[i], count);
        if (!gp_decode_check(decoder, count <= total - done))
            return;
        gp_lower_copy(decoder, first + done, from, count);
        done += count;
    }
}

static void decode_replicate(gp_decoder *decoder, const gp_inst *inst)
{
    gp_decoded_id result = *gp_facts(decoder, inst->id);
    uint32_t count = gp_facts(decoder, gp_operand(inst, 0))->count;
    gp_cell from = gp_decode_cell(decoder, gp_operand(inst, 0), count);
    if (gp_decode_check(decoder, count > 0 && result.count % count == 0 && result.count > 0))
        gp_lower_repeats(decoder, result.cell, result.count, from, count);
}

/* How many cells of `composite` lie before the part, of `count` cells, that the indexes name. */
static uint32_t find_part(gp_decoder *decoder, const gp_inst *inst, uint32_t first_index,
                          uint32_t composite, uint32_t count)
{
    uint32_t type = gp_type_of(decoder->module, composite);
    uint64_t before = 0;
    for (uint32_t i = first_index; i < inst->count && !decoder->failed; i++)
        before += gp_decode_member(decoder, &type, inst->operands[i]);
    gp_decode_check(decoder, gp_facts(decoder, type)->count == count &&
                                 before + count <= gp_facts(decoder, composite)->count);
    return (uint32_t)before;
}

static void decode_extract(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t composite = gp_operand(inst, 0);
    gp_decoded_id result = *gp_facts(decoder, inst->id);
    uint32_t before = find_part(decoder, inst, 1, composite, result.count);
    gp_decoded_id whole = *gp_facts(decoder, composite);
    bool is_brief = !decoder->failed && result.count > 0 &&
                    decoder->lifetimes.data[result.cell] == GP_LIVES_IN_BLOCK;
    if (is_brief && !whole.shares_variable && !gp_is_decorated(decoder->module, inst->id) &&
        !gp_facts(decoder, inst->type)->inner_qualifiers)
        gp_decode_share(decoder, inst->id, whole.cell + before, false);
    else
        gp_lower_copy(decoder, result.cell, whole.cell + before, result.count);
}

static void decode_insert(gp_decoder *decoder, const gp_inst *inst)
{
    uint32_t composite = gp_operand(inst, 1);
    uint32_t count = gp_facts(decoder, gp_operand(inst, 0))->count;
    gp_decoded_id result = *gp_facts(decoder, inst->id);
    uint32_t before = find_part(decoder, inst, 2, composite, count);
    gp_lower_copy(decoder, result.cell, gp_decode_cell(decoder, composite, result.count),
                  result.count);
    gp_lower_copy(decoder, result.cell + before,
                  gp_decode_cell(decoder, gp_operand(inst, 0), count), count);
}

static void decode_shuffle(gp_decoder *decoder, const gp_inst *inst)
{
    if (!gp_decode_check(decoder, inst->count > 2))
        return;
    gp_decoded_id left = *gp_facts(decoder, inst->operands[0]);
    gp_decoded_id right = *gp_facts(decoder, inst->operands[1]);
    gp_decode_cell(decoder, inst->operands[0], left.count);
    gp_decode_cell(decoder, inst->operands[1], right.count);
    gp_cell to = gp_decode_cell(decoder, inst->id, inst->count - 2);
    gp_tag unchosen =
        gp_tag_make(GP_VALUE_UNDEFINED, GP_REASON_COMPONENT_INDEX, gp_decode_origin(decoder));

    for (uint32_t i = 2; i < inst->count; i++, to++) {
        uint32_t choice = inst->operands[i];
        if (choice == UINT32_MAX)
            gp_lower_fill(decoder, to, 1, (gp_value){0, unchosen});
        else if (choice < left.count)
            gp_lower_copy(decoder, to, left.cell + choice, 1);
        else if (gp_decode_check(decoder, choice - left.count < right.count))
            gp_lower_copy(decoder, to, right.cell + choice - left.count, 1);
    }
}

static void decode_copy(gp_decoder *decoder, const gp_inst *inst)
{
    gp_decoded_id result = *gp_facts(decoder, inst->id);
    gp_cell from = gp_decode_cell(decoder, gp_operand(inst, 0), result.count);
    gp_lower_copy(decoder, result.cell, from, result.count);
    if (inst->type == gp_type_of(decoder->module, gp_operand(inst, 0)))
        gp_inherit_pointer(decoder, inst->id, gp_operand(inst, 0));
    else
        gp_inherit_descriptor(decoder, inst->id, gp_operand(inst, 0));
}

static bool run_select(gp_machine *machine, const gp_code *code)
{
    gp_value condition = gp_get(machine, *(const gp_cell *)code->detail);
    for (uint32_t i = 0; i < code->count; i++)
        gp_set(machine, code->result + i,
               gp_value_select(&machine->arith, condition, gp_get(machine, code->a + i),
                               gp_get(machine, code->b + i)));
    return true;
}

/* Of structs, arrays and pointers; ops/ selects among numbers. */
static void decode_select(gp_decoder *decoder, const gp_inst *inst)
{
    gp_decoded_id result = *gp_facts(decoder, inst->id);
    gp_cell *condition = gp_decode_alloc(decoder, 1, sizeof *condition);
    if (!condition)
        return;
    *condition = gp_decode_cell(decoder, gp_operand(inst, 0), 1);
    gp_cell if_true = gp_decode_cell(decoder, gp_operand(inst, 1), result.count);
    gp_cell if_false = gp_decode_cell(decoder, gp_operand(inst, 2), result.count);
    gp_lower_code(decoder, (gp_code){run_select, condition, result.cell, if_true, if_false,
                                     .count = result.count});
    gp_lower_path_join(decoder, inst->type, result.cell);
}

const gp_decode_rule gp_composite_rules[] = {
    {SpvOpCompositeExtract, decode_extract},
    {SpvOpCompositeConstruct, decode_construct},
    {SpvOpConstantComposite, decode_construct},
    {SpvOpSpecConstantComposite, decode_construct},
    {SpvOpCompositeConstructReplicateEXT, decode_replicate},
    {SpvOpConstantCompositeReplicateEXT, decode_replicate},
    {SpvOpSpecConstantCompositeReplicateEXT, decode_replicate},
    {SpvOpCompositeInsert, decode_insert},
    {SpvOpVectorShuffle, decode_shuffle},
    {SpvOpCopyObject, decode_copy},
    {SpvOpCopyLogical, decode_copy},
    {SpvOpImage, decode_copy},
    {SpvOpExpectKHR, decode_copy},
    {SpvOpSelect, decode_select},
    {SpvOpNop, NULL},
};

/* ---- Scalar constants, specialization constants and OpUndef ---- */

static void fill_result(gp_decoder *decoder, const gp_inst *inst, gp_value value)
{
    const gp_decoded_id *facts = gp_facts(decoder, inst->id);
    gp_lower_fill(decoder, facts->cell, facts->count, value);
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
