/*
 * The specification's names for its enumerants, from SPIRV-Headers. Each is a static string, or
 * "unknown" for a value that the headers lack.
 */
#ifndef GP_SPIRV_NAMES_H
#define GP_SPIRV_NAMES_H

#include <stdint.h>

const char *gp_spirv_op_name(uint32_t op);                 /* "OpIAdd" */
const char *gp_spirv_storage_class_name(uint32_t storage); /* "Workgroup" */
const char *gp_spirv_built_in_name(uint32_t built_in);     /* "SubgroupSize" */
const char *gp_spirv_execution_mode_name(uint32_t mode);   /* "LocalSize" */
const char *gp_spirv_execution_model_name(uint32_t model); /* "GLCompute" */
const char *gp_spirv_glsl_name(uint32_t instruction);      /* "InverseSqrt" */

#endif
