#include "cli/outputs.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "data/npy.h"
#include "data/png.h"
#include "data/scalar.h"
#include "job/resource.h"

bool cli_is_standard_output(const char *path)
{
    return path && gp_file_descriptor_of(path) == STDOUT_FILENO;
}

const char *cli_tag_output(gp_arena *arena, const char *path, const char *tag)
{
    if (gp_file_is_stream(path))
        return path;
    const char *extension = gp_path_extension(path);
    int stem_length = (int)(strlen(path) - strlen(extension));
    return gp_arena_printf(arena, "%.*s%s%s", stem_length, path, tag, extension);
}

const char *cli_output_for_executor(gp_arena *arena, const char *path, const char *executor)
{
    char *tag = gp_arena_printf(arena, ".%s", executor);
    if (!tag)
        return NULL;
    for (char *at = tag + 1; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '-';
    return cli_tag_output(arena, path, tag);
}

static bool spells_binding(const char *text, const gp_binding *binding)
{
    char full[40];
    int set_length =
        snprintf(full, sizeof full, "%u%c", binding->set, strchr(text, ':') ? ':' : '.');
    snprintf(full + set_length, sizeof full - (size_t)set_length,
             binding->element ? "%u[%u]" : "%u", binding->binding, binding->element);
    return strcmp(text, full) == 0 || (binding->set == 0 && strcmp(text, full + set_length) == 0);
}

static bool find_resource(const gp_job *job, const char *text, uint32_t *resource)
{
    GP_EACH_DISPATCH (step, job) {
        for (size_t j = 0; j < step->pipeline.binding_count; j++) {
            *resource = step->pipeline.bindings[j].resource;
            if (spells_binding(text, &step->pipeline.bindings[j]))
                return true;
        }
    }
    for (*resource = 0; *resource < job->resource_count; ++*resource) {
        if (!job->resources[*resource].is_hidden &&
            strcmp(job->resources[*resource].name, text) == 0)
            return true;
    }
    return false;
}

gp_file_kind cli_dump_kind(const char *path)
{
    gp_file_kind kind =
        gp_path_has_extension(path, ".txt") ? GP_FILE_CSV : gp_file_kind_by_name(path);
    return kind == GP_FILE_NPY || kind == GP_FILE_PNG || kind == GP_FILE_CSV ? kind : GP_FILE_RAW;
}

static bool parse_dump(gp_arena *arena, const gp_job *job, const gp_view *views, const char *spec,
                       cli_dump *dump, gp_error *error)
{
    const char *equals = strchr(spec, '=');
    if (!equals || equals[1] == '\0')
        return gp_fail(error, GP_ERROR_INPUT, "write it as BINDING=FILE, such as 1=out.npy");
    const char *name = gp_arena_copy(arena, spec, (size_t)(equals - spec));
    if (!name)
        return gp_fail_memory(error);
    if (!find_resource(job, name, &dump->resource))
        return gp_fail(error, GP_ERROR_INPUT, "the module uses no binding or resource '%s'", name);
    dump->view = &views[dump->resource];
    dump->path = equals + 1;
    const gp_resource *resource = dump->view->resource;
    if (resource->contents.size == 0)
        return gp_fail(error, GP_ERROR_INPUT, "%s has no contents to read back", dump->view->label);
    if (gp_path_has_extension(dump->path, ".png") && resource->kind != GP_RESOURCE_IMAGE)
        return gp_fail(error, GP_ERROR_INPUT, "%s is no image; write it raw or as .npy",
                       dump->view->label);
    if (gp_file_kind_by_name(dump->path) == GP_FILE_CONTAINER ||
        gp_path_has_extension(dump->path, ".json"))
        return gp_fail(error, GP_ERROR_INPUT,
                       "%s files cannot be written; end the name in .npy, .csv or .png, or in .bin "
                       "for raw bytes",
                       gp_path_extension(dump->path));
    return true;
}

bool cli_dumps_parse(gp_arena *arena, const gp_job *job, gp_texts specs, cli_dump **dumps,
                     gp_error *error)
{
    gp_view *views = NULL;
    *dumps = GP_NEW_ARRAY(arena, cli_dump, specs.count);
    if (!*dumps || (specs.count > 0 && !gp_job_views(arena, job, &views, error)))
        return gp_fail_memory(error);
    for (size_t i = 0; i < specs.count; i++) {
        if (!parse_dump(arena, job, views, specs.items[i], &(*dumps)[i], error))
            return gp_fail_in(error, "--dump %s", specs.items[i]);
    }
    return true;
}

/* A buffer is flat. An image is [layers,] [depth,] [height,] width [, channels]. */
static void encode_npy(const gp_view *view, gp_bytes bytes, gp_buffer *out)
{
    const gp_image_shape *image = &view->resource->image;
    uint64_t count = bytes.size / gp_scalar_size(view->type);
    uint64_t texels =
        (uint64_t)image->layers * image->extent[0] * image->extent[1] * image->extent[2];
    uint64_t shape[5] = {count};
    size_t rank = 1;
    if (view->resource->kind == GP_RESOURCE_IMAGE && !image->has_all_levels &&
        count % texels == 0) {
        rank = 0;
        if (image->layers > 1)
            shape[rank++] = image->layers;
        for (uint32_t axis = image->dimensions; axis-- > 0;)
            shape[rank++] = image->extent[axis];
        if (count > texels)
            shape[rank++] = count / texels;
    }
    gp_npy_encode(view->type, bytes, shape, rank, out);
}

/* The first level. Slices and layers go one below the other. */
static bool encode_png(const gp_resource *resource, gp_bytes bytes, gp_buffer *out, gp_error *error)
{
    gp_picture picture = {.width = resource->image.extent[0],
                          .format = gp_format_by_vulkan(resource->format),
                          .texels = bytes};
    picture.texels.size = GP_MIN(bytes.size, gp_level_offset(&resource->image, picture.format, 1));
    picture.height = (uint32_t)(picture.texels.size / picture.format->size / picture.width);
    return gp_png_encode(&picture, out, error);
}

/* One value to a line, which is a table whatever its separator would be. */
static void encode_text(gp_scalar_type type, gp_bytes bytes, gp_buffer *out)
{
    size_t size = gp_scalar_size(type);
    for (size_t at = 0; at + size <= bytes.size; at += size)
        gp_buffer_printf(out, "%s\n",
                         gp_scalar_format(type, gp_scalar_load(type, bytes.data + at)).text);
}

bool cli_dump_encode(gp_arena *arena, const cli_dump *dump, const gp_report *report,
                     gp_bytes *contents, gp_error *error)
{
    *contents = report->contents[dump->resource].bytes;
    gp_buffer file = {0};
    bool ok = true;
    switch (cli_dump_kind(dump->path)) {
    case GP_FILE_NPY:
        encode_npy(dump->view, *contents, &file);
        break;
    case GP_FILE_PNG:
        ok = encode_png(dump->view->resource, *contents, &file, error);
        break;
    case GP_FILE_CSV:
        encode_text(dump->view->type, *contents, &file);
        break;
    default:
        return true;
    }
    contents->size = file.size;
    contents->data = (const uint8_t *)gp_buffer_finish(&file, arena);
    return ok && (contents->data || gp_fail_memory(error));
}
