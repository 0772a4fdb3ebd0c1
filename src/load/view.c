#include "load/view.h"

#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "data/format.h"
#include "data/scalar.h"
#include "job/resource.h"
#include "load/fit/bind.h"
#include "load/walk.h"

/* In a map of types that is being made: a byte of a value that starts earlier. */
#define INSIDE_VALUE 0xff

static bool add_window(gp_arena *arena, gp_view *view, const gp_binding *binding,
                       const gp_layout *block)
{
    uint64_t size = view->resource->contents.size;
    uint64_t offset = GP_MIN(binding->offset + binding->dynamic_offset, size);
    gp_window window = {block, offset, GP_MIN(binding->range ?: UINT64_MAX, size - offset)};
    return GP_APPEND(arena, view->windows, view->window_count, window);
}

static bool add_binding(gp_arena *arena, gp_view *view, const gp_binding *binding,
                        const gp_reflection *reflection)
{
    view->binding = view->binding ? view->binding : binding;
    if (!reflection) {
        view->is_written = true;
        view->has_only_windows = false;
        return true;
    }
    gp_aliases aliases = gp_aliases_at(reflection, binding->set, binding->binding);
    for (size_t i = 0; i < aliases.count; i++) {
        view->is_written |= !aliases.items[i].read_only;
        if (!aliases.items[i].block)
            view->has_only_windows = false;
        else if (!add_window(arena, view, binding, aliases.items[i].block))
            return false;
    }
    return true;
}

static bool add_pipeline(gp_arena *arena, const gp_job *job, const gp_pipeline *pipeline,
                         gp_view *views)
{
    gp_reflection reflection;
    gp_error why;
    bool is_readable = gp_pipeline_reflect(arena, job, pipeline, &reflection, &why);
    if (!is_readable && why.code == GP_ERROR_MEMORY)
        return false;
    for (size_t i = 0; i < pipeline->binding_count; i++) {
        const gp_binding *binding = &pipeline->bindings[i];
        if (!add_binding(arena, &views[binding->resource], binding,
                         is_readable ? &reflection : NULL))
            return false;
    }
    return true;
}

/* A copy that no shader sees has the types of its source. */
static void add_copy(gp_view *destination, const gp_view *source)
{
    bool inherits = destination->window_count == 0 && !destination->is_written;
    destination->has_only_windows = inherits && source->has_only_windows;
    destination->is_written = true;
    if (inherits) {
        destination->windows = source->windows;
        destination->window_count = source->window_count;
    }
}

static gp_scalar_type type_of_windows(const gp_view *view)
{
    gp_scalar_type type = GP_TYPE_UNKNOWN;
    for (size_t i = 0; i < view->window_count; i++) {
        gp_scalar_type common = gp_layout_common_type(view->windows[i].block);
        if (i > 0 && common != type)
            return GP_TYPE_UNKNOWN;
        type = common;
    }
    return type;
}

static void choose_type(gp_view *view)
{
    const gp_resource *resource = view->resource;
    const gp_format *format = gp_format_by_vulkan(resource->format);
    gp_scalar_type declared = type_of_windows(view);
    view->type = resource->type ? resource->type
                 : format       ? gp_format_scalar_type(format)
                                : declared;
    if (resource->type && declared && !gp_scalar_is_float(declared)) {
        view->overrules_windows = gp_scalar_size(declared) == gp_scalar_size(resource->type);
        view->window_count = view->overrules_windows ? view->window_count : 0;
    }
    if (view->type == GP_TYPE_UNKNOWN)
        view->type = GP_TYPE_U32;
    if (resource->contents.size % gp_scalar_size(view->type) != 0)
        view->type = GP_TYPE_U8;
    view->has_only_windows &= view->window_count > 0;
}

static bool choose_names(gp_arena *arena, gp_view *view)
{
    const char *name = view->resource->name ? view->resource->name : "buffer";
    char *location =
        gp_arena_strdup(arena, view->binding ? gp_binding_name(view->binding).text : name);
    if (!location)
        return false;
    char *label =
        strcmp(location, name) == 0 ? location : gp_arena_printf(arena, "%s (%s)", location, name);
    if (!label)
        return false;
    gp_text_make_printable(location);
    gp_text_make_printable(label);
    view->location = location;
    view->label = label;
    return true;
}

static bool fill_views(gp_arena *arena, const gp_job *job, gp_view *views)
{
    for (size_t i = 0; i < job->resource_count; i++) {
        bool is_addressed = job->resources[i].address != 0;
        views[i] = (gp_view){.resource = &job->resources[i],
                             .is_written = is_addressed,
                             .has_only_windows = !is_addressed};
    }
    gp_pipelines pipelines;
    if (!gp_job_pipelines(arena, job, &pipelines, NULL))
        return false;
    for (size_t i = 0; i < pipelines.count; i++) {
        if (!add_pipeline(arena, job, pipelines.items[i], views))
            return false;
    }
    for (size_t i = 0; i < job->address_count; i++) {
        views[job->addresses[i].target].is_written = true;
        views[job->addresses[i].target].has_only_windows = false;
    }
    for (size_t i = 0; i < job->step_count; i++) {
        if (job->steps[i].kind == GP_STEP_COPY)
            add_copy(&views[job->steps[i].destination], &views[job->steps[i].source]);
    }
    for (size_t i = 0; i < job->resource_count; i++) {
        choose_type(&views[i]);
        if (!choose_names(arena, &views[i]))
            return false;
    }
    return true;
}

bool gp_job_views(gp_arena *arena, const gp_job *job, gp_view **views, gp_error *error)
{
    *views = GP_NEW_ARRAY(arena, gp_view, job->resource_count);
    return (*views && fill_views(arena, job, *views)) || gp_fail_memory(error);
}

const gp_view *gp_find_short_view(const gp_view *views, size_t count)
{
    for (const gp_view *view = views; view < views + count; view++) {
        for (size_t i = 0; i < view->window_count; i++) {
            if (view->windows[i].block->size > view->windows[i].size)
                return view;
        }
    }
    return NULL;
}

typedef struct {
    const gp_view *view;
    uint8_t *types;
    bool floats; /* this pass claims them, and the other the integers */
} type_map;

static void claim(uint8_t *types, gp_scalar_type type, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (types[i] != GP_TYPE_UNKNOWN)
            return;
    }
    for (size_t i = 0; i < size; i++)
        types[i] = i == 0 ? (uint8_t)type : INSIDE_VALUE;
}

/* Values side by side. Large buffers are mostly one such row, which is filled by doubling. */
static void claim_row(uint8_t *types, gp_scalar_type type, size_t total)
{
    size_t size = gp_scalar_size(type);
    if (total == 0 || !memchr(types, GP_TYPE_UNKNOWN, total))
        return;
    if (types[0] != GP_TYPE_UNKNOWN || memcmp(types, types + 1, total - 1) != 0) {
        for (size_t offset = 0; offset < total; offset += size)
            claim(types + offset, type, size);
        return;
    }
    claim(types, type, size);
    for (size_t done = size; done < total; done *= 2)
        memcpy(types + done, types, GP_MIN(done, total - done));
}

static bool claim_run(void *context, const gp_scalar_run *run)
{
    const type_map *map = context;
    gp_scalar_type type = map->view->overrules_windows ? map->view->resource->type : run->type;
    if (gp_scalar_is_float(type) != map->floats)
        return true;
    size_t size = gp_scalar_size(type);
    if (run->stride == size)
        claim_row(map->types + run->offset, type, run->count * size);
    for (uint64_t i = 0; run->stride != size && i < run->count; i++)
        claim(map->types + run->offset + i * run->stride, type, size);
    return true;
}

/* Returns whether every window was walked to its end. */
static bool claim_windows(type_map map)
{
    bool is_complete = true;
    for (size_t i = 0; i < map.view->window_count; i++) {
        const gp_window *window = &map.view->windows[i];
        is_complete &= gp_layout_walk(window->block, window->offset, window->offset + window->size,
                                      claim_run, &map);
    }
    return is_complete;
}

const uint8_t *gp_view_types(gp_arena *arena, const gp_view *view)
{
    size_t size = view->resource->contents.size;
    uint8_t *types = GP_NEW_ARRAY(arena, uint8_t, size);
    if (!types)
        return NULL;
    bool is_complete = claim_windows((type_map){view, types, true});
    if (view->overrules_windows || !gp_scalar_is_float(type_of_windows(view)))
        claim_windows((type_map){view, types, false});
    if (!is_complete || !view->has_only_windows) {
        claim_row(types, view->type, size);
        claim_row(types, GP_TYPE_U8, size);
    }
    for (size_t i = 0; i < size; i++)
        types[i] = types[i] == INSIDE_VALUE ? GP_TYPE_UNKNOWN : types[i];
    return types;
}

/* ---- Paths ---- */

typedef struct {
    gp_buffer *out;
    size_t start;
    gp_path_shape shape;
} path;

/* The only member of a struct needs no made-up name. */
static void add_member(path *p, const gp_layout *layout, const gp_layout_member *member)
{
    if (!member->name && layout->count == 1)
        return;
    if (p->out->size > p->start)
        gp_buffer_add_char(p->out, '.');
    if (member->name)
        gp_text_add_printable(p->out, member->name);
    else
        gp_buffer_printf(p->out, "member%td", member - layout->members);
    p->shape.stem_length = p->out->size - p->start;
}

/* The columns of a row-major matrix are interleaved. */
static uint64_t index_at(const gp_layout *layout, uint64_t offset)
{
    if (layout->kind == GP_LAYOUT_MATRIX && layout->element->stride > layout->stride)
        offset %= layout->element->stride;
    return offset / layout->stride;
}

/* In a row-major matrix, a component's neighbour belongs to another column. */
static size_t row_length(const gp_layout *layout)
{
    if (layout->kind != GP_LAYOUT_VECTOR)
        return 0;
    return layout->stride == layout->element->size ? layout->count : 1;
}

/* False if the offset is in no scalar of the layout. */
static bool add_layout_path(path *p, const gp_layout *layout, uint64_t offset)
{
    while (layout->scalar == GP_TYPE_UNKNOWN) {
        if (layout->kind == GP_LAYOUT_STRUCT) {
            const gp_layout_member *member = gp_layout_member_at(layout, offset);
            if (!member)
                return false;
            add_member(p, layout, member);
            offset -= member->offset;
            layout = member->layout;
            continue;
        }
        if (!layout->element || layout->stride == 0)
            return false;
        uint64_t index = index_at(layout, offset);
        if (layout->kind != GP_LAYOUT_RUNTIME_ARRAY && index >= layout->count)
            return false;
        gp_buffer_printf(p->out, "[%" PRIu64 "]", index);
        p->shape.row_length = row_length(layout);
        offset -= index * layout->stride;
        layout = layout->element;
    }
    return offset < layout->size;
}

static void add_coordinates(path *p, const gp_image_shape *shape, const gp_format *format,
                            uint64_t offset)
{
    uint32_t level = 0;
    while (level + 1 < shape->mip_levels && offset >= gp_level_offset(shape, format, level + 1))
        level++;
    uint64_t texel = (offset - gp_level_offset(shape, format, level)) / format->size;
    for (uint32_t axis = 0; axis < shape->dimensions; axis++) {
        uint32_t extent = gp_level_extent(shape, level, axis);
        gp_buffer_printf(p->out, "%s%" PRIu64, axis ? ", " : "(", texel % extent);
        texel /= extent;
    }
    if (level > 0)
        gp_buffer_printf(p->out, ", level %u", level);
    if (shape->layers > 1)
        gp_buffer_printf(p->out, ", layer %" PRIu64, texel);
    gp_buffer_add_char(p->out, ')');
}

static void add_texel_path(path *p, const gp_resource *resource, const gp_format *format,
                           uint64_t offset)
{
    if (resource->kind == GP_RESOURCE_IMAGE)
        add_coordinates(p, &resource->image, format, offset);
    else
        gp_buffer_printf(p->out, "[%" PRIu64 "]", offset / format->size);
    if (format->packed || format->components == 1)
        return;
    p->shape.row_length = format->components;
    for (unsigned channel = 0; channel < format->components; channel++) {
        if (format->channels[channel].offset == offset % format->size * 8)
            gp_buffer_printf(p->out, ".%c", "rgba"[channel]);
    }
}

gp_path_shape gp_view_add_path(const gp_view *view, uint64_t offset, gp_buffer *out)
{
    const path empty = {out, out->size, {0}};
    for (size_t i = 0; i < view->window_count; i++) {
        const gp_window *window = &view->windows[i];
        path p = empty;
        if (offset - window->offset < window->size &&
            add_layout_path(&p, window->block, offset - window->offset))
            return p.shape;
        gp_buffer_truncate(out, empty.start);
    }
    path p = empty;
    const gp_format *format = gp_format_by_vulkan(view->resource->format);
    if (format)
        add_texel_path(&p, view->resource, format, offset);
    else if (offset % gp_scalar_size(view->type) == 0)
        gp_buffer_printf(out, "[%" PRIu64 "]", offset / gp_scalar_size(view->type));
    else
        gp_buffer_printf(out, "byte %" PRIu64, offset);
    return p.shape;
}

const char *gp_view_place(gp_arena *arena, const gp_view *view, uint64_t offset)
{
    gp_buffer place = {0};
    gp_buffer_printf(&place, "%s ", view->label);
    size_t label_end = place.size;
    gp_view_add_path(view, offset, &place);
    if (!place.failed && place.size == label_end)
        gp_buffer_truncate(&place, label_end - 1);
    return gp_buffer_finish(&place, arena);
}
