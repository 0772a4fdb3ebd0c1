/* Finds a profile by its name or its path. */
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "profile/properties.h"

/* From shipped.S: each one's name and then its JSON, as strings; an empty name ends them. */
extern const char gp_shipped_profiles[];

static const char *next_string(const char *text)
{
    return text + strlen(text) + 1;
}

const char *gp_shipped_profile(size_t index)
{
    const char *name = gp_shipped_profiles;
    for (; *name && index > 0; index--)
        name = next_string(next_string(name));
    return *name ? name : NULL;
}

void gp_profile_set_name(gp_profile *profile, const char *name)
{
    snprintf(profile->name, sizeof profile->name, "%s", name);
    gp_text_make_printable(profile->name);
}

static gp_loaded_profile *load_shipped(gp_arena *arena, const char *name, gp_error *error)
{
    const char *json = next_string(name);
    gp_bytes text = {(const uint8_t *)json, strlen(json)};
    gp_loaded_profile *loaded = gp_profile_parse(arena, name, text, NULL, error);
    if (loaded) {
        loaded->is_shipped = true;
        gp_profile_set_name(&loaded->profile, name);
    }
    return loaded;
}

static bool has_same_vendor(const gp_profile *a, const gp_profile *b)
{
    const uint64_t *first = gp_profile_get(a, "vendorID");
    const uint64_t *second = gp_profile_get(b, "vendorID");
    return first && second && *first == *second;
}

/* Khronos' format has no place for the shapes of matrices, so vulkaninfo's files have none. */
static bool borrow_shapes(gp_arena *arena, gp_loaded_profile *loaded, gp_error *error)
{
    gp_profile *profile = &loaded->profile;
    const gp_vk_extension *matrices = gp_vk_find_extension("VK_KHR_cooperative_matrix");
    if (profile->shape_count || !matrices ||
        !profile->extensions[matrices - gp_vk_known_extensions])
        return true;
    for (size_t i = 0; gp_shipped_profile(i); i++) {
        const gp_loaded_profile *shipped = load_shipped(arena, gp_shipped_profile(i), error);
        if (!shipped)
            return false;
        const gp_profile *lender = &shipped->profile;
        if (!lender->shape_count || !has_same_vendor(profile, lender))
            continue;
        memcpy(profile->shapes, lender->shapes, sizeof profile->shapes);
        memcpy(profile->flexible_shapes, lender->flexible_shapes, sizeof profile->flexible_shapes);
        profile->has_borrowed_shapes = true;
        profile->shape_count = lender->shape_count;
        profile->flexible_shape_count = lender->flexible_shape_count;
        loaded->note = gp_arena_printf(
            arena, "%s lists no shapes of cooperative matrices, so a program is given those of %s",
            profile->name, lender->name);
        return loaded->note || gp_fail_memory(error);
    }
    loaded->note = gp_arena_printf(
        arena, "%s lists no shapes of cooperative matrices, so a program is given none",
        profile->name);
    return loaded->note || gp_fail_memory(error);
}

static gp_loaded_profile *load_file(gp_arena *arena, const char *path, const char *wanted,
                                    gp_error *error)
{
    gp_bytes text;
    if (!gp_file_read(arena, path, GP_PROFILE_MAX_SIZE, &text, error))
        return NULL;
    gp_loaded_profile *loaded = gp_profile_parse(arena, gp_file_label(path), text, wanted, error);
    if (!loaded)
        return NULL;
    loaded->member = wanted;
    gp_profile_set_name(&loaded->profile, wanted ? wanted : gp_path_name(path));
    return borrow_shapes(arena, loaded, error) ? loaded : NULL;
}

static void fail_unknown(const char *name, gp_error *error)
{
    gp_buffer names = {0};
    for (size_t i = 0; gp_shipped_profile(i); i++)
        gp_buffer_printf(&names, "%s%s", i ? ", " : "", gp_shipped_profile(i));
    gp_error_set(error, GP_ERROR_INPUT, "'%s' is neither a file nor one of the profiles %s", name,
                 gp_buffer_text(&names));
    gp_buffer_release(&names);
}

static gp_loaded_profile *find(gp_arena *arena, const char *name, gp_error *error)
{
    for (size_t i = 0; gp_shipped_profile(i); i++) {
        if (strcasecmp(name, gp_shipped_profile(i)) == 0)
            return load_shipped(arena, gp_shipped_profile(i), error);
    }
    const char *mark = strrchr(name, '#');
    bool exists = access(name, F_OK) == 0;
    if (!exists && !strpbrk(name, "./#")) {
        fail_unknown(name, error);
        return NULL;
    }
    if (exists || !mark)
        return load_file(arena, name, NULL, error);
    const char *path = gp_arena_printf(arena, "%.*s", (int)(mark - name), name);
    if (!path)
        gp_error_set(error, GP_ERROR_MEMORY, "out of memory");
    return path ? load_file(arena, path, mark + 1, error) : NULL;
}

gp_loaded_profile *gp_profile_load(gp_arena *arena, const char *name, gp_error *error)
{
    gp_loaded_profile *loaded = find(arena, name, error);
    return loaded && gp_profile_make_device(arena, loaded, error) ? loaded : NULL;
}
