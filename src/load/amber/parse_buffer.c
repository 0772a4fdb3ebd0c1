/* BUFFER, IMAGE and SAMPLER, and the initialisers. */
#include "load/amber/script.h"

#include <inttypes.h>
#include <string.h>

#include "base/bits.h"
#include "base/file.h"
#include "data/png.h"
#include "data/scalar.h"
#include "job/resource.h"

static gp_amber_object *declare_object(gp_amber_script *script, gp_amber_names *names)
{
    const char *name = gp_amber_declare(script, names, script->object_count);
    gp_amber_object *object = GP_PUSH(script->reader.arena, script->objects, script->object_count);
    if (!gp_amber_allocated(&script->reader, object))
        return NULL;
    object->name = name;
    object->resource = object->twin = GP_AMBER_UNPLACED;
    object->shape =
        (gp_image_shape){.extent = {1, 1, 1}, .layers = 1, .mip_levels = 1, .samples = 1};
    return object;
}

bool gp_amber_resize(gp_amber_script *script, gp_amber_object *object, uint64_t count)
{
    if (!gp_amber_charge(script, count, object->layout.size))
        return false;
    object->size = count * object->layout.size;
    object->data = gp_arena_alloc(script->reader.arena, count, object->layout.size);
    return gp_amber_allocated(&script->reader, object->data);
}

static bool slots_are_apart(const gp_amber_layout *layout)
{
    for (size_t i = 0; i < layout->slot_count; i++) {
        size_t next = i + 1 < layout->slot_count ? layout->slots[i + 1].offset : layout->size;
        if (layout->slots[i].offset + gp_scalar_size(layout->slots[i].type) > next)
            return false;
    }
    return true;
}

/* Reads a type's name and the packing after it. */
static bool read_type(gp_amber_script *script, gp_amber_object *object)
{
    gp_amber_reader *reader = &script->reader;
    const char *name = gp_amber_read_word(reader, "a data type");
    gp_amber_packing packing = GP_AMBER_STD430;
    if (!gp_amber_accept(reader, "STD430") && gp_amber_accept(reader, "STD140"))
        packing = GP_AMBER_STD140;

    const uint64_t *index = gp_map_find(&script->struct_names.indices, name, strlen(name));
    gp_amber_type type;
    if (index)
        object->layout = script->structs[*index].layouts[packing];
    else if (gp_amber_type_by_name(name, &type))
        object->layout = gp_amber_lay_out(reader, type, packing, 0);
    else if (strstr(name, "D16_") || strstr(name, "D24_") || strstr(name, "D32_") ||
             strcmp(name, "S8_UINT") == 0)
        gp_amber_refuse_graphics(script, name);
    else
        gp_amber_fail(reader, "'%s' is not a data type, a format or a struct", name);

    if (!slots_are_apart(&object->layout))
        gp_amber_fail(reader, "the members of '%s' overlap or pass its STRIDE", name);
    return !reader->failed;
}

/* The next value's place among `elements`, which grow by one where that is needed. */
static uint8_t *next_place(gp_amber_script *script, const gp_amber_layout *layout, size_t slot,
                           gp_buffer *elements)
{
    if (slot == 0 && gp_amber_charge(script, 1, layout->size)) {
        uint8_t *element = gp_buffer_extend(elements, layout->size);
        if (gp_amber_allocated(&script->reader, element))
            memset(element, 0, layout->size);
    }
    if (script->reader.failed)
        return NULL;
    return elements->data + elements->size - layout->size + layout->slots[slot].offset;
}

/* Reads values up to END or the end of the text; their number decides the size. */
static void read_values(gp_amber_script *script, gp_amber_object *object)
{
    gp_amber_reader *reader = &script->reader;
    const gp_amber_layout *layout = &object->layout;
    gp_buffer elements = {0};
    size_t count = 0;
    for (; gp_amber_more(reader) && !gp_amber_at(reader, "END"); count++) {
        size_t slot = count % layout->slot_count;
        gp_amber_number number = gp_amber_read_value(reader, layout->slots[slot].type);
        uint8_t *place = next_place(script, layout, slot, &elements);
        if (place)
            gp_amber_store(layout->slots[slot].type, number, place);
    }
    if (count % layout->slot_count != 0)
        gp_amber_fail(reader, "'%s' has %zu values, but each of its elements takes %zu",
                      object->name, count, layout->slot_count);
    object->size = elements.size;
    object->data = (uint8_t *)gp_buffer_finish(&elements, reader->arena);
    gp_amber_allocated(reader, object->data);
}

static void read_data(gp_amber_script *script, gp_amber_object *object, uint64_t count)
{
    gp_amber_reader *reader = &script->reader;
    unsigned line = reader->line;
    read_values(script, object);
    gp_amber_more_in_block(reader, "DATA", line);
    size_t given = object->size / object->layout.size;
    if (count != 0 && given != count)
        gp_amber_fail(reader, "'%s' has %" PRIu64 " elements, but its DATA has %zu", object->name,
                      count, given);
}

static void read_fill(gp_amber_script *script, gp_amber_object *object, uint64_t count)
{
    const gp_amber_layout *layout = &object->layout;
    gp_amber_number number = gp_amber_read_number(&script->reader, "a number");
    if (!number.is_whole && !gp_scalar_is_float(layout->slots[0].type))
        gp_amber_note(script, "as in Amber, a fraction fills integers with zeros");
    if (!gp_amber_resize(script, object, count) || count == 0)
        return;
    for (size_t i = 0; i < layout->slot_count; i++)
        gp_amber_store(layout->slots[i].type, number, object->data + layout->slots[i].offset);
    for (size_t done = layout->size; done < object->size; done *= 2)
        memcpy(object->data + done, object->data, GP_MIN(done, object->size - done));
}

static void read_series(gp_amber_script *script, gp_amber_object *object, uint64_t count)
{
    gp_amber_reader *reader = &script->reader;
    gp_amber_slot slot = object->layout.slots[0];
    if (object->layout.slot_count > 1)
        gp_amber_fail(reader, "SERIES_FROM needs a scalar type");
    gp_amber_number number = gp_amber_read_value(reader, slot.type);
    gp_amber_require(reader, "INC_BY");
    gp_amber_number increment = gp_amber_read_value(reader, slot.type);
    if (!gp_amber_resize(script, object, count))
        return;
    for (size_t offset = slot.offset; offset < object->size; offset += object->layout.size) {
        gp_amber_store(slot.type, number, object->data + offset);
        number.integer += increment.integer;
        number.real += increment.real;
    }
}

static void load_text(gp_amber_script *script, gp_amber_object *object, const char *path)
{
    gp_amber_reader outer = script->reader;
    const char *text = gp_file_read_text(outer.arena, path, GP_AMBER_MAX_TEXT_BYTES, outer.error);
    if (text) {
        script->reader = gp_amber_reader_start(outer.arena, path, text, outer.error);
        read_values(script, object);
    }
    bool is_read = text && !script->reader.failed;
    script->reader = outer;
    gp_amber_check(&script->reader, is_read);
}

static void set_contents(gp_amber_script *script, gp_amber_object *object, gp_bytes bytes)
{
    if (gp_amber_resize(script, object, bytes.size / object->layout.size))
        memcpy(object->data, bytes.data, object->size);
}

static void load_binary(gp_amber_script *script, gp_amber_object *object, const char *path)
{
    gp_amber_reader *reader = &script->reader;
    gp_bytes bytes;
    if (!gp_amber_check(reader,
                        gp_file_read(reader->arena, path, GP_AMBER_MAX_BYTES - script->byte_count,
                                     &bytes, reader->error)))
        return;
    if (bytes.size % object->layout.size != 0)
        gp_amber_note(script, "the file ends inside an element, which is left out");
    set_contents(script, object, bytes);
}

static void load_png(gp_amber_script *script, gp_amber_object *object, const char *path)
{
    gp_amber_reader *reader = &script->reader;
    const gp_format *format = object->layout.format;
    if (!format || format->size != object->layout.size) {
        gp_amber_fail(reader,
                      "a PNG needs an image format without padding, such as R8G8B8A8_UNORM");
        return;
    }
    /* Amber stores R, G, B, A bytes whatever the format is called. */
    if (format->size == 4 && format->channels[0].bits == 8)
        format = gp_format_plain(GP_NUMERIC_UNORM, 8, 4);
    gp_picture picture;
    if (!gp_amber_check(reader, gp_png_read(reader->arena, path, format, &picture, reader->error)))
        return;
    object->shape.dimensions = 2;
    object->shape.extent[0] = picture.width;
    object->shape.extent[1] = picture.height;
    set_contents(script, object, picture.texels);
}

/* As in Amber, the file decides the size, whatever SIZE says. */
static void read_file(gp_amber_script *script, gp_amber_object *object, uint64_t count)
{
    (void)count;
    gp_amber_reader *reader = &script->reader;
    void (*load)(gp_amber_script *, gp_amber_object *, const char *) = load_png;
    if (gp_amber_accept(reader, "TEXT"))
        load = load_text;
    else if (gp_amber_accept(reader, "BINARY"))
        load = load_binary;
    else
        gp_amber_accept(reader, "PNG");
    const char *path = gp_amber_read_path(script);
    if (!reader->failed)
        load(script, object, path);
}

static const struct initializer {
    const char *keyword;
    void (*read)(gp_amber_script *script, gp_amber_object *object, uint64_t count);
    bool needs_count;
} initializers[] = {
    {"DATA", read_data, false},
    {"FILL", read_fill, true},
    {"SERIES_FROM", read_series, true},
    {"FILE", read_file, false},
};

/* `count` is the number of elements, or 0 if the script has not said. */
static void read_initializer(gp_amber_script *script, gp_amber_object *object, uint64_t count)
{
    gp_amber_reader *reader = &script->reader;
    const struct initializer *initializer =
        &initializers[GP_AMBER_CHOOSE(reader, "DATA, FILL, SERIES_FROM or FILE", initializers)];
    if (initializer->needs_count && count == 0)
        gp_amber_fail(reader, "%s needs a SIZE before it", initializer->keyword);
    if (!reader->failed)
        initializer->read(script, object, count);
    object->has_initializer = true;
}

static bool accept_shape_setting(gp_amber_reader *reader, gp_image_shape *shape)
{
    static const char *const extents[] = {"WIDTH", "HEIGHT", "DEPTH"};
    for (uint32_t axis = 0; axis < GP_COUNT(extents); axis++) {
        if (gp_amber_accept(reader, extents[axis])) {
            shape->extent[axis] = gp_amber_read_positive(reader, "an extent above 0");
            shape->dimensions = GP_MAX(shape->dimensions, axis + 1);
            return true;
        }
    }
    if (gp_amber_accept(reader, "MIP_LEVELS"))
        shape->mip_levels = gp_amber_read_positive(reader, "a number of levels");
    else if (gp_amber_accept(reader, "SAMPLES"))
        shape->samples = gp_amber_read_positive(reader, "a sample count");
    else
        return false;
    return true;
}

/* Saturates, and the limit on bytes then refuses it. */
static uint64_t texel_count(const gp_image_shape *shape)
{
    uint64_t area = (uint64_t)shape->extent[0] * shape->extent[1];
    return GP_MIN(area, UINT32_MAX) * shape->extent[2];
}

static void read_contents(gp_amber_script *script, gp_amber_object *object)
{
    uint64_t count = object->shape.dimensions ? texel_count(&object->shape) : 0;
    if (gp_amber_at_line_end(&script->reader))
        gp_amber_resize(script, object, count);
    else
        read_initializer(script, object, count);
}

void gp_amber_parse_buffer(gp_amber_script *script)
{
    static const char *const forms[] = {"DATA_TYPE", "FORMAT"};
    gp_amber_reader *reader = &script->reader;
    gp_amber_object *object = declare_object(script, &script->buffer_names);
    GP_AMBER_CHOOSE(reader, "DATA_TYPE or FORMAT", forms);
    if (!object || reader->failed || !read_type(script, object))
        return;
    if (gp_amber_accept(reader, "SIZE")) {
        read_initializer(script, object, gp_amber_read_positive(reader, "a size above 0"));
        return;
    }
    while (accept_shape_setting(reader, &object->shape))
        continue;
    read_contents(script, object);
    if (gp_amber_accept(reader, "MIP_LEVELS"))
        object->shape.mip_levels = gp_amber_read_positive(reader, "a number of levels");
}

static bool accept_dimensions(gp_amber_reader *reader, uint32_t *dimensions)
{
    static const char *const words[] = {"DIM_1D", "DIM_2D", "DIM_3D"};
    for (uint32_t i = 0; i < GP_COUNT(words); i++) {
        if (gp_amber_accept(reader, words[i])) {
            *dimensions = i + 1;
            return true;
        }
    }
    return false;
}

void gp_amber_parse_image(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    gp_amber_object *object = declare_object(script, &script->buffer_names);
    if (!object)
        return;
    uint32_t declared = 0;
    for (bool more = true; more;) {
        if (gp_amber_accept(reader, "DATA_TYPE") || gp_amber_accept(reader, "FORMAT"))
            more = read_type(script, object);
        else
            more = accept_dimensions(reader, &declared) ||
                   accept_shape_setting(reader, &object->shape);
    }
    if (object->layout.slot_count == 0)
        gp_amber_fail_expected(reader, "the image's FORMAT or DATA_TYPE");
    if (object->shape.dimensions < GP_MAX(declared, 1))
        gp_amber_fail_expected(reader, "a WIDTH, a HEIGHT from DIM_2D up, and a DEPTH for DIM_3D");
    object->shape.dimensions = declared ? declared : GP_MAX(object->shape.dimensions, 2);
    for (uint32_t axis = object->shape.dimensions; axis < 3; axis++) {
        if (object->shape.extent[axis] > 1)
            gp_amber_fail(reader, "an image with a %s above 1 needs DIM_%uD",
                          axis == 1 ? "HEIGHT" : "DEPTH", axis + 1);
    }
    if (!reader->failed)
        read_contents(script, object);
}

static uint32_t read_address_mode(gp_amber_reader *reader)
{
    /* The spelling of Amber's documentation; the table has that of its parser. */
    if (gp_amber_accept(reader, "mirrored_clamp_to_edge"))
        return GP_COUNT(gp_address_mode_words) - 1;
    return GP_AMBER_CHOOSE(reader, "an address mode", gp_address_mode_words);
}

static void read_sampler_setting(gp_amber_reader *reader, gp_sampler_state *sampler)
{
    if (gp_amber_accept(reader, "MAG_FILTER"))
        sampler->mag_filter = GP_AMBER_CHOOSE(reader, "nearest or linear", gp_filter_words);
    else if (gp_amber_accept(reader, "MIN_FILTER"))
        sampler->min_filter = GP_AMBER_CHOOSE(reader, "nearest or linear", gp_filter_words);
    else if (gp_amber_accept(reader, "ADDRESS_MODE_U"))
        sampler->address_mode[0] = read_address_mode(reader);
    else if (gp_amber_accept(reader, "ADDRESS_MODE_V"))
        sampler->address_mode[1] = read_address_mode(reader);
    else if (gp_amber_accept(reader, "ADDRESS_MODE_W"))
        sampler->address_mode[2] = read_address_mode(reader);
    else if (gp_amber_accept(reader, "BORDER_COLOR"))
        sampler->border_color = GP_AMBER_CHOOSE(reader, "a colour", gp_border_color_words);
    else if (gp_amber_accept(reader, "MIN_LOD"))
        sampler->min_lod = (float)gp_amber_read_number(reader, "a level of detail").real;
    else if (gp_amber_accept(reader, "MAX_LOD"))
        sampler->max_lod = (float)gp_amber_read_number(reader, "a level of detail").real;
    else if (gp_amber_accept(reader, "NORMALIZED_COORDS"))
        sampler->unnormalized = false;
    else if (gp_amber_accept(reader, "UNNORMALIZED_COORDS"))
        sampler->unnormalized = true;
    else if (gp_amber_accept(reader, "COMPARE"))
        sampler->compare = gp_amber_read_switch(reader);
    else if (gp_amber_accept(reader, "COMPARE_OP"))
        sampler->compare_op = GP_AMBER_CHOOSE(reader, "a comparison", gp_compare_op_words);
    else
        gp_amber_fail_expected(reader, "a sampler's setting");
}

void gp_amber_parse_sampler(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    gp_amber_object *object = declare_object(script, &script->sampler_names);
    if (!object)
        return;
    gp_sampler_state sampler = {.max_lod = 1};
    while (!gp_amber_at_line_end(reader))
        read_sampler_setting(reader, &sampler);
    if (sampler.unnormalized)
        sampler.min_lod = sampler.max_lod = 0;
    if (!(sampler.min_lod <= sampler.max_lod))
        gp_amber_fail(reader, "MIN_LOD is above MAX_LOD");
    object->is_sampler = true;
    object->sampler = sampler;
}

/* ---- Structs ---- */

enum {
    STD140_ALIGNMENT = 16
};

typedef struct {
    const gp_amber_struct *nested; /* or NULL, for `type` */
    gp_amber_type type;
    bool has_offset;
    uint32_t offset;
    uint32_t array_stride;
    uint32_t matrix_stride;
} member;

static uint32_t read_byte_count(gp_amber_reader *reader)
{
    uint32_t count = gp_amber_read_u32(reader, "a number of bytes");
    if (count > GP_AMBER_MAX_ELEMENT_BYTES)
        gp_amber_fail_as(reader, GP_ERROR_LIMIT, "%u passes the limit of %d bytes in a struct",
                         count, GP_AMBER_MAX_ELEMENT_BYTES);
    return count;
}

static member read_member(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    member result = {0};
    const char *type = gp_amber_read_word(reader, "a type");
    const uint64_t *index = gp_map_find(&script->struct_names.indices, type, strlen(type));
    if (index && *index < script->struct_count)
        result.nested = &script->structs[*index];
    else if (!gp_amber_type_by_name(type, &result.type))
        gp_amber_fail(reader, "'%s' is not a data type or an earlier struct", type);
    gp_amber_read_word(reader, "the member's name");

    while (!gp_amber_at_line_end(reader)) {
        if (gp_amber_accept(reader, "OFFSET")) {
            result.has_offset = true;
            result.offset = read_byte_count(reader);
        } else if (result.type.is_array && gp_amber_accept(reader, "ARRAY_STRIDE")) {
            result.array_stride = read_byte_count(reader);
        } else if (result.type.columns > 1 && gp_amber_accept(reader, "MATRIX_STRIDE")) {
            result.matrix_stride = read_byte_count(reader);
        } else {
            gp_amber_fail_expected(reader,
                                   "OFFSET, an array's ARRAY_STRIDE or a matrix's MATRIX_STRIDE");
        }
    }
    return result;
}

static void add_member(gp_amber_script *script, gp_amber_layout *whole, const member *added,
                       gp_amber_packing packing)
{
    gp_amber_reader *reader = &script->reader;
    gp_amber_layout part =
        added->nested ? added->nested->layouts[packing]
                      : gp_amber_lay_out(reader, added->type, packing, added->matrix_stride);
    if (!gp_amber_charge(script, part.slot_count, sizeof(gp_amber_slot)))
        return;
    uint32_t offset =
        added->has_offset ? added->offset : (uint32_t)gp_align_up(whole->extent, part.alignment);
    whole->extent = offset + GP_MAX(part.extent, added->array_stride);
    whole->alignment = GP_MAX(whole->alignment, part.alignment);
    if (whole->slot_count + part.slot_count > GP_AMBER_MAX_SLOTS ||
        whole->extent > GP_AMBER_MAX_ELEMENT_BYTES)
        gp_amber_fail_as(reader, GP_ERROR_LIMIT,
                         "the struct passes the limit of %d numbers or %d bytes",
                         GP_AMBER_MAX_SLOTS, GP_AMBER_MAX_ELEMENT_BYTES);
    for (size_t i = 0; i < part.slot_count && !reader->failed; i++)
        GP_AMBER_APPEND(reader, whole->slots, whole->slot_count,
                        (gp_amber_slot){offset + part.slots[i].offset, part.slots[i].type});
}

/* Given offsets may suit one packing only, so it is a buffer that objects to an overlap. */
static void close_layout(gp_amber_layout *layout, gp_amber_packing packing, uint32_t stride)
{
    if (packing == GP_AMBER_STD140)
        layout->alignment = (uint32_t)gp_align_up(layout->alignment, STD140_ALIGNMENT);
    layout->size = stride ? stride : (uint32_t)gp_align_up(layout->extent, layout->alignment);
    layout->extent = layout->size;
}

void gp_amber_parse_struct(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    unsigned line = reader->line;
    gp_amber_declare(script, &script->struct_names, script->struct_count);
    uint32_t stride = gp_amber_accept(reader, "STRIDE") ? read_byte_count(reader) : 0;
    gp_amber_require_line_end(reader);

    gp_amber_struct result = {0};
    while (gp_amber_more_in_block(reader, "STRUCT", line)) {
        member added = read_member(script);
        for (gp_amber_packing i = 0; i < GP_AMBER_PACKING_COUNT && !reader->failed; i++)
            add_member(script, &result.layouts[i], &added, i);
    }
    if (result.layouts[0].slot_count == 0) {
        gp_amber_fail(reader, "a STRUCT needs a member");
        return;
    }
    if (reader->failed)
        return;
    for (gp_amber_packing i = 0; i < GP_AMBER_PACKING_COUNT; i++)
        close_layout(&result.layouts[i], i, stride);
    GP_AMBER_APPEND(reader, script->structs, script->struct_count, result);
}
