/* glslc takes ten times longer to start than to compile a shader, so many are given to it at once.
 */
#ifndef GP_JOB_PRECOMPILE_H
#define GP_JOB_PRECOMPILE_H

#include "base/pool.h"
#include "job/compile.h"

/*
 * Fills `memo` with the GLSL of those `paths` that are AmberScript, on the pool's `thread_count`
 * threads. This only saves time, so it cannot fail: gp_compile meets what is left, and reports it.
 * It uses a temporary directory, so defer interrupts first.
 */
void gp_precompile_scripts(const char *const *paths, size_t path_count, gp_pool *pool,
                           size_t thread_count, gp_compile_memo *memo);

#endif
