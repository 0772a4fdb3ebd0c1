/* BUFFER, IMAGE and SAMPLER. */
#include "load/amber/emitter.h"

#include <ctype.h>
#include <stdio.h>

#include "base/bits.h"
#include "data/scalar.h"
#include "job/resource.h"
#include "load/view.h"

enum {
    VALUES_PER_LINE = 8,
    MAX_NAME_LENGTH = 40,
};

/* Resources that are copied or compared with each other form a group, which shares one type. */
typedef struct {
    uint32_t parent;         /* itself, for the group's leader; the rest is kept by leaders */
    gp_scalar_type expected; /* the narrowest type that is expected of a member */
    bool needs_bits;         /* a member holds a float that no literal gives */
} member;

static uint32_t leader_of(member *members, uint32_t index)
{
    while (members[index].parent != index)
        index = members[index].parent = members[members[index].parent].parent;
    return index;
}

/* An image, or else a texel buffer, leads: its declaration is not a matter of choice. */
static void join(const gp_job *job, member *members, uint32_t first, uint32_t second)
{
    first = leader_of(members, first);
    second = leader_of(members, second);
    const gp_resource *challenger = &job->resources[second];
    if (challenger->kind == GP_RESOURCE_IMAGE ||
        (challenger->format && !job->resources[first].format))
        members[first].parent = second;
    else
        members[second].parent = first;
}

static void form_groups(const gp_job *job, member *members)
{
    for (uint32_t i = 0; i < job->resource_count; i++)
        members[i].parent = i;
    for (size_t i = 0; i < job->step_count; i++) {
        if (job->steps[i].kind == GP_STEP_COPY)
            join(job, members, job->steps[i].source, job->steps[i].destination);
    }
    for (size_t i = 0; i < job->expectation_count; i++) {
        if (gp_expectation_has_other(&job->expectations[i]))
            join(job, members, job->expectations[i].resource, job->expectations[i].other);
    }
    for (size_t i = 0; i < job->expectation_count; i++) {
        gp_scalar_type type = job->expectations[i].type;
        member *leader = &members[leader_of(members, job->expectations[i].resource)];
        if (!leader->expected || (type && gp_scalar_size(type) < gp_scalar_size(leader->expected)))
            leader->expected = type;
    }
}

static bool has_literals(gp_scalar_type type, gp_bytes contents)
{
    size_t size = gp_scalar_size(type);
    for (size_t at = 0; gp_scalar_is_float(type) && at + size <= contents.size; at += size) {
        if (!gp_amber_is_exact(type, gp_scalar_load(type, contents.data + at)))
            return false;
    }
    return true;
}

static gp_scalar_type preferred_type(const member *leader, const gp_view *view)
{
    gp_scalar_type type = gp_scalar_carrier(leader->expected ? leader->expected : view->type);
    size_t size = view->resource->contents.size;
    if (size % gp_scalar_size(type) == 0)
        return type;
    return size % 4 == 0 ? GP_TYPE_U32 : GP_TYPE_U8;
}

static gp_amber_declaration declare_texels(gp_amber_emitter *emitter, const gp_resource *resource)
{
    gp_amber_declaration declaration = {.type = {.scalar = GP_TYPE_U8, .rows = 1, .columns = 1}};
    const gp_format *format = gp_format_by_vulkan(resource->format);
    if (!format || (format->components == 3 && !format->packed))
        gp_amber_cannot_express(emitter, "this texel format");
    else
        declaration.type = gp_amber_type_of_format(format);
    if (resource->kind == GP_RESOURCE_IMAGE)
        declaration.shape = &resource->image;
    if (resource->kind == GP_RESOURCE_IMAGE && resource->image.layers > 1)
        gp_amber_cannot_express(emitter, "an image with layers");
    if (resource->image.mip_levels > 1 && !resource->image.levels_share_bytes)
        gp_amber_cannot_express(emitter, "mip levels with contents of their own");
    return declaration;
}

static gp_amber_declaration declare(gp_amber_emitter *emitter, member *members,
                                    const gp_view *views, uint32_t index)
{
    const gp_resource *resources = emitter->job->resources;
    uint32_t leader = leader_of(members, index);
    if (resources[leader].format) {
        bool differs =
            resources[index].kind == GP_RESOURCE_IMAGE ||
            (resources[index].format && resources[index].format != resources[leader].format);
        return declare_texels(emitter, &resources[differs ? index : leader]);
    }
    gp_scalar_type scalar = preferred_type(&members[leader], &views[leader]);
    if (members[leader].needs_bits)
        scalar = gp_scalar_integer(gp_scalar_size(scalar), false);
    return (gp_amber_declaration){.type = {.scalar = scalar, .rows = 1, .columns = 1}};
}

/* One that Amber takes and that no other resource has. */
static const char *make_name(gp_amber_emitter *emitter, const char *wish, size_t index)
{
    char stem[MAX_NAME_LENGTH + 1];
    snprintf(stem, sizeof stem, "%s", wish && isalpha((unsigned char)*wish) ? wish : "buffer");
    for (char *letter = stem; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? *letter : '_';
    return gp_amber_printf(emitter, "%s_%zu", stem, index);
}

static bool choose_declarations(gp_amber_emitter *emitter)
{
    const gp_job *job = emitter->job;
    member *members = GP_NEW_ARRAY(emitter->arena, member, job->resource_count);
    emitter->declarations = GP_NEW_ARRAY(emitter->arena, gp_amber_declaration, job->resource_count);
    gp_view *views;
    if (!members || !emitter->declarations)
        return gp_fail_memory(emitter->error);
    if (!gp_job_views(emitter->arena, job, &views, emitter->error))
        return false;
    form_groups(job, members);
    for (uint32_t i = 0; i < job->resource_count; i++) {
        uint32_t leader = leader_of(members, i);
        gp_scalar_type type = preferred_type(&members[leader], &views[leader]);
        members[leader].needs_bits |= !has_literals(type, job->resources[i].contents);
    }
    for (uint32_t i = 0; i < job->resource_count; i++) {
        emitter->declarations[i] = declare(emitter, members, views, i);
        emitter->declarations[i].name = make_name(emitter, job->resources[i].name, i);
    }
    return true;
}

/* Whether each value's bits are those of the one before it plus `*step`. */
static bool is_series(gp_scalar_type type, gp_bytes contents, uint64_t *step)
{
    size_t size = gp_scalar_size(type);
    uint64_t value = gp_scalar_load(type, contents.data);
    *step = contents.size > size ? gp_scalar_load(type, contents.data + size) - value : 0;
    *step = gp_bits_truncate(*step, 8 * (uint32_t)size);
    for (size_t at = 0; at < contents.size; at += size, value += *step) {
        if (gp_scalar_load(type, contents.data + at) != gp_bits_truncate(value, 8 * (uint32_t)size))
            return false;
    }
    return true;
}

static void write_data(gp_buffer *out, gp_scalar_type type, gp_bytes contents)
{
    size_t size = gp_scalar_size(type);
    gp_buffer_add_text(out, " DATA");
    for (size_t i = 0; i < contents.size / size; i++) {
        if (i % VALUES_PER_LINE == 0)
            gp_buffer_add_text(out, "\n ");
        gp_amber_write_value(out, type, gp_scalar_load(type, contents.data + i * size));
    }
    gp_buffer_add_text(out, "\nEND\n");
}

static void write_initializer(gp_buffer *out, gp_amber_declaration declaration, gp_bytes contents)
{
    gp_amber_type type = declaration.type;
    uint64_t first = gp_scalar_load(type.scalar, contents.data);
    uint64_t step;
    /* Amber fills a float type with zeros, whatever is asked, unless it is 32 or 64 bits wide. */
    bool is_regular = is_series(type.scalar, contents, &step) &&
                      (step == 0 ? type.scalar != GP_TYPE_F16 || first == 0
                                 : !type.format && !gp_scalar_is_float(type.scalar));
    if (!is_regular) {
        write_data(out, type.scalar, contents);
        return;
    }
    if (!declaration.shape)
        gp_buffer_printf(out, " SIZE %zu", contents.size / gp_scalar_size(type.scalar) / type.rows);
    gp_buffer_add_text(out, step == 0 ? " FILL" : " SERIES_FROM");
    gp_amber_write_value(out, type.scalar, first);
    if (step != 0) {
        gp_buffer_add_text(out, " INC_BY");
        gp_amber_write_value(out, type.scalar, step);
    }
    gp_buffer_add_char(out, '\n');
}

static void write_heading(gp_buffer *out, gp_amber_declaration declaration)
{
    static const char *const extents[] = {"WIDTH", "HEIGHT", "DEPTH"};
    const gp_image_shape *shape = declaration.shape;
    const gp_format *format = declaration.type.format;
    const char *type = format ? format->name : gp_amber_type_words[declaration.type.scalar];
    if (!shape) {
        gp_buffer_printf(out, "BUFFER %s DATA_TYPE %s", declaration.name, type);
        return;
    }
    gp_buffer_printf(out, "IMAGE %s FORMAT %s", declaration.name, type);
    if (shape->mip_levels > 1)
        gp_buffer_printf(out, " MIP_LEVELS %u", shape->mip_levels);
    if (shape->samples > 1)
        gp_buffer_printf(out, " SAMPLES %u", shape->samples);
    gp_buffer_printf(out, " DIM_%uD", shape->dimensions);
    for (size_t axis = 0; axis < GP_COUNT(extents) && axis < shape->dimensions; axis++)
        gp_buffer_printf(out, " %s %u", extents[axis], shape->extent[axis]);
}

/* Float texels that no literal gives are written as integers, and copied into place. */
static void write_through_bits(gp_amber_emitter *emitter, gp_amber_declaration declaration,
                               gp_bytes contents)
{
    const gp_format *format = declaration.type.format;
    gp_amber_declaration bits = declaration;
    bits.name = gp_amber_printf(emitter, "%s_bits", declaration.name);
    bits.type = gp_amber_type_of_format(
        gp_format_plain(GP_NUMERIC_UINT, format->channels[0].bits, format->components));
    gp_amber_write_buffer(emitter, bits, contents);
    write_heading(emitter->out, declaration);
    if (!declaration.shape)
        gp_buffer_printf(emitter->out, " SIZE %zu", contents.size / format->size);
    gp_buffer_printf(emitter->out, " FILL 0.0\nCOPY %s TO %s\n", bits.name, declaration.name);
}

void gp_amber_write_buffer(gp_amber_emitter *emitter, gp_amber_declaration declaration,
                           gp_bytes contents)
{
    size_t element_size = gp_scalar_size(declaration.type.scalar) * declaration.type.rows;
    if (contents.size % element_size != 0 || (contents.size == 0 && !declaration.shape)) {
        gp_amber_cannot_express(emitter, "a buffer that is empty or ends inside a texel");
    } else if (declaration.type.format && !has_literals(declaration.type.scalar, contents)) {
        write_through_bits(emitter, declaration, contents);
    } else {
        write_heading(emitter->out, declaration);
        if (contents.size == 0)
            gp_buffer_add_char(emitter->out, '\n');
        else
            write_initializer(emitter->out, declaration, contents);
    }
}

static void write_sampler(gp_amber_emitter *emitter, const char *name,
                          const gp_sampler_state *sampler)
{
    gp_buffer *out = emitter->out;
    if (sampler->mip_filter || sampler->reduction_mode || sampler->lod_bias != 0 ||
        sampler->max_anisotropy != 0)
        gp_amber_cannot_express(emitter, "a sampler's mip filter, reduction, bias or anisotropy");
    gp_buffer_printf(out, "SAMPLER %s MAG_FILTER %s MIN_FILTER %s \\\n ", name,
                     gp_filter_words[sampler->mag_filter], gp_filter_words[sampler->min_filter]);
    for (size_t axis = 0; axis < GP_COUNT(sampler->address_mode); axis++)
        gp_buffer_printf(out, " ADDRESS_MODE_%c %s", "UVW"[axis],
                         gp_address_mode_words[sampler->address_mode[axis]]);
    gp_buffer_printf(out, " \\\n  BORDER_COLOR %s MIN_LOD",
                     gp_border_color_words[sampler->border_color]);
    gp_amber_write_real(out, sampler->min_lod);
    gp_buffer_add_text(out, " MAX_LOD");
    gp_amber_write_real(out, sampler->max_lod);
    if (sampler->unnormalized)
        gp_buffer_add_text(out, " UNNORMALIZED_COORDS");
    if (sampler->compare)
        gp_buffer_printf(out, " COMPARE on COMPARE_OP %s",
                         gp_compare_op_words[sampler->compare_op]);
    gp_buffer_add_char(out, '\n');
}

void gp_amber_emit_resources(gp_amber_emitter *emitter)
{
    if (!choose_declarations(emitter))
        emitter->failed = true;
    for (size_t i = 0; i < emitter->job->resource_count && !emitter->failed; i++) {
        const gp_resource *resource = &emitter->job->resources[i];
        if (resource->kind == GP_RESOURCE_SAMPLER)
            write_sampler(emitter, emitter->declarations[i].name, &resource->sampler);
        else
            gp_amber_write_buffer(emitter, emitter->declarations[i], resource->contents);
    }
}
