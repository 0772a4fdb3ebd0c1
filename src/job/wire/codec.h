/*
 * The wire format's fields. One function per structure serves for writing and for reading, so the
 * two cannot drift apart. Writing never changes a field. Failure is sticky.
 */
#ifndef GP_JOB_WIRE_CODEC_H
#define GP_JOB_WIRE_CODEC_H

#include "base/cursor.h"
#include "job/wire/wire.h"

typedef struct {
    gp_buffer *out; /* NULL when reading */
    gp_cursor in;
    gp_arena *arena;
    gp_error *error;
    bool failed;
} gp_codec;

void gp_codec_u32(gp_codec *codec, uint32_t *value);
void gp_codec_u64(gp_codec *codec, uint64_t *value);
void gp_codec_triple(gp_codec *codec, uint32_t values[3]);
void gp_codec_bool(gp_codec *codec, bool *value);
void gp_codec_float(gp_codec *codec, float *value);
void gp_codec_double(gp_codec *codec, double *value);
void gp_codec_bytes(gp_codec *codec, gp_bytes *bytes);

/* NULL is written as "". An optional text reads "" back as NULL; the other is never NULL. */
void gp_codec_text(gp_codec *codec, const char **text);
void gp_codec_optional_text(gp_codec *codec, const char **text);

/* A field of any enum type, or of uint32_t, whose values end with `last`. */
#define GP_CODEC_ENUM(codec, field, last)                                                          \
    do {                                                                                           \
        uint32_t number = gp_codec_enum(codec, (uint32_t)(field), last, #field);                   \
        if (!(codec)->out)                                                                         \
            (field) = (__typeof__(field))number;                                                   \
    } while (0)

/* A count, then each item through `code_item(codec, &item)`. */
#define GP_CODEC_ARRAY(codec, items, count, code_item)                                             \
    do {                                                                                           \
        size_t total = gp_codec_count(codec, count);                                               \
        for (size_t at = 0; at < total && !(codec)->failed; at++) {                                \
            if ((codec)->out || gp_codec_push(codec, (void *)&(items), &(count), sizeof *(items))) \
                code_item(codec, &(items)[at]);                                                    \
        }                                                                                          \
    } while (0)

uint32_t gp_codec_enum(gp_codec *codec, uint32_t value, uint32_t last, const char *field);
size_t gp_codec_count(gp_codec *codec, size_t count);
bool gp_codec_push(gp_codec *codec, void *array_address, size_t *count, size_t size);

void gp_codec_job(gp_codec *codec, gp_job *job);

#endif
