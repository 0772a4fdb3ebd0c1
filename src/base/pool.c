#include "base/pool.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

typedef struct {
    gp_pool *pool;
    size_t index;
    pthread_t handle;
} pool_thread;

struct gp_pool {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    gp_pool_task *task;
    void *context;
    size_t item_count;
    size_t next_item;
    size_t finished_items;
    bool closing;
    size_t thread_count;
    pool_thread threads[];
};

size_t gp_processor_count(void)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return 1;
    return (size_t)CPU_COUNT(&allowed);
}

/* Called, and returns, with the lock held. */
static void run_items(gp_pool *pool, size_t thread)
{
    while (pool->next_item < pool->item_count) {
        size_t item = pool->next_item++;
        pthread_mutex_unlock(&pool->lock);
        pool->task(pool->context, item, thread);
        pthread_mutex_lock(&pool->lock);
        if (++pool->finished_items == pool->item_count)
            pthread_cond_broadcast(&pool->changed);
    }
}

static void *serve(void *argument)
{
    const pool_thread *self = argument;
    gp_pool *pool = self->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->closing) {
        if (pool->next_item < pool->item_count)
            run_items(pool, self->index);
        else
            pthread_cond_wait(&pool->changed, &pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

gp_pool *gp_pool_create(size_t size, gp_error *error)
{
    gp_pool *pool = calloc(1, sizeof *pool + size * sizeof(pool_thread));
    if (!pool) {
        gp_fail_memory(error);
        return NULL;
    }
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->changed, NULL);
    for (size_t index = 1; index < size; index++) {
        pool_thread *thread = &pool->threads[pool->thread_count];
        *thread = (pool_thread){.pool = pool, .index = index};
        errno = pthread_create(&thread->handle, NULL, serve, thread);
        if (errno != 0) {
            gp_fail_errno(error, "cannot start %zu threads", size);
            gp_pool_destroy(pool);
            return NULL;
        }
        pool->thread_count++;
    }
    return pool;
}

void gp_pool_destroy(gp_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        pthread_join(pool->threads[i].handle, NULL);
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

void gp_pool_run(gp_pool *pool, size_t count, gp_pool_task *task, void *context)
{
    pthread_mutex_lock(&pool->lock);
    pool->task = task;
    pool->context = context;
    pool->item_count = count;
    pool->next_item = 0;
    pool->finished_items = 0;
    pthread_cond_broadcast(&pool->changed);
    run_items(pool, 0);
    while (pool->finished_items < count)
        pthread_cond_wait(&pool->changed, &pool->lock);
    pthread_mutex_unlock(&pool->lock);
}
