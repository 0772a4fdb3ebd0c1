/* The extra code that fills a gp_trace. A kernel without one has none of it. */
#include "reference/instructions/instructions.h"

static bool run_trace(gp_machine *machine, gp_value *cells, const gp_code *code)
{
    gp_trace_entry *entry = &machine->kernel->trace->ids[code->b];
    const gp_value *value = cells + code->a;
    bool is_exact = code->count > 0;
    bool is_same = true;
    for (uint32_t i = 0; i < code->count; i++) {
        is_exact &= gp_tag_is_exact(value[i].tag);
        is_same &= value[i].bits == entry->bits[i];
    }
    entry->is_constant = is_exact && (entry->runs == 0 || (entry->is_constant && is_same));
    entry->runs++;

    if (is_exact && entry->component_count == 0) {
        entry->component_count = code->count;
        for (uint32_t i = 0; i < code->count; i++)
            entry->bits[i] = value[i].bits;
    }
    return true;
}

void gp_emit_trace(gp_decoder *decoder, const gp_inst *inst)
{
    if (!decoder->kernel->trace || inst->id == 0)
        return;
    gp_shape shape;
    bool has_value = inst->op != SpvOpFunction &&
                     gp_def(decoder->module, inst->type)->op != SpvOpTypePointer &&
                     gp_decode_shape(decoder, inst->type, &shape) && shape.columns == 1;
    gp_code code = {.run = run_trace, .b = inst->id};
    if (has_value) {
        code.count = shape.rows;
        code.a = gp_decode_cell(decoder, inst->id, code.count);
    }
    gp_emit_code(decoder, code);
}

bool *gp_trace_branch(gp_decoder *decoder, const gp_block *block, uint32_t operand)
{
    const gp_kernel *kernel = decoder->kernel;
    if (!kernel->trace)
        return NULL;
    gp_trace_entry *entry = &kernel->trace->ids[block->label->id];
    if (!entry->taken)
        entry->taken = GP_NEW_ARRAY(kernel->trace_arena, bool, block->terminator->count);
    return gp_decode_keep(decoder, entry->taken) ? &entry->taken[operand] : NULL;
}
