/* A cache in memory, in CutoTune's layout, with the file's order and every scalar's spelling. */
#ifndef GP_CACHE_STORE_H
#define GP_CACHE_STORE_H

#include "base/map.h"
#include "cache/job_file.h"

typedef struct gp_provenance gp_provenance;

typedef struct {
    const gp_yaml_node *key;
    const gp_yaml_node *config;      /* a mapping; NULL once the entry is removed */
    const gp_provenance *provenance; /* NULL unless it is loaded and autotune made the entry */
} gp_store_entry;

typedef struct {
    const gp_yaml_node *name;
    gp_store_entry *entries;
    size_t entry_count;
    gp_map index;
    bool is_removed;
} gp_store_function;

typedef struct {
    gp_arena *arena;
    gp_store_function *functions;
    size_t function_count;
    gp_map index;
    const char *directory; /* the cache's own, absolute, once its provenance is loaded */
    const char *records;   /* the text of the provenance, if it is loaded lazily */
    gp_map digests;        /* path -> the hash of a source as it is now, or 0 */
    gp_map jobs;           /* path -> its index in `job_files` */
    gp_job_file *job_files;
    size_t job_file_count;
} gp_store;

void gp_store_init(gp_store *store, gp_arena *arena);

/* `given` if it is not NULL, else $GPUPROBE_CACHE, else the XDG default. NULL on failure. */
const char *gp_store_path(gp_arena *arena, const char *given, gp_error *error);

/* The suffixes of a cache's companions. The last is a directory. */
#define GP_STORE_LOCK ".lock"
#define GP_STORE_META ".meta"
#define GP_STORE_JOURNALS ".journal"

/* The path of a file that lies beside the cache itself, not beside a link to it; or NULL. */
const char *gp_store_companion(gp_arena *arena, const char *path, const char *suffix);

/* What LOAD_CUTOTUNE_CACHE says. */
bool gp_store_hits_are_allowed(void);

/* These fill an empty store. An absent file leaves it empty; any other layout is an error. */
bool gp_store_load(gp_store *store, const char *path, gp_error *error);
bool gp_store_parse(gp_store *store, const char *label, gp_bytes text, gp_error *error);

/* NULL if there is none. Valid until the store changes. */
gp_store_function *gp_store_find_function(const gp_store *store, const char *function);
gp_store_entry *gp_store_find(const gp_store *store, const char *function, const char *key);

/* Adds a function unless it is there. NULL when memory runs out. */
gp_store_function *gp_store_add_function(gp_store *store, const gp_yaml_node *name);

/* Whether a cache with a function of this name could be read again. */
bool gp_store_check_name(const char *function, gp_error *error);

/* Adds or replaces an entry. Its nodes are borrowed. */
bool gp_store_put(gp_store *store, const gp_yaml_node *function, const gp_store_entry *entry,
                  gp_error *error);

/* Removes an entry, or with a NULL key a whole function. False if there is none. */
bool gp_store_remove(gp_store *store, const char *function, const char *key);

bool gp_store_format(const gp_store *store, gp_buffer *out, gp_error *error);

/* An empty configuration, and one more value for it. A name that it has already is an error. */
gp_yaml_node *gp_config_create(gp_arena *arena);
bool gp_config_add(gp_arena *arena, gp_yaml_node *config, const char *name,
                   const gp_yaml_node *value, gp_error *error);

/* "A=1 B=two". NULL when memory runs out. */
const char *gp_config_describe(gp_arena *arena, const gp_yaml_node *config);

#endif
