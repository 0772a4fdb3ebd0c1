/*
 * The instructions that can have had a part in one store. This is for sorting failures, not for
 * rewriting: it takes a construct's blocks to lie between its header and its merge block, as those
 * of generated shaders do.
 */
#ifndef GP_FUZZ_SLICE_H
#define GP_FUZZ_SLICE_H

#include "spirv/module.h"

/* A flag for each gp_inst.position, in the module's arena; NULL if memory ran out. */
const bool *gp_slice(gp_module *module, uint32_t store_position);

/* Whether `inst` lies in the construct that an OpLoopMerge or OpSelectionMerge declares. */
bool gp_construct_holds(const gp_module *module, gp_inst *merge, const gp_inst *inst);

#endif
