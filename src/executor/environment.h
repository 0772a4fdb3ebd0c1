/*
 * An executor's own environment is a list of "NAME=value" that ends with NULL, or is NULL. An empty
 * value unsets. The functions that make a list give NULL when memory runs out.
 */
#ifndef GP_EXECUTOR_ENVIRONMENT_H
#define GP_EXECUTOR_ENVIRONMENT_H

#include "base/buffer.h"

/* Takes the assignments off the start of a specification. */
bool gp_environment_parse(gp_arena *arena, const char **spec, const char *const **environment,
                          gp_error *error);

/* As a shell takes them before a command, each with a space after it. */
void gp_environment_spell(gp_buffer *out, const char *const *environment);
bool gp_environment_check(const char *const *environment, gp_error *error);

/* The length of the variable's name that `text` starts with, or 0. */
size_t gp_environment_name_length(const char *text);

/*
 * The "NAME=value" that a process with this environment finds, ours included, for the name that
 * `text` starts with; NULL if it is unset or empty.
 */
const char *gp_environment_get(const char *const *environment, const char *text);

/* A copy of both, in which each name has its last value. */
const char *const *gp_environment_merge(gp_arena *arena, const char *const *first,
                                        const char *const *second);

/* The same, in the form of gp_process_options. */
const char *const *gp_environment_changes(gp_arena *arena, const char *const *defaults,
                                          const char *const *environment);

#endif
