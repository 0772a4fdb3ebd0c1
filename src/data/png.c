#include "data/png.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "base/cursor.h"
#include "base/file.h"

enum {
    RGBA = 4,
    WIDEST_PIXEL_BYTES = 8,
    MAX_FILE_BYTES = 512 << 20,
    SIGNATURE_BYTES = 8
};

/* libpng reports a fault by a long jump, so whatever must be freed belongs to the caller. */
static void on_error(png_structp png, png_const_charp message)
{
    gp_error_set(png_get_error_ptr(png), GP_ERROR_INPUT, "not a sound PNG: %s", message);
    png_longjmp(png, 1);
}

static void on_warning(png_structp png, png_const_charp message)
{
    (void)png;
    (void)message;
}

static void on_read(png_structp png, png_bytep data, size_t size)
{
    const uint8_t *bytes = gp_cursor_take(png_get_io_ptr(png), size);
    if (!bytes)
        png_error(png, "the file is cut short");
    memcpy(data, bytes, size);
}

static void on_write(png_structp png, png_bytep data, size_t size)
{
    gp_buffer_add(png_get_io_ptr(png), data, size);
}

static void on_flush(png_structp png)
{
    (void)png;
}

/* PNG's samples are sRGB already, so they are stored as they are. */
static gp_format without_srgb(const gp_format *format)
{
    gp_format plain = *format;
    if (plain.numeric == GP_NUMERIC_SRGB)
        plain.numeric = GP_NUMERIC_UNORM;
    return plain;
}

/* The format of a file's samples, as seen by texels of `format`. */
static const gp_format *sample_format(const gp_format *format, unsigned bits, unsigned components)
{
    return gp_format_plain(gp_format_is_integer(format) ? GP_NUMERIC_UINT : GP_NUMERIC_UNORM, bits,
                           components);
}

static void convert_texels(gp_format from, const uint8_t *in, gp_format to, uint8_t *out,
                           size_t count)
{
    for (size_t i = 0; i < count; i++, in += from.size, out += to.size) {
        for (unsigned channel = 0; channel < GP_MIN(from.components, to.components); channel++) {
            double value = gp_format_decode(&from, channel, gp_format_get(&from, in, channel));
            gp_format_put(&to, out, channel, gp_format_encode(&to, channel, value));
        }
    }
}

static bool convert(gp_arena *arena, gp_picture *picture, const gp_format *format, gp_error *error)
{
    size_t count = (size_t)picture->width * picture->height;
    uint8_t *texels = gp_arena_alloc(arena, count, format->size);
    if (!texels)
        return gp_fail_memory(error);
    convert_texels(*sample_format(format, picture->format->channels[0].bits, RGBA),
                   picture->texels.data, without_srgb(format), texels, count);
    picture->format = format;
    picture->texels = (gp_bytes){texels, count * format->size};
    return true;
}

static bool read_rgba(gp_arena *arena, png_structp png, png_infop info, gp_picture *picture,
                      gp_error *error)
{
    png_read_info(png, info);
    picture->width = png_get_image_width(png, info);
    picture->height = png_get_image_height(png, info);
    if ((uint64_t)picture->width * picture->height > GP_PNG_MAX_PIXELS)
        return gp_fail(error, GP_ERROR_LIMIT, "%u by %u passes the limit of %u pixels",
                       picture->width, picture->height, GP_PNG_MAX_PIXELS);
    png_set_expand(png);
    png_set_gray_to_rgb(png);
    png_set_add_alpha(png, UINT16_MAX, PNG_FILLER_AFTER);
    png_set_swap(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);

    size_t row_size = png_get_rowbytes(png, info);
    uint8_t *texels = gp_arena_alloc(arena, picture->height, row_size);
    if (!texels)
        return gp_fail_memory(error);
    for (int pass = 0; pass < passes; pass++) {
        for (size_t y = 0; y < picture->height; y++)
            png_read_row(png, texels + y * row_size, NULL);
    }
    png_read_end(png, NULL);
    picture->format = gp_format_plain(GP_NUMERIC_UNORM, png_get_bit_depth(png, info), RGBA);
    picture->texels = (gp_bytes){texels, picture->height * row_size};
    return true;
}

static bool try_read_rgba(gp_arena *arena, png_structp png, png_infop info, gp_picture *picture,
                          gp_error *error)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    return read_rgba(arena, png, info, picture, error);
}

bool gp_png_decode(gp_arena *arena, gp_bytes file, const gp_format *format, gp_picture *picture,
                   gp_error *error)
{
    if (file.size < SIGNATURE_BYTES || png_sig_cmp(file.data, 0, SIGNATURE_BYTES) != 0)
        return gp_fail(error, GP_ERROR_INPUT, "not a PNG file");
    gp_cursor cursor = {.bytes = file};
    png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_read_fn(png, &cursor, on_read);
    bool is_read = info ? try_read_rgba(arena, png, info, picture, error) : gp_fail_memory(error);
    png_destroy_read_struct(&png, &info, NULL);
    return is_read &&
           (!format || format == picture->format || convert(arena, picture, format, error));
}

bool gp_png_read(gp_arena *arena, const char *path, const gp_format *format, gp_picture *picture,
                 gp_error *error)
{
    gp_bytes file;
    if (!gp_file_read(arena, path, MAX_FILE_BYTES, &file, error))
        return false;
    return gp_png_decode(arena, file, format, picture, error) ||
           gp_fail_in(error, "%s", gp_file_label(path));
}

static void write_picture(png_structp png, png_infop info, const gp_picture *picture, uint8_t *row)
{
    static const int colour_types[] = {
        [1] = PNG_COLOR_TYPE_GRAY, [3] = PNG_COLOR_TYPE_RGB, [RGBA] = PNG_COLOR_TYPE_RGB_ALPHA};
    gp_format own = without_srgb(picture->format);
    const gp_format *format = sample_format(&own, own.channels[0].bits > 8 ? 16 : 8,
                                            own.components == 2 ? 3 : own.components);
    png_set_IHDR(png, info, picture->width, picture->height, format->channels[0].bits,
                 colour_types[format->components], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                 PNG_FILTER_TYPE_DEFAULT);
    png_write_info(png, info);
    png_set_swap(png);
    for (size_t y = 0; y < picture->height; y++) {
        convert_texels(own, picture->texels.data + y * picture->width * own.size, *format, row,
                       picture->width);
        png_write_row(png, row);
    }
    png_write_end(png, NULL);
}

static bool try_write_picture(png_structp png, png_infop info, const gp_picture *picture,
                              uint8_t *row)
{
    if (setjmp(png_jmpbuf(png)))
        return false;
    write_picture(png, info, picture, row);
    return true;
}

bool gp_png_encode(const gp_picture *picture, gp_buffer *out, gp_error *error)
{
    if ((uint64_t)picture->width * picture->height > picture->texels.size / picture->format->size)
        return gp_fail(error, GP_ERROR_INPUT, "%zu bytes are too few for %u by %u texels",
                       picture->texels.size, picture->width, picture->height);
    uint8_t *row = calloc(GP_MAX(picture->width, 1), WIDEST_PIXEL_BYTES);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, error, on_error, on_warning);
    png_infop info = png_create_info_struct(png);
    png_set_write_fn(png, out, on_write, on_flush);
    bool is_written =
        row && info ? try_write_picture(png, info, picture, row) : gp_fail_memory(error);
    png_destroy_write_struct(&png, &info);
    free(row);
    return is_written && gp_buffer_check(out, error);
}
