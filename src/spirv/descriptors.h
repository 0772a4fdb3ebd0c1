/* Private to src/spirv: the part of reflection that lists descriptors. */
#ifndef GP_SPIRV_DESCRIPTORS_H
#define GP_SPIRV_DESCRIPTORS_H

#include "spirv/reflect.h"

/* Fills in `descriptors`, given the module, the constants, the layouts and `used`. */
bool gp_reflect_descriptors(gp_reflection *reflection, gp_error *error);

#endif
