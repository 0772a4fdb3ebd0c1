/* EXPECT, in its three forms: values at an offset, a rectangle's colour, and another buffer. */
#include "load/amber/script.h"

#include <inttypes.h>
#include <math.h>

#include "data/scalar.h"

enum {
    MAX_TOLERANCES = 4,
    COLOUR_MAX = 255
};

static const double default_colour_tolerance = 0.002;

typedef struct {
    gp_tolerance items[MAX_TOLERANCES];
    size_t count;
} tolerances;

/* Expected values of one type that lie side by side, gathered into one expectation. */
typedef struct {
    gp_expectation expectation;
    gp_buffer values;
    double rounding; /* the most by which a float16 differs from its literal */
} run;

static void add_expectation(gp_amber_script *script, gp_expectation expectation)
{
    gp_amber_add_command(script,
                         (gp_amber_command){GP_AMBER_EXPECTATION, .expectation = expectation});
}

static tolerances read_tolerances(gp_amber_reader *reader)
{
    tolerances list = {0};
    if (!gp_amber_accept(reader, "TOLERANCE"))
        return list;
    do {
        double amount = gp_amber_read_number(reader, "a tolerance").real;
        if (!(amount >= 0))
            gp_amber_fail(reader, "a tolerance cannot be negative");
        list.items[list.count++] = gp_amber_accept(reader, "%")
                                       ? (gp_tolerance){.relative = amount / 100}
                                       : (gp_tolerance){.absolute = amount};
        gp_amber_accept(reader, ",");
    } while (list.count < MAX_TOLERANCES && gp_amber_at_number(reader));
    return list;
}

static void close_run(gp_amber_script *script, run *current, const tolerances *given)
{
    gp_expectation expectation = current->expectation;
    if (given->count != 0) {
        /* Amber measures from the literal; we measure from the nearest float16, so add the gap. */
        expectation.tolerance = given->items[0];
        expectation.tolerance.absolute += current->rounding;
    } else if (expectation.type == GP_TYPE_F64 && expectation.kind <= GP_EXPECT_NOT_EQUAL) {
        /* No two narrower floats are so close. */
        expectation.tolerance.relative = GP_AMBER_DEFAULT_TOLERANCE;
    }
    expectation.values.size = current->values.size;
    expectation.values.data = (uint8_t *)gp_buffer_finish(&current->values, script->reader.arena);
    if (gp_amber_allocated(&script->reader, expectation.values.data))
        add_expectation(script, expectation);
    current->rounding = 0;
}

static void add_value(run *current, gp_amber_number number)
{
    gp_scalar_type type = current->expectation.type;
    uint64_t bits =
        gp_scalar_is_float(type) ? gp_scalar_from_double(type, number.real) : number.integer;
    gp_buffer_add(&current->values, &bits, gp_scalar_size(type));
    double stored = type == GP_TYPE_F16 ? gp_scalar_to_double(type, bits) : number.real;
    if (isfinite(stored))
        current->rounding = fmax(current->rounding, fabs(stored - number.real));
}

/* How many values come before the one at `offset`. */
static uint64_t value_index(gp_amber_reader *reader, const gp_amber_object *object, uint32_t offset)
{
    const gp_amber_layout *layout = &object->layout;
    for (size_t i = 0; i < layout->slot_count; i++) {
        if (layout->slots[i].offset == offset % layout->size)
            return offset / layout->size * layout->slot_count + i;
    }
    if (offset % layout->size != 0)
        gp_amber_fail(reader, "IDX counts bytes, and no value of '%s' begins at byte %u",
                      object->name, offset);
    return offset / layout->size * layout->slot_count;
}

static void read_values(gp_amber_script *script, gp_expectation first, const tolerances *given)
{
    gp_amber_reader *reader = &script->reader;
    const gp_amber_object *object = &script->objects[first.resource];
    const gp_amber_layout *layout = &object->layout;
    run current = {.expectation = first};
    uint64_t index = value_index(reader, object, (uint32_t)first.offset);
    do {
        gp_amber_slot slot = layout->slots[index % layout->slot_count];
        uint64_t offset = index++ / layout->slot_count * layout->size + slot.offset;
        if (offset + gp_scalar_size(slot.type) > object->size)
            gp_amber_fail(reader, "a value is expected at byte %" PRIu64 ", but '%s' has %zu bytes",
                          offset, object->name, object->size);
        bool continues = slot.type == current.expectation.type &&
                         offset == current.expectation.offset + current.values.size;
        if (!continues && current.values.size != 0)
            close_run(script, &current, given);
        if (!continues) {
            current.expectation.type = slot.type;
            current.expectation.offset = offset;
        }
        add_value(&current, gp_amber_read_value(reader, slot.type));
    } while (!gp_amber_at_line_end(reader));
    close_run(script, &current, given);
}

static void parse_values(gp_amber_script *script, gp_expectation expectation)
{
    gp_amber_reader *reader = &script->reader;
    tolerances given = read_tolerances(reader);
    expectation.kind =
        gp_amber_choose(reader, "EQ, NE, LT, LE, GT or GE", gp_amber_comparison_words,
                        GP_EXPECT_SAME_BYTES, sizeof(const char *));
    if (given.count != 0 && expectation.kind != GP_EXPECT_EQUAL)
        gp_amber_fail(reader, "TOLERANCE goes with EQ only");
    if (given.count > 1)
        gp_amber_note(script, "as in Amber, the first TOLERANCE applies to every value");
    read_values(script, expectation, &given);
}

typedef struct {
    uint32_t x, y, width, height;
} rectangle;

/* One expectation for each row: `channel` has the offset and type within the first texel. */
static void expect_in_rows(gp_amber_script *script, gp_expectation channel, rectangle area,
                           uint64_t bits)
{
    const gp_amber_object *object = &script->objects[channel.resource];
    size_t size = gp_scalar_size(channel.type);
    uint8_t *values = gp_arena_alloc(script->reader.arena, area.width, size);
    if (!gp_amber_charge(script, area.width, size) || !gp_amber_allocated(&script->reader, values))
        return;
    for (size_t i = 0; i < area.width; i++)
        gp_scalar_store(channel.type, values + i * size, bits);
    channel.values = (gp_bytes){values, area.width * size};
    channel.stride = object->layout.size;
    for (uint64_t y = area.y; y < area.y + area.height && !script->reader.failed; y++) {
        gp_expectation row = channel;
        row.offset += (y * object->shape.extent[0] + area.x) * channel.stride;
        add_expectation(script, row);
    }
}

/* The stored value nearest to `bound` that does not lie beyond it; `inwards` is 1 or -1. */
static uint64_t stored_bound(const gp_format *format, unsigned channel, double bound, int inwards)
{
    uint64_t stored = gp_format_encode(format, channel, bound);
    double excess = (bound - gp_format_decode(format, channel, stored)) * inwards;
    /* A negative float grows as its bits fall. */
    int step = format->numeric == GP_NUMERIC_SFLOAT && bound < 0 ? -inwards : inwards;
    return excess > 0 ? stored + (uint64_t)step : stored;
}

/*
 * A colour is a fraction of 255, and the job model compares what is stored. Amber takes a colour's
 * percentage of the actual texel, not of the expected one, so the range is lopsided. From 100% on
 * it has no upper end.
 */
static void expect_channel(gp_amber_script *script, gp_expectation expectation, rectangle area,
                           unsigned channel, double colour)
{
    const gp_amber_layout *layout = &script->objects[expectation.resource].layout;
    gp_tolerance tolerance = expectation.tolerance;
    expectation.offset = layout->format->channels[channel].offset / 8;
    expectation.type = layout->slots[0].type;
    expectation.tolerance = (gp_tolerance){0};
    double least = (colour - tolerance.absolute) / (1 + tolerance.relative);
    uint64_t low = stored_bound(layout->format, channel, least, 1);
    if (tolerance.relative < 1) {
        double most = (colour + tolerance.absolute) / (1 - tolerance.relative);
        uint64_t high = stored_bound(layout->format, channel, most, -1);
        expectation.kind = low == high ? GP_EXPECT_EQUAL : GP_EXPECT_LESS_EQUAL;
        expect_in_rows(script, expectation, area, high);
        if (low == high)
            return;
    }
    expectation.kind = GP_EXPECT_GREATER_EQUAL;
    expect_in_rows(script, expectation, area, low);
}

static rectangle read_rectangle(gp_amber_reader *reader, const gp_amber_object *object, uint32_t x)
{
    rectangle area = {.x = x, .y = gp_amber_read_u32(reader, "a y coordinate")};
    gp_amber_require(reader, "SIZE");
    area.width = gp_amber_read_positive(reader, "a width above 0");
    area.height = gp_amber_read_positive(reader, "a height above 0");
    const uint32_t *extent = object->shape.extent;
    if (!object->layout.format || object->layout.format->packed)
        gp_amber_fail(reader, "a colour needs a format that is not packed, which '%s' lacks",
                      object->name);
    if ((uint64_t)area.x + area.width > extent[0] || (uint64_t)area.y + area.height > extent[1])
        gp_amber_fail(reader, "the rectangle leaves '%s', which is %u by %u", object->name,
                      extent[0], extent[1]);
    if (object->size / object->layout.size < (uint64_t)extent[0] * extent[1])
        gp_amber_fail(reader, "'%s' has too few bytes for %u by %u texels", object->name, extent[0],
                      extent[1]);
    return area;
}

static void parse_colour(gp_amber_script *script, gp_expectation expectation)
{
    static const char *const forms[] = {"EQ_RGB", "EQ_RGBA"};
    gp_amber_reader *reader = &script->reader;
    const gp_amber_object *object = &script->objects[expectation.resource];
    rectangle area = read_rectangle(reader, object, (uint32_t)expectation.offset);
    unsigned channel_count = 3 + GP_AMBER_CHOOSE(reader, "EQ_RGB or EQ_RGBA", forms);
    uint32_t colour[GP_FORMAT_MAX_CHANNELS] = {0};
    for (unsigned i = 0; i < channel_count && i < GP_FORMAT_MAX_CHANNELS; i++) {
        colour[i] = gp_amber_read_u32(reader, "a colour from 0 to 255");
        if (colour[i] > COLOUR_MAX)
            gp_amber_fail(reader, "expected a colour from 0 to 255, found %u", colour[i]);
    }
    tolerances given = read_tolerances(reader);
    bool is_by_channel = given.count == MAX_TOLERANCES;
    if (given.count > 1 && !is_by_channel)
        gp_amber_note(script, "as in Amber, the first of fewer than four TOLERANCEs applies to "
                              "every channel");
    if (given.count == 0)
        given.items[0].absolute = default_colour_tolerance;
    for (unsigned i = 0; i < channel_count && !reader->failed; i++) {
        expectation.tolerance = given.items[is_by_channel ? i : 0];
        if (i < object->layout.format->components)
            expect_channel(script, expectation, area, i, (double)colour[i] / COLOUR_MAX);
    }
}

static const gp_amber_object *read_subject(gp_amber_script *script, uint32_t *index)
{
    if (!gp_amber_look_up(script, &script->buffer_names, index))
        return NULL;
    gp_amber_object *object = &script->objects[*index];
    if (object->size == 0 || object->shape.samples > 1)
        gp_amber_fail(&script->reader, "'%s' is empty or multisampled, so it cannot be checked",
                      object->name);
    object->is_in_use = true;
    return script->reader.failed ? NULL : object;
}

static double read_limit(gp_amber_reader *reader, gp_expectation_kind kind,
                         const gp_amber_layout *layout)
{
    gp_amber_require(reader, "TOLERANCE");
    double limit = gp_amber_read_number(reader, "a tolerance").real;
    gp_scalar_type type = gp_amber_common_type(layout);
    if (kind == GP_EXPECT_HISTOGRAM_EMD && (type != GP_TYPE_U8 || layout->slot_count != 4))
        gp_amber_fail(reader, "a histogram needs four unsigned 8-bit channels");
    if (type == GP_TYPE_UNKNOWN) {
        gp_amber_fail_as(reader, GP_ERROR_UNSUPPORTED, "RMSE_BUFFER needs numbers of one type");
        return 0;
    }
    /* Amber's mean leaves out the padding, and ours counts it. */
    return limit * sqrt((double)(layout->slot_count * gp_scalar_size(type)) / layout->size);
}

static void parse_comparison(gp_amber_script *script, gp_expectation expectation)
{
    gp_amber_reader *reader = &script->reader;
    const gp_amber_object *object = &script->objects[expectation.resource];
    expectation.kind = GP_EXPECT_SAME_BYTES +
                       gp_amber_choose(reader, "IDX or a comparison with a buffer",
                                       gp_amber_comparison_words + GP_EXPECT_SAME_BYTES,
                                       GP_COUNT(gp_amber_comparison_words) - GP_EXPECT_SAME_BYTES,
                                       sizeof(const char *));
    const gp_amber_object *other = read_subject(script, &expectation.other);
    if (!other)
        return;
    expectation.type = gp_amber_common_type(&object->layout);
    if (other->size != object->size || gp_amber_common_type(&other->layout) != expectation.type)
        gp_amber_fail(reader, "'%s' and '%s' differ in type or size", object->name, other->name);
    if (expectation.kind != GP_EXPECT_SAME_BYTES)
        expectation.limit = read_limit(reader, expectation.kind, &object->layout);
    add_expectation(script, expectation);
}

void gp_amber_parse_expect(gp_amber_script *script)
{
    gp_amber_reader *reader = &script->reader;
    gp_expectation expectation = {
        .origin = gp_arena_printf(reader->arena, "%s:%u", reader->label, reader->line)};
    if (!gp_amber_allocated(reader, expectation.origin) ||
        !read_subject(script, &expectation.resource))
        return;
    if (!gp_amber_accept(reader, "IDX")) {
        parse_comparison(script, expectation);
        return;
    }
    expectation.offset = gp_amber_read_u32(reader, "an offset");
    if (gp_amber_at_number(reader))
        parse_colour(script, expectation);
    else
        parse_values(script, expectation);
}
