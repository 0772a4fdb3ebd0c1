#include "job/wire/codec.h"

#include <string.h>

enum {
    MAX_ITEMS = 1 << 26,
};

static void fail(gp_codec *codec, const char *why)
{
    if (!codec->failed)
        gp_fail(codec->error, GP_ERROR_INPUT, "damaged frame: %s at byte %zu", why,
                GP_WIRE_HEADER_SIZE + codec->in.offset);
    codec->failed = true;
}

static void fail_memory(gp_codec *codec)
{
    codec->failed = true;
    gp_fail_memory(codec->error);
}

static void check_overrun(gp_codec *codec)
{
    if (codec->in.overrun)
        fail(codec, "a field runs past the end");
}

void gp_codec_u32(gp_codec *codec, uint32_t *value)
{
    if (codec->out)
        gp_buffer_add_u32(codec->out, *value);
    else
        *value = gp_cursor_u32(&codec->in);
    check_overrun(codec);
}

void gp_codec_u64(gp_codec *codec, uint64_t *value)
{
    if (codec->out)
        gp_buffer_add_u64(codec->out, *value);
    else
        *value = gp_cursor_u64(&codec->in);
    check_overrun(codec);
}

void gp_codec_triple(gp_codec *codec, uint32_t values[3])
{
    for (int i = 0; i < 3; i++)
        gp_codec_u32(codec, &values[i]);
}

void gp_codec_bool(gp_codec *codec, bool *value)
{
    GP_CODEC_ENUM(codec, *value, true);
}

void gp_codec_float(gp_codec *codec, float *value)
{
    uint32_t bits;
    memcpy(&bits, value, sizeof bits);
    gp_codec_u32(codec, &bits);
    if (!codec->out)
        memcpy(value, &bits, sizeof bits);
}

void gp_codec_double(gp_codec *codec, double *value)
{
    uint64_t bits;
    memcpy(&bits, value, sizeof bits);
    gp_codec_u64(codec, &bits);
    if (!codec->out)
        memcpy(value, &bits, sizeof bits);
}

void gp_codec_bytes(gp_codec *codec, gp_bytes *bytes)
{
    uint64_t size = bytes->size;
    gp_codec_u64(codec, &size);
    if (codec->out) {
        gp_buffer_add(codec->out, bytes->data, bytes->size);
        return;
    }
    const uint8_t *data = gp_cursor_take(&codec->in, size);
    check_overrun(codec);
    if (codec->failed)
        return;
    *bytes = (gp_bytes){gp_arena_copy(codec->arena, data, size), size};
    if (!bytes->data)
        fail_memory(codec);
}

void gp_codec_text(gp_codec *codec, const char **text)
{
    gp_bytes bytes = {(const uint8_t *)*text, *text ? strlen(*text) : 0};
    gp_codec_bytes(codec, &bytes);
    if (codec->out)
        return;
    *text = codec->failed ? "" : (const char *)bytes.data;
    if (strlen(*text) != bytes.size)
        fail(codec, "a text holds a NUL");
}

void gp_codec_optional_text(gp_codec *codec, const char **text)
{
    gp_codec_text(codec, text);
    if (!codec->out && **text == '\0')
        *text = NULL;
}

uint32_t gp_codec_enum(gp_codec *codec, uint32_t value, uint32_t last, const char *field)
{
    gp_codec_u32(codec, &value);
    if (value <= last)
        return value;
    if (!codec->failed)
        gp_fail(codec->error, GP_ERROR_INPUT, "damaged frame: %s is %u", field, value);
    codec->failed = true;
    return 0;
}

size_t gp_codec_count(gp_codec *codec, size_t count)
{
    uint32_t total = (uint32_t)GP_MIN(count, UINT32_MAX);
    gp_codec_u32(codec, &total);
    if (total > MAX_ITEMS && !codec->failed) {
        codec->failed = true;
        gp_fail(codec->error, GP_ERROR_LIMIT, "a list of %u items is past a frame's limit of %d",
                total, MAX_ITEMS);
    }
    return total;
}

/* An array grows as its items arrive, so a false count cannot claim memory. */
bool gp_codec_push(gp_codec *codec, void *array_address, size_t *count, size_t size)
{
    if (!gp_arena_push(codec->arena, array_address, count, size))
        fail_memory(codec);
    return !codec->failed;
}
