#include <fp16.h>
#include <math.h>

#include "base/bits.h"
#include "reference/instructions/image.h"
#include "reference/run/shared.h"

/* One channel on its way in or out. */
typedef struct {
    gp_arith *arith;
    const gp_format *format;
    unsigned channel, bits;
    unsigned width;
    uint32_t origin;
} conversion;

static conversion conversion_of(gp_machine *machine, const gp_texel *texel, unsigned channel)
{
    return (conversion){&machine->arith, texel->format,
                        channel,         texel->format->channels[channel].bits,
                        texel->width,    texel->location.origin};
}

static gp_value uncertain(const conversion *how, gp_value cause, uint64_t bits)
{
    gp_tag tag = gp_tag_kind(cause.tag) >= GP_VALUE_UNKNOWN
                     ? cause.tag
                     : gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_IMAGE, how->origin);
    return (gp_value){bits, tag};
}

bool gp_float_range(const gp_arith *arith, gp_value value, gp_scalar_type type, double *low,
                    double *high)
{
    *low = *high = gp_scalar_to_double(type, value.bits);
    if (gp_tag_kind(value.tag) == GP_VALUE_BOUNDED) {
        gp_bounds bounds = gp_value_bounds(arith, value.tag);
        *low = bounds.type == type ? bounds.low : NAN;
        *high = bounds.high;
    } else if (!gp_tag_is_exact(value.tag)) {
        return false;
    }
    return !isnan(*low) && !isnan(*high);
}

/* The texture unit may flush a denormal, whatever the shader's float controls say. */
static gp_value float_between(const conversion *how, double low, double high, unsigned width)
{
    double least_normal = how->bits <= 16 ? 0x1p-14 : how->bits == 32 ? 0x1p-126 : 0x1p-1022;
    if (low > 0 && low < least_normal)
        low = 0;
    if (high < 0 && high > -least_normal)
        high = 0;
    return gp_value_between(how->arith, low, high, width, how->origin);
}

static uint64_t extend(const conversion *how, uint64_t stored)
{
    return gp_format_is_signed(how->format) ? (uint64_t)gp_bits_signed(stored, how->bits) : stored;
}

/* Only these channels can hold a range of codes. */
static bool is_normalized_byte(const conversion *how)
{
    return how->format->numeric == GP_NUMERIC_UNORM && how->bits == 8;
}

/*
 * Vulkan promises the ends of a fixed-point range; the rest lies nearer to no other code. Even a
 * conversion by way of a half errs by only an eighth of a byte's step, and shaders rely on
 * `uint(x * 255.0 + 0.5)` to give the code back.
 */
static double furthest_towards(const conversion *how, uint64_t code, uint64_t neighbour)
{
    double value = gp_format_decode(how->format, how->channel, code);
    if (value == 0 || fabs(value) == 1)
        return value;
    double step = gp_format_decode(how->format, how->channel, neighbour) - value;
    return value + step / (is_normalized_byte(how) ? 4 : 2);
}

static gp_value read_fixed_point(const conversion *how, uint64_t least, uint64_t greatest)
{
    return gp_value_between(how->arith, furthest_towards(how, least, least - 1),
                            furthest_towards(how, greatest, greatest + 1), how->width, how->origin);
}

static gp_value read_concretely(const conversion *how, gp_value stored)
{
    if (how->format->numeric == GP_NUMERIC_SFLOAT && how->bits == how->width)
        return stored;
    double value = how->format->numeric == GP_NUMERIC_SFLOAT
                       ? gp_float_decode(stored.bits, how->bits)
                       : gp_format_decode(how->format, how->channel, extend(how, stored.bits));
    return (gp_value){gp_float_encode(value, how->width), stored.tag};
}

static gp_value read_channel(const conversion *how, gp_value stored)
{
    gp_numeric numeric = how->format->numeric;
    double low;
    double high;
    if (how->arith->is_concrete && !gp_format_is_integer(how->format))
        return read_concretely(how, stored);
    if (numeric == GP_NUMERIC_SFLOAT)
        return gp_float_range(how->arith, stored, gp_scalar_float(how->bits / 8), &low, &high)
                   ? float_between(how, low, high, how->width)
                   : uncertain(how, stored, how->bits == how->width ? stored.bits : 0);

    uint64_t code = extend(how, stored.bits);
    if (gp_format_is_integer(how->format))
        return (gp_value){code & gp_bits_mask(how->width),
                          how->bits == how->width ? stored.tag
                                                  : gp_tag_blame(how->arith, stored.tag)};
    if (is_normalized_byte(how) && gp_tag_kind(stored.tag) == GP_VALUE_BOUNDED) {
        gp_bounds codes = gp_value_bounds(how->arith, stored.tag);
        return read_fixed_point(how, (uint64_t)codes.low, (uint64_t)codes.high);
    }
    double value = gp_format_decode(how->format, how->channel, code);
    if (!gp_tag_is_exact(stored.tag) || isnan(value))
        return uncertain(how, stored, 0);
    if (numeric == GP_NUMERIC_UNORM || numeric == GP_NUMERIC_SNORM || numeric == GP_NUMERIC_SRGB)
        return read_fixed_point(how, code, code);
    return float_between(how, value, value, how->width);
}

static gp_value write_integer(const conversion *how, gp_value value)
{
    if (how->bits == how->width)
        return value;
    uint64_t stored = value.bits & gp_bits_mask(how->bits);
    bool fits = (extend(how, stored) & gp_bits_mask(how->width)) == value.bits;
    return (fits || how->arith->is_concrete) && gp_tag_is_exact(value.tag)
               ? (gp_value){stored, 0}
               : uncertain(how, value, stored);
}

/* Rounding may go either way, so only a value that needs none has one code. */
static gp_value write_channel(const conversion *how, gp_value value)
{
    gp_numeric numeric = how->format->numeric;
    if (gp_format_is_integer(how->format))
        return write_integer(how, value);

    double shown = gp_float_decode(value.bits, how->width);
    uint64_t code = gp_format_encode(how->format, how->channel, shown) & gp_bits_mask(how->bits);
    if (how->arith->is_concrete) {
        bool stays_special = numeric == GP_NUMERIC_SFLOAT;
        return (gp_value){code, stays_special ? value.tag : gp_tag_blame(how->arith, value.tag)};
    }
    double low;
    double high;
    if (!gp_float_range(how->arith, value, gp_scalar_float(how->width / 8), &low, &high))
        return uncertain(how, value, code);
    if (numeric == GP_NUMERIC_SFLOAT)
        return float_between(how, low, high, how->bits);

    double least = numeric == GP_NUMERIC_SNORM ? -1 : 0;
    double greatest = numeric == GP_NUMERIC_UFLOAT ? INFINITY : 1;
    low = fmin(fmax(low, least), greatest);
    high = fmin(fmax(high, least), greatest);
    if (is_normalized_byte(how))
        return gp_byte_between(how->arith, (uint8_t)floor(low * UINT8_MAX),
                               (uint8_t)ceil(high * UINT8_MAX), (uint8_t)code, how->origin);
    /* -1 has two signed codes, and a small float's denormals may be flushed. */
    bool is_ambiguous = low == -1 || (numeric == GP_NUMERIC_UFLOAT && low > 0 && low < 0x1p-14);
    if (low == high && !is_ambiguous &&
        gp_format_decode(how->format, how->channel, extend(how, code)) == low)
        return (gp_value){code, 0};
    return uncertain(how, value, code);
}

gp_value gp_texel_default(const gp_texel *texel, unsigned channel)
{
    if (channel + 1 < GP_FORMAT_MAX_CHANNELS)
        return (gp_value){0, 0};
    return (gp_value){gp_format_is_integer(texel->format) ? 1 : gp_float_encode(1, texel->width),
                      0};
}

/* The scalar that holds a channel: the whole texel, if that is packed. */
static gp_location scalar_of(const gp_texel *texel, unsigned channel)
{
    gp_location location = texel->location;
    gp_format_channel field = texel->format->channels[channel];
    location.size = texel->format->packed ? texel->format->size : field.bits / 8U;
    location.offset += texel->format->packed ? 0 : field.offset / 8U;
    return location;
}

/* The usual texture in the sanitizer: exact normalized bytes that nothing writes or watches. */
static bool read_plain_bytes(const gp_machine *machine, const gp_texel *texel,
                             gp_value values[GP_FORMAT_MAX_CHANNELS])
{
    const gp_format *format = texel->format;
    const gp_object *object = texel->location.object;
    if (!machine->arith.is_concrete || object->places || object->may_be_written || object->users ||
        format->numeric != GP_NUMERIC_UNORM || format->channels[0].bits != 8 || texel->width != 32)
        return false;
    const uint8_t *bytes = object->bytes + texel->location.offset;
    for (unsigned i = 0; i < GP_FORMAT_MAX_CHANNELS; i++) {
        uint8_t absent = i + 1 < GP_FORMAT_MAX_CHANNELS ? 0 : UINT8_MAX;
        uint8_t code = i < format->components ? bytes[format->channels[i].offset / 8] : absent;
        values[i] = (gp_value){fp32_to_bits((float)code / UINT8_MAX), 0};
    }
    return true;
}

bool gp_texel_read(gp_machine *machine, const gp_texel *texel,
                   gp_value values[GP_FORMAT_MAX_CHANNELS])
{
    const gp_format *format = texel->format;
    if (read_plain_bytes(machine, texel, values))
        return true;
    for (unsigned channel = 0; channel < GP_FORMAT_MAX_CHANNELS; channel++) {
        values[channel] = gp_texel_default(texel, channel);
        if (channel >= format->components)
            continue;
        conversion how = conversion_of(machine, texel, channel);
        gp_location location = scalar_of(texel, channel);
        gp_value stored;
        if (!gp_shared_read(machine, &location, &stored))
            return false;
        if (format->packed)
            stored =
                (gp_value){stored.bits >> format->channels[channel].offset & gp_bits_mask(how.bits),
                           gp_tag_blame(how.arith, stored.tag)};
        values[channel] = read_channel(&how, stored);
    }
    return true;
}

bool gp_texel_write(gp_machine *machine, const gp_texel *texel,
                    const gp_value values[GP_FORMAT_MAX_CHANNELS])
{
    const gp_format *format = texel->format;
    gp_value packed = {0, 0};
    for (unsigned channel = 0; channel < format->components; channel++) {
        conversion how = conversion_of(machine, texel, channel);
        gp_location location = scalar_of(texel, channel);
        gp_value stored = write_channel(&how, values[channel]);
        if (format->packed) {
            gp_tag doubt = gp_tag_blame(how.arith, stored.tag);
            packed.bits |= stored.bits << format->channels[channel].offset;
            packed.tag = gp_tag_worse(packed.tag, doubt);
        } else if (!gp_shared_write(machine, &location, stored)) {
            return false;
        }
    }
    if (format->is_padded && !machine->arith.is_concrete)
        packed.tag = gp_tag_worse(
            packed.tag, gp_tag_make(GP_VALUE_UNKNOWN, GP_REASON_IMAGE, texel->location.origin));
    gp_location whole = scalar_of(texel, 0);
    return !format->packed || gp_shared_write(machine, &whole, packed);
}
