/*
 * Reads AmberScript word by word. The first fault is kept and ends the text, so that every loop
 * stops; after it, what these functions return is harmless ("" or 0), and a parser need only look
 * at `failed` before it allocates or indexes by a result.
 */
#ifndef GP_LOAD_AMBER_READER_H
#define GP_LOAD_AMBER_READER_H

#include "base/buffer.h"
#include "job/job.h"

typedef enum {
    GP_AMBER_WORD,
    GP_AMBER_QUOTED,
    GP_AMBER_LINE_END,
    GP_AMBER_TEXT_END,
} gp_amber_token_kind;

typedef struct {
    gp_arena *arena;
    gp_error *error;
    const char *label; /* what messages call the text */
    bool failed;

    /* The token that comes next, and its line. */
    gp_amber_token_kind kind;
    const char *start;
    size_t length;
    unsigned line;
} gp_amber_reader;

/* A literal, both ways: the type that it is stored as decides which one counts. */
typedef struct {
    double real;
    uint64_t integer; /* two's complement; 0 unless `is_whole` */
    bool is_whole;
} gp_amber_number;

/* `text` comes from gp_text_decode and outlives the reader. */
gp_amber_reader gp_amber_reader_start(gp_arena *arena, const char *label, const char *text,
                                      gp_error *error);

/* Fails with "LABEL:LINE: " before the message; gp_amber_fail is GP_ERROR_INPUT. */
void gp_amber_fail_as(gp_amber_reader *reader, gp_error_code code, const char *format, ...)
    GP_PRINTF(3, 4);
#define gp_amber_fail(reader, ...) gp_amber_fail_as(reader, GP_ERROR_INPUT, __VA_ARGS__)

/* Unless `ok`, fails with the error that another module has just set, under the same prefix. */
bool gp_amber_check(gp_amber_reader *reader, bool ok);

/* Fails with "expected WHAT, found ...". */
void gp_amber_fail_expected(gp_amber_reader *reader, const char *what);

/* Whether all is well so far and `memory`, fresh from the arena, is there. */
bool gp_amber_allocated(gp_amber_reader *reader, const void *memory);

/* The same for GP_APPEND. */
#define GP_AMBER_APPEND(reader, array, count, ...)                                                 \
    gp_amber_allocated(reader,                                                                     \
                       GP_APPEND((reader)->arena, array, count, __VA_ARGS__) ? (array) : NULL)

bool gp_amber_at(const gp_amber_reader *reader, const char *keyword);
bool gp_amber_at_number(const gp_amber_reader *reader);
bool gp_amber_at_line_end(const gp_amber_reader *reader);

bool gp_amber_accept(gp_amber_reader *reader, const char *keyword);
void gp_amber_require(gp_amber_reader *reader, const char *keyword);
void gp_amber_require_line_end(gp_amber_reader *reader);

/* Skips line ends. False at the end of the text. */
bool gp_amber_more(gp_amber_reader *reader);

/* The same inside the `block` that began at `line`: false once it has taken the END. */
bool gp_amber_more_in_block(gp_amber_reader *reader, const char *block, unsigned line);

/* At the end of a line: takes the lines after it as they are, and the END that closes them. */
const char *gp_amber_read_verbatim(gp_amber_reader *reader, const char *block);

/* `what` completes "expected ...". Strings are in the arena. */
const char *gp_amber_read_word(gp_amber_reader *reader, const char *what);
gp_amber_number gp_amber_read_number(gp_amber_reader *reader, const char *what);
uint32_t gp_amber_read_u32(gp_amber_reader *reader, const char *what);
uint32_t gp_amber_read_positive(gp_amber_reader *reader, const char *what);
bool gp_amber_read_switch(gp_amber_reader *reader); /* on or off */

/* The index of the next word in an array whose rows are, or begin with, a string. */
#define GP_AMBER_CHOOSE(reader, what, table)                                                       \
    gp_amber_choose(reader, what, table, GP_COUNT(table), sizeof *(table))

uint32_t gp_amber_choose(gp_amber_reader *reader, const char *what, const void *table, size_t count,
                         size_t row_size);

/* The words of AmberScript that are both read and written, indexed by the job model's numbers. */

extern const char *const gp_amber_type_words[GP_TYPE_F64 + 1];
extern const char *const gp_amber_binding_words[GP_BINDING_STORAGE_BUFFER_DYNAMIC + 1];
extern const char *const gp_amber_comparison_words[GP_EXPECT_HISTOGRAM_EMD + 1];

#define GP_AMBER_SUBGROUP_OPERATIONS "SubgroupSupportedOperations."
#define GP_AMBER_SUBGROUP_STAGES "SubgroupSupportedStages."

/* Begins the line for a feature that Amber has no name for. Only gpuprobe reads it. */
#define GP_AMBER_FEATURE_COMMENT "# Also needs the feature"

/* Floats that an EXPECT without TOLERANCE takes as equal differ by at most this share. */
#define GP_AMBER_DEFAULT_TOLERANCE 1e-8

#endif
