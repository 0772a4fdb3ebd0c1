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

/* branches.c */
extern const gp_pass gp_pass_drop_untaken;
extern const gp_pass gp_pass_skip_construct;
extern const gp_pass gp_pass_choose_branch;
extern const gp_pass gp_pass_unloop;

/* blocks.c */
extern const gp_pass gp_pass_merge_blocks;
extern const gp_pass gp_pass_bypass_block;
extern const gp_pass gp_pass_inline;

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
extern const gp_pass gp_pass_shrink_workgroup;

#endif
