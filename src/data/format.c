#include "data/format.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#include <spirv/unified1/spirv.h>
#include <vulkan/vulkan_core.h>

#include "base/bits.h"
#include "data/scalar.h"

/* clang-format off */
#define FORMAT(id, kind, bytes, count, ...) \
    .name = #id, .vulkan = VK_FORMAT_##id, .numeric = GP_NUMERIC_##kind, .size = (bytes), \
    .components = (count), .channels = {__VA_ARGS__}
#define STORAGE(image_format, qualifier) .spirv = SpvImageFormat##image_format, .glsl = (qualifier)

#define R(n, kind) FORMAT(R##n##_##kind, kind, (n) / 8, 1, {0, n})
#define RG(n, kind) FORMAT(R##n##G##n##_##kind, kind, 2 * (n) / 8, 2, {0, n}, {n, n})
#define RGB(n, kind) \
    FORMAT(R##n##G##n##B##n##_##kind, kind, 3 * (n) / 8, 3, {0, n}, {n, n}, {2 * (n), n})
#define RGBA(n, kind) \
    FORMAT(R##n##G##n##B##n##A##n##_##kind, kind, 4 * (n) / 8, 4, \
           {0, n}, {n, n}, {2 * (n), n}, {3 * (n), n})
#define BGR8(kind) FORMAT(B8G8R8_##kind, kind, 3, 3, {16, 8}, {8, 8}, {0, 8})
#define BGRA8(kind) FORMAT(B8G8R8A8_##kind, kind, 4, 4, {16, 8}, {8, 8}, {0, 8}, {24, 8})

/* A packed format's name lists its channels from the most significant bit down. */
#define PACKED(...) FORMAT(__VA_ARGS__), .packed = true
#define ABGR8(kind) PACKED(A8B8G8R8_##kind##_PACK32, kind, 4, 4, {0, 8}, {8, 8}, {16, 8}, {24, 8})
#define ARGB10(kind) \
    PACKED(A2R10G10B10_##kind##_PACK32, kind, 4, 4, {20, 10}, {10, 10}, {0, 10}, {30, 2})
#define ABGR10(kind) \
    PACKED(A2B10G10R10_##kind##_PACK32, kind, 4, 4, {0, 10}, {10, 10}, {20, 10}, {30, 2})

#define SCALED(shape, n) {shape(n, USCALED)}, {shape(n, SSCALED)}
#define INTEGERS(shape, n) {shape(n, UINT)}, {shape(n, SINT)}
#define FIXED(shape) \
    {shape(UNORM)}, {shape(SNORM)}, {shape(USCALED)}, {shape(SSCALED)}, {shape(UINT)}, {shape(SINT)}

/* The uncompressed colour formats of one plane, but for E5B9G9R9 and a few others. */
static const gp_format formats[] = {
    /* Those that a shader can name. */
    {R(8, UNORM), STORAGE(R8, "r8")},
    {R(8, SNORM), STORAGE(R8Snorm, "r8_snorm")},
    {R(8, UINT), STORAGE(R8ui, "r8ui")},
    {R(8, SINT), STORAGE(R8i, "r8i")},
    {RG(8, UNORM), STORAGE(Rg8, "rg8")},
    {RG(8, SNORM), STORAGE(Rg8Snorm, "rg8_snorm")},
    {RG(8, UINT), STORAGE(Rg8ui, "rg8ui")},
    {RG(8, SINT), STORAGE(Rg8i, "rg8i")},
    {RGBA(8, UNORM), STORAGE(Rgba8, "rgba8")},
    {RGBA(8, SNORM), STORAGE(Rgba8Snorm, "rgba8_snorm")},
    {RGBA(8, UINT), STORAGE(Rgba8ui, "rgba8ui")},
    {RGBA(8, SINT), STORAGE(Rgba8i, "rgba8i")},
    {R(16, UNORM), STORAGE(R16, "r16")},
    {R(16, SNORM), STORAGE(R16Snorm, "r16_snorm")},
    {R(16, UINT), STORAGE(R16ui, "r16ui")},
    {R(16, SINT), STORAGE(R16i, "r16i")},
    {R(16, SFLOAT), STORAGE(R16f, "r16f")},
    {RG(16, UNORM), STORAGE(Rg16, "rg16")},
    {RG(16, SNORM), STORAGE(Rg16Snorm, "rg16_snorm")},
    {RG(16, UINT), STORAGE(Rg16ui, "rg16ui")},
    {RG(16, SINT), STORAGE(Rg16i, "rg16i")},
    {RG(16, SFLOAT), STORAGE(Rg16f, "rg16f")},
    {RGBA(16, UNORM), STORAGE(Rgba16, "rgba16")},
    {RGBA(16, SNORM), STORAGE(Rgba16Snorm, "rgba16_snorm")},
    {RGBA(16, UINT), STORAGE(Rgba16ui, "rgba16ui")},
    {RGBA(16, SINT), STORAGE(Rgba16i, "rgba16i")},
    {RGBA(16, SFLOAT), STORAGE(Rgba16f, "rgba16f")},
    {R(32, UINT), STORAGE(R32ui, "r32ui")},
    {R(32, SINT), STORAGE(R32i, "r32i")},
    {R(32, SFLOAT), STORAGE(R32f, "r32f")},
    {RG(32, UINT), STORAGE(Rg32ui, "rg32ui")},
    {RG(32, SINT), STORAGE(Rg32i, "rg32i")},
    {RG(32, SFLOAT), STORAGE(Rg32f, "rg32f")},
    {RGBA(32, UINT), STORAGE(Rgba32ui, "rgba32ui")},
    {RGBA(32, SINT), STORAGE(Rgba32i, "rgba32i")},
    {RGBA(32, SFLOAT), STORAGE(Rgba32f, "rgba32f")},
    {R(64, UINT), STORAGE(R64ui, "r64ui")},
    {R(64, SINT), STORAGE(R64i, "r64i")},
    {ABGR10(UNORM), STORAGE(Rgb10A2, "rgb10_a2")},
    {ABGR10(UINT), STORAGE(Rgb10a2ui, "rgb10_a2ui")},
    {PACKED(B10G11R11_UFLOAT_PACK32, UFLOAT, 4, 3, {0, 11}, {11, 11}, {22, 10}),
     STORAGE(R11fG11fB10f, "r11f_g11f_b10f")},

    /* Those for sampled images and for images of unknown format. */
    SCALED(R, 8), SCALED(RG, 8), SCALED(RGB, 8), SCALED(RGBA, 8),
    SCALED(R, 16), SCALED(RG, 16), SCALED(RGB, 16), SCALED(RGBA, 16),
    {R(8, SRGB)}, {RG(8, SRGB)}, {RGB(8, SRGB)}, {RGBA(8, SRGB)},
    {RGB(8, UNORM)}, {RGB(8, SNORM)}, INTEGERS(RGB, 8),
    {RGB(16, UNORM)}, {RGB(16, SNORM)}, INTEGERS(RGB, 16), {RGB(16, SFLOAT)},
    INTEGERS(RGB, 32), {RGB(32, SFLOAT)},
    INTEGERS(RG, 64), INTEGERS(RGB, 64), INTEGERS(RGBA, 64),
    {R(64, SFLOAT)}, {RG(64, SFLOAT)}, {RGB(64, SFLOAT)}, {RGBA(64, SFLOAT)},
    FIXED(BGR8), {BGR8(SRGB)},
    FIXED(BGRA8), {BGRA8(SRGB)},
    FIXED(ABGR8), {ABGR8(SRGB)},
    FIXED(ARGB10),
    {ABGR10(SNORM)}, {ABGR10(USCALED)}, {ABGR10(SSCALED)}, {ABGR10(SINT)},
    {PACKED(R4G4_UNORM_PACK8, UNORM, 1, 2, {4, 4}, {0, 4})},
    {PACKED(R4G4B4A4_UNORM_PACK16, UNORM, 2, 4, {12, 4}, {8, 4}, {4, 4}, {0, 4})},
    {PACKED(B4G4R4A4_UNORM_PACK16, UNORM, 2, 4, {4, 4}, {8, 4}, {12, 4}, {0, 4})},
    {PACKED(R5G6B5_UNORM_PACK16, UNORM, 2, 3, {11, 5}, {5, 6}, {0, 5})},
    {PACKED(B5G6R5_UNORM_PACK16, UNORM, 2, 3, {0, 5}, {5, 6}, {11, 5})},
    {PACKED(R5G5B5A1_UNORM_PACK16, UNORM, 2, 4, {11, 5}, {6, 5}, {1, 5}, {0, 1})},
    {PACKED(B5G5R5A1_UNORM_PACK16, UNORM, 2, 4, {1, 5}, {6, 5}, {11, 5}, {0, 1})},
    {PACKED(A1R5G5B5_UNORM_PACK16, UNORM, 2, 4, {10, 5}, {5, 5}, {0, 5}, {15, 1})},
    {PACKED(A4R4G4B4_UNORM_PACK16, UNORM, 2, 4, {8, 4}, {4, 4}, {0, 4}, {12, 4})},
    {PACKED(A4B4G4R4_UNORM_PACK16, UNORM, 2, 4, {0, 4}, {4, 4}, {8, 4}, {12, 4})},

    /* The planes of video with 10 and 12 bits. */
    {PACKED(R10X6_UNORM_PACK16, UNORM, 2, 1, {6, 10}), .is_padded = true},
    {PACKED(R12X4_UNORM_PACK16, UNORM, 2, 1, {4, 12}), .is_padded = true},
    {PACKED(R10X6G10X6_UNORM_2PACK16, UNORM, 4, 2, {6, 10}, {22, 10}), .is_padded = true},
    {PACKED(R12X4G12X4_UNORM_2PACK16, UNORM, 4, 2, {4, 12}, {20, 12}), .is_padded = true},
};
/* clang-format on */

enum {
    FORMAT_COUNT = sizeof formats / sizeof formats[0],
    ALPHA = 3
};

const gp_format *gp_format_by_name(const char *name)
{
    static const char prefix[] = "VK_FORMAT_";
    if (strncasecmp(name, prefix, strlen(prefix)) == 0)
        name += strlen(prefix);
    for (const gp_format *format = formats; format < formats + FORMAT_COUNT; format++) {
        if (strcasecmp(name, format->name) == 0 ||
            (format->glsl && strcasecmp(name, format->glsl) == 0))
            return format;
    }
    return NULL;
}

const gp_format *gp_format_by_vulkan(uint32_t vulkan)
{
    for (const gp_format *format = formats; format < formats + FORMAT_COUNT; format++) {
        if (format->vulkan == vulkan)
            return format;
    }
    return NULL;
}

const gp_format *gp_format_by_spirv(uint32_t spirv)
{
    for (const gp_format *format = formats; format < formats + FORMAT_COUNT; format++) {
        if (format->glsl && format->spirv == spirv)
            return format;
    }
    return NULL;
}

const gp_format *gp_format_plain(gp_numeric numeric, unsigned bits, unsigned components)
{
    for (const gp_format *format = formats; format < formats + FORMAT_COUNT; format++) {
        if (format->numeric == numeric && format->components == components && !format->packed &&
            format->channels[0].offset == 0 && format->channels[0].bits == bits)
            return format;
    }
    return NULL;
}

bool gp_format_is_integer(const gp_format *format)
{
    return format->numeric == GP_NUMERIC_UINT || format->numeric == GP_NUMERIC_SINT;
}

bool gp_format_is_signed(const gp_format *format)
{
    return format->numeric == GP_NUMERIC_SINT || format->numeric == GP_NUMERIC_SNORM ||
           format->numeric == GP_NUMERIC_SSCALED;
}

/* No channel touches more than eight bytes: only the narrow ones start inside a byte. */
static size_t bytes_touched(gp_format_channel field)
{
    return (field.offset % 8U + field.bits + 7U) / 8U;
}

uint64_t gp_format_get(const gp_format *format, const void *texel, unsigned channel)
{
    gp_format_channel field = format->channels[channel];
    uint64_t window = 0;
    memcpy(&window, (const uint8_t *)texel + field.offset / 8, bytes_touched(field));
    uint64_t stored = window >> field.offset % 8 & gp_bits_mask(field.bits);
    return gp_format_is_signed(format) ? (uint64_t)gp_bits_signed(stored, field.bits) : stored;
}

void gp_format_put(const gp_format *format, void *texel, unsigned channel, uint64_t stored)
{
    gp_format_channel field = format->channels[channel];
    uint8_t *first = (uint8_t *)texel + field.offset / 8;
    uint64_t mask = gp_bits_mask(field.bits) << field.offset % 8;
    uint64_t window = 0;
    memcpy(&window, first, bytes_touched(field));
    window = (window & ~mask) | (stored << field.offset % 8 & mask);
    memcpy(first, &window, bytes_touched(field));
}

/* The 11- and 10-bit floats have five bits of exponent, and no sign. */
static gp_small_float unsigned_float(unsigned bits)
{
    return (gp_small_float){5, (int)bits - 5, true};
}

/* The transfer functions of the Khronos Data Format Specification. */
static double srgb_to_linear(double value)
{
    return value <= 0.04045 ? value / 12.92 : pow((value + 0.055) / 1.055, 2.4);
}

static double linear_to_srgb(double value)
{
    return value <= 0.0031308 ? value * 12.92 : 1.055 * pow(value, 1 / 2.4) - 0.055;
}

double gp_format_decode(const gp_format *format, unsigned channel, uint64_t stored)
{
    unsigned bits = format->channels[channel].bits;
    double integer = gp_format_is_signed(format) ? (double)(int64_t)stored : (double)stored;
    double unsigned_fraction = integer / (double)gp_bits_mask(bits);
    switch (format->numeric) {
    case GP_NUMERIC_UNORM:
        return unsigned_fraction;
    case GP_NUMERIC_SRGB:
        return channel == ALPHA ? unsigned_fraction : srgb_to_linear(unsigned_fraction);
    case GP_NUMERIC_SNORM:
        return fmax(integer / (double)gp_bits_mask(bits - 1), -1);
    case GP_NUMERIC_SFLOAT:
        return gp_scalar_to_double(gp_scalar_float(bits / 8), stored);
    case GP_NUMERIC_UFLOAT:
        return gp_small_float_decode(unsigned_float(bits), stored);
    default:
        return integer;
    }
}

static uint64_t encode_integer(double value, unsigned bits, bool is_signed)
{
    unsigned magnitude_bits = is_signed ? bits - 1 : bits;
    double limit = (double)gp_bits_mask(magnitude_bits) + 1;
    double rounded = isnan(value) ? 0 : nearbyint(value);
    if (rounded >= limit)
        return gp_bits_mask(magnitude_bits);
    if (rounded >= 0)
        return (uint64_t)rounded;
    return is_signed ? (uint64_t)(int64_t)fmax(rounded, -limit) : 0;
}

uint64_t gp_format_encode(const gp_format *format, unsigned channel, double value)
{
    unsigned bits = format->channels[channel].bits;
    switch (format->numeric) {
    case GP_NUMERIC_UNORM:
        return encode_integer(value * (double)gp_bits_mask(bits), bits, false);
    case GP_NUMERIC_SRGB:
        value = channel == ALPHA ? value : linear_to_srgb(value);
        return encode_integer(value * (double)gp_bits_mask(bits), bits, false);
    case GP_NUMERIC_SNORM:
        return encode_integer((value < -1 ? -1 : value) * (double)gp_bits_mask(bits - 1), bits,
                              true);
    case GP_NUMERIC_SFLOAT:
        return gp_scalar_from_double(gp_scalar_float(bits / 8), value);
    case GP_NUMERIC_UFLOAT:
        return gp_small_float_encode(unsigned_float(bits), value < 0 ? 0 : fabs(value));
    default:
        return encode_integer(value, bits, gp_format_is_signed(format));
    }
}
