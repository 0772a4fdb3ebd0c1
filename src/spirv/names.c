#include "spirv/names.h"

#include <stddef.h>

#include "base/macros.h"

typedef struct {
    uint32_t value;
    const char *name;
} enumerant;

/* The tables, which rules.mk takes from SPIRV-Headers. */
#include "spirv_names.inc"

/* Where a value has several names, the headers put the current one first. */
static const char *find(const enumerant *table, size_t count, uint32_t value)
{
    for (size_t i = 0; i < count; i++) {
        if (table[i].value == value)
            return table[i].name;
    }
    return "unknown";
}

#define FIND(table, value) find(table, GP_COUNT(table), value)

const char *gp_spirv_op_name(uint32_t op)
{
    return FIND(SpvOp_names, op);
}

const char *gp_spirv_storage_class_name(uint32_t storage)
{
    return FIND(SpvStorageClass_names, storage);
}

const char *gp_spirv_built_in_name(uint32_t built_in)
{
    return FIND(SpvBuiltIn_names, built_in);
}

const char *gp_spirv_execution_mode_name(uint32_t mode)
{
    return FIND(SpvExecutionMode_names, mode);
}

const char *gp_spirv_execution_model_name(uint32_t model)
{
    return FIND(SpvExecutionModel_names, model);
}

const char *gp_spirv_glsl_name(uint32_t instruction)
{
    return FIND(GLSLstd450_names, instruction);
}
