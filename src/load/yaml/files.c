/* The files that entries name: raw, .npy or PNG. */
#include "load/yaml/maker.h"

#include <inttypes.h>
#include <string.h>

#include "base/file.h"
#include "base/file_kind.h"
#include "base/path.h"
#include "base/text.h"
#include "data/npy.h"
#include "data/png.h"
#include "data/scalar.h"
#include "job/resource.h"

static bool load_file(gp_arena *arena, const char *path, const gp_format *format, gp_values *values,
                      gp_error *error)
{
    *values = (gp_values){0};
    if (gp_path_has_extension(path, ".png")) {
        gp_picture picture;
        if (!gp_png_read(arena, path, format, &picture, error))
            return false;
        *values = (gp_values){picture.texels, .extent = {picture.width, picture.height, 1}};
        return true;
    }
    if (!gp_file_read(arena, path, GP_JOB_MAX_BYTES, &values->bytes, error))
        return false;
    if (!gp_path_has_extension(path, ".npy") && !gp_npy_has_magic(values->bytes))
        return true;
    gp_npy_array array;
    if (!gp_npy_decode(arena, values->bytes, &array, error))
        return gp_fail_in(error, "%s", path);
    *values = (gp_values){array.values, array.type, .shape = array.shape, .rank = array.rank};
    return true;
}

/* An image's shape is [layers,] [depth,] [height,] width [, channels]. Others say nothing. */
static void measure_array(const gp_resource_entry *entry, gp_values *values)
{
    const gp_image_shape *image = &entry->resource.image;
    size_t rank = image->dimensions + (image->layers > 1);
    if (values->rank != rank && values->rank != rank + 1)
        return;
    uint64_t channels = values->rank > rank ? values->shape[rank] : 1;
    if (channels * gp_scalar_size(values->type) != entry->format->size)
        return;
    for (size_t axis = 0; axis < 3; axis++)
        values->extent[axis] =
            axis < image->dimensions ? (uint32_t)values->shape[rank - 1 - axis] : 1;
    if (image->layers > 1)
        values->layers = (uint32_t)values->shape[0];
}

static bool check_extent(gp_maker *m, const gp_resource_entry *entry, const gp_yaml_node *node,
                         const gp_values *values)
{
    static const char *const words[] = {"wide", "high", "deep"};
    const uint32_t *extent = entry->resource.image.extent;
    /* A picture has an image's slices and layers one below the other. */
    size_t axes = values->shape ? 3 : 1;
    for (size_t axis = 0; values->extent[0] && axis < axes; axis++) {
        if (values->extent[axis] != extent[axis])
            return gp_yaml_fail(m->scope.error, node, "%s is %u pixels %s, but the image is %u",
                                node->text, values->extent[axis], words[axis], extent[axis]);
    }
    return true;
}

enum {
    SAMPLE_SIZE = 4096,
    /* Fewer bytes of real values could all be printable by chance. */
    LEAST_PROSE_SIZE = 32,
    LEAST_TABLE_SIZE = 8,
};

static bool lists_numbers(const char *text)
{
    return text[strspn(text, "0123456789+-.eExXnNaAiIfF,; \t\n[]")] == '\0' &&
           strpbrk(text, "0123456789") && strpbrk(text, ",; \t\n[");
}

static bool has_numbers_under_title(const char *text)
{
    for (const char *end = strchr(text, '\n'); end; end = strchr(end + 1, '\n')) {
        if (lists_numbers(end))
            return strlen(end) >= LEAST_TABLE_SIZE;
    }
    return false;
}

static bool is_prose(const char *text, bool may_be_utf8)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if ((*at < ' ' && *at != '\t' && *at != '\n') || (*at > '~' && !may_be_utf8))
            return false;
    }
    return true;
}

/* Whether a file that is neither .npy nor PNG is plainly no raw values either. */
static bool is_encoded(gp_arena *arena, const gp_resource_entry *entry, const char *name,
                       gp_bytes bytes)
{
    gp_file_kind by_name = gp_file_kind_by_name(name);
    gp_file_kind by_magic = gp_file_kind_by_magic(bytes);
    if (by_name == GP_FILE_CONTAINER || by_name == GP_FILE_CSV || by_magic == GP_FILE_CONTAINER ||
        by_magic == GP_FILE_PNG)
        return true;
    const char *text =
        gp_text_decode(arena, (gp_bytes){bytes.data, GP_MIN(bytes.size, SAMPLE_SIZE)}, NULL);
    if (!text || lists_numbers(text))
        return text != NULL;
    bool is_one_byte_repeated = text[strspn(text, (char[]){text[0], '\0'})] == '\0';
    if (gp_scalar_size(entry->type) == 1 || is_one_byte_repeated)
        return false;
    if (gp_path_has_extension(name, ".txt") || gp_path_has_extension(name, ".json") ||
        has_numbers_under_title(text))
        return is_prose(text, true);
    return strlen(text) >= LEAST_PROSE_SIZE && strpbrk(text, "\n,") && is_prose(text, false);
}

static bool check_raw(gp_maker *m, const gp_resource_entry *entry, const gp_yaml_node *node,
                      const gp_values *values)
{
    bool is_raw = !values->type && !values->extent[0];
    bool wants_bytes = gp_recipe_find(entry->node, "type") && gp_scalar_size(entry->type) == 1;
    return !is_raw || wants_bytes ||
           !is_encoded(m->scope.arena, entry, node->text, values->bytes) ||
           gp_yaml_fail(m->scope.error, node,
                        "%s would be read as bytes, not numbers; save them as .npy, or say "
                        "'type: u8'",
                        node->text);
}

static bool check_rows(gp_maker *m, const gp_resource_entry *entry, const gp_yaml_node *node,
                       const gp_values *values)
{
    uint64_t row =
        values->rank > 1 ? values->shape[values->rank - 1] * gp_scalar_size(values->type) : 0;
    uint64_t padding = row > 0 && row < values->bytes.size && !m->text->has_other_shader
                           ? gp_padding_at(gp_resource_entry_block(entry), row)
                           : 0;
    return padding == 0 ||
           gp_yaml_fail(m->scope.error, node,
                        "the rows of %s have %" PRIu64 " bytes, but the module's are %" PRIu64
                        " apart; pad them with numpy.pad()",
                        node->text, row, row + padding);
}

static bool check_file(gp_maker *m, gp_resource_entry *entry, const gp_yaml_node *node,
                       gp_values *values)
{
    if (values->bytes.size == 0)
        return gp_yaml_fail(m->scope.error, node, "%s holds no values", node->text);
    if (!check_raw(m, entry, node, values) || !check_rows(m, entry, node, values))
        return false;
    if (entry->resource.kind == GP_RESOURCE_IMAGE) {
        measure_array(entry, values);
        if (entry->size != GP_SIZE_OPEN && !check_extent(m, entry, node, values))
            return false;
    }
    entry->type = entry->type ? entry->type : values->type;
    bool are_both_integers = !gp_scalar_is_float(entry->type) && !gp_scalar_is_float(values->type);
    if (!values->type || values->type == gp_scalar_carrier(entry->type) ||
        (are_both_integers && gp_scalar_size(values->type) == gp_scalar_size(entry->type)))
        return true;
    return gp_yaml_fail(m->scope.error, node,
                        "%s holds %s, not %s; convert it with astype(), or say 'type: %s'",
                        node->text, gp_scalar_name(values->type), gp_scalar_name(entry->type),
                        gp_scalar_name(values->type));
}

bool gp_read_entry_file(gp_maker *m, gp_resource_entry *entry, const gp_yaml_node *node,
                        gp_values *values)
{
    const gp_values *kept = gp_recipe_kept(m->text, node, entry->resource.format);
    if (kept) {
        *values = *kept;
        return check_file(m, entry, node, values);
    }
    const char *path = gp_recipe_source(m->text, node, m->scope.error);
    if (!path)
        return false;
    if (!load_file(m->text->arena, path, entry->format, values, m->scope.error))
        return gp_yaml_fail_in(m->scope.error, node);
    gp_recipe_keep(m->text, node, entry->resource.format, *values);
    return check_file(m, entry, node, values);
}
