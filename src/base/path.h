/* File names. Results in an arena are NULL when memory runs out. */
#ifndef GP_BASE_PATH_H
#define GP_BASE_PATH_H

#include "base/text.h"

/* The part after the last slash, in place. */
const char *gp_path_name(const char *path);

/* The name's last dot and what follows it, in place; "" if there is none. */
const char *gp_path_extension(const char *path);

/* `extension` includes its dot. Case does not matter. */
bool gp_path_has_extension(const char *path, const char *extension);

/* The path with `extension` (".yaml", or "") in place of its own. */
char *gp_path_with_extension(gp_arena *arena, const char *path, const char *extension);

/* The part before the name: "." if there is none. */
char *gp_path_directory(gp_arena *arena, const char *path);

/* `name` as seen from `directory`; an absolute name stays as it is. */
char *gp_path_join(gp_arena *arena, const char *directory, const char *name);

typedef gp_texts gp_paths;

/* Both add copies, of those that are not listed yet. A NULL `path` adds nothing. */
bool gp_paths_add(gp_arena *arena, gp_paths *paths, const char *path, gp_error *error);
bool gp_paths_add_all(gp_arena *arena, gp_paths *paths, gp_paths more, gp_error *error);

#endif
