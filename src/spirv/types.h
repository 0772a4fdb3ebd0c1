/* Questions about types. All are total: 0 or false where the question does not apply. */
#ifndef GP_SPIRV_TYPES_H
#define GP_SPIRV_TYPES_H

#include "data/scalar.h"
#include "spirv/module.h"

/* The operands of OpTypeImage. */
enum {
    GP_TYPE_IMAGE_SAMPLED_TYPE,
    GP_TYPE_IMAGE_DIM,
    GP_TYPE_IMAGE_DEPTH,
    GP_TYPE_IMAGE_ARRAYED,
    GP_TYPE_IMAGE_MULTISAMPLED,
    GP_TYPE_IMAGE_SAMPLED,
    GP_TYPE_IMAGE_FORMAT,
};

/* The type of the value `id`. */
uint32_t gp_type_of(const gp_module *module, uint32_t id);

/* The scalar inside a vector or matrix; any other type is its own. */
uint32_t gp_type_scalar(const gp_module *module, uint32_t type);

/* About that scalar. */
bool gp_type_is_bool(const gp_module *module, uint32_t type);
bool gp_type_is_int(const gp_module *module, uint32_t type);
bool gp_type_is_signed(const gp_module *module, uint32_t type);
bool gp_type_is_float(const gp_module *module, uint32_t type);
uint32_t gp_type_width(const gp_module *module, uint32_t type); /* in bits; 0 for a boolean */
gp_scalar_type gp_type_number(const gp_module *module, uint32_t type);

/* A vector's components; 1 for any other type. */
uint32_t gp_type_components(const gp_module *module, uint32_t type);

/* The type at `index` in any composite type. Only a struct looks at `index`. */
uint32_t gp_type_member(const gp_module *module, uint32_t type, uint32_t index);

/* The same for an index that is an id, as in an access chain. */
uint32_t gp_type_indexed(const gp_module *module, uint32_t type, uint32_t index);

/* The type that operand `at` of an access chain indexes; past the last, what it points to. */
uint32_t gp_chain_type_at(const gp_module *module, const gp_inst *chain, uint32_t at);

/*
 * How many members a struct, matrix, vector or array has. 0 for a runtime array, and for an array
 * whose length is a specialization constant (see constants.h).
 */
uint64_t gp_type_length(const gp_module *module, uint32_t type);

/* About a pointer type. The storage class of any other type is SpvStorageClassMax. */
uint32_t gp_type_pointee(const gp_module *module, uint32_t type);
SpvStorageClass gp_type_storage(const gp_module *module, uint32_t type);

#endif
