#include "reduce/passes/pass.h"

bool gp_pass_find_sites(const gp_pass *pass, uint32_t variant, const gp_edit *edit, gp_sites *sites,
                        gp_error *error)
{
    *sites = (gp_sites){0};
    for (gp_inst *inst = edit->module->last; inst; inst = inst->prev) {
        if (!pass->fits(edit, inst, variant))
            continue;
        uint32_t *position = GP_PUSH(edit->module->arena, sites->positions, sites->count);
        if (!position)
            return gp_fail_memory(error);
        *position = inst->position;
    }
    return true;
}

void gp_pass_apply(const gp_pass *pass, uint32_t variant, gp_edit *edit, gp_sites sites)
{
    /* Edits move instructions, so find them all first. */
    gp_inst **found = gp_module_alloc(edit->module, sites.count, sizeof(gp_inst *));
    gp_inst *inst = edit->module->last;
    for (size_t i = 0; found && i < sites.count; i++) {
        while (inst->position != sites.positions[i])
            inst = inst->prev;
        found[i] = inst;
    }
    for (size_t i = 0; found && i < sites.count && !gp_module_failed(edit->module); i++) {
        if (!found[i]->removed && pass->fits(edit, found[i], variant))
            pass->apply(edit, found[i], variant);
    }
}
