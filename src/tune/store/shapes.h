/*
 * What is known of one function at several shapes, a shape being one choice of the sizes. It comes
 * from the lines that gp_tune_entry_record_shape leaves in the journals, and holds no estimates.
 */
#ifndef GP_TUNE_STORE_SHAPES_H
#define GP_TUNE_STORE_SHAPES_H

#include "tune/store/journal.h"

/* One configuration at one shape. */
typedef struct {
    const json_t *record; /* NULL if it was not measured there */
    const char *status;   /* "ok", a failure's name, "not allowed" or "not measured" */
    const char *message;
    double cost;
    double slowdown; /* over the shape's best, so at least 1; INFINITY unless the status is "ok" */
} gp_shape_cell;

typedef struct {
    const char *label; /* "m = 4, n = 8" */
    gp_cache_size *sizes;
    const gp_provenance *tuned;
    const json_t *record;
    gp_shape_cell *cells; /* one for each configuration */
    size_t best;
} gp_shape_row;

typedef struct {
    const char *function;
    const char *device; /* or NULL */
    size_t size_count;
    gp_shape_row *shapes; /* by their sizes */
    size_t shape_count;
    const char **configs; /* "A=1 B=2" */
    size_t config_count;
    bool is_compared; /* all the shapes took part in one comparison */
    json_t *records;
} gp_shape_table;

/*
 * Reads some entries of a function, which differ in their sizes alone. It fails for one that has no
 * measurements. Call gp_shape_table_release in any case.
 */
bool gp_shape_table_load(gp_arena *arena, const char *cache, const char *function,
                         const gp_store_entry *const *entries, size_t count, gp_shape_table *table,
                         gp_error *error);
void gp_shape_table_release(gp_shape_table *table);

/* How many times slower `cost` is than `best`; INFINITY where scores allow no ratio. */
double gp_slowdown(double cost, double best, bool is_score);

/* "1.08x" */
gp_cost_text gp_slowdown_format(double slowdown);

gp_cost_text gp_shape_best_cost(const gp_shape_row *shape);

/* The shape at which a configuration does worst. */
const gp_shape_row *gp_worst_shape(const gp_shape_table *table, size_t config);

/* The configuration whose worst slowdown is least; SIZE_MAX if none is right at every shape. */
size_t gp_best_for_all_shapes(const gp_shape_table *table);

/* Slowdowns by shape and then by configuration. */
typedef struct {
    const double *slowdowns;
    size_t shape_count;
    size_t config_count;
} gp_slowdowns;

gp_slowdowns gp_shape_table_slowdowns(gp_arena *arena, const gp_shape_table *table);

typedef struct {
    size_t *choices; /* a configuration for each shape */
    size_t count;    /* of those that differ */
    double worst;
    bool is_fewest; /* false if the search for fewer was cut short */
} gp_cover;

/*
 * The fewest configurations that bring every shape within `limit`, which is at least 1; of such
 * sets, the one whose worst slowdown is least. False when memory runs out.
 */
bool gp_find_cover(gp_arena *arena, gp_slowdowns known, double limit, gp_cover *cover);

#endif
