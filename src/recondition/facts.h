/*
 * What can be said of types and values without running the module, so that needless guards are left
 * out. Each answer holds for every component.
 */
#ifndef GP_RECONDITION_FACTS_H
#define GP_RECONDITION_FACTS_H

#include "recondition/pass.h"

/* By id. NULL if memory ran out. */
const gp_type_facts *gp_find_type_facts(gp_module *module);
gp_type_facts gp_facts_of(const gp_guard_pass *pass, uint32_t type);

/* The width in bits of the scalars of the value `id`, within 1 to 64. */
uint32_t gp_value_width(const gp_module *module, uint32_t id);

/* Bounds on an integer value, read as unsigned. */
typedef struct {
    uint64_t low, high;
} gp_integer_range;

gp_integer_range gp_integer_range_of(const gp_module *module, uint32_t id);

/* Whether that range holds nothing but 0. */
bool gp_is_zero(const gp_module *module, uint32_t id);

/* False unless `id` is a constant. */
bool gp_float_constant(const gp_module *module, uint32_t id, uint32_t component, double *value);

/* Whether the module asks for a float control at the width of the value `id`. */
bool gp_has_float_mode(const gp_module *module, SpvExecutionMode mode, uint32_t id);

typedef struct {
    double least_normal, greatest;
    uint32_t digits;       /* binary ones, with the hidden bit */
    uint32_t max_exponent; /* as frexp counts it */
} gp_float_format;

/* That of the value `id`. */
const gp_float_format *gp_float_format_of(const gp_module *module, uint32_t id);

#endif
