/* Lookup keys: a Python list of "name = value" strings, without its brackets. */
#ifndef GP_CACHE_KEY_H
#define GP_CACHE_KEY_H

#include <gpuprobe/cache.h>

#include "cache/store.h"

/*
 * gp_cache_find_nearest. The key may be written without its quotes, as "n=1024, m=8", and may leave
 * out items in which the entries that suit it do not differ. NULL, with the reason, if none suits.
 */
const gp_store_entry *gp_key_find_nearest(const gp_store *store, const char *function,
                                          const char *key, gp_error *error);

#endif
