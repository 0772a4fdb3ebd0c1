#include "load/amber/layout.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "data/scalar.h"
#include "job/resource.h"

static gp_numeric numeric_of(gp_scalar_type scalar)
{
    if (gp_scalar_is_float(scalar))
        return GP_NUMERIC_SFLOAT;
    return gp_scalar_is_signed(scalar) ? GP_NUMERIC_SINT : GP_NUMERIC_UINT;
}

gp_amber_type gp_amber_type_of_format(const gp_format *format)
{
    uint32_t rows = format->packed ? 1 : format->components;
    return (gp_amber_type){
        .scalar = gp_format_scalar_type(format), .rows = rows, .columns = 1, .format = format};
}

static bool take(const char **text, const char *prefix)
{
    if (!gp_text_starts_with(*text, prefix))
        return false;
    *text += strlen(prefix);
    return true;
}

static bool take_dimension(const char **text, uint32_t *dimension)
{
    if (**text < '2' || **text > '4')
        return false;
    *dimension = (uint32_t)(*(*text)++ - '0');
    return true;
}

static bool take_scalar(const char **text, gp_scalar_type *scalar)
{
    size_t length = strcspn(*text, ">[");
    for (*scalar = GP_TYPE_I8; *scalar <= GP_TYPE_F64; ++*scalar) {
        const char *word = gp_amber_type_words[*scalar];
        if (strlen(word) == length && take(text, word))
            return true;
    }
    return false;
}

static bool take_shape(const char **text, gp_amber_type *type)
{
    if (take(text, "mat")) {
        if (!take_dimension(text, &type->columns) || !take(text, "x"))
            return false;
    } else if (!take(text, "vec")) {
        return take_scalar(text, &type->scalar);
    }
    return take_dimension(text, &type->rows) && take(text, "<") &&
           take_scalar(text, &type->scalar) && take(text, ">");
}

bool gp_amber_type_by_name(const char *name, gp_amber_type *type)
{
    const gp_format *format = gp_format_by_name(name);
    if (format) {
        *type = gp_amber_type_of_format(format);
        return true;
    }
    *type = (gp_amber_type){.rows = 1, .columns = 1};
    if (!take_shape(&name, type))
        return false;
    type->is_array = take(&name, "[]");
    if (type->columns == 1) {
        unsigned bits = 8 * (unsigned)gp_scalar_size(type->scalar);
        type->format = gp_format_plain(numeric_of(type->scalar), bits, type->rows);
    }
    return *name == '\0';
}

/* Amber pads to four numbers where GLSL says 16 bytes: the same for 32-bit types only. */
static uint32_t padded_rows(gp_amber_type type, gp_amber_packing packing)
{
    bool rounds_up = packing == GP_AMBER_STD140 && (type.is_array || type.columns > 1);
    return rounds_up || type.rows == 3 ? 4 : type.rows;
}

gp_amber_layout gp_amber_lay_out(gp_amber_reader *reader, gp_amber_type type,
                                 gp_amber_packing packing, uint32_t matrix_stride)
{
    uint32_t scalar_size = (uint32_t)gp_scalar_size(type.scalar);
    gp_amber_layout layout = {.alignment = padded_rows(type, packing) * scalar_size};
    uint32_t stride = matrix_stride ? matrix_stride : layout.alignment;
    if (stride < type.rows * scalar_size || stride > GP_AMBER_MAX_ELEMENT_BYTES)
        gp_amber_fail(reader, "a MATRIX_STRIDE of %u does not suit this matrix", stride);
    layout.slots = GP_NEW_ARRAY(reader->arena, gp_amber_slot, type.rows * type.columns);
    if (!gp_amber_allocated(reader, layout.slots))
        return (gp_amber_layout){0};

    for (uint32_t column = 0; column < type.columns; column++) {
        for (uint32_t row = 0; row < type.rows; row++) {
            uint32_t offset = column * stride + row * scalar_size;
            layout.slots[layout.slot_count++] = (gp_amber_slot){offset, type.scalar};
        }
    }
    layout.size = type.columns * stride;
    layout.extent = type.is_array || type.columns > 1 ? layout.size : type.rows * scalar_size;
    layout.format = type.format;
    return layout;
}

gp_scalar_type gp_amber_common_type(const gp_amber_layout *layout)
{
    for (size_t i = 1; i < layout->slot_count; i++) {
        if (layout->slots[i].type != layout->slots[0].type)
            return GP_TYPE_UNKNOWN;
    }
    return layout->slots[0].type;
}

gp_amber_number gp_amber_read_value(gp_amber_reader *reader, gp_scalar_type type)
{
    gp_amber_number number = gp_amber_read_number(reader, "a number");
    if (!number.is_whole && !gp_scalar_is_float(type))
        gp_amber_fail(reader, "expected an integer for %s, found %g", gp_amber_type_words[type],
                      number.real);
    return number;
}

/* Towards zero, by way of float. Scripts' expected values were worked out from such inputs. */
static double cut_to_half(double value)
{
    enum {
        MANTISSA_BITS = 10
    };
    double single = (float)value;
    if (!isfinite(single))
        return single;
    int last_place = ilogb(fmax(fabs(single), 0x1p-14)) - MANTISSA_BITS;
    return ldexp(trunc(ldexp(single, -last_place)), last_place);
}

void gp_amber_store(gp_scalar_type type, gp_amber_number number, uint8_t *place)
{
    uint64_t bits = number.integer;
    if (gp_scalar_is_float(type))
        bits = gp_scalar_from_double(type,
                                     type == GP_TYPE_F16 ? cut_to_half(number.real) : number.real);
    gp_scalar_store(type, place, bits);
}
