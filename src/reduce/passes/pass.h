/* The reducer's passes. Each knows one kind of edit and the instructions where it can be made. */
#ifndef GP_REDUCE_PASSES_PASS_H
#define GP_REDUCE_PASSES_PASS_H

#include "reduce/passes/edit.h"

/*
 * A site may be edited in several ways, which are tried in turn as variants. Many sites are edited
 * at once, last first, so `fits` is asked again just before `apply`.
 */
typedef struct {
    const char *name;
    bool (*fits)(const gp_edit *edit, gp_inst *inst, uint32_t variant);
    void (*apply)(gp_edit *edit, gp_inst *inst, uint32_t variant);
    uint32_t variant_count;
} gp_pass;

/* Instructions by their gp_inst.position, last first: code is removed before what it uses. */
typedef struct {
    uint32_t *positions;
    size_t count;
} gp_sites;

/* In a valid, normalised module that has not been edited yet. The sites live in its arena. */
bool gp_pass_find_sites(const gp_pass *pass, uint32_t variant, const gp_edit *edit, gp_sites *sites,
                        gp_error *error);

/* Edits a run of those sites, in a fresh edit of the same module. */
void gp_pass_apply(const gp_pass *pass, uint32_t variant, gp_edit *edit, gp_sites sites);

/* branches.c */
extern const gp_pass gp_pass_drop_untaken;
extern const gp_pass gp_pass_skip_construct;
extern const gp_pass gp_pass_choose_branch;
extern const gp_pass gp_pass_unloop;

/* blocks.c */
extern const gp_pass gp_pass_merge_blocks;
extern const gp_pass gp_pass_bypass_block;

/* functions.c */
extern const gp_pass gp_pass_inline;
extern const gp_pass gp_pass_drop_parameter;

/* effects.c */
extern const gp_pass gp_pass_keep_wrong_output;
extern const gp_pass gp_pass_remove_effect;

/* values.c */
extern const gp_pass gp_pass_fold_observed;
extern const gp_pass gp_pass_force_constant;
extern const gp_pass gp_pass_bypass;
extern const gp_pass gp_pass_reuse_value;

/* variables.c */
extern const gp_pass gp_pass_promote_variable;

/* declarations.c */
extern const gp_pass gp_pass_freeze_specialization;
extern const gp_pass gp_pass_remove_declaration;
extern const gp_pass gp_pass_drop_signedness;
extern const gp_pass gp_pass_share_block_type;
extern const gp_pass gp_pass_reuse_constant;

/* capabilities.c */
extern const gp_pass gp_pass_remove_capability;

/* workgroup.c */
extern const gp_pass gp_pass_literal_workgroup;
extern const gp_pass gp_pass_shrink_workgroup;

#endif
