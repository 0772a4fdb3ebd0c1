/*
 * A driver's threads run its compiler and, on a CPU, the shader. They may block every signal, and
 * have no spare stack, so their faults would end the worker unexplained. The dynamic linker gives
 * drivers this pthread_create in place of the C library's, and it prepares each thread first.
 */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "vulkan/fault.h"

/* A sanitizer must be the one to start threads, and gives each a spare stack itself. */
#ifndef GP_SANITIZE

typedef struct {
    void *(*routine)(void *);
    void *argument;
    gp_vk_spare_stack spare;
} driver_thread;

static void end_thread(void *thread)
{
    gp_vk_unwatch_thread();
    free(thread);
}

static void *run_thread(void *context)
{
    driver_thread *thread = context;
    void *result = NULL;
    gp_vk_watch_thread(&thread->spare);
    pthread_cleanup_push(end_thread, thread);
    result = thread->routine(thread->argument);
    pthread_cleanup_pop(1);
    return result;
}

int pthread_create(pthread_t *newthread, const pthread_attr_t *attr, void *(*start_routine)(void *),
                   void *arg)
{
    typeof(pthread_create) *create = dlsym(RTLD_NEXT, "pthread_create");
    driver_thread *thread = create ? malloc(sizeof *thread) : NULL;
    if (!thread)
        return EAGAIN;
    thread->routine = start_routine;
    thread->argument = arg;
    int failure = create(newthread, attr, run_thread, thread);
    if (failure)
        free(thread);
    return failure;
}

#endif
