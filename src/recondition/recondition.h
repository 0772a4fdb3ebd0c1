/*
 * Rewrites a module so that its operations are defined for every input. Guards are deterministic
 * and leave safe values unchanged. docs/internals/reconditioning.md gives each rule.
 */
#ifndef GP_RECONDITION_RECONDITION_H
#define GP_RECONDITION_RECONDITION_H

#include "spirv/binary.h"

/* In the order in which they are applied. */
typedef enum {
    GP_RULE_DIVISION,
    GP_RULE_SHIFT,
    GP_RULE_BIT_FIELD,
    GP_RULE_WRAP,
    GP_RULE_INDEX,
    GP_RULE_SHUFFLE,
    GP_RULE_IMAGE,
    GP_RULE_CONVERSION,
    GP_RULE_DOMAIN,
    GP_RULE_CONTRACTION,
    GP_RULE_UNINITIALISED,
    GP_RULE_WORKGROUP,
    GP_RULE_COHERENT,
    GP_RULE_UNREACHABLE,
    GP_RULE_LOOP,
    GP_RULE_UNDEF,
    GP_RULE_COUNT,
} gp_rule;

#define GP_RULE_BIT(rule) (UINT32_C(1) << (rule))
#define GP_ALL_RULES (GP_RULE_BIT(GP_RULE_COUNT) - 1)

/*
 * Mesa 22's lavapipe gives up after 65,535 trips of all the invocations that it runs in step. This
 * leaves room for three that spin in different loops.
 */
enum {
    GP_DEFAULT_LOOP_BUDGET = 20000
};

/* All zeros ask for every rule and the default budget. */
typedef struct {
    uint32_t loop_budget;   /* trips for each invocation, over all of its loops */
    uint32_t skipped_rules; /* GP_RULE_BIT of each rule to leave out */
} gp_recondition_options;

/* A place that needs a guard. */
typedef struct {
    gp_rule rule;
    uint32_t position; /* of the instruction in the input, for gp_spirv_describe */
} gp_guard_site;

typedef struct {
    size_t guards[GP_RULE_COUNT]; /* how many each rule placed */
    size_t guard_count;           /* their sum; if 0, the output equals the input */
    const gp_guard_site *sites;   /* one for each */
} gp_recondition_report;

/*
 * `in` should be valid, and then so is `out`; ids and names are kept. `options` and `report` may be
 * NULL. Results belong to `arena`. Fails as gp_module_parse and gp_module_write do.
 */
bool gp_recondition(gp_arena *arena, gp_spirv in, const gp_recondition_options *options,
                    gp_spirv *out, gp_recondition_report *report, gp_error *error);

typedef struct {
    gp_spirv input;
    const gp_recondition_options *options;
    bool normalise; /* the output */
    bool validate;  /* the input and, unless it is very large, the output */

    gp_spirv output;
    gp_recondition_report report;
} gp_reconditioning;

/* gp_recondition for a module that is not known to be valid. It uses two threads. */
bool gp_validate_and_recondition(gp_arena *arena, gp_reconditioning *work, gp_error *error);

const char *gp_rule_name(gp_rule rule);    /* one word, as on the command line: "division" */
const char *gp_rule_summary(gp_rule rule); /* what its guards do, in a few words */

#endif
