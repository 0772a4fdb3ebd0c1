/* The reducer's passes. Each knows one kind of edit and the instructions where it can be made. */
#ifndef GP_REDUCE_PASSES_PASS_H
#define GP_REDUCE_PASSES_PASS_H

#include "reference/reference.h"
#include "spirv/builder.h"
#include "spirv/cfg.h"
#include "spirv/reflect.h"
#include "spirv/types.h"
#include "spirv/uses.h"

/*
 * One candidate in the making. A pass edits freely, and gp_edit_finish mends what that broke: dead
 * blocks, stale phis, uses of values that are gone. Whether the result is valid, defined and still
 * failing is for the verdict to say.
 */

/* What is known of a module before any edit. Threads share it. */
typedef struct {
    gp_reflection reflection; /* for a pipeline that runs the module */
    const gp_trace *trace;    /* NULL without the reference */
} gp_survey;

/* What was true of an id before any edit. */
typedef struct {
    uint32_t type;
    bool is_setting; /* may be a scope, memory semantics or the like, where few values are legal */
    bool is_length;  /* of an array */
} gp_id_facts;

/* Like its module, an edit has sticky failure, which gp_edit_finish reports. */
typedef struct {
    gp_module *module;
    const gp_survey *survey;
    gp_uses uses; /* before any edit */
    gp_id_facts *facts;
    uint32_t fact_count;
    gp_cfg cfg;       /* see gp_edit_cfg */
    uint32_t variant; /* of the pass at work */
} gp_edit;

bool gp_edit_begin(gp_arena *arena, gp_spirv spirv, const gp_survey *survey, gp_edit *edit,
                   gp_error *error);

/* Fails with GP_ERROR_INVALID_MODULE where the edits are past mending. */
bool gp_edit_finish(gp_edit *edit, bool keep_dead_code, gp_spirv *out, gp_error *error);

/* All zeros for an id that is new. */
gp_id_facts gp_edit_facts(const gp_edit *edit, uint32_t id);

/* What the reference saw of an id, or NULL. */
const gp_trace_entry *gp_edit_observed(const gp_edit *edit, uint32_t id);

/* Of a boolean, integer or float type. */
uint32_t gp_scalar_constant(gp_module *module, uint32_t type, uint64_t bits);

/*
 * A constant to use in place of a value: the first that the reference saw, else zero. 0 for a type
 * that has no constants.
 */
uint32_t gp_edit_stand_in(gp_edit *edit, uint32_t id);
uint32_t gp_edit_zero(gp_edit *edit, uint32_t type);
bool gp_edit_has_constants(const gp_edit *edit, uint32_t type);

/*
 * Has all uses of `inst`, which may be a value, a type or a label, use `id` instead. Until
 * gp_edit_dissolve it stays in place as a marker that names `id`.
 */
void gp_edit_replace(gp_edit *edit, gp_inst *inst, uint32_t id);
bool gp_edit_is_replaced(const gp_inst *inst);
uint32_t gp_edit_resolve(const gp_edit *edit, uint32_t id);
void gp_edit_dissolve(gp_edit *edit);

/*
 * gp_edit_replace for scalar constants, which types may use. The new one moves up if need be, and
 * becomes a setting or a length if the old one was.
 */
void gp_edit_replace_constant(gp_edit *edit, gp_inst *constant, uint32_t id);

/* The graph of a function, kept from the last call; for passes that leave branches alone. */
const gp_cfg *gp_edit_cfg(gp_edit *edit, gp_inst *function);

/* repair.c: makes functions well formed again after branches and instructions were changed. */
bool gp_repair(gp_edit *edit, gp_error *error);

/* effects.c: removes what cannot affect a buffer, unread private variables and pure calls too. */
void gp_remove_dead_code(gp_module *module);

/* Whether an instruction in a block does more than give a value or steer control flow. */
bool gp_has_effect(const gp_module *module, const gp_inst *inst);

/* Whether `root` is a variable that no other invocation, and no report, can see. */
bool gp_is_private_variable(const gp_inst *root);

/* Whether `inst` is a value that a function computes in a block. */
bool gp_is_computed_value(const gp_module *module, const gp_inst *inst);

/*
 * A site may be edited in several ways, which are tried in turn as variants. Many sites are edited
 * at once, last first, so `fits` is asked again just before `apply`.
 */
typedef struct {
    const char *name;
    bool (*fits)(const gp_edit *edit, gp_inst *inst);
    void (*apply)(gp_edit *edit, gp_inst *inst);
    uint32_t variant_count;
    bool reroutes; /* it passes another value on, so what it removes says little about an edit */
} gp_pass;

/* Instructions by their gp_inst.position, last first: code is removed before what it uses. */
typedef struct {
    uint32_t *positions;
    size_t count;
} gp_sites;

/* In a valid, normalised module that has not been edited yet. The sites live in its arena. */
bool gp_pass_find_sites(const gp_pass *pass, uint32_t variant, gp_edit *edit, gp_sites *sites,
                        gp_error *error);

/* Edits a run of those sites, in a fresh edit of the same module. */
void gp_pass_apply(const gp_pass *pass, uint32_t variant, gp_edit *edit, gp_sites sites);

/* branches.c */
extern const gp_pass gp_pass_drop_untaken;
extern const gp_pass gp_pass_skip_construct;
extern const gp_pass gp_pass_choose_branch;
extern const gp_pass gp_pass_unloop;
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

/* wrong_value.c */
extern const gp_pass gp_pass_store_earlier_value;

/* variables.c */
extern const gp_pass gp_pass_promote_variable;

/* declarations.c */
extern const gp_pass gp_pass_freeze_specialization;
extern const gp_pass gp_pass_remove_declaration;
extern const gp_pass gp_pass_drop_signedness;
extern const gp_pass gp_pass_share_block_type;
extern const gp_pass gp_pass_reuse_constant;
extern const gp_pass gp_pass_literal_workgroup;
extern const gp_pass gp_pass_shrink_workgroup;

/* capabilities.c */
extern const gp_pass gp_pass_remove_capability;

#endif
