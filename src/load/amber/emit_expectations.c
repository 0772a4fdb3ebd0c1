/*
 * EXPECT. Amber checks a buffer by its declared type, from the start of an element. A value of
 * another type, or in a texel's later channel, is checked in a copy that is declared to suit it.
 */
#include "load/amber/emitter.h"

#include <inttypes.h>
#include <math.h>

#include "data/scalar.h"

enum {
    VALUES_PER_LINE = 8
};

/* Where an EXPECT finds a value, and how far on it finds the next one of its line. */
typedef struct {
    const char *buffer;
    uint64_t index;
    size_t step;
} spot;

static size_t element_size(const gp_amber_declaration *declaration)
{
    return gp_scalar_size(declaration->type.scalar) * declaration->type.rows;
}

/* A copy of the resource whose elements are of the named type and `size` bytes. */
static const char *copy_as(gp_amber_emitter *emitter, uint32_t resource, const char *type,
                           size_t size)
{
    const char *original = emitter->declarations[resource].name;
    const char *name = gp_amber_printf(emitter, "%s_as_%s_copy", original, type);
    size_t count = (emitter->job->resources[resource].contents.size + size - 1) / size;
    if (gp_amber_is_first(emitter, name))
        gp_buffer_printf(emitter->out, "BUFFER %s DATA_TYPE %s SIZE %zu FILL 0\nCOPY %s TO %s\n",
                         name, type, count, original, name);
    return name;
}

/* A struct of `size` bytes with one member. */
static const char *channel_type(gp_amber_emitter *emitter, gp_scalar_type type, size_t offset,
                                size_t size)
{
    const char *word = gp_amber_type_words[type];
    const char *name = gp_amber_printf(emitter, "%s_at_%zu_of_%zu", word, offset, size);
    if (gp_amber_is_first(emitter, name))
        gp_buffer_printf(emitter->out, "STRUCT %s STRIDE %zu\n  %s value OFFSET %zu\nEND\n", name,
                         size, word, offset);
    return name;
}

static spot find_spot(gp_amber_emitter *emitter, uint32_t resource, gp_scalar_type type,
                      uint64_t offset)
{
    const gp_amber_declaration *declaration = &emitter->declarations[resource];
    size_t size = gp_scalar_size(type);
    size_t element = element_size(declaration);
    if (type == declaration->type.scalar && offset % element == 0)
        return (spot){declaration->name, offset, size};
    if (offset % size != 0)
        gp_amber_cannot_express(emitter, "an expected value that is not aligned");
    if (size >= element)
        return (spot){copy_as(emitter, resource, gp_amber_type_words[type], size), offset, size};
    const char *channel = channel_type(emitter, type, offset % element, element);
    return (spot){copy_as(emitter, resource, channel, element), offset - offset % element, element};
}

static void write_heading(gp_amber_emitter *emitter, spot place, gp_expectation_kind kind,
                          gp_tolerance tolerance)
{
    /* Amber passes IDX through a float. */
    if ((uint64_t)(float)place.index != place.index)
        gp_amber_cannot_express(emitter, "an expectation this far into a buffer");
    gp_buffer_printf(emitter->out, "EXPECT %s IDX %" PRIu64, place.buffer, place.index);
    if (tolerance.absolute > 0 || tolerance.relative > 0) {
        gp_buffer_add_text(emitter->out, " TOLERANCE");
        gp_amber_write_real(emitter->out, tolerance.absolute + 100 * tolerance.relative);
        gp_buffer_add_text(emitter->out, tolerance.relative > 0 ? "%" : "");
    }
    gp_buffer_printf(emitter->out, " %s", gp_amber_comparison_words[kind]);
}

/* Amber's tolerance is absolute or relative, never both, and is for EQ alone. */
static gp_tolerance tolerance_for(const gp_expectation *expectation, size_t index)
{
    gp_tolerance given = expectation->tolerance;
    bool is_default = gp_scalar_is_float(expectation->type) && given.absolute == 0 &&
                      given.relative <= GP_AMBER_DEFAULT_TOLERANCE;
    if (expectation->kind != GP_EXPECT_EQUAL || is_default)
        return (gp_tolerance){0};
    if (given.absolute == 0 || given.relative == 0)
        return given;
    double magnitude =
        fabs(gp_scalar_to_double(expectation->type, gp_expectation_value(expectation, index)));
    return (gp_tolerance){.absolute = given.absolute +
                                      given.relative * (isfinite(magnitude) ? magnitude : 0)};
}

/* Amber misreads infinite and subnormal halves, so their bits stand in where they can. */
static gp_scalar_type type_for(const gp_expectation *expectation, size_t index)
{
    uint64_t bits = gp_expectation_value(expectation, index);
    if (expectation->type != GP_TYPE_F16 || expectation->kind != GP_EXPECT_EQUAL ||
        gp_amber_is_exact(GP_TYPE_F16, bits))
        return expectation->type;
    double value = gp_scalar_to_double(GP_TYPE_F16, bits);
    gp_tolerance tolerance = tolerance_for(expectation, index);
    bool is_strict = tolerance.absolute == 0 && tolerance.relative == 0;
    return isinf(value) || (is_strict && !isnan(value)) ? GP_TYPE_U16 : GP_TYPE_F16;
}

static bool shares_line(const gp_expectation *expectation, size_t first, size_t next)
{
    return next - first < VALUES_PER_LINE &&
           type_for(expectation, first) == type_for(expectation, next) &&
           tolerance_for(expectation, first).absolute == tolerance_for(expectation, next).absolute;
}

static void write_values(gp_amber_emitter *emitter, const gp_expectation *expectation)
{
    size_t stride = gp_expectation_stride(expectation);
    size_t count = gp_expectation_length(expectation);
    for (size_t i = 0; i < count && !emitter->failed;) {
        size_t first = i;
        gp_scalar_type type = type_for(expectation, first);
        spot place =
            find_spot(emitter, expectation->resource, type, expectation->offset + first * stride);
        gp_tolerance tolerance =
            type == expectation->type ? tolerance_for(expectation, first) : (gp_tolerance){0};
        write_heading(emitter, place, expectation->kind, tolerance);
        do
            gp_amber_write_value(emitter->out, type, gp_expectation_value(expectation, i++));
        while (i < count && place.step == stride && shares_line(expectation, first, i));
        gp_buffer_add_char(emitter->out, '\n');
    }
}

/* One end of a range, moved outwards by the tolerance, since GE and LE take none. */
static void write_bound(gp_amber_emitter *emitter, gp_expectation range, gp_expectation_kind kind)
{
    bool is_upper = kind == GP_EXPECT_LESS_EQUAL;
    uint64_t bits = gp_expectation_value(&range, is_upper);
    double end = gp_scalar_to_double(range.type, bits);
    double margin =
        isfinite(end) ? range.tolerance.absolute + range.tolerance.relative * fabs(end) : 0;
    if (gp_scalar_is_float(range.type))
        bits = gp_scalar_from_double(range.type, is_upper ? end + margin : end - margin);
    else if (margin >= 1)
        gp_amber_cannot_express(emitter, "a tolerance on a range of integers");
    range.kind = kind;
    range.values = (gp_bytes){(const uint8_t *)&bits, gp_scalar_size(range.type)};
    write_values(emitter, &range);
}

static void write_range(gp_amber_emitter *emitter, const gp_expectation *range)
{
    if (range->may_be_nan) {
        gp_buffer_printf(emitter->out,
                         "# Byte %" PRIu64 " of %s is not checked: it may be a NaN.\n",
                         range->offset, emitter->declarations[range->resource].name);
        return;
    }
    write_bound(emitter, *range, GP_EXPECT_GREATER_EQUAL);
    write_bound(emitter, *range, GP_EXPECT_LESS_EQUAL);
}

/* The resource itself, or a copy, with the type that a comparison needs. */
static const char *compared_as(gp_amber_emitter *emitter, uint32_t resource,
                               const gp_expectation *comparison)
{
    const gp_amber_declaration *declaration = &emitter->declarations[resource];
    if (comparison->kind == GP_EXPECT_HISTOGRAM_EMD &&
        (declaration->type.rows != 4 || element_size(declaration) != 4))
        return copy_as(emitter, resource, "R8G8B8A8_UNORM", 4);
    if (comparison->kind == GP_EXPECT_RMSE && declaration->type.scalar != comparison->type)
        return copy_as(emitter, resource, gp_amber_type_words[comparison->type],
                       gp_scalar_size(comparison->type));
    return declaration->name;
}

static void write_comparison(gp_amber_emitter *emitter, const gp_expectation *comparison)
{
    const char *first = compared_as(emitter, comparison->resource, comparison);
    const char *second = compared_as(emitter, comparison->other, comparison);
    gp_buffer_printf(emitter->out, "EXPECT %s %s %s", first,
                     gp_amber_comparison_words[comparison->kind], second);
    if (comparison->kind != GP_EXPECT_SAME_BYTES) {
        gp_buffer_add_text(emitter->out, " TOLERANCE");
        gp_amber_write_real(emitter->out, comparison->limit);
    }
    gp_buffer_add_char(emitter->out, '\n');
}

/* Amber has no bfloat16 or float8. The bits of floats with one sign are in their order. */
static void write_encoded(gp_amber_emitter *emitter, gp_expectation expectation)
{
    gp_scalar_type type = expectation.type;
    expectation.type = gp_scalar_carrier(type);
    if (expectation.kind == GP_EXPECT_SAME_BYTES) {
        write_comparison(emitter, &expectation);
        return;
    }
    if (expectation.kind != GP_EXPECT_EQUAL && expectation.kind != GP_EXPECT_WITHIN) {
        gp_amber_cannot_express(emitter, "this comparison of bfloat16 or float8 values");
        return;
    }
    bool is_range = expectation.kind == GP_EXPECT_WITHIN;
    for (size_t i = 0; i < gp_expectation_length(&expectation); i++) {
        uint64_t bits[2];
        uint8_t ends[2 * sizeof(uint16_t)];
        double values[2];
        for (int end = 0; end < 2; end++) {
            double x = gp_scalar_to_double(
                type, gp_expectation_value(&expectation, is_range ? (size_t)end : i));
            double margin =
                expectation.tolerance.absolute + expectation.tolerance.relative * fabs(x);
            values[end] = isfinite(x) ? x + (end ? margin : -margin) : x;
            bits[end] = gp_scalar_from_double(type, values[end]);
        }
        gp_scalar_store(expectation.type, ends, GP_MIN(bits[0], bits[1]));
        gp_scalar_store(expectation.type, ends + gp_scalar_size(type), GP_MAX(bits[0], bits[1]));
        gp_expectation range = {.kind = GP_EXPECT_WITHIN,
                                .resource = expectation.resource,
                                .offset =
                                    expectation.offset + i * gp_expectation_stride(&expectation),
                                .type = expectation.type,
                                .values = {ends, 2 * gp_scalar_size(type)}};
        if (!expectation.may_be_nan && (values[0] > 0 || values[1] < 0))
            write_range(emitter, &range);
        else
            gp_buffer_printf(emitter->out,
                             "# Byte %" PRIu64 " of %s is not checked: it may have either sign.\n",
                             range.offset, emitter->declarations[range.resource].name);
    }
}

void gp_amber_emit_expectations(gp_amber_emitter *emitter)
{
    for (size_t i = 0; i < emitter->job->expectation_count && !emitter->failed; i++) {
        const gp_expectation *expectation = &emitter->job->expectations[i];
        if (gp_scalar_is_encoded(expectation->type))
            write_encoded(emitter, *expectation);
        else if (gp_expectation_has_other(expectation))
            write_comparison(emitter, expectation);
        else if (expectation->kind == GP_EXPECT_WITHIN)
            write_range(emitter, expectation);
        else
            write_values(emitter, expectation);
    }
}
