/* Threads for loops whose items are independent. */
#ifndef GP_BASE_POOL_H
#define GP_BASE_POOL_H

#include <stddef.h>

#include "base/error.h"

typedef struct gp_pool gp_pool;

/* `thread` is below the pool's size and names one thread for good, to index its own state. */
typedef void gp_pool_task(void *context, size_t item, size_t thread);

/* The processors that this process may use. */
size_t gp_processor_count(void);

/*
 * `size` counts the caller, which is thread 0. The others live until the pool is destroyed, and so
 * do the child processes that they start. NULL on failure.
 */
gp_pool *gp_pool_create(size_t size, gp_error *error);
void gp_pool_destroy(gp_pool *pool); /* accepts NULL */

/* Hands out the items 0..count-1 in order, and returns when all are done. */
void gp_pool_run(gp_pool *pool, size_t count, gp_pool_task *task, void *context);

#endif
